//! The TIFF codecs whose chunks are whole images with a header of their own: JPEG, WebP and LERC.
//!
//! Each decoder checks that header against the chunk's layout first, and returns the number of bytes that it wrote.

use std::error::Error as StdError;
use std::io::{Cursor, Read};

use lerc_core::{DataType, PixelData};
use zune_core::bytestream::ZCursor;
use zune_core::colorspace::ColorSpace;
use zune_core::options::DecoderOptions;

use crate::formats::raster::samples::{RowLayout, SampleType};

pub type CodecResult<T> = Result<T, Box<dyn StdError>>;

fn check_dimensions(width: usize, height: usize, layout: &RowLayout, output: &[u8]) -> CodecResult<usize> {
    match width == layout.width as usize && height <= output.len() / layout.row_stride {
        true => Ok(height * layout.row_stride),
        false => Err(format!("its size, {width} x {height}, differs from that in the TIFF tags").into()),
    }
}

/// `tables` are the quantization and Huffman tables that all chunks share (TIFF Technical Note 2).
pub fn decode_jpeg(
    stored: &[u8],
    tables: &[u8],
    is_ycbcr: bool,
    layout: &RowLayout,
    output: &mut [u8],
) -> CodecResult<usize> {
    // The tables are a JPEG with no image: drop its end marker and the chunk's start marker.
    let jpeg = match (tables.split_last_chunk::<2>(), stored.get(2..)) {
        (Some((tables, _)), Some(image)) => [tables, image].concat(),
        _ => stored.to_vec(),
    };
    let options = DecoderOptions::default().set_max_width(u16::MAX.into()).set_max_height(u16::MAX.into());
    let mut decoder = zune_jpeg::JpegDecoder::new_with_options(ZCursor::new(&jpeg), options);
    decoder.decode_headers()?;
    let ((width, height), stored_space) =
        decoder.dimensions().zip(decoder.input_colorspace()).ok_or("it has no header")?;
    let length = check_dimensions(width, height, layout, output)?;
    if stored_space.num_components() != layout.channel_count {
        return Err("its channels differ from those in the TIFF tags".into());
    }
    // The TIFF tags, not the JPEG markers, say whether the components are YCbCr.
    decoder.set_options(options.jpeg_set_out_colorspace(if is_ycbcr { ColorSpace::RGB } else { stored_space }));
    decoder.decode_into(&mut output[..length])?;
    Ok(length)
}

pub fn decode_webp(stored: &[u8], layout: &RowLayout, output: &mut [u8]) -> CodecResult<usize> {
    let mut decoder = image_webp::WebPDecoder::new(Cursor::new(stored))?;
    let (width, height) = decoder.dimensions();
    let length = check_dimensions(width as usize, height as usize, layout, output)?;
    // The encoder drops the alpha channel of an opaque chunk.
    let stored_channels = if decoder.has_alpha() { 4 } else { 3 };
    let mut pixels = vec![0; width as usize * height as usize * stored_channels];
    decoder.read_image(&mut pixels)?;
    for (pixel, stored) in output.chunks_mut(layout.channel_count).zip(pixels.chunks(stored_channels)) {
        pixel.iter_mut().zip(stored.iter().chain(&[255])).for_each(|(value, stored)| *value = *stored);
    }
    Ok(length)
}

/// Writes native-endian samples. As in libtiff, invalid pixels become NaN in floats, or a zero alpha channel if the
/// blob has one channel fewer than the image.
pub fn decode_lerc(blob: &[u8], layout: &RowLayout, output: &mut [u8]) -> CodecResult<usize> {
    let info = lerc_reader::inspect_first(blob)?;
    let length = check_dimensions(info.width as usize, info.height as usize, layout, output)?;
    let sample_type = match info.data_type {
        DataType::I8 => SampleType::Signed(8),
        DataType::U8 => SampleType::Unsigned(8),
        DataType::I16 => SampleType::Signed(16),
        DataType::U16 => SampleType::Unsigned(16),
        DataType::I32 => SampleType::Signed(32),
        DataType::U32 => SampleType::Unsigned(32),
        DataType::F32 => SampleType::Float(32),
        DataType::F64 => SampleType::Float(64),
    };
    let depth = info.depth as usize;
    let has_alpha_mask = sample_type == SampleType::Unsigned(8) && depth + 1 == layout.channel_count;
    if sample_type != layout.sample_type || depth == 0 || !(depth == layout.channel_count || has_alpha_mask) {
        return Err("its sample type or band count differs from that in the TIFF tags".into());
    }
    let decoded = lerc_reader::decode_first(blob)?;
    let (samples, invalid_sample): (&[u8], &[u8]) = match &decoded.pixels {
        PixelData::I8(values) => (bytemuck::cast_slice(values), &[0]),
        PixelData::U8(values) => (values, &[0]),
        PixelData::I16(values) => (bytemuck::cast_slice(values), &[0]),
        PixelData::U16(values) => (bytemuck::cast_slice(values), &[0]),
        PixelData::I32(values) => (bytemuck::cast_slice(values), &[0]),
        PixelData::U32(values) => (bytemuck::cast_slice(values), &[0]),
        PixelData::F32(values) => (bytemuck::cast_slice(values), &f32::NAN.to_ne_bytes()),
        PixelData::F64(values) => (bytemuck::cast_slice(values), &f64::NAN.to_ne_bytes()),
    };
    if decoded.mask.is_none() && !has_alpha_mask {
        return Ok((&*samples).read(&mut output[..length])?);
    }
    let sample_bytes = sample_type.get_bit_count() / 8;
    let pixels =
        output[..length].chunks_mut(layout.channel_count * sample_bytes).zip(samples.chunks(depth * sample_bytes));
    for (index, (pixel, stored)) in pixels.enumerate() {
        match decoded.mask.as_ref().is_none_or(|mask| mask.get(index) != Some(&0)) {
            true => pixel.iter_mut().zip(stored.iter().chain(&[255])).for_each(|(byte, stored)| *byte = *stored),
            false => pixel.iter_mut().zip(invalid_sample.iter().cycle()).for_each(|(byte, invalid)| *byte = *invalid),
        }
    }
    Ok(length)
}
