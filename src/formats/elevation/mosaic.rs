//! Joins tiles into one grid.
//!
//! Tiles whose samples line up form a group, which is joined without changing a height. If there are several groups,
//! the others are resampled to the grid of the finest.

use std::path::PathBuf;

use glam::{DVec2, IVec2, UVec2};

use super::named_tiles;
use super::tile::Tile;
use super::tiled_raster::{Layer, combine_layers};
use crate::error::{Error, Result, ensure};
use crate::formats::raster::limits::check_grid_size;
use crate::scene::geo::{Crs, Georeference, GridTransform};
use crate::scene::raster::{Raster, crop_raster, read_window, resample_raster};

/// A tile is compared with this many of the latest groups, which keeps the cost linear.
const MAX_COMPARED_GROUPS: usize = 16;
/// Rows or columns read at a time while trimming.
const TRIM_STEP: u32 = 64;

/// Tiles on one grid.
struct Group {
    /// Of the first tile.
    path: PathBuf,
    grid: Georeference,
    layers: Vec<Layer>,
}

pub fn join_tiles(mut tiles: Vec<Tile>) -> Result<Tile> {
    if tiles.len() == 1 {
        return Ok(tiles.remove(0));
    }
    let mut joined = Tile {
        byte_step: tiles[0].byte_step.filter(|_| tiles.iter().all(|tile| tile.byte_step == tiles[0].byte_step)),
        notes: tiles.iter().flat_map(|tile| tile.notes.clone()).collect(),
        ..tiles[0].clone()
    };
    if let Some(tile) = tiles.iter().find(|tile| tile.in_metres != joined.in_metres) {
        let cause = format!("its heights are not in the unit of {}: merge them with `gdalwarp`", joined.path.display());
        return Err(Error::file(&tile.path, cause));
    }
    if let Some(unreferenced_tile) = tiles.iter().find(|tile| tile.georeference.is_none()) {
        let has_only_name_index =
            |tile: &Tile| tile.georeference.is_none() && named_tiles::parse_tile_index(&tile.path).is_some();
        if !tiles.iter().all(has_only_name_index) {
            let cause =
                "it has no coordinates, so it cannot be joined to others: open it alone, or name all like NAME_x0_y0";
            return Err(Error::file(&unreferenced_tile.path, cause));
        }
        let (layers, note) = named_tiles::position_tiles_by_name(&tiles)?;
        joined.notes.push(note);
        return Ok(Tile { raster: combine_layers(layers).map_err(|error| error.in_file(&joined.path))?.1, ..joined });
    }

    check_zone_names(&tiles)?;
    unwrap_longitudes(&mut tiles);
    let mut groups = group_aligned_tiles(&tiles)?;
    // Stable, and rounded so that equal cells in two projections tie.
    groups.sort_by_cached_key(|group| {
        (20.0 * group.grid.measure_ground_spacing().element_product().log2()).round() as i64
    });
    let (target, group_count) = (groups[0].grid.clone(), groups.len());
    let mut layers = Vec::new();
    for (rank, group) in groups.into_iter().enumerate() {
        let build_group_layer = || {
            let (offset, raster) = combine_layers(group.layers)?;
            if rank == 0 { Ok((offset, raster)) } else { resample_layer((offset, raster), &group.grid, &target) }
        };
        layers.push(build_group_layer().map_err(|error| error.in_file(&group.path))?);
    }
    let (offset, raster) = combine_layers(layers).map_err(|error| error.in_file(&joined.path))?;

    let sample_count: u64 = tiles.iter().map(|tile| tile.raster.size().as_u64vec2().element_product()).sum();
    if group_count > 1 {
        joined
            .notes
            .push(format!("the tiles lie on {group_count} different grids, so they are resampled to the finest"));
    } else if sample_count / 3 * 2 >= raster.size().as_u64vec2().element_product() {
        joined.notes.push("the tiles overlap widely; the first that has a height is used".into());
    }
    Ok(Tile { georeference: Some(target.crop_grid(offset, raster.size())), raster, ..joined })
}

/// A tile whose CRS is only the name of a zone cannot be transformed, so no other tile may declare anything else.
fn check_zone_names(tiles: &[Tile]) -> Result<()> {
    let systems = tiles.iter().filter_map(|tile| Some((&tile.path, &tile.georeference.as_ref()?.crs)));
    let Some((path, zone_name)) = systems.clone().find_map(|(path, crs)| Some((path, crs.zone_name.as_ref()?))) else {
        return Ok(());
    };
    let is_different_zone = |crs: &Crs| crs.zone_name.as_ref().map_or(!crs.is_local(), |other| other != zone_name);
    systems.filter(|(_, crs)| is_different_zone(crs)).try_for_each(|(other_path, _)| {
        let cause = format!("its coordinate system differs from that of {} ({zone_name})", path.display());
        Err(Error::file(other_path, format_args!("{cause}: merge them with `gdalwarp IN... OUT.tif`")))
    })
}

