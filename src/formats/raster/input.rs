//! One raster file, on disk or in an archive, with its sidecar files.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::buffer_pool::BufferPool;
use super::bytes::Bytes;
use super::chunk_cache::ChunkCache;
use super::file_pool::FilePool;
use crate::error::{Error, Result};

/// The one budget of all the files that are opened together.
#[derive(Default)]
pub struct Resources {
    files: Arc<FilePool>,
    pub buffers: BufferPool,
    pub chunks: ChunkCache,
}

#[derive(Clone)]
pub struct Input {
    /// The file's path; in an archive, the member's.
    pub name: PathBuf,
    pub bytes: Bytes,
    pub sidecars: Sidecars,
    pub resources: Arc<Resources>,
}

/// The files on disk behind an input.
#[derive(Default)]
pub struct SourceFiles {
    /// The file that the user named, then its sidecar files.
    pub paths: Vec<PathBuf>,
    /// The canonical path of the first.
    pub identity: String,
    /// Changes whenever any of them does.
    pub version: String,
}

#[derive(Clone, Default)]
pub struct Sidecars {
    /// `.prj`: the coordinate system.
    pub projection: Option<Bytes>,
    /// The world file: an affine georeference.
    pub world_file: Option<Bytes>,
    /// GDAL's `.aux.xml`, which holds what GDAL could not or would not put in the file.
    pub auxiliary: Option<Bytes>,
    /// GDAL's `.msk`: a TIFF that is zero at nodata.
    pub mask: Option<Bytes>,
    /// `.hdr`: the layout of a BIL or FLT file.
    pub header: Option<Bytes>,
}

impl Sidecars {
    /// `open_sibling` opens a path beside `name`, if there is such a file.
    pub fn find_for_file(name: &Path, mut open_sibling: impl FnMut(&Path) -> Result<Option<Bytes>>) -> Result<Self> {
        let raster_extension = name.extension().unwrap_or_default().to_string_lossy();
        let mut open_first = |extensions: &[(&str, &str)]| {
            let spellings = extensions.iter().flat_map(|(kept, added)| {
                [added.to_lowercase(), added.to_uppercase()].map(|added| name.with_extension(format!("{kept}{added}")))
            });
            spellings.filter(|path| path != name).find_map(|path| open_sibling(&path).transpose()).transpose()
        };
        // ESRI's rule: the first and the last letter of the extension, then `w`.
        let short_world: String =
            raster_extension.chars().take(1).chain(raster_extension.chars().last()).chain(['w']).collect();
        Ok(Self {
            projection: open_first(&[("", "prj")])?,
            world_file: open_first(&[("", &short_world), ("", &format!("{raster_extension}w")), ("", "wld")])?,
            auxiliary: open_first(&[(&raster_extension, ".aux.xml")])?,
            mask: open_first(&[(&raster_extension, ".msk")])?,
            header: open_first(&[("", "hdr"), (&raster_extension, ".hdr")])?,
        })
    }
}

impl Input {
    pub fn open_file(path: &Path, resources: &Arc<Resources>) -> Result<(Self, SourceFiles)> {
        let identity = format!("{:?}", fs::canonicalize(path).ok());
        let mut files = SourceFiles { identity, ..SourceFiles::default() };
        let mut open = |path: &Path| {
            let opened = resources.files.open_file(path);
            let (bytes, version) =
                opened.map_err(|cause| Error::file(path, format_args!("cannot read it: {cause}")))?;
            files.paths.push(path.to_owned());
            files.version += &format!("{:?} {version};", path.file_name());
            Ok(bytes)
        };
        let bytes = open(path)?;
        let unpacked_name = if get_extension(path) == "gz" { &path.with_extension("") } else { path };
        let sidecars = Sidecars::find_for_file(unpacked_name, |path| path.is_file().then(|| open(path)).transpose())?;
        Ok((Self { name: path.into(), bytes, sidecars, resources: resources.clone() }, files))
    }

    /// A file that has been read already, with no sidecar files.
    pub fn from_bytes(name: &Path, bytes: Bytes) -> Self {
        Self { name: name.into(), bytes, sidecars: Sidecars::default(), resources: Arc::default() }
    }

    pub fn get_extension(&self) -> String {
        get_extension(&self.name)
    }
}

/// In lower case; empty if there is none.
pub fn get_extension(path: &Path) -> String {
    path.extension().unwrap_or_default().to_string_lossy().to_lowercase()
}
