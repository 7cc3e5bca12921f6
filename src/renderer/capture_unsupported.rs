//! Replaces `capture.rs` on Apple's systems, where RenderDoc does not run.

use std::convert::Infallible;
use std::path::Path;

use crate::error::{Error, Result};

/// Cannot be constructed.
pub struct Capture {
    uninhabited: Infallible,
    pub delay: Option<u32>,
}

impl Capture {
    pub fn new(_path: &Path, _delay: Option<u32>) -> Result<Self> {
        Err(Error::Unsupported("cannot capture a frame: RenderDoc does not support macOS".into()))
    }

    pub fn capture_frame(self, _frame: impl FnOnce() -> Result<()>) -> Result<()> {
        match self.uninhabited {}
    }
}
