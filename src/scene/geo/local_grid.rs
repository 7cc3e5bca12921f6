//! The grid that a distorted map is reprojected to, so that one spacing holds across it.
//!
//! It uses Lambert's azimuthal equal-area projection about the map's center. The scale error at angular distance `c`
//! is `c^2 / 8` (Snyder 1987, "Map Projections: A Working Manual", chapter 24): 0.35% in the corners of a 1,500 km map.

use std::sync::Arc;

use glam::{DAffine2, DVec2, DVec3, UVec2};

use super::crs::Crs;
use super::georeference::Georeference;
use super::transform::GridTransform;

/// The ratio of the largest to the smallest scale at which distances are still within 1% of the truth.
const MAX_SCALE_RATIO: f64 = 1.02;
/// Metres along a side. A wider map keeps its file's projection.
const MAX_EXTENT: f64 = 1.5e6;
/// Meridians converge at a pole; the new columns need not.
const MAX_CELL_ASPECT: f64 = 4.0;

/// The ratio of the largest to the smallest scale, over all directions and positions, when `grid` is drawn with the
/// spacing of its center.
fn measure_scale_ratio(grid: &Georeference, spacing: DVec2) -> Option<f64> {
    let (mut min_scale, mut max_scale) = (f64::INFINITY, 0.0_f64);
    for index in 0..9 {
        let sample = UVec2::new(index % 3, index / 3).as_dvec2() * grid.get_center();
        let Some([x_axis, y_axis]) = grid.measure_ground_axes(sample) else { continue };
        let (x_axis, y_axis): (DVec3, DVec3) = (x_axis / spacing.x, y_axis / spacing.y);
        // The axes of Tissot's indicatrix are the singular values of the Jacobian.
        let (trace, area) = (x_axis.length_squared() + y_axis.length_squared(), x_axis.cross(y_axis).length());
        let (sum, difference) = ((trace + 2.0 * area).sqrt(), (trace - 2.0 * area).max(0.0).sqrt());
        (min_scale, max_scale) = (min_scale.min(sum - difference), max_scale.max(sum + difference));
    }
    min_scale.is_finite().then_some(max_scale / min_scale)
}

/// The grid to reproject `grid` to, with the same center, or `None` if `grid` should be drawn as it is.
pub fn fit_local_grid(grid: &Georeference) -> Option<Georeference> {
    let (datum, spacing) = (grid.crs.get_datum()?, grid.measure_ground_spacing());
    let extent = (spacing * (grid.size - 1).as_dvec2()).max_element();
    if extent > MAX_EXTENT.min(datum.ellipsoid.semi_major_axis)
        || measure_scale_ratio(grid, spacing)? <= MAX_SCALE_RATIO
    {
        return None;
    }
    let center = grid.compute_longitude_latitude(grid.get_center())?;
    let (longitude, ellipsoid) = ((center.x + 180.0).rem_euclid(360.0) - 180.0, datum.ellipsoid);
    let definition =
        format!("+proj=laea +lon_0={longitude} +lat_0={} {}", center.y, ellipsoid.format_proj_parameters());
    let crs = Crs::parse_proj_string(&definition, |own| own.clone_from(datum)).ok()?;

    // Rows are spaced by their distance apart, which on a sheared grid is less than the step between them.
    let [x_axis, y_axis] = grid.measure_ground_axes(grid.get_center())?;
    let cell = DVec2::new(x_axis.length(), x_axis.cross(y_axis).length() / x_axis.length());
    let cell = cell.max(DVec2::splat(cell.max_element() / MAX_CELL_ASPECT));
    let centered = Georeference::new(DAffine2::from_scale(cell.with_y(-cell.y)), UVec2::ONE, crs);
    let transform = GridTransform::new(grid, &centered).ok()?;
    let half_size = transform.sample_footprint().fold(DVec2::ZERO, |half, (_, target)| half.max(target.abs()));
    // The same parity as the source keeps the samples near the center in position.
    let parity = (grid.size % 2).as_dvec2();
    let size = (2.0 * (half_size - parity / 2.0).round() + parity).as_uvec2().max(UVec2::splat(2));
    let local = centered.derive_grid(DAffine2::from_translation((size - 1).as_dvec2() / -2.0), size);
    Some(Georeference { file_grid: Some(Arc::new(grid.clone())), ..local })
}
