//! Where a scene file came from.

use std::path::{Path, PathBuf};

use super::encoding::EncodedText;
use super::locate;
use crate::error::Error;
use crate::scene::validation::ValidationError;

/// Where a document came from, for messages and relative paths. A bare list of elevation files has no path.
#[derive(Clone, Default)]
pub struct Source {
    pub path: Option<PathBuf>,
    pub content: EncodedText,
}

impl Source {
    pub fn get_directory(&self) -> &Path {
        self.path.as_deref().and_then(Path::parent).unwrap_or(Path::new(""))
    }

    pub fn locate_error(&self, validation_error: ValidationError) -> Error {
        match &self.path {
            Some(path) => Error::file(path, locate::format_by_key(&self.content.text, validation_error)),
            None => validation_error.into(),
        }
    }
}
