//! Elevation files, read as a grid of heights with a ground spacing.
//!
//! Each format's module returns the stored values as a `StoredGrid`. They are interpreted by code that is shared by
//! all formats: heights in `heights`, undeclared nodata in `sentinels`, position and spacing in `georeference`.

mod archive_members;
mod ascii_grid;
mod channels;
mod columns;
mod dequantize;
mod exr;
mod fill_nodata;
mod flip;
mod georeference;
mod heights;
mod hgt;
mod mosaic;
mod named_tiles;
mod options;
mod pgm;
mod raw;
mod sentinels;
mod statistics;
mod stored_grid;
mod text;
mod tile;
mod tiled_raster;
mod xyz;

use std::collections::HashSet;
use std::fmt;
use std::hash::Hash;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use glam::{BVec2, DVec2, UVec2};
use rayon::prelude::*;
use xxhash_rust::xxh3::xxh3_128;

pub use self::options::{Encoding, FlipAxis, ReadOptions, XyUnits, ZUnits};
use self::sentinels::SentinelLog;
pub use self::statistics::Statistics;
use self::tile::Tile;
use super::raster::archive::{Archive, decompress_input};
use super::raster::input::{Input, Resources, SourceFiles};
use crate::error::{Error, Result, ensure};
use crate::scene::geo::Georeference;
use crate::scene::raster::{Raster, check_spacing, check_window};

/// Files that are opened at once. Each may be decoded whole, so this bounds memory.
const MAX_PARALLEL_OPENS: usize = 4;

/// One elevation file, or several tiles, ready to be read.
#[derive(Clone)]
#[non_exhaustive]
pub struct Elevation {
    /// The heights. Row 0 is north, and nodata is NaN.
    pub raster: Arc<dyn Raster>,
    /// Metres on the ground between columns and between rows, at the center, if the file or an option gives them.
    pub spacing: Option<DVec2>,
    /// Whether heights are metres. If not they have no unit: 0 to 1 for integers, and as stored for floats.
    pub in_metres: bool,
    /// Where the samples lie in the file's own coordinates.
    pub georeference: Option<Georeference>,
    /// What was inferred and not read, each with the option that overrides it. Show these to the user.
    pub notes: Vec<String>,
    /// Every file that was read, with its sidecar files, such as a `.prj`.
    pub sources: Vec<PathBuf>,
    /// Changes with any of those files and with every option that changes heights, so it can name data derived from them.
    pub cache_key: String,
    pub(super) is_spacing_overridden: bool,
    sentinel_log: SentinelLog,
}

impl Elevation {
    /// Opens elevation files as one grid. Large RAW, HGT, BIL, PGM and TIFF files stay on disk and are read on demand.
    ///
    /// ```no_run
    /// let map = cuesta::Elevation::open(&["N44W072.hgt", "N44W071.hgt"], &Default::default())?;
    /// println!("{} samples, the highest at {} m", map.raster.size(), map.statistics()?.max);
    /// # Ok::<(), cuesta::Error>(())
    /// ```
    pub fn open(paths: &[impl AsRef<Path>], options: &ReadOptions) -> Result<Self> {
        ensure!(!paths.is_empty(), "no elevation file was named");
        options.validate()?;
        let paths: Vec<&Path> = paths.iter().map(AsRef::as_ref).collect();
        let (resources, sentinel_log) = (Arc::default(), SentinelLog::default());
        let open =
            |path: &&Path| open_file(path, &resources, options, &sentinel_log).map_err(|error| error.in_file(path));
        let (tiles, files): (Vec<_>, Vec<_>) = map_in_parallel(&paths, open)?.into_iter().unzip();

        let map = mosaic::join_tiles(tiles.concat())?;
        let map = apply_filters(map, options).map_err(|error| error.in_file(paths[0]))?;
        let spacing =
            options.spacing.map(DVec2::from).or(map.georeference.as_ref().map(Georeference::measure_ground_spacing));
        if let Some(spacing) = spacing.filter(|&spacing| check_spacing(spacing).is_err()) {
            let cause = format!("its cells would be {spacing} m on the ground: pass --xy-units or --spacing");
            return Err(Error::file(paths[0], cause));
        }
        Ok(Self {
            raster: Arc::new(CheckedRaster(map.raster)),
            spacing,
            in_metres: map.in_metres,
            georeference: map.georeference,
            notes: remove_duplicates(map.notes),
            cache_key: make_cache_key(&files, options),
            sources: remove_duplicates(files.into_iter().flat_map(|files| files.paths).collect()),
            is_spacing_overridden: options.spacing.is_some(),
            sentinel_log,
        })
    }

