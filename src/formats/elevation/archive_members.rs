//! Finds the elevation files in a download, which also holds masks, hillshades, previews and notes.

use std::collections::HashMap;
use std::path::Path;

use super::named_tiles::parse_tile_index;
use super::tile::Tile;
use super::{ascii_grid, raw, xyz};
use crate::error::{Result, ensure};
use crate::formats::raster::archive::Archive;
use crate::formats::raster::input::get_extension;
use crate::formats::raster::{HEADER_FILE_EXTENSIONS, UNSUPPORTED_EXTENSIONS};

const TEXT_EXTENSIONS: &[&str] = &["csv", "txt", "tsv", "dat", "pts"];
/// Extensions by descending priority. A format with no reader is selected, and reports its error.
const FORMAT_PRIORITIES: [&[&str]; 10] = [
    &["hgt"],
    &["tif", "tiff"],
    HEADER_FILE_EXTENSIONS,
    &["asc"],
    &["xyz"],
    raw::EXTENSIONS,
    UNSUPPORTED_EXTENSIONS,
    TEXT_EXTENSIONS,
    &["exr", "pgm", "png"],
    &["webp", "tga", "ppm", "jpg", "jpeg"],
];
/// Words that mark another layer than heights. The acronyms are those of Copernicus, ALOS, ASTER and SRTM.
const AUXILIARY_WORDS: &[&str] = &[
    "acm",
    "albedo",
    "amp",
    "aspect",
    "auxfiles",
    "browse",
    "color",
    "colour",
    "confidence",
    "count",
    "countmt",
    "cov",
    "deposition",
    "diffuse",
    "edm",
    "err",
    "error",
    "flm",
    "flow",
    "hem",
    "hillshade",
    "hs",
    "intensity",
    "lsm",
    "mad",
    "mask",
    "matchtag",
    "maxdate",
    "mindate",
    "msk",
    "normal",
    "normals",
    "num",
    "ortho",
    "preview",
    "ql",
    "qa",
    "quality",
    "quicklook",
    "rgb",
    "shade",
    "shaded",
    "slope",
    "source",
    "splat",
    "src",
    "std",
    "stk",
    "texture",
    "thumb",
    "thumbnail",
    "uncertainty",
    "wam",
    "wbd",
    "wbm",
    "wear",
];
const ELEVATION_WORDS: &[&str] =
    &["dem", "dgm", "dsm", "dtm", "elev", "elevation", "height", "heightmap", "heights", "mnt"];
/// Bytes from which a text member is recognized.
const TEXT_PREFIX_BYTES: u64 = 16 << 10;
/// Members that a message lists.
const MAX_LISTED_MEMBERS: usize = 4;

/// The indices of the members whose names suggest heights.
pub fn select_by_name(archive: &Archive) -> Result<Vec<usize>> {
    let mut candidates = Vec::new();
    for (index, (name, _)) in archive.members.iter().enumerate() {
        let extension = get_extension(name);
        let Some(priority) = FORMAT_PRIORITIES.iter().position(|extensions| extensions.contains(&&*extension)) else {
            continue;
        };
        let is_table = || {
            let text = archive.read_member_prefix(index, TEXT_PREFIX_BYTES)?.read_text(TEXT_PREFIX_BYTES)?;
            Ok::<_, crate::error::Error>(ascii_grid::has_grid_header(&text) || xyz::has_points(&text))
        };
        if FORMAT_PRIORITIES[priority] != TEXT_EXTENSIONS || is_table()? {
            candidates.push((index, priority, split_words(name)));
        }
    }
    ensure!(!candidates.is_empty(), "there is no elevation file in this archive: unpack it and name the file");

    // A word that all names have, such as the product's, does not discriminate between members.
    for (list, marks_heights) in [(AUXILIARY_WORDS, false), (ELEVATION_WORDS, true)] {
        let is_common = |word: &&str| candidates.iter().all(|(.., words)| words.iter().any(|other| other == word));
        let markers: Vec<&str> = list.iter().copied().filter(|word| !is_common(word)).collect();
        let is_kept = |words: &[String]| words.iter().any(|word| markers.contains(&&**word)) == marks_heights;
        if candidates.iter().any(|(.., words)| is_kept(words)) {
            candidates.retain(|(.., words)| is_kept(words));
        }
    }
    let best_priority = candidates.iter().map(|(_, priority, _)| *priority).min();
    Ok(candidates
        .into_iter()
        .filter(|(_, priority, _)| Some(*priority) == best_priority)
        .map(|(index, ..)| index)
        .collect())
}

/// The words of a member's file name and of its directory, in lower case.
fn split_words(name: &Path) -> Vec<String> {
    let parts = [name.parent().and_then(Path::file_name), name.file_stem()].into_iter().flatten();
    let text = parts.map(|part| part.to_string_lossy().to_lowercase()).collect::<Vec<_>>().join(" ");
    text.split(|c: char| !c.is_alphabetic()).filter(|word| !word.is_empty()).map(str::to_owned).collect()
}

/// Of the opened members (each with its index), keeps one for each footprint, and adds a note if any raster was left out.
pub fn select_by_content(archive: &Archive, mut tiles: Vec<(usize, Tile)>) -> Result<Vec<Tile>> {
    let format_names = |indices: &[usize]| {
        let names: Vec<_> =
            indices.iter().take(MAX_LISTED_MEMBERS).map(|&index| archive.members[index].0.to_string_lossy()).collect();
        let unlisted_count = indices.len() - names.len();
        names.join(", ") + &if unlisted_count > 0 { format!(" and {unlisted_count} more") } else { String::new() }
    };
    // Masks, counts and hillshades have 8 bits.
    if tiles.iter().any(|(_, tile)| tile.byte_step.is_none()) {
        tiles.retain(|(_, tile)| tile.byte_step.is_none());
    }
    let mut by_footprint: HashMap<String, Vec<usize>> = HashMap::new();
    let footprints: Vec<_> = tiles.iter().map(|(_, tile)| format_footprint(tile)).collect();
    footprints
        .iter()
        .zip(&tiles)
        .for_each(|(key, (index, _))| by_footprint.entry(key.clone()).or_default().push(*index));
    for indices in footprints.iter().map(|key| &by_footprint[key]) {
        ensure!(
            indices.len() == 1,
            "it is ambiguous which of {} holds the heights, since they cover the same area: unpack it and name one",
            format_names(indices)
        );
    }
    let (indices, mut tiles): (Vec<usize>, Vec<Tile>) = tiles.into_iter().unzip();
    let is_raster = |name: &Path| {
        FORMAT_PRIORITIES
            .iter()
            .any(|extensions| *extensions != TEXT_EXTENSIONS && extensions.contains(&&*get_extension(name)))
    };
    let is_skipped = |(index, (name, _)): (usize, &(std::path::PathBuf, _))| {
        is_raster(name) && indices.binary_search(&index).is_err()
    };
    if archive.members.iter().enumerate().any(is_skipped) {
        tiles[0]
            .notes
            .push(format!("of the rasters in the archive, only {} is read as heights", format_names(&indices)));
    }
    Ok(tiles)
}

/// Equal for layers of one area.
fn format_footprint(tile: &Tile) -> String {
    match &tile.georeference {
        Some(grid) => {
            let center = grid.coordinates(grid.get_center());
            format!("{:.7e} {:.7e}", center.x, center.y)
        }
        None => format!("{:?}", parse_tile_index(&tile.path)),
    }
}
