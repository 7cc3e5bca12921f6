//! Height, normal and ray queries, answered for the triangles that are drawn at full detail.
//!
//! Rays traverse the min-max quadtree, ascending after each missed node and descending where they overlap a node's
//! height range (Tevs, Ihrke and Seidel, "Maximum Mipmaps", 2008).

use std::borrow::Cow;
use std::sync::Arc;

use glam::{DVec2, DVec3, UVec2, Vec3Swizzles, dvec2, dvec3};

use super::Landscape;
use super::pyramid::TileId;
use super::tile::{PATCH, TILE, TILE_DEPTH, Tile};

/// Triangles overlap by this fraction of a cell, so that intersection is watertight despite rounding.
const EDGE_TOLERANCE: f64 = 1e-7;
const PATCH_SHIFT: u32 = PATCH.ilog2();

/// A ray intersection.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Hit {
    /// Metres from the ray's origin.
    pub distance: f64,
    /// The point in the world.
    pub position: DVec3,
    /// The unit normal, which points into the air even when the ray comes from the ground.
    pub normal: DVec3,
}

/// The plane of one of a cell's triangles, over coordinates that run from 0 to 1 across the cell.
#[derive(Clone, Copy)]
struct TrianglePlane {
    /// Metres above the landscape's origin at the cell's north-west corner. NaN in a hole.
    base: f64,
    gradient: DVec2,
    /// 1 for the north-west triangle, -1 for the south-east one.
    side: f64,
}

impl TrianglePlane {
    #[inline]
    fn from_cell_corners([nw, ne, sw, se]: [f64; 4]) -> [Self; 2] {
        [
            Self { base: nw + 0.0 * (ne + sw), gradient: dvec2(ne - nw, sw - nw), side: 1.0 },
            Self { base: ne + sw - se, gradient: dvec2(se - sw, se - ne), side: -1.0 },
        ]
    }

    #[inline]
    fn contains_point(&self, local_position: DVec2) -> bool {
        local_position.min_element() >= -EDGE_TOLERANCE
            && local_position.max_element() <= 1.0 + EDGE_TOLERANCE
            && (local_position.x + local_position.y - 1.0) * self.side <= EDGE_TOLERANCE
    }

    #[inline]
    fn normal(&self, spacing: DVec2) -> DVec3 {
        dvec3(-self.gradient.x * spacing.y, spacing.x * spacing.y, -self.gradient.y * spacing.x).normalize()
    }
}

impl Landscape {
    /// The ground's world height at a world `x` and `z`, or `None` over a hole or outside the map.
    #[inline]
    pub fn height(&self, x: f64, z: f64) -> Option<f64> {
        self.find_triangle(x, z)
            .map(|(triangle, local_position)| self.origin.y + triangle.base + triangle.gradient.dot(local_position))
    }

    /// The unit normal of the triangle at a world `x` and `z`, or `None` over a hole or outside the map.
    pub fn normal(&self, x: f64, z: f64) -> Option<DVec3> {
        self.find_triangle(x, z).map(|(triangle, _)| triangle.normal(self.heightmap.spacing()))
    }

    /// The first point, within `max_distance` metres, at which a ray meets the ground from either side.
    ///
    /// `direction` may have any length but zero. `max_distance` may be infinite.
    #[inline]
    pub fn cast_ray(&self, origin: DVec3, direction: DVec3, max_distance: f64) -> Option<Hit> {
        if !(origin.is_finite() && max_distance >= 0.0) {
            return None;
        }
        let (direction, distance, triangle) = if direction.xz() == DVec2::ZERO && direction.y.is_normal() {
            let ((triangle, local_position), vertical_sign) =
                (self.find_triangle(origin.x, origin.z)?, direction.y.signum());
            let distance =
                (triangle.base + triangle.gradient.dot(local_position) - (origin.y - self.origin.y)) * vertical_sign;
            (0.0..=max_distance).contains(&distance).then_some((DVec3::Y * vertical_sign, distance, triangle))?
        } else {
            let direction = direction.try_normalize()?;
            let (distance, triangle) = self.traverse_quadtree(&Ray {
                start: self.to_samples(origin.xz()),
                step: direction.xz() / self.heightmap.spacing(),
                height: origin.y - self.origin.y,
                direction_y: direction.y,
                max_distance,
            })?;
            (direction, distance, triangle)
        };
        let normal = triangle.normal(self.heightmap.spacing());
        Some(Hit { distance, position: origin + distance * direction, normal })
    }