    /// A note on the undeclared values, such as -9999, that the reads so far have taken as nodata.
    pub fn describe_undeclared_nodata(&self) -> Option<String> {
        self.sentinel_log.format_note()
    }

    /// Reads every sample, so this also detects corruption anywhere in a file.
    pub fn statistics(&self) -> Result<Statistics> {
        statistics::compute_statistics(&*self.raster)
    }
}

impl fmt::Debug for Elevation {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "Elevation({} samples from {:?})", self.raster.size(), self.sources)
    }
}

/// The tiles in one file: its elevation members, if it is an archive.
fn open_file(
    path: &Path,
    resources: &Arc<Resources>,
    options: &ReadOptions,
    sentinel_log: &SentinelLog,
) -> Result<(Vec<Tile>, SourceFiles)> {
    let (input, files) = Input::open_file(path, resources)?;
    let input = decompress_input(input)?;
    let Some(archive) = Archive::from_input(&input)? else {
        return Ok((vec![Tile::from_input(&input, path, options, sentinel_log)?], files));
    };
    let candidates = archive_members::select_by_name(&archive)?;
    let open_member = |&index: &usize| {
        let member_path = path.join(&archive.members[index].0);
        let tile = archive
            .open_member(index)
            .and_then(|member| Tile::from_input(&member, &member_path, options, sentinel_log));
        Ok((index, tile.map_err(|error| error.in_file(member_path))?))
    };
    Ok((archive_members::select_by_content(&archive, map_in_parallel(&candidates, open_member)?)?, files))
}

/// Results, and the first error, keep the order of `items`.
fn map_in_parallel<T: Sync, U: Send>(items: &[T], map: impl Fn(&T) -> Result<U> + Sync) -> Result<Vec<U>> {
    let batches = items.par_chunks(items.len().div_ceil(MAX_PARALLEL_OPENS));
    let batches: Vec<Result<Vec<U>>> = batches.map(|batch| batch.iter().map(&map).collect()).collect();
    Ok(batches.into_iter().collect::<Result<Vec<_>>>()?.into_iter().flatten().collect())
}

fn apply_filters(mut map: Tile, options: &ReadOptions) -> Result<Tile> {
    if let Some(axis) = options.flip {
        map.raster = flip::flip_raster(map.raster, BVec2::new(axis == FlipAxis::X, axis == FlipAxis::Y));
    }
    // Before filling, whose values lie between the levels.
    if options.dequantize {
        map.raster = dequantize::dequantize_raster(map.raster, map.byte_step)?;
    }
    if options.fill_nodata {
        map.raster = fill_nodata::fill_interior_holes(map.raster)?;
    }
    Ok(map)
}

/// The first line names the files, and the second their version and the options.
fn make_cache_key(files: &[SourceFiles], options: &ReadOptions) -> String {
    let identities: String = files.iter().map(|files| &*files.identity).collect();
    let versions: String = files.iter().map(|files| &*files.version).collect();
    let [identity, version] = [identities, versions].map(|text| xxh3_128(text.as_bytes()));
    format!("{identity:032x}\n{version:032x} {:?}", ReadOptions { spacing: None, ..options.clone() })
}

fn remove_duplicates<T: Clone + Eq + Hash>(mut items: Vec<T>) -> Vec<T> {
    let mut seen = HashSet::new();
    items.retain(|item| seen.insert(item.clone()));
    items
}

/// Validates the caller's window, which the wrapped rasters do not check.
struct CheckedRaster(Arc<dyn Raster>);

impl Raster for CheckedRaster {
    fn size(&self) -> UVec2 {
        self.0.size()
    }

    fn block(&self) -> UVec2 {
        self.0.block()
    }

    fn read(&self, origin: UVec2, size: UVec2, heights: &mut [f32]) -> Result<()> {
        check_window(self.size(), origin, size, heights)?;
        if heights.is_empty() { Ok(()) } else { self.0.read(origin, size, heights) }
    }

    fn may_have_data(&self, origin: UVec2, size: UVec2) -> bool {
        let size = size.min(self.size().saturating_sub(origin));
        size.min_element() > 0 && self.0.may_have_data(origin, size)
    }
}
