//! PNG, JPEG, WebP, TGA and PPM, which are decoded whole. Gamma and color profiles are ignored.

use image::metadata::Orientation;
use image::{DynamicImage, ImageDecoder, ImageFormat, ImageReader};

use super::bytes::Bytes;
use super::dataset::{ColorModel, Dataset};
use super::input::Input;
use super::limits::{MAX_DECODED_BYTES, check_decoded_size, check_grid_size, make_corrupt_file_error};
use super::samples::{RowLayout, SampleType, open_rows};
use crate::error::Result;

/// By signature; only TGA, which has none, needs its extension.
pub fn detect_format(input: &Input) -> Result<Option<ImageFormat>> {
    Ok(match *input.bytes.read_prefix(12)? {
        [0x89, b'P', b'N', b'G', ..] => Some(ImageFormat::Png),
        [0xff, 0xd8, 0xff, ..] => Some(ImageFormat::Jpeg),
        [b'R', b'I', b'F', b'F', _, _, _, _, b'W', b'E', b'B', b'P'] => Some(ImageFormat::WebP),
        [b'P', b'1'..=b'7', space, ..] if space.is_ascii_whitespace() => Some(ImageFormat::Pnm),
        _ => (input.get_extension() == "tga").then_some(ImageFormat::Tga),
    })
}

/// The pixels as stored, and the EXIF orientation that a viewer would apply to them.
pub fn decode_image(bytes: &Bytes, format: ImageFormat) -> Result<(DynamicImage, Orientation)> {
    if format == ImageFormat::Jpeg {
        check_jpeg_end_marker(bytes)?;
    }
    let reader = ImageReader::with_format(bytes.create_reader(), format);
    let mut decoder = reader.into_decoder().map_err(make_corrupt_file_error)?;
    let ((width, height), color_type) = (decoder.dimensions(), decoder.color_type());
    // Lossless WebP stores a constant image of any size in a few bytes.
    let stored_bytes = if format == ImageFormat::WebP { u64::MAX } else { bytes.len() };
    check_decoded_size(
        check_grid_size(width.into(), height.into())?,
        color_type.bytes_per_pixel().into(),
        stored_bytes,
    )?;
    let orientation = decoder.orientation().unwrap_or(Orientation::NoTransforms);
    Ok((DynamicImage::from_decoder(decoder).map_err(make_corrupt_file_error)?, orientation))
}

pub fn open_dataset(input: &Input, format: ImageFormat) -> Result<Dataset> {
    let is_lossy = format == ImageFormat::Jpeg || (format == ImageFormat::WebP && is_lossy_webp(&input.bytes)?);
    Ok(Dataset { is_lossy, ..convert_to_dataset(decode_image(&input.bytes, format)?.0, input)? })
}

/// Moves the pixels into the buffer pool of `input`.
pub fn convert_to_dataset(image: DynamicImage, input: &Input) -> Result<Dataset> {
    let (width, height, color_type) = (image.width(), image.height(), image.color());
    let channel_count = usize::from(color_type.channel_count());
    let sample_type = match color_type.bytes_per_pixel() / color_type.channel_count() {
        4 => SampleType::Float(32),
        byte_count => SampleType::Unsigned(8 * byte_count),
    };
    let buffers = &input.resources.buffers;
    // `into_bytes` would copy wider samples.
    let pixels = match image {
        DynamicImage::ImageLuma16(image) => buffers.store_buffer(image.into_raw()),
        DynamicImage::ImageLumaA16(image) => buffers.store_buffer(image.into_raw()),
        DynamicImage::ImageRgb16(image) => buffers.store_buffer(image.into_raw()),
        DynamicImage::ImageRgba16(image) => buffers.store_buffer(image.into_raw()),
        image => buffers.store_buffer(image.into_bytes()),
    }?;
    let layout = RowLayout::new_interleaved(width, sample_type, cfg!(target_endian = "big"), channel_count);
    let bands = (0..channel_count).map(|channel| open_rows(&pixels, 0, RowLayout { channel, ..layout }, height));
    Ok(Dataset {
        color_model: if color_type.has_color() { ColorModel::Rgb([0, 1, 2]) } else { ColorModel::Gray },
        alpha_band: color_type.has_alpha().then_some(channel_count - 1),
        ..Dataset::new(bands.collect::<Result<_>>()?, sample_type)
    })
}

pub fn is_lossy_webp(bytes: &Bytes) -> Result<bool> {
    Ok(image_webp::WebPDecoder::new(bytes.create_reader()).map_err(make_corrupt_file_error)?.is_lossy())
}

/// The decoder fills the missing part of a truncated JPEG with gray, which would be drawn as a plateau.
fn check_jpeg_end_marker(bytes: &Bytes) -> Result<()> {
    let bytes = bytes.read_prefix(MAX_DECODED_BYTES)?;
    let find_last = |marker| bytes.windows(2).rposition(|pair| pair == [0xff, marker]);
    let (scan, end) = (find_last(0xda), find_last(0xd9));
    if scan < end { Ok(()) } else { Err(make_corrupt_file_error("the JPEG has no end marker")) }
}
