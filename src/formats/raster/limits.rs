//! The size limits of raster files, checked before anything is allocated.

use std::fmt::Display;

use glam::UVec2;

use crate::error::{Error, Result, ensure};
use crate::scene::landscape::Heightmap;

/// The maximum size of one decoded buffer, for files that cannot be read a window at a time.
pub const MAX_DECODED_BYTES: u64 = 1 << 31;
/// No entropy coder here packs more samples than this into a byte, so a header that claims more is corrupt.
const MAX_SAMPLES_PER_BYTE: u64 = 1 << 15;

/// The size of a grid, if it is one that can be opened.
pub fn check_grid_size(width: u64, height: u64) -> Result<UVec2> {
    ensure!(width > 0 && height > 0, "it has no samples ({width} x {height})");
    let (max_side, max_samples) = (Heightmap::MAX_SIDE.into(), Heightmap::MAX_SAMPLES);
    ensure!(
        width.max(height) <= max_side && width * height <= max_samples,
        "{width} x {height} samples is past the limit of {max_side} a side and {max_samples} in all: \
         crop or resample it, or check that it is not corrupt"
    );
    Ok(UVec2::new(width as u32, height as u32))
}

/// Checks a compressed grid that must be decoded whole.
pub fn check_decoded_size(size: UVec2, bytes_per_sample: u64, stored_bytes: u64) -> Result<()> {
    let (UVec2 { x, y }, sample_count) = (size, size.as_u64vec2().element_product());
    ensure!(
        sample_count / MAX_SAMPLES_PER_BYTE <= stored_bytes,
        "it claims {x} x {y} samples in {stored_bytes} bytes, so it is cut short or damaged: fetch it again"
    );
    ensure!(
        sample_count.saturating_mul(bytes_per_sample) <= MAX_DECODED_BYTES,
        "{x} x {y} samples in one piece need over 2 GiB: convert it with `gdal_translate -co TILED=YES IN OUT.tif`"
    );
    Ok(())
}

/// Wraps a decoder's error.
pub fn make_corrupt_file_error(cause: impl Display) -> Error {
    Error::Invalid(format!("it is cut short, damaged or of an unusual kind ({cause}): fetch or export it again"))
}
