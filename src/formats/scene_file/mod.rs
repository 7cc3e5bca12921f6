//! Scene files: TOML that describes a heightfield or a voxel world, its materials, and its lighting.

mod builtin;
mod cancellation;
mod describe;
mod diff;
mod document;
mod encoding;
mod load;
mod locate;
mod merge;
mod overrides;
mod relocate;
mod resolve;
mod rewrite;
mod save;
mod settings;
mod source;
mod unused_keys;

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

pub use cancellation::CancellationToken;
use document::{Document, HeightfieldTable, MAX_BYTES, VERSION};
use encoding::EncodedText;
pub use load::LoadedScene;
pub use save::SceneSource;
use source::Source;

use super::elevation::ReadOptions;
use crate::error::{Error, Result};
use crate::scene::surface::Style;
use crate::scene::validation::ValidationError;

/// A scene file that has been parsed. The files that it names are read by [`load`](Self::load).
///
/// ```
/// let text = "version = 1\n[voxels]\nground = 5\n[[types]]\nname = 'sand'";
/// let loaded = cuesta::SceneFile::parse(text, "beach.toml")?.load(&cuesta::Cache::default(), &|_| ())?;
/// assert_eq!(loaded.scene.surface.type_id("sand")?, 0);
/// # Ok::<(), cuesta::Error>(())
/// ```
pub struct SceneFile {
    /// How its elevation files are read. Like the next four, it may be changed before loading.
    pub read: ReadOptions,
    /// The heightfield's exaggeration.
    pub height_scale: Option<f64>,
    /// The heightfield's surface style, in place of the file's own style, texture and types.
    pub style: Option<Style>,
    /// An image to drape over the heightfield, in place of the file's own.
    pub texture: Option<PathBuf>,
    /// Cancels [`load`](Self::load) from another thread.
    pub cancellation: CancellationToken,
    document: Document,
    source: Source,
}

impl SceneFile {
    /// Reads a scene file, but not yet those that it names.
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        let (path, mut bytes) = (path.as_ref(), Vec::new());
        let read = File::open(path).and_then(|file| file.take(MAX_BYTES + 1).read_to_end(&mut bytes));
        if read.map_err(|cause| Error::file(path, format_args!("cannot read: {cause}")))? as u64 > MAX_BYTES {
            return Err(Error::file(path, "this is over 8 MiB, too large for a scene file"));
        }
        Self::parse_content(EncodedText::from_bytes(bytes), path)
    }

    /// Parses `text` as if it were the file at `path`.
    pub fn parse(text: &str, path: impl AsRef<Path>) -> Result<Self> {
        Self::parse_content(EncodedText::from_bytes(text.into()), path.as_ref())
    }

    fn parse_content(content: EncodedText, path: &Path) -> Result<Self> {
        #[derive(serde::Deserialize)]
        struct Header {
            version: Option<i64>,
        }
        let source = Source { path: Some(path.to_owned()), content };
        let text = &source.content.text;
        let make_parse_error = |error| Error::file(path, locate::format_by_span(text, &error));
        // The version comes first: a newer file's unknown keys must not be reported as errors.
        if let Header { version: Some(version) } = toml::from_str(text).map_err(make_parse_error)?
            && version != VERSION
        {
            let message = format!("this cuesta reads version {VERSION}, not {version}: update cuesta, or the file");
            return Err(source.locate_error(ValidationError::new("version", message)));
        }
        let document: Document = toml::from_str(text).map_err(make_parse_error)?;
        check_array_lengths(toml::from_str(text).map_err(make_parse_error)?)
            .map_err(|validation_error| source.locate_error(validation_error))?;
        if document.version.is_none() {
            return Err(source.locate_error(ValidationError::new(
                "version",
                format_args!("it is missing: start the file with `version = {VERSION}`"),
            )));
        }
        Ok(Self::new(document, source))
    }

    /// The scene that shows these elevation files as one landscape, with every default.
    pub fn for_elevation(files: &[impl AsRef<Path>]) -> Self {
        let files = files.iter().map(|path| path.as_ref().to_owned()).collect();
        let heightfield = Some(HeightfieldTable { files, ..HeightfieldTable::default() });
        Self::new(Document { heightfield, ..Document::default() }, Source::default())
    }

    fn new(document: Document, source: Source) -> Self {
        let table = document.heightfield.as_ref();
        let (read, height_scale) = table.map(|table| (table.read.clone(), table.height_scale)).unwrap_or_default();
        Self {
            read,
            height_scale,
            style: None,
            texture: None,
            cancellation: CancellationToken::default(),
            document,
            source,
        }
    }
}

/// `toml::from_str` ignores the values after the last that a vector takes. Deserializing a `Value` rejects them.
fn check_array_lengths(root: toml::Value) -> Result<(), ValidationError> {
    serde_path_to_error::deserialize::<_, Document>(root).map(drop).map_err(|error| {
        let key = error.path().to_string().replace('[', ".").replace(']', "");
        ValidationError::new(
            key,
            error.inner().message().replace("fewer elements in array", "fewer values in the list"),
        )
    })
}
