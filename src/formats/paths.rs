//! File identity and symbolic links.

use std::fs;
use std::path::{Path, PathBuf};

use file_id::get_file_id;

/// Linux's `MAXSYMLINKS`. It ends a cycle of links.
const MAX_SYMLINK_DEPTH: usize = 40;

/// The directory that contains `path`: `.` for a bare file name.
pub fn get_parent_directory(path: &Path) -> &Path {
    path.parent().filter(|parent| !parent.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

/// Joins a relative path to the current directory, without resolving links.
pub fn make_absolute(path: &Path) -> PathBuf {
    std::path::absolute(Path::new(".").join(path)).unwrap_or_else(|_| path.to_owned())
}

/// `path`, then the target of each symbolic link in turn. The last need not exist.
pub fn follow_symlinks(path: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    let read_target = |link: &PathBuf| Some(get_parent_directory(link).join(fs::read_link(link).ok()?));
    std::iter::successors(Some(path.to_owned()), read_target).take(MAX_SYMLINK_DEPTH)
}

/// The file that a write to `path` creates or replaces.
pub fn resolve_symlinks(path: &Path) -> PathBuf {
    follow_symlinks(path).last().expect("the chain starts with `path`")
}

/// Whether both paths exist and name one file or directory, through symbolic and hard links.
pub fn is_same_file(first: &Path, second: &Path) -> bool {
    matches!((get_file_id(first), get_file_id(second)), (Ok(first), Ok(second)) if first == second)
}