/// Tiles on either side of the 180th meridian are neighbors: cuts the circle of longitudes at its widest gap.
fn unwrap_longitudes(tiles: &mut [Tile]) {
    let grids = tiles.iter_mut().flat_map(|tile| &mut tile.georeference).filter(|grid| grid.crs.is_geographic());
    let mut grids: Vec<_> = grids.map(|grid| (grid.coordinates(grid.get_center()).x, grid)).collect();
    grids.sort_by(|a, b| a.0.total_cmp(&b.0));
    let get_gap = |index: &usize| grids[*index].0 - grids[index - 1].0;
    let Some(max_gap_index) = (1..grids.len()).max_by(|a, b| get_gap(a).total_cmp(&get_gap(b))) else { return };
    let outer_gap = grids[0].0 + 360.0 - grids[grids.len() - 1].0;
    if get_gap(&max_gap_index) > outer_gap.abs() + 1e-6 {
        grids[..max_gap_index].iter_mut().for_each(|(_, grid)| grid.map_from_grid.translation.x += 360.0);
    }
}

fn group_aligned_tiles(tiles: &[Tile]) -> Result<Vec<Group>> {
    let mut groups: Vec<Group> = Vec::new();
    'tiles: for tile in tiles {
        let grid = tile.georeference.as_ref().expect("every tile has a georeference");
        for group in groups.iter_mut().rev().take(MAX_COMPARED_GROUPS) {
            let transform = GridTransform::new(grid, &group.grid).map_err(|cause| {
                let hint = "merge them with `gdalwarp IN... OUT.tif`";
                Error::file(
                    &tile.path,
                    format_args!("it cannot be joined to {}, since {cause}: {hint}", group.path.display()),
                )
            })?;
            if let Some(offset) = transform.disable_longitude_wrap().find_integer_offset() {
                // A tile with no CRS takes that of the others, so later ones are compared with that CRS.
                if group.grid.crs.is_local() {
                    group.grid.crs = grid.crs.clone();
                }
                group.layers.push((offset, tile.raster.clone()));
                continue 'tiles;
            }
        }
        groups.push(Group {
            path: tile.path.clone(),
            grid: grid.clone(),
            layers: vec![(IVec2::ZERO, tile.raster.clone())],
        });
    }
    Ok(groups)
}

/// Moves a layer of `layer_grid` to `target`, cropped to where it has data.
fn resample_layer((offset, raster): Layer, layer_grid: &Georeference, target: &Georeference) -> Result<Layer> {
    let source_grid = layer_grid.crop_grid(offset, raster.size());
    let transform = GridTransform::new(&source_grid, target)?.disable_longitude_wrap();
    let extend = |[min, max]: [DVec2; 2], (_, sample): (DVec2, DVec2)| [min.min(sample), max.max(sample)];
    let [min, max] = transform.sample_footprint().fold([DVec2::INFINITY, DVec2::NEG_INFINITY], extend);
    let (first, last) = (min.ceil(), max.floor());
    ensure!(
        first.abs().max(last.abs()).max_element() < 1e9,
        "it lies too far from the other tiles to be joined to them"
    );
    let span = (last - first + 1.0).max(DVec2::ONE).as_u64vec2();
    let size = check_grid_size(span.x, span.y)
        .map_err(|cause| Error::Invalid(format!("on the finest tile's grid, {cause}")))?;
    let resampled = resample_raster(raster, &source_grid, &target.crop_grid(first.as_ivec2(), size))?;
    let (origin, size) = find_data_bounds(&*resampled)?;
    Ok((first.as_ivec2() + origin.as_ivec2(), crop_raster(resampled, origin.as_ivec2(), size)))
}

/// The origin and size that remain after trimming the outer rows and columns that hold only nodata.
fn find_data_bounds(raster: &dyn Raster) -> Result<(UVec2, UVec2)> {
    let (mut origin, mut size) = (UVec2::ZERO, raster.size());
    for (axis, is_far_side) in [(1, false), (1, true), (0, false), (0, true)] {
        loop {
            let (mut strip_origin, mut strip_size) = (origin, size);
            strip_size[axis] = TRIM_STEP.min(size[axis] - 1);
            strip_origin[axis] += if is_far_side { size[axis] - strip_size[axis] } else { 0 };
            if strip_size[axis] == 0 {
                break;
            }
            let values = read_window(raster, strip_origin, strip_size)?;
            let positions = (0..).zip(values).filter(|(_, value)| !value.is_nan());
            let lines = positions.map(|(index, _): (u32, f32)| [index % strip_size.x, index / strip_size.x][axis]);
            let first_with_data = lines.map(|line| if is_far_side { strip_size[axis] - 1 - line } else { line }).min();
            let empty_count = first_with_data.unwrap_or(strip_size[axis]);
            origin[axis] += if is_far_side { 0 } else { empty_count };
            size[axis] -= empty_count;
            if first_with_data.is_some() {
                break;
            }
        }
    }
    Ok((origin, size))
}
