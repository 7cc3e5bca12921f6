//! A landscape as a simplified surface, or as a closed solid.

use std::collections::{HashMap, HashSet};

use glam::{DVec2, I64Vec2, UVec2, Vec3, Vec3Swizzles};

use super::ExportMesh;
use super::default_error::choose_max_error;
use super::delaunay::Triangulation;
use super::grid::Grid;
use super::simplify::{GridMesh, simplify_grid};
use crate::error::{Result, ensure};
use crate::scene::landscape::Landscape;
use crate::scene::raster::Raster;

/// The samples are held in memory, at four bytes each.
const MAX_SAMPLES: u64 = 1 << 28;
/// A solid's thickness under its lowest point, as a fraction of its longer side.
const BASE_THICKNESS: f64 = 0.02;
/// The offset, in cells, that separates parts of a solid that would share a non-manifold vertical edge.
const NON_MANIFOLD_GAP: f64 = 1.0 / 256.0;

/// Parameters of heightfield simplification.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Simplification {
    /// The maximum vertical error at any sample, in metres after the height scale.
    pub max_error: f64,
    /// Whether walls and a flat base close the surface, also around its holes.
    pub solid: bool,
    /// Two opposite corners, in world X and Z, of the part to keep.
    pub region: Option<[DVec2; 2]>,
}

impl Simplification {
    /// The whole surface, with a vertical error of at most `max_error` metres.
    pub fn within(max_error: f64) -> Self {
        Self { max_error, solid: false, region: None }
    }

    /// An error, in metres, that suits the samples in `region`: 1/500 of their relief, doubled until the mesh is
    /// estimated to have at most 2 million triangles.
    pub fn choose_max_error(landscape: &Landscape, region: Option<[DVec2; 2]>) -> Result<f64> {
        landscape.validate()?;
        Ok(choose_max_error(&read_region(landscape, region)?.1))
    }
}

impl ExportMesh {
    /// Simplifies a landscape. Vertices are samples, and holes keep the outline that is drawn. Needs no GPU.
    pub fn from_landscape(landscape: &Landscape, simplification: &Simplification) -> Result<Self> {
        landscape.validate()?;
        ensure!(
            simplification.max_error >= 0.0,
            "--max-error is {}: it must be 0 or more metres",
            simplification.max_error
        );
        let (first, grid) = read_region(landscape, simplification.region)?;
        let mut builder = MeshBuilder {
            grid: &grid,
            corner: landscape.to_world(first.as_dvec2()) - landscape.origin.xz(),
            spacing: landscape.heightmap.spacing(),
            solid: simplification.solid,
            mesh: Self { origin: landscape.origin, ..Self::default() },
            vertex_keys: Vec::new(),
        };
        builder.add_top_surface(&simplify_grid(&grid, simplification.max_error)?);
        ensure!(!builder.mesh.triangles.is_empty(), "there is no ground to export, only voids");
        if simplification.solid {
            builder.close_solid();
        }
        let mut mesh = builder.mesh;
        let mut normal_sums = vec![Vec3::ZERO; mesh.positions.len()];
        for &triangle in &mesh.triangles {
            triangle.iter().for_each(|&index| normal_sums[index as usize] += mesh.compute_face_normal(triangle));
        }
        mesh.normals = normal_sums.into_iter().map(|sum| sum.normalize_or(Vec3::Y)).collect();
        Ok(mesh)
    }
}

/// The samples in a region, and the column and row of the first.
fn read_region(landscape: &Landscape, region: Option<[DVec2; 2]>) -> Result<(UVec2, Grid)> {
    let last = (landscape.heightmap.size() - 1).as_dvec2();
    let [a, b] = region.map_or([DVec2::ZERO, last], |corners| corners.map(|corner| landscape.to_samples(corner)));
    // The margin keeps a sample that lies on the region's edge, whichever way the division rounded.
    let (low, high) = ((a.min(b) - 1e-6).ceil().max(DVec2::ZERO), (a.max(b) + 1e-6).floor().min(last));
    let [west, east] = landscape.bounds();
    ensure!(
        a.is_finite() && b.is_finite() && low.cmplt(high).all(),
        "--region holds no cell of the landscape, which spans X {:.1} to {:.1} and Z {:.1} to {:.1}",
        west.x,
        east.x,
        west.z,
        east.z
    );
    let (first, size) = (low.as_uvec2(), (high - low).as_uvec2() + 1);
    let count = size.as_u64vec2().element_product();
    ensure!(
        count <= MAX_SAMPLES,
        "{} x {} samples is past the limit of 16384 x 16384 for one mesh: export a part with --region",
        size.x,
        size.y
    );
    let mut heights = vec![0.0; count as usize];
    landscape.heightmap.read(first, size, &mut heights)?;
    heights.iter_mut().for_each(|height| *height = (f64::from(*height) * landscape.height_scale) as f32);
    Ok((first, Grid { size, heights }))
}

