//! Resolves the CRS of a stored grid, and flips the grid to north-up orientation.

use glam::{BVec2, DAffine2, DVec2};

use super::flip::flip_raster;
use super::options::{ReadOptions, XyUnits};
use super::stored_grid::StoredGrid;
use crate::error::{Error, Result, ensure};
use crate::formats::raster::metadata::MAX_DEGREE_CELL_SIZE;
use crate::scene::geo::{Crs, FOOT, Georeference, HorizontalUnit};

pub fn resolve_georeference(stored: &mut StoredGrid, options: &ReadOptions) -> Result<Option<Georeference>> {
    let Some(map_from_grid) = stored.metadata.map_from_grid else { return Ok(None) };
    let (size, notes) = (stored.values.size(), &mut stored.metadata.notes);
    if !(map_from_grid.is_finite() && map_from_grid.matrix2.determinant().is_normal()) {
        ensure!(options.spacing.is_some(), "its cells have no size: pass --spacing");
        return Ok(None);
    }
    let override_unit = options.xy_units.map(|units| match units {
        XyUnits::Metres => HorizontalUnit::METRE,
        XyUnits::Feet => HorizontalUnit::Length(FOOT),
        XyUnits::Degrees => HorizontalUnit::DEGREE,
    });
    let crs = match (stored.metadata.crs.take(), override_unit) {
        (Some(Ok(crs)), unit) if unit.is_none_or(|unit| unit.is_similar_to(crs.horizontal_unit)) => crs,
        (_, Some(unit)) => Crs::from_unit(unit),
        (Some(Err(cause)), None) if options.spacing.is_none() => {
            let hint = "pass --spacing X[,Y] with the metres between samples, or --xy-units";
            return Err(Error::Invalid(format!("its coordinate system is unknown ({cause}): {hint}")));
        }
        (_, None) => Crs::from_unit(infer_unit(map_from_grid, size.as_dvec2(), options, notes)?),
    };
    let grid = Georeference::new(map_from_grid, size, crs);
    let latitude = grid.coordinates(grid.get_center()).y;
    ensure!(
        !grid.crs.is_geographic() || latitude.abs() <= 90.0 || options.spacing.is_some(),
        "its centre would be at a latitude of {latitude}, so it is not in degrees: pass --xy-units metres or feet"
    );

    let [column_step, row_step] =
        [map_from_grid.x_axis, map_from_grid.y_axis].map(|step| grid.crs.get_axis_directions() * step);
    let is_rotated = column_step.y.abs() > 1e-3 * column_step.x.abs() || row_step.x.abs() > 1e-3 * row_step.y.abs();
    let flip = if is_rotated {
        notes.push("the grid is rotated on the map, so its first row does not face north".into());
        BVec2::new(false, column_step.perp_dot(row_step) > 0.0)
    } else {
        BVec2::new(column_step.x < 0.0, row_step.y > 0.0)
    };
    if !flip.any() {
        return Ok(Some(grid));
    }
    stored.values = flip_raster(stored.values.clone(), flip);
    let (scale, corner) =
        (DVec2::select(flip, DVec2::NEG_ONE, DVec2::ONE), DVec2::select(flip, (size - 1).as_dvec2(), DVec2::ZERO));
    Ok(Some(grid.derive_grid(DAffine2::from_scale_angle_translation(scale, 0.0, corner), size)))
}

/// Infers degrees or metres from the coordinate range and cell size. Fails if both are plausible.
fn infer_unit(
    map_from_grid: DAffine2,
    size: DVec2,
    options: &ReadOptions,
    notes: &mut Vec<String>,
) -> Result<HorizontalUnit> {
    let [a, b] = [DVec2::ZERO, size - 1.0].map(|corner| map_from_grid.transform_point2(corner));
    let (min, max) = (a.min(b), a.max(b));
    let cell_size = map_from_grid.x_axis.length().max(map_from_grid.y_axis.length());
    let margin = 1e-3;
    let fits_range = |max_latitude: f64| {
        min.cmpge(DVec2::new(-180.0, -max_latitude) - margin).all()
            && max.cmple(DVec2::new(360.0, max_latitude) + margin).all()
    };
    let spans_globe = (max.x - min.x - 360.0).abs() <= cell_size + margin;
    // Local grids have their origin at a corner or the center. As degrees, (0, 0) would be open ocean.
    let is_local = min.cmple(DVec2::splat(cell_size)).all() && max.cmpge(DVec2::splat(-cell_size)).all();
    let has_small_cells = cell_size < MAX_DEGREE_CELL_SIZE;

    if fits_range(90.0) && (spans_globe || (has_small_cells && !is_local)) {
        notes.push("its coordinates are taken as degrees (--xy-units metres if they are not)".into());
        return Ok(HorizontalUnit::DEGREE);
    }
    if options.spacing.is_none() {
        ensure!(
            !fits_range(90.0) || cell_size >= if is_local { MAX_DEGREE_CELL_SIZE } else { 1.0 },
            "its cell size of {cell_size} could be degrees or metres: pass --xy-units degrees, metres or feet"
        );
        ensure!(
            !fits_range(360.0) || !has_small_cells || is_local,
            "its cell size of {cell_size} suggests degrees, but y is no latitude: swap x and y, or pass --xy-units metres"
        );
    }
    notes.push("it names no coordinate system, so its cells are taken as metres (--xy-units if they are not)".into());
    Ok(HorizontalUnit::METRE)
}
