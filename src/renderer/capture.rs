//! RenderDoc captures, through its in-application API.

use std::path::{Path, PathBuf};
use std::{fs, ptr};

use renderdoc::{OverlayBits, RenderDoc, V141};

use crate::error::{Error, Result};

/// A pending frame capture.
pub struct Capture {
    api: RenderDoc<V141>,
    path: PathBuf,
    /// RenderDoc chooses the file name, so it writes to this sibling directory of `path` and the file is renamed.
    temporary_directory: tempfile::TempDir,
    /// Number of frames to skip. `None` captures the frame in which the image converges.
    pub delay: Option<u32>,
}

impl Capture {
    pub fn new(path: &Path, delay: Option<u32>) -> Result<Self> {
        let mut api = RenderDoc::<V141>::new().map_err(|_| {
            Error::Unsupported("RenderDoc is not attached: start with --capture FILE.rdc, or from RenderDoc".into())
        })?;
        let temporary_directory = tempfile::tempdir_in(path.parent().unwrap_or(Path::new(".")));
        let temporary_directory =
            temporary_directory.map_err(|cause| Error::file(path, format_args!("cannot write: {}", cause.kind())))?;
        let template = temporary_directory.path().join("capture");
        api.set_capture_file_path_template(
            template.to_str().ok_or_else(|| Error::file(path, "RenderDoc needs a UTF-8 path"))?,
        );
        api.mask_overlay_bits(OverlayBits::NONE, OverlayBits::NONE);
        Ok(Self { api, path: path.to_owned(), temporary_directory, delay })
    }

    /// Captures everything that `submit_frame` submits.
    pub fn capture_frame(mut self, submit_frame: impl FnOnce() -> Result<()>) -> Result<()> {
        // Null matches any device and any window.
        self.api.start_frame_capture(ptr::null(), ptr::null());
        let result = submit_frame();
        self.api.end_frame_capture(ptr::null(), ptr::null());
        result?;

        let capture_file = fs::read_dir(self.temporary_directory.path()).ok().and_then(|mut files| files.next()?.ok());
        let capture_file =
            capture_file.ok_or_else(|| Error::file(&self.path, "RenderDoc wrote no capture: is the disk full?"))?;
        fs::rename(capture_file.path(), &self.path)
            .map_err(|cause| Error::file(&self.path, format_args!("cannot write: {cause}")))
    }
}
