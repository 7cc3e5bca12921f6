//! The boundary skirt of a heightfield: vertical walls from its outline down to the ground plane, so that it looks
//! solid. The skirt is not part of the data, and is drawn only in the lit view.

use glam::{DVec2, IVec2, UVec2, Vec2, Vec3, Vec3Swizzles, dvec3, ivec2};

use crate::error::Result;
use crate::frame::View;
use crate::gpu::{AccessState, Buffer, Commands, DrawState, Pass};
use crate::scene::landscape::{Heightmap, Landscape};
use crate::scene::water::Water;
use crate::shaders::terrain::skirt;
use crate::shaders::{OutlineEdge, lighting};

/// A larger map's outline is traced on a coarser level of its pyramid.
const MAX_CELLS: u32 = 2048;
/// Tracing stops at this edge count, for maps with many nodata holes.
const MAX_EDGES: usize = 200_000;
/// In samples. A wall's normal points toward the nodata within this radius, which smooths a diagonal outline.
const NORMAL_FILTER_RADIUS: i32 = 4;
/// The number of strata from the base to the maximum height.
const STRATUM_COUNT: f64 = 24.0;
/// In metres. Ground this close to the water level counts as submerged, regardless of rounding.
const WATER_LEVEL_TOLERANCE: f64 = 0.5;

pub struct BoundarySkirt {
    heightmap: Heightmap,
    edges: Buffer<OutlineEdge>,
}

impl BoundarySkirt {
    /// Traces the outline again if the heights have changed.
    pub fn update_outline(slot: &mut Option<Self>, cmd: &mut Commands, landscape: Option<&Landscape>) -> Result<()> {
        let map = landscape.map(|landscape| &landscape.heightmap);
        slot.take_if(|skirt| Some(&skirt.heightmap) != map);
        if let Some(map) = map.filter(|_| slot.is_none()) {
            let edges = cmd.create_buffer_with_data("skirt edges", &trace_outline(map)?, AccessState::VERTEX_READ)?;
            *slot = Some(Self { heightmap: map.clone(), edges });
        }
        Ok(())
    }

    pub fn draw_skirt(
        &self,
        pass: &mut Pass,
        view: &View,
        landscape: &Landscape,
        water: Option<Water>,
        lighting: lighting::Bindings,
    ) -> Result<()> {
        if !view.mode.is_lit() {
            return Ok(());
        }
        let (corner, spacing, base) =
            (landscape.to_world(DVec2::ZERO), self.heightmap.spacing(), landscape.compute_base_height());
        let params = skirt::Params {
            scale: dvec3(spacing.x, landscape.get_vertical_scale(), spacing.y).as_vec3(),
            origin: view.to_camera_relative(dvec3(corner.x, landscape.origin.y, corner.y)),
            base: (base - view.camera.eye.y) as f32,
            lift: 0.25 + 0.5 * landscape.pixel_error,
            water: water.map_or(f32::MIN, |water| (water.level + WATER_LEVEL_TOLERANCE - view.camera.eye.y) as f32),
            strata_per_metre: (STRATUM_COUNT / (landscape.bounds()[1].y - base)) as f32,
        };
        pass.record_labeled("skirt", |pass| {
            pass.bind_program(
                DrawState::OPAQUE,
                &skirt::Bindings {
                    view: view.bindings,
                    lighting: lighting::Bindings { has_own_terrain_shadow: true, ..lighting },
                    edges: self.edges.as_slice(),
                },
                params,
            )?;
            pass.draw(0..6 * self.edges.len() as u32, 0..1);
            Ok(())
        })
    }
}

/// Returns the boundary edges: those with a triangle on one side only.
fn trace_outline(map: &Heightmap) -> Result<Vec<OutlineEdge>> {
    let level = (map.size().max_element() - 1).div_ceil(MAX_CELLS).next_power_of_two().ilog2();
    let cells = map.get_layout().get_level_size(level).as_ivec2() - 1;
    let (row, column) = (ivec2(cells.x, 1), ivec2(1, cells.y - 2));
    let windows = match map.get_root_node().has_nodata() || cells.min_element() < 3 {
        true => vec![(IVec2::ZERO, cells)],
        false => {
            vec![(IVec2::ZERO, row), (ivec2(0, cells.y - 1), row), (IVec2::Y, column), (ivec2(cells.x - 1, 1), column)]
        }
    };
    let mut edges = Vec::new();
    for (first, count) in windows {
        let window = HeightRegion::read_heights(map, level, first, count)?;
        let cells = (0..count.y).flat_map(|z| (0..count.x).map(move |x| first + ivec2(x, z)));
        for cell in cells {
            window.trace_cell(cell, &mut edges);
            if edges.len() >= MAX_EDGES {
                break;
            }
        }
    }
    Ok(edges)
}

