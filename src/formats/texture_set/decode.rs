//! Decodes one map of a texture set.

use glam::UVec2;
use image::{DynamicImage, ImageBuffer, Luma, Pixel, Primitive, Rgb, Rgba};
use rayon::prelude::*;

use crate::error::{Error, Result, ensure};
use crate::formats::raster::input::Input;
use crate::formats::raster::samples::SampleType;
use crate::formats::raster::{ColorModel, Dataset, exr_image, image as common_image, tiff};
use crate::scene::raster::read_window;

/// The longest side that every desktop GPU can sample.
const MAX_SIDE: u32 = 16384;
/// Rows that one thread converts at a time.
const BATCH_ROW_COUNT: u32 = 32;

pub fn decode_map(input: &Input) -> Result<DynamicImage> {
    let image = if exr_image::has_signature(input)? {
        exr_image::decode_image(&input.bytes)?
    } else if tiff::has_signature(input)? {
        convert_to_image(&tiff::open_dataset(input)?)?
    } else {
        let make_error = || Error::Invalid("its image format is unknown: save it as PNG or JPEG".into());
        let format = common_image::detect_format(input)?.ok_or_else(make_error)?;
        let (mut image, orientation) = common_image::decode_image(&input.bytes, format)?;
        image.apply_orientation(orientation);
        image
    };
    check_size(UVec2::new(image.width(), image.height()))?;
    Ok(image)
}

fn check_size(size @ UVec2 { x, y }: UVec2) -> Result<()> {
    ensure!(size.max_element() <= MAX_SIDE, "it is {x} x {y} pixels: reduce it to at most {MAX_SIDE} pixels a side");
    Ok(())
}

fn convert_to_image(dataset: &Dataset) -> Result<DynamicImage> {
    check_size(dataset.bands[0].size())?;
    let bands = match &dataset.color_model {
        ColorModel::Palette(_) => return Err(Error::Invalid("it has a palette: save it as RGB or gray".into())),
        ColorModel::Rgb(indices) => indices.iter().copied().chain((dataset.bands.len() > 3).then_some(3)).collect(),
        ColorModel::Gray | ColorModel::InvertedGray => vec![0],
    };
    let (to_byte, to_word) = (|value| (value * 255.0 + 0.5) as u8, |value| (value * 65535.0 + 0.5) as u16);
    Ok(match (dataset.sample_type, bands.len()) {
        (SampleType::Float(_), 4) => interleave_bands::<Rgba<f32>>(dataset, &bands, |value| value)?.into(),
        (SampleType::Float(_), 3) => interleave_bands::<Rgb<f32>>(dataset, &bands, |value| value)?.into(),
        (SampleType::Float(_), _) => interleave_bands::<Rgb<f32>>(dataset, &[0; 3], |value| value)?.into(),
        (SampleType::Unsigned(..=8), 4) => interleave_bands::<Rgba<u8>>(dataset, &bands, to_byte)?.into(),
        (SampleType::Unsigned(..=8), 3) => interleave_bands::<Rgb<u8>>(dataset, &bands, to_byte)?.into(),
        (SampleType::Unsigned(..=8), _) => interleave_bands::<Luma<u8>>(dataset, &bands, to_byte)?.into(),
        (_, 4) => interleave_bands::<Rgba<u16>>(dataset, &bands, to_word)?.into(),
        (_, 3) => interleave_bands::<Rgb<u16>>(dataset, &bands, to_word)?.into(),
        _ => interleave_bands::<Luma<u16>>(dataset, &bands, to_word)?.into(),
    })
}

/// `convert` is given each value as a fraction of the full scale.
fn interleave_bands<P: Pixel<Subpixel: Primitive + Send>>(
    dataset: &Dataset,
    band_indices: &[usize],
    convert: impl Fn(f32) -> P::Subpixel + Sync,
) -> Result<ImageBuffer<P, Vec<P::Subpixel>>> {
    let (size, scale) = (dataset.bands[0].size(), dataset.sample_type.get_full_scale().recip() as f32);
    let (scale, offset) = if dataset.color_model == ColorModel::InvertedGray { (-scale, 1.0) } else { (scale, 0.0) };
    let row_count = BATCH_ROW_COUNT.next_multiple_of(dataset.bands[0].block().y.clamp(1, 512));
    let mut image = ImageBuffer::<P, _>::new(size.x, size.y);
    let batches = image.par_chunks_mut(size.x as usize * row_count as usize * band_indices.len());
    batches.enumerate().try_for_each(|(index, samples)| {
        let origin = UVec2::new(0, index as u32 * row_count);
        band_indices.iter().enumerate().try_for_each(|(channel, &band)| {
            let values = read_window(&*dataset.bands[band], origin, size.with_y(row_count.min(size.y - origin.y)))?;
            let pixels = samples.chunks_exact_mut(usize::from(P::CHANNEL_COUNT));
            pixels.zip(values).for_each(|(pixel, value)| pixel[channel] = convert(value * scale + offset));
            Ok::<_, Error>(())
        })
    })?;
    Ok(image)
}
