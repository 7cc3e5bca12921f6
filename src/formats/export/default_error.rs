//! Chooses the default `--max-error` of a heightfield export.

use glam::UVec2;
use rayon::prelude::*;

use super::grid::Grid;
use super::simplify::triangulate_block;
use crate::scene::landscape::tile::iter_grid;

/// The ratio of the height range to the minimum default error.
const RELIEF_TO_ERROR_RATIO: f64 = 500.0;
/// After this many doublings, the minimum error exceeds the height range.
const MAX_DOUBLING_COUNT: i32 = 9;
/// Where noise is most of the relief, the finest error would keep nearly every sample.
const TRIANGLE_BUDGET: f64 = 2e6;
/// The triangle count is extrapolated from this many windows along each axis, each of this many cells a side.
const WINDOW_COUNT: u32 = 12;
const WINDOW_CELLS: u32 = 32;

pub fn choose_max_error(grid: &Grid) -> f64 {
    // `min` and `max` ignore the NaN of a nodata sample.
    let (min, max) =
        grid.heights.iter().fold((f32::MAX, f32::MIN), |(min, max), &height| (min.min(height), max.max(height)));
    let min_error = (f64::from(max) - f64::from(min)).max(0.0) / RELIEF_TO_ERROR_RATIO;
    if 2.0 * grid.heights.len() as f64 <= TRIANGLE_BUDGET {
        return min_error;
    }
    // The windows' corners and the outlines of holes cost the same at any error.
    let fixed_count = estimate_triangle_count(grid, f64::INFINITY);
    // From coarse to fine, so that only one estimate exceeds the budget.
    let errors = (0..=MAX_DOUBLING_COUNT).rev().map(|doubling_count| min_error * 2_f64.powi(doubling_count));
    let within_budget =
        errors.take_while(|&error| estimate_triangle_count(grid, error) - fixed_count <= TRIANGLE_BUDGET);
    within_budget.last().unwrap_or(min_error * RELIEF_TO_ERROR_RATIO)
}

fn estimate_triangle_count(grid: &Grid, max_error: f64) -> f64 {
    let cell_counts = grid.size - 1;
    let window_size = cell_counts.min(UVec2::splat(WINDOW_CELLS));
    let count_triangles = |index: UVec2| {
        let first = (cell_counts - window_size) * (2 * index + 1) / (2 * WINDOW_COUNT);
        triangulate_block(grid, [first, first + window_size], max_error).triangles.len()
    };
    let count: usize =
        iter_grid(UVec2::splat(WINDOW_COUNT)).collect::<Vec<_>>().into_par_iter().map(count_triangles).sum();
    let sampled_cell_count = window_size.element_product() * WINDOW_COUNT * WINDOW_COUNT;
    count as f64 * cell_counts.as_dvec2().element_product() / f64::from(sampled_cell_count)
}