    /// The triangle under a world position, and the position within its cell.
    #[inline]
    fn find_triangle(&self, x: f64, z: f64) -> Option<(TrianglePlane, DVec2)> {
        let local_position = self.to_samples(dvec2(x, z));
        // A point on an edge or a vertex belongs to up to six triangles, and some of them may be holes.
        let offsets = [(1.0, 1.0), (-1.0, -1.0), (1.0, -0.5), (0.5, -1.0), (-1.0, 0.5), (-0.5, 1.0)].map(DVec2::from);
        self.find_triangle_with_offset(local_position, DVec2::ZERO).or_else(|| {
            offsets
                .into_iter()
                .find_map(|offset| self.find_triangle_with_offset(local_position, 0.4 * EDGE_TOLERANCE * offset))
        })
    }

    /// The triangle at `local_position + offset`, in samples. Selected by index, since a branch would mispredict half
    /// the time.
    #[inline]
    fn find_triangle_with_offset(&self, local_position: DVec2, offset: DVec2) -> Option<(TrianglePlane, DVec2)> {
        let cell = (local_position + offset).as_uvec2().min(self.heightmap.size() - 2);
        let (tile, local_position) =
            (self.heightmap.get_tile_or_log(TileId::from_sample(0, cell))?, local_position - cell.as_dvec2());
        let triangle = TrianglePlane::from_cell_corners(self.get_corner_heights(&tile, cell))
            [usize::from((local_position + offset).element_sum() > 1.0)];
        (triangle.contains_point(local_position) && !triangle.base.is_nan()).then_some((triangle, local_position))
    }

    #[inline]
    fn get_corner_heights(&self, tile: &Tile, cell: UVec2) -> [f64; 4] {
        let ([nw, ne, sw, se], scale) = (tile.get_cell_corners(cell % TILE), self.get_vertical_scale());
        [f64::from(nw) * scale, f64::from(ne) * scale, f64::from(sw) * scale, f64::from(se) * scale]
    }

