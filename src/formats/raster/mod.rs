//! Raster files, read a window at a time within one budget. Elevation files and textures both come through here.

pub mod archive;
mod buffer_pool;
mod bytes;
mod chunk_cache;
mod dataset;
pub mod exr_image;
mod file_pool;
mod header_file;
pub mod image;
pub mod input;
pub mod limits;
pub mod metadata;
pub mod samples;
pub mod tiff;
mod unsupported;

pub use self::buffer_pool::BufferPool;
pub use self::bytes::Bytes;
pub use self::dataset::{ColorModel, Dataset, sample_values};
pub use self::header_file::EXTENSIONS as HEADER_FILE_EXTENSIONS;
use self::input::Input;
pub use self::unsupported::{EXTENSIONS as UNSUPPORTED_EXTENSIONS, reject_unsupported_format};
use crate::error::Result;

/// Decodes a TIFF, a common image format, or a binary file with a `.hdr`. `None` for any other format.
/// The metadata is the file's own, without that of its sidecar files.
pub fn open_dataset(input: &Input) -> Result<Option<Dataset>> {
    let dataset = if tiff::has_signature(input)? {
        tiff::open_dataset(input)?
    } else if header_file::is_supported_input(input)? {
        header_file::open_dataset(input)?
    } else if let Some(format) = image::detect_format(input)? {
        image::open_dataset(input, format)?
    } else {
        return Ok(None);
    };
    Ok(Some(dataset))
}