/// The heights of a block of cells on one level, with a margin of [`NORMAL_FILTER_RADIUS`] samples.
struct HeightRegion {
    heights: Vec<f32>,
    origin: IVec2,
    width: i32,
    level: u32,
    /// The map's last sample, on that level and at full resolution.
    last: IVec2,
    last_in_map: UVec2,
}

impl HeightRegion {
    fn read_heights(map: &Heightmap, level: u32, first: IVec2, cells: IVec2) -> Result<Self> {
        let (origin, size) = (first - NORMAL_FILTER_RADIUS, cells + 1 + 2 * NORMAL_FILTER_RADIUS);
        let mut heights = vec![0.0; size.element_product() as usize];
        map.read_level(level, origin, size.as_uvec2(), &mut heights)?;
        let last = map.get_layout().get_level_size(level).as_ivec2() - 1;
        Ok(Self { heights, origin, width: size.x, level, last, last_in_map: map.size() - 1 })
    }

    /// Returns NaN for nodata and outside the map.
    #[inline]
    fn get_height(&self, position: IVec2) -> f32 {
        let is_inside = position.x >= 0 && position.y >= 0 && position.x <= self.last.x && position.y <= self.last.y;
        if is_inside {
            self.heights[((position.y - self.origin.y) * self.width + position.x - self.origin.x) as usize]
        } else {
            f32::NAN
        }
    }

    fn trace_cell(&self, cell: IVec2, edges: &mut Vec<OutlineEdge>) {
        let is_nodata = |position| self.get_height(position).is_nan();
        let (south_west, north_east) = (cell + IVec2::Y, cell + IVec2::X);
        if is_nodata(south_west) || is_nodata(north_east) {
            return;
        }
        // Counter-clockwise from above.
        for [a, b, c] in [[cell, south_west, north_east], [cell + 1, north_east, south_west]] {
            for [left, right, inner] in [[a, b, c], [b, c, a], [c, a, b]] {
                // The third corner of the triangle beyond this edge.
                if is_nodata(left + right - inner) && !is_nodata(a) {
                    edges.push(self.make_edge(left, right));
                }
            }
        }
    }

    fn make_edge(&self, left: IVec2, right: IVec2) -> OutlineEdge {
        let offsets = (-NORMAL_FILTER_RADIUS..=NORMAL_FILTER_RADIUS)
            .flat_map(|z| (-NORMAL_FILTER_RADIUS..=NORMAL_FILTER_RADIUS).map(move |x| ivec2(x, z)));
        let to_nodata: IVec2 = offsets.filter(|&offset| self.get_height(left + offset).is_nan()).sum();
        let [left, right] = [left, right].map(|position| {
            let sample = (position.as_uvec2() << self.level).min(self.last_in_map).as_vec2();
            Vec3::new(sample.x, self.get_height(position), sample.y)
        });
        let edge_normal = (right - left).xz().perp().normalize_or(Vec2::X);
        OutlineEdge { left, right, outward: to_nodata.as_vec2().normalize_or(edge_normal) }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The area that the edges enclose, by the shoelace formula. A missing or reversed edge changes it.
    fn compute_enclosed_area(size: UVec2, height: impl Fn(UVec2) -> f32 + Send + Sync) -> f64 {
        let edges = trace_outline(&Heightmap::from_fn(size, DVec2::ONE, height).unwrap()).unwrap();
        edges
            .iter()
            .map(|&OutlineEdge { left, right, .. }| {
                0.5 * (right.xz().as_dvec2() + 3.0).perp_dot(left.xz().as_dvec2() + 3.0)
            })
            .sum()
    }

    #[test]
    fn outline_area_excludes_nodata() {
        assert_eq!(compute_enclosed_area(UVec2::new(40, 9), |_| 1.0), 39.0 * 8.0);
        assert_eq!(compute_enclosed_area(UVec2::new(2, 2), |_| 1.0), 1.0);
        // Traced on a coarser level, whose last sample lies beyond the map.
        assert_eq!(compute_enclosed_area(UVec2::new(5000, 12), |_| 1.0), 4999.0 * 11.0);
        // Six triangles meet at a sample.
        assert_eq!(
            compute_enclosed_area(UVec2::new(40, 9), |position| if position == UVec2::new(5, 5) {
                f32::NAN
            } else {
                1.0
            }),
            39.0 * 8.0 - 3.0
        );
    }
}
