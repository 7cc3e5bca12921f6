//! Atomic replacement of output files.

use std::fmt::Display;
use std::fs::{self, File};
use std::io::{self, BufWriter};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};

use tempfile::NamedTempFile;

use super::paths::{get_parent_directory, resolve_symlinks};
use crate::error::{Error, Result};

/// The temporary files of the writes in progress.
static TEMPORARY_PATHS: Mutex<Vec<PathBuf>> = Mutex::new(Vec::new());

fn lock_temporary_paths() -> MutexGuard<'static, Vec<PathBuf>> {
    TEMPORARY_PATHS.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Deletes the temporary file of every save in progress, then calls `terminate`. No save starts or returns until that
/// does. For a program's signal-handling thread, since a process that a signal ends runs no destructors.
pub fn remove_temporary_files(terminate: impl FnOnce()) {
    let paths = lock_temporary_paths();
    paths.iter().for_each(|path| _ = fs::remove_file(path));
    terminate();
}

/// An entry in [`TEMPORARY_PATHS`], which dropping removes.
struct Registration(PathBuf);

impl Drop for Registration {
    fn drop(&mut self) {
        lock_temporary_paths().retain(|path| *path != self.0);
    }
}

/// Creates the temporary file that will replace `target`, unless `target` must not be replaced.
fn create_temporary_file(target: &Path) -> io::Result<(Registration, NamedTempFile)> {
    let existing = target.metadata().ok();
    if let Some(metadata) = &existing {
        if !metadata.is_file() {
            return Err(io::Error::other("it is not a regular file"));
        }
        // A rename needs only the directory's permission, so the file's own is checked here.
        if metadata.permissions().readonly() {
            return Err(io::Error::other("it is read-only"));
        }
        File::options().write(true).open(target)?;
    }
    let mut paths = lock_temporary_paths();
    // `File::create_new` gives the user's usual permissions, where a plain temporary file is private.
    let file = tempfile::Builder::new()
        .prefix("cuesta-")
        .suffix(".part")
        .make_in(get_parent_directory(target), |path| File::create_new(path))?;
    // Some file systems have no permissions to set.
    existing.inspect(|metadata| _ = file.as_file().set_permissions(metadata.permissions()));
    paths.push(file.path().to_owned());
    Ok((Registration(file.path().to_owned()), file))
}

fn make_write_error(path: &Path, cause: impl Display) -> Error {
    Error::file(path, format_args!("cannot write: {cause}"))
}

/// Fails if [`write_atomically`] could not start to write `path`.
pub fn check_writable(path: &Path) -> Result<()> {
    let (_registration, _file) =
        create_temporary_file(&resolve_symlinks(path)).map_err(|cause| make_write_error(path, cause))?;
    Ok(())
}

/// Writes a temporary file in the directory of `path` and renames it, so that a failure leaves the old file intact.
/// Through a symbolic link, the target is replaced. It keeps its permissions.
pub fn write_atomically<E: Display>(
    path: &Path,
    write: impl FnOnce(&mut BufWriter<&File>) -> Result<(), E>,
) -> Result<()> {
    let make_error = |cause: &dyn Display| make_write_error(path, cause);
    let target = resolve_symlinks(path);
    let (_registration, file) = create_temporary_file(&target).map_err(|e| make_error(&e))?;
    let mut writer = BufWriter::new(file.as_file());
    write(&mut writer).map_err(|e| make_error(&e))?;
    writer.into_inner().map_err(|e| make_error(&e))?.sync_all().map_err(|e| make_error(&e))?;
    file.persist(target).map_err(|e| make_error(&e.error))?;
    Ok(())
}
