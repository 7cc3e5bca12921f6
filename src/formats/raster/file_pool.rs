//! Any number of input files behind a bounded number of file descriptors.

use std::collections::VecDeque;
use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, Weak};

use super::bytes::{Bytes, Storage};
use crate::scene::positioned_io::read_exact_at;

/// A quarter of the default limit on macOS.
const MAX_OPEN_FILES: usize = 64;

/// `None` while the file is closed.
type Handle = Mutex<Option<Arc<File>>>;

/// The files that hold a descriptor, in the order in which they were opened.
#[derive(Default)]
pub struct FilePool(Mutex<VecDeque<Weak<Handle>>>);

/// A file that is reopened by its path whenever the pool has closed it.
struct PooledFile {
    path: PathBuf,
    version: String,
    handle: Arc<Handle>,
    pool: Arc<FilePool>,
}

impl FilePool {
    /// The file's bytes, and a string that changes whenever they may have.
    pub fn open_file(self: &Arc<Self>, path: &Path) -> io::Result<(Bytes, String)> {
        // Checked before opening, because opening a pipe would block.
        let metadata = fs::metadata(path)?;
        if !metadata.is_file() {
            return Err(io::Error::other("it is not a regular file"));
        }
        let (path, version) = (std::path::absolute(path)?, format_version(&metadata));
        let file = PooledFile { path, version: version.clone(), handle: Arc::default(), pool: self.clone() };
        file.get_handle()?;
        Ok((Bytes::new(Arc::new(file), 0, metadata.len()), format!("{version} {:?}", get_change_time(&metadata))))
    }
}

impl PooledFile {
    fn get_handle(&self) -> io::Result<Arc<File>> {
        let mut handle = self.handle.lock().expect("nothing panics while holding it");
        if let Some(file) = &*handle {
            return Ok(file.clone());
        }
        let file = File::open(&self.path)?;
        if format_version(&file.metadata()?) != self.version {
            return Err(io::Error::other("it changed while it was being read"));
        }
        let file = handle.insert(Arc::new(file)).clone();
        drop(handle);

        let mut open_files = self.pool.0.lock().expect("nothing panics while holding it");
        open_files.push_back(Arc::downgrade(&self.handle));
        if open_files.len() > MAX_OPEN_FILES
            && let Some(oldest) = open_files.pop_front().and_then(|handle| handle.upgrade())
        {
            *oldest.lock().expect("nothing panics while holding it") = None;
        }
        Ok(file)
    }
}

impl Storage for PooledFile {
    fn read_exact_at(&self, buffer: &mut [u8], offset: u64) -> io::Result<()> {
        read_exact_at(&*self.get_handle()?, buffer, offset)
    }
}

fn format_version(metadata: &fs::Metadata) -> String {
    format!("{} {:?}", metadata.len(), metadata.modified().ok())
}

/// Copying and unpacking restore a file's modification time, but cannot restore this.
#[cfg(unix)]
fn get_change_time(metadata: &fs::Metadata) -> impl std::fmt::Debug {
    use std::os::unix::fs::MetadataExt;
    (metadata.ino(), metadata.ctime(), metadata.ctime_nsec())
}

#[cfg(not(unix))]
fn get_change_time(metadata: &fs::Metadata) -> impl std::fmt::Debug {
    metadata.created().ok()
}
