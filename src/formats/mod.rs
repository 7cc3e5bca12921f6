//! Files read and written, one format to a module.

mod crs;
mod drape;
pub mod elevation;
pub mod export;
pub mod input_files;
mod landscape;
pub mod output;
mod paths;
mod picture;
mod raster;
pub mod scene_file;
mod texture_set;

use std::path::{Path, PathBuf};

use output::write_atomically;

/// Joins `path` to `directory`. If that does not exist, tries it with Windows backslashes as separators.
fn resolve_relative_path(directory: &Path, path: &Path) -> PathBuf {
    let (literal_path, normalized_path) =
        (directory.join(path), directory.join(path.to_string_lossy().replace('\\', "/")));
    if !literal_path.exists() && normalized_path.exists() { normalized_path } else { literal_path }
}
