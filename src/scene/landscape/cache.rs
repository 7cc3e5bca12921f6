//! The directory of pyramids that are too large for memory: naming, creating and evicting their files.
//!
//! A file is written under a temporary name and renamed when complete, so a killed process leaves nothing that would be
//! read. Its name is a hash of the source and a hash of the source's version, so a changed source is a different file.

use std::fs::{self, File};
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use xxhash_rust::xxh3::xxh3_64;

use super::pyramid::Layout;
use super::pyramid_tile::PyramidTile;
use super::tile_file::{MAGIC, TileFile};
use crate::error::{Error, Result};
use crate::scene::raster::Raster;

/// Changes whenever the content of a tile does.
const FORMAT_VERSION: u32 = 2;
const FILE_PREFIX: &str = "cuesta-";
const EXTENSION: &str = "tiles";
const TEMPORARY_EXTENSION: &str = "tiles-draft";

/// Where large heightmaps and drapes keep their tiles, and how much space they may take.
#[derive(Clone, Debug, PartialEq)]
pub struct Cache {
    /// The cache directory: by default `$CUESTA_CACHE`, or else `cuesta` in the user's cache directory.
    pub folder: PathBuf,
    /// The least recently opened files are deleted to keep the directory within this. 24 GiB by default.
    pub max_bytes: u64,
    /// A map of up to this many samples stays in memory and uses no file. 8193 x 8193 by default.
    pub max_samples_in_memory: u64,
}

impl Default for Cache {
    fn default() -> Self {
        let get_user_cache_directory =
            || directories::BaseDirs::new().map_or_else(std::env::temp_dir, |dirs| dirs.cache_dir().into());
        let override_directory = std::env::var_os("CUESTA_CACHE").filter(|folder| !folder.is_empty());
        let folder = override_directory.map_or_else(|| get_user_cache_directory().join("cuesta"), PathBuf::from);
        Self { folder, max_bytes: 24 << 30, max_samples_in_memory: 8193 * 8193 }
    }
}

impl Cache {
    /// Opens the file that `key` names, creating it from `raster` if necessary. The first line of `key` names the
    /// source: a new file supersedes the others of its source.
    pub(super) fn open_tile_file<T: PyramidTile>(
        &self,
        key: &str,
        layout: &Layout,
        raster: &dyn Raster<T::Texel>,
        progress: &dyn Fn(f64),
    ) -> Result<TileFile<T>> {
        let version = (FORMAT_VERSION, env!("CARGO_PKG_VERSION"), layout.size, size_of::<T>());
        let seed = xxh3_64(format!("{version:?}{key}").as_bytes());
        let source_prefix =
            format!("{FILE_PREFIX}{:016x}-", xxh3_64(key.lines().next().unwrap_or_default().as_bytes()));
        let path = self.folder.join(format!("{source_prefix}{seed:016x}.{EXTENSION}"));
        let open = |file| TileFile::open(path.clone(), file, seed, layout.get_tile_count());
        if let Some(existing) = File::open(&path).ok().and_then(open) {
            // Windows sets times only through a writable handle. They only order eviction, so a failure is harmless.
            let _ = File::options().write(true).open(&path).and_then(|file| file.set_modified(SystemTime::now()));
            return Ok(existing);
        }

        let max_length =
            TileFile::<T>::compute_length(layout.get_tile_count(), layout.count_occupied_tiles::<T>(raster));
        let make_error = |cause: io::Error| {
            let hint =
                format!("free {} MiB there, or set CUESTA_CACHE to another directory", max_length.div_ceil(1 << 20));
            Error::file(&self.folder, format_args!("cannot write the tile cache ({cause}): {hint}"))
        };
        let make_limit_error = || make_error(io::Error::other(format!("its limit is {} bytes", self.max_bytes)));
        let max_other_bytes = self.max_bytes.checked_sub(max_length).ok_or_else(make_limit_error)?;
        fs::create_dir_all(&self.folder).map_err(make_error)?;
        evict_files(&self.folder, &source_prefix, max_other_bytes).map_err(make_error)?;

        let suffix = format!(".{TEMPORARY_EXTENSION}");
        let temporary = tempfile::Builder::new().prefix(FILE_PREFIX).suffix(&suffix).tempfile_in(&self.folder);
        let temporary = temporary.map_err(make_error)?;
        // The lock ends with the process, which is how a later one tells an abandoned file from a live one.
        let _ = temporary.as_file().try_lock();
        TileFile::<T>::write_pyramid(temporary.as_file(), seed, layout, raster, progress, &make_error)?;
        let file = temporary.persist(&path).map_err(|rejected| make_error(rejected.error))?;
        let _ = file.unlock();
        open(file).ok_or_else(|| make_error(io::Error::other("the new file does not read back")))
    }
}

/// Deletes abandoned temporary files and those whose name starts with `superseded_prefix`, then the least recently
/// opened until at most `max_bytes` remain. A file without both our prefix and `MAGIC` is neither counted nor deleted.
fn evict_files(directory: &Path, superseded_prefix: &str, max_bytes: u64) -> io::Result<()> {
    let (mut complete_files, mut total_bytes) = (Vec::new(), 0);
    for entry in fs::read_dir(directory)?.flatten() {
        let (path, name) = (entry.path(), entry.file_name().to_string_lossy().into_owned());
        let is_temporary = match path.extension().and_then(|extension| extension.to_str()) {
            Some(EXTENSION) => false,
            Some(TEMPORARY_EXTENSION) => true,
            _ => continue,
        };
        let metadata = entry.metadata().ok().filter(|metadata| metadata.is_file() && name.starts_with(FILE_PREFIX));
        let Some((metadata, mut file)) = metadata.and_then(|metadata| Some((metadata, File::open(&path).ok()?))) else {
            continue;
        };
        // A writer takes its lock before it writes the header.
        let mut header = [0; MAGIC.len()];
        if file.read_exact(&mut header).is_err() || header != MAGIC {
            continue;
        }
        let is_obsolete = if is_temporary { file.try_lock().is_ok() } else { name.starts_with(superseded_prefix) };
        drop(file);
        if is_obsolete && fs::remove_file(&path).is_ok() {
            continue;
        }
        total_bytes += metadata.len();
        if !is_temporary {
            complete_files.push((metadata.modified()?, metadata.len(), path));
        }
    }
    complete_files.sort();
    for (_, length, path) in complete_files {
        if total_bytes > max_bytes && fs::remove_file(path).is_ok() {
            total_bytes -= length;
        }
    }
    Ok(())
}
