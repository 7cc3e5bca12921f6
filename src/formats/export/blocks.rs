//! Splits a grid into blocks that are simplified in parallel, and merges their meshes.
//!
//! Two blocks choose the same vertices along their seam, because the choice depends only on the seam's samples.

use std::collections::HashMap;

use glam::{I64Vec2, UVec2};

use super::grid::Grid;
use super::simplify::GridMesh;

/// The maximum number of cells along a block's side. A block's heights then fit in a core's cache.
const BLOCK_CELLS: u32 = 384;

/// The first and last sample of each block.
pub fn split_grid(size: UVec2) -> Vec<[UVec2; 2]> {
    let last = size - 1;
    let count = (last + BLOCK_CELLS - 1) / BLOCK_CELLS;
    let get_corner = |block: UVec2| (block.as_u64vec2() * last.as_u64vec2() / count.as_u64vec2()).as_uvec2();
    let blocks = (0..count.y).flat_map(|y| (0..count.x).map(move |x| UVec2::new(x, y)));
    blocks.map(|block| [get_corner(block), get_corner(block + 1)]).collect()
}

/// Whether a sample of a block is in another block too.
pub fn is_on_seam(grid: &Grid, [first, last]: [UVec2; 2], position: UVec2) -> bool {
    (position.cmpeq(first) & first.cmpgt(UVec2::ZERO) | position.cmpeq(last) & last.cmplt(grid.size - 1)).any()
}

/// The vertices that keep a block's seams within `max_error` (Douglas and Peucker 1973).
pub fn simplify_seams(grid: &Grid, block @ [first, last]: [UVec2; 2], max_error: f64) -> Vec<UVec2> {
    let (east, south) = (last.with_y(first.y), last.with_x(first.x));
    let mut points = Vec::new();
    for [from, to] in [[first, east], [first, south], [east, last], [south, last]] {
        let (start, span) = (from.as_i64vec2(), (to - from).as_i64vec2());
        let (length, get_position) = (span.max_element(), |step: i64| start + step * span.min(I64Vec2::ONE));
        if !is_on_seam(grid, block, get_position(length / 2).as_uvec2()) {
            continue;
        }
        let fixed_steps: Vec<_> =
            (0..=length).filter(|&step| step % length == 0 || grid.is_on_nodata_boundary(get_position(step))).collect();
        let mut segments: Vec<_> = fixed_steps.windows(2).map(|pair| (pair[0], pair[1])).collect();
        while let Some((a, b)) = segments.pop() {
            let get_height_delta = |step: i64| {
                f64::from(grid.get_height(get_position(step))) - f64::from(grid.get_height(get_position(a)))
            };
            let get_error =
                |step: i64| (get_height_delta(b) * (step - a) as f64 / (b - a) as f64 - get_height_delta(step)).abs();
            let outliers = (a + 1..b).filter(|&step| get_error(step) > max_error);
            if let Some(max_error_step) = outliers.max_by(|&p, &q| get_error(p).total_cmp(&get_error(q))) {
                points.push(get_position(max_error_step).as_uvec2());
                segments.extend([(a, max_error_step), (max_error_step, b)]);
            }
        }
    }
    points
}

/// Merges `meshes` and welds their seam vertices. Also returns the indices of those vertices.
pub fn merge_meshes(grid: &Grid, blocks: &[[UVec2; 2]], meshes: Vec<GridMesh>) -> (GridMesh, Vec<u32>) {
    let (mut merged, mut seam_indices, mut seam_vertices) = (GridMesh::default(), HashMap::new(), Vec::new());
    for (&block, GridMesh { points, triangles }) in blocks.iter().zip(meshes) {
        let add_vertex = |point: UVec2| {
            let new_index = merged.points.len() as u32;
            if is_on_seam(grid, block, point) {
                let existing_index = *seam_indices.entry(point).or_insert(new_index);
                if existing_index != new_index {
                    return existing_index;
                }
                seam_vertices.push(new_index);
            }
            merged.points.push(point);
            new_index
        };
        let index_remap: Vec<u32> = points.into_iter().map(add_vertex).collect();
        merged
            .triangles
            .extend(triangles.into_iter().map(|triangle| triangle.map(|index| index_remap[index as usize])));
    }
    (merged, seam_vertices)
}
