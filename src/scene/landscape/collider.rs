//! Heightfield collider data in the formats of physics libraries.

use glam::{DVec3, UVec2, Vec3, uvec2, vec3};

use super::Landscape;
use super::tile::iter_grid;
use crate::error::{Result, ensure};
use crate::scene::raster::Raster;

/// A rectangle of a landscape at its present height scale, as the same triangles that are drawn and queried.
///
/// ```
/// use cuesta::glam::{DVec2, UVec2};
/// use parry3d::{shape::HeightField, utils::Array2};
///
/// let map = cuesta::Heightmap::from_fn(UVec2::splat(65), DVec2::ONE, |at| at.x as f32 / 2.0)?;
/// let ground = cuesta::Landscape::new(map).collider(UVec2::ZERO, UVec2::splat(65))?;
/// let shape = HeightField::new(Array2::new(ground.rows, ground.columns, ground.heights), ground.scale);
/// # Ok::<(), cuesta::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq)]
pub struct Collider {
    /// Samples along Z.
    pub rows: usize,
    /// Samples along X.
    pub columns: usize,
    /// Metres above `centre`, column after column. A nodata sample has the lowest height, so all are finite.
    pub heights: Vec<f32>,
    /// The extent along X, 1, and the extent along Z.
    pub scale: Vec3,
    /// Where the shape's own origin stands in the world.
    pub centre: DVec3,
    /// The cells that lack a triangle, as row, column and bits for parry3d's `HeightFieldCellStatus`:
    /// 2 when the north-west triangle is missing and 4 when the south-east one is.
    pub holes: Vec<(usize, usize, u8)>,
}

impl Collider {
    /// The maximum sample count of one collider. Split a larger world into several, around its moving bodies.
    pub const MAX_SAMPLES: u64 = 8193 * 8193;

    /// The same ground as vertices about `centre` and upward-facing triangles, with the holes left out.
    pub fn triangles(&self) -> (Vec<Vec3>, Vec<[u32; 3]>) {
        let size = uvec2(self.columns as u32, self.rows as u32);
        let index = |at: UVec2| at.y * size.x + at.x;
        let vertices = iter_grid(size).map(|at| {
            let normalized_xz = at.as_vec2() / (size - 1).as_vec2() - 0.5;
            vec3(normalized_xz.x, self.heights[at.x as usize * self.rows + at.y as usize], normalized_xz.y) * self.scale
        });
        let mut holes = self.holes.iter().peekable();
        let triangles = iter_grid(size - 1).flat_map(|cell| {
            let hole = holes.next_if(|&&(row, column, _)| uvec2(column as u32, row as u32) == cell);
            let missing = hole.map_or(0, |hole| hole.2);
            let present_triangles = get_cell_triangles(cell).into_iter().filter(move |(bit, _)| missing & bit == 0);
            present_triangles.map(|(_, corners)| corners.map(index))
        });
        (vertices.collect(), triangles.collect())
    }
}

impl Landscape {
    /// Collider data for the `size` samples from column and row `first`.
    pub fn collider(&self, first: UVec2, size: UVec2) -> Result<Collider> {
        let count = size.as_u64vec2().element_product();
        ensure!(
            size.min_element() >= 2 && count <= Collider::MAX_SAMPLES,
            "a collider takes from 2 x 2 to 8193 x 8193 samples, not {} x {}",
            size.x,
            size.y
        );
        let mut samples = vec![0.0; count as usize];
        self.heightmap.read(first, size, &mut samples)?;
        let sample = |at: UVec2| samples[(at.y * size.x + at.x) as usize];
        let min_height = self.heightmap.range().map_or(0.0, |[min_height, _]| min_height);
        let height = |at| (f64::from(sample(at).max(min_height)) * self.height_scale) as f32;
        let holes = iter_grid(size - 1).filter_map(|cell| {
            let missing = get_cell_triangles(cell)
                .map(|(bit, corners)| bit * u8::from(corners.map(sample).iter().any(|h| h.is_nan())));
            (missing != [0, 0]).then_some((cell.y as usize, cell.x as usize, missing[0] | missing[1]))
        });
        let extent = ((size - 1).as_dvec2() * self.heightmap.spacing()).as_vec2();
        let centre = self.to_world(first.as_dvec2() + (size - 1).as_dvec2() / 2.0);
        Ok(Collider {
            rows: size.y as usize,
            columns: size.x as usize,
            heights: iter_grid(uvec2(size.y, size.x)).map(|at| height(uvec2(at.y, at.x))).collect(),
            scale: vec3(extent.x, 1.0, extent.y),
            centre: DVec3::new(centre.x, self.origin.y, centre.y),
            holes: holes.collect(),
        })
    }
}

/// A cell's two triangles, each with the bit that marks it missing.
fn get_cell_triangles(cell: UVec2) -> [(u8, [UVec2; 3]); 2] {
    let (east, south) = (cell + UVec2::X, cell + UVec2::Y);
    [(2, [cell, south, east]), (4, [south, cell + 1, east])]
}
