//! Tiles with no coordinates, named `NAME_x0_y0` as World Machine, Gaea and Unreal write them.
//!
//! The names specify neither whether y counts north or south, nor whether neighbors share their edge samples.
//! Both are inferred from the height differences across the seams.

use std::collections::HashMap;
use std::path::Path;

use glam::{I64Vec2, UVec2};

use super::tile::Tile;
use super::tiled_raster::Layer;
use crate::error::{Error, Result};
use crate::scene::raster::{Raster, read_window};

/// Pairs of neighbors compared along each axis.
const MAX_SEAMS: usize = 64;

/// The numbers after the last `x` and `y` of the file name.
pub fn parse_tile_index(path: &Path) -> Option<UVec2> {
    let stem = path.file_stem()?.to_string_lossy().to_lowercase();
    let parse_axis = |letter: char| {
        stem.rmatch_indices(letter).find_map(|(start, _)| {
            let digits = stem[start + 1..].split(|c: char| !c.is_ascii_digit()).next()?;
            let is_word_start = !stem[..start].ends_with(char::is_alphabetic);
            digits.parse::<u16>().ok().filter(|_| is_word_start)
        })
    };
    Some(UVec2::new(parse_axis('x')?.into(), parse_axis('y')?.into()))
}

/// Statistics of the seams along one axis.
#[derive(Default)]
struct SeamStatistics {
    /// The sum of the differences across the seams.
    mismatch: f64,
    /// Whether the height varies along any seam.
    has_relief: bool,
}

/// Every tile's path has an index. Also returns a note on what was inferred.
pub fn position_tiles_by_name(tiles: &[Tile]) -> Result<(Vec<Layer>, String)> {
    let tile_size = tiles[0].raster.size();
    let indices: Vec<UVec2> = tiles.iter().filter_map(|tile| parse_tile_index(&tile.path)).collect();
    let mut by_index = HashMap::new();
    for (&index, tile) in indices.iter().zip(tiles) {
        if tile.raster.size() != tile_size {
            let (size, other) = (tile.raster.size(), tiles[0].path.display());
            return Err(Error::file(
                &tile.path,
                format_args!("its size is {size}, but that of {other} is {tile_size}"),
            ));
        }
        if let Some(other) = by_index.insert(index, tile) {
            return Err(Error::file(&tile.path, format_args!("it has the same x and y as {}", other.path.display())));
        }
    }
    let measure_seams = |axis: usize, is_reversed: bool| {
        let pairs =
            indices.iter().filter_map(|index| Some((by_index[index], *by_index.get(&(index + UVec2::AXES[axis]))?)));
        pairs.take(MAX_SEAMS).try_fold(SeamStatistics::default(), |total, (tile, next)| {
            let (before, after) = if is_reversed { (next, tile) } else { (tile, next) };
            let (last, first) = (read_edge(&*before.raster, axis, true)?, read_edge(&*after.raster, axis, false)?);
            let differences =
                last.iter().zip(&first).map(|(a, b)| f64::from(a - b).abs()).filter(|step| !step.is_nan());
            let has_relief = last.windows(2).any(|pair| (pair[0] - pair[1]).abs() > 0.0);
            Ok::<_, Error>(SeamStatistics {
                mismatch: total.mismatch + differences.sum::<f64>(),
                has_relief: total.has_relief || has_relief,
            })
        })
    };
    let (horizontal, southward, northward) =
        (measure_seams(0, false)?, measure_seams(1, false)?, measure_seams(1, true)?);
    let y_counts_north = northward.mismatch < 0.5 * southward.mismatch;
    let vertical = if y_counts_north { northward } else { southward };
    // Flat seams are inconclusive. Tools that share edges use odd sizes, such as 505 or 1025.
    let shares_edges = horizontal.mismatch + vertical.mismatch == 0.0
        && (horizontal.has_relief || vertical.has_relief || tile_size.x % 2 == 1);

    let stride =
        (tile_size - u32::from(shares_edges)).as_i64vec2() * I64Vec2::new(1, if y_counts_north { -1 } else { 1 });
    let min_index = indices.iter().fold(UVec2::MAX, |min, index| min.min(*index));
    let limit = I64Vec2::splat(1 << 30);
    let get_offset = |index: &UVec2| ((index - min_index).as_i64vec2() * stride).clamp(-limit, limit).as_ivec2();
    let layers = indices.iter().zip(tiles).map(|(index, tile)| (get_offset(index), tile.raster.clone())).collect();
    let note = format!(
        "the tiles are placed by their names: by their seams, y counts {} and neighbours share {}",
        if y_counts_north { "north" } else { "south" },
        if shares_edges { "their edge samples" } else { "no samples" }
    );
    Ok((layers, note))
}

/// The first or the last column (axis 0) or row (axis 1).
fn read_edge(raster: &dyn Raster, axis: usize, is_last: bool) -> Result<Vec<f32>> {
    let (mut origin, mut size) = (UVec2::ZERO, raster.size());
    (origin[axis], size[axis]) = (if is_last { size[axis] - 1 } else { 0 }, 1);
    read_window(raster, origin, size)
}