    fn traverse_quadtree(&self, ray: &Ray) -> Option<(f64, TrianglePlane)> {
        let (map, scale) = (&self.heightmap, self.get_vertical_scale());
        let root = Some(map.get_root_node()).filter(|root| !root.is_empty())?;
        let (min_height, max_height) = (f64::from(root.min) * scale, f64::from(root.max) * scale);
        let tolerance = 1e-9 * (1.0 + ray.height.abs() + min_height.abs() + max_height.abs());
        let last_cell = map.size() - 2;
        let (mut t, end) =
            ray.clip_to_bounds((map.size() - 1).as_dvec2(), min_height - tolerance, max_height + tolerance)?;

        let forward = ray.step.cmpge(DVec2::ZERO);
        let (far_side, per_cell) = (UVec2::from(forward), ray.step.abs().recip());
        let cell_at = |t: f64| (ray.start + t * ray.step).as_uvec2().min(last_cell);
        let top_shift = PATCH_SHIFT + map.get_layout().get_top_level() + TILE_DEPTH;
        // The square being crossed is `1 << shift` cells wide: a node, or at 0 a cell. Short rays start low.
        let span = (ray.step.abs().max_element() * (end - t)) as u32;
        let mut shift = if span < PATCH / 2 { 0 } else { (span / 2).ilog2().clamp(PATCH_SHIFT, top_shift) };
        let mut cell = cell_at(t);
        let mut cached_tile: Option<(TileId, Cow<Arc<Tile>>)> = None;
        loop {
            let first = cell >> shift << shift;
            let boundary = first + (far_side << shift);
            let boundary_distance = ((boundary.as_dvec2() - ray.start).abs() + f64::MIN_POSITIVE) * per_cell;
            let exit = boundary_distance.min_element().min(end);
            let (before, after) = (ray.height + t * ray.direction_y, ray.height + exit * ray.direction_y);
            let (low, high) = if before < after { (before, after) } else { (after, before) };
            let (low, high) = (low - tolerance, high + tolerance);

            // A tile stores the nodes of its own level and `TILE_DEPTH` coarser ones, so a ray visits few tiles.
            let level = shift.saturating_sub(PATCH_SHIFT);
            let id =
                TileId::from_sample((level - level % (TILE_DEPTH + 1)).min(map.get_layout().get_top_level()), cell);
            let tile = match &cached_tile {
                Some((cached_tile, tile)) if *cached_tile == id => tile,
                _ => &cached_tile.insert((id, map.get_tile_or_log(id)?)).1,
            };
            if shift == 0 {
                let corners = self.get_corner_heights(tile, cell);
                if !corners.iter().all(|&corner| corner < low)
                    && let Some(hit) = ray.intersect_cell(cell, corners)
                {
                    return Some(hit);
                }
            } else {
                let node = tile.get_node(level - id.level, (first - id.get_origin()) >> shift);
                let node_max_height = f64::from(node.max) * scale;
                if low <= node_max_height && high >= f64::from(node.min) * scale {
                    if before > node_max_height + tolerance {
                        t = (node_max_height + tolerance - ray.height) / ray.direction_y;
                        cell = cell_at(t).clamp(first, first + ((1 << shift) - 1));
                    }
                    shift = if shift == PATCH_SHIFT { 0 } else { shift - 1 };
                    continue;
                }
            }

            if exit >= end {
                return None;
            }
            // The node boundary is crossed in integers, and the other axis is monotonic, so rounding cannot stall the
            // traversal.
            let axis = usize::from(boundary_distance.y < boundary_distance.x);
            t = exit.max(t);
            if shift > 0 {
                let exit_cell = cell_at(t).clamp(first, first + ((1 << shift) - 1));
                cell = UVec2::select(forward, exit_cell.max(cell), exit_cell.min(cell));
            }
            cell[axis] = (boundary[axis] + far_side[axis]).checked_sub(1).filter(|&next| next <= last_cell[axis])?;
            let parent = (shift + 1).max(PATCH_SHIFT);
            if parent <= top_shift && boundary[axis].trailing_zeros() >= parent {
                shift = parent;
            }
        }
    }
}

/// A ray over the map: across it in samples, upward in metres from the landscape's origin, per metre travelled.
struct Ray {
    start: DVec2,
    step: DVec2,
    height: f64,
    direction_y: f64,
    max_distance: f64,
}

impl Ray {
    /// The distances between which the ray is over the map and between two heights.
    #[inline]
    fn clip_to_bounds(&self, extent: DVec2, min_height: f64, max_height: f64) -> Option<(f64, f64)> {
        let (mut t_enter, mut t_exit) = (0.0, self.max_distance);
        for (start, step, low, high) in [
            (self.start.x, self.step.x, -0.5 * EDGE_TOLERANCE, extent.x + 0.5 * EDGE_TOLERANCE),
            (self.start.y, self.step.y, -0.5 * EDGE_TOLERANCE, extent.y + 0.5 * EDGE_TOLERANCE),
            (self.height, self.direction_y, min_height, max_height),
        ] {
            // Along a slab both distances are infinite: of one sign outside it, and of opposite signs inside.
            let inverse_step = step.recip();
            let (a, b) = ((low - start) * inverse_step, (high - start) * inverse_step);
            let (near, far) = if a < b { (a, b) } else { (b, a) };
            t_enter = if near > t_enter { near } else { t_enter };
            t_exit = if far < t_exit { far } else { t_exit };
        }
        (t_enter <= t_exit && t_exit.is_finite()).then_some((t_enter, t_exit))
    }

    /// The nearest intersection with the cell's two triangles.
    #[inline]
    fn intersect_cell(&self, cell: UVec2, corners: [f64; 4]) -> Option<(f64, TrianglePlane)> {
        let start = self.start - cell.as_dvec2();
        let mut nearest = None;
        for triangle in TrianglePlane::from_cell_corners(corners) {
            let t = (triangle.base + triangle.gradient.dot(start) - self.height)
                / (self.direction_y - triangle.gradient.dot(self.step));
            let limit = nearest.map_or(self.max_distance, |(nearer, _)| nearer);
            if (0.0..=limit).contains(&t) && triangle.contains_point(start + t * self.step) {
                nearest = Some((t, triangle));
            }
        }
        nearest
    }
}