/// A sample position and, at a non-manifold vertex of a solid, the offset that identifies its triangle fan.
type VertexKey = (I64Vec2, Option<I64Vec2>);

struct MeshBuilder<'a> {
    grid: &'a Grid,
    /// The X and Z of the grid's first sample.
    corner: DVec2,
    spacing: DVec2,
    solid: bool,
    mesh: ExportMesh,
    /// The key of each vertex of the top surface.
    vertex_keys: Vec<VertexKey>,
}

impl MeshBuilder<'_> {
    fn get_vertex_keys(&self, faces: &GridMesh, triangle: [u32; 3]) -> [VertexKey; 3] {
        let corners = triangle.map(|index| faces.points[index as usize].as_i64vec2());
        let sum: I64Vec2 = corners.into_iter().sum();
        corners.map(|sample| {
            (sample, if self.solid { self.grid.find_non_manifold_offset(sample, sum - 3 * sample) } else { None })
        })
    }

    fn add_top_surface(&mut self, faces: &GridMesh) {
        // Each point gives one vertex, or one per triangle fan if it is non-manifold.
        let (mut manifold_vertices, mut split_vertices, mut vertex_keys) =
            (vec![None; faces.points.len()], HashMap::new(), Vec::new());
        for &[a, b, c] in &faces.triangles {
            let keys = self.get_vertex_keys(faces, [a, b, c]);
            self.mesh.triangles.push([(a, keys[0]), (c, keys[2]), (b, keys[1])].map(|(point, key)| {
                let vertex = if key.1.is_some() {
                    split_vertices.entry(key).or_default()
                } else {
                    &mut manifold_vertices[point as usize]
                };
                *vertex.get_or_insert_with(|| {
                    vertex_keys.push(key);
                    vertex_keys.len() as u32 - 1
                })
            }));
        }
        let get_position = |&(sample, step): &VertexKey| {
            let cells = sample.as_dvec2() + step.unwrap_or_default().as_dvec2() * NON_MANIFOLD_GAP;
            let horizontal = (self.corner + cells * self.spacing).as_vec2();
            Vec3::new(horizontal.x, self.grid.get_height(sample), horizontal.y)
        };
        self.mesh.positions = vertex_keys.iter().map(get_position).collect();
        self.vertex_keys = vertex_keys;
    }

    /// Extrudes each boundary edge down to the base, and triangulates the base with no interior vertices.
    fn close_solid(&mut self) {
        let iter_edges = || self.mesh.triangles.iter().flat_map(|&[a, b, c]| [[a, b], [b, c], [c, a]]);
        let mut boundary_edges = HashSet::new();
        for [from, to] in iter_edges() {
            if !boundary_edges.remove(&[to, from]) {
                boundary_edges.insert([from, to]);
            }
        }
        // In the order of the triangles, so that the same landscape gives the same file.
        let outline: Vec<[u32; 2]> = iter_edges().filter(|edge| boundary_edges.contains(edge)).collect();

        let min_height =
            self.mesh.positions.iter().fold(f32::INFINITY, |min_height, position| min_height.min(position.y));
        let thickness = BASE_THICKNESS * ((self.grid.size - 1).as_dvec2() * self.spacing).max_element();
        let base_height = (min_height - thickness as f32).min(min_height.next_down());
        let mut base_indices = HashMap::new();
        for &[from, _] in &outline {
            base_indices.insert(self.vertex_keys[from as usize], self.mesh.positions.len() as u32);
            self.mesh.positions.push(self.mesh.positions[from as usize].with_y(base_height));
        }
        for &[from, to] in &outline {
            let [from_base, to_base] = [from, to].map(|top| base_indices[&self.vertex_keys[top as usize]]);
            self.mesh.triangles.extend([[to, from, from_base], [to, from_base, to_base]]);
        }
        let points = outline.iter().map(|&[from, _]| self.vertex_keys[from as usize].0.as_uvec2()).collect();
        let base = GridMesh::from_triangulation(
            self.grid,
            Triangulation::from_points([UVec2::ZERO, self.grid.size - 1], points),
        );
        let base: Vec<_> = base
            .triangles
            .iter()
            .map(|&triangle| self.get_vertex_keys(&base, triangle).map(|key| base_indices[&key]))
            .collect();
        self.mesh.triangles.extend(base);
    }
}
