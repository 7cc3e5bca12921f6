//! From an image's bands to the texels of a drape: bit depth, palettes, alpha, masks and nodata.

use std::sync::Arc;

use glam::UVec2;

use crate::error::Result;
use crate::formats::raster::samples::SampleType;
use crate::formats::raster::{ColorModel, Dataset, sample_values};
use crate::scene::landscape::drape::{DrapeRaster, DrapeTexel, premultiply_alpha};
use crate::scene::raster::{Raster, Texel, read_window};
use crate::scene::surface::srgb::encode_srgb;

/// Windows along each side of the lattice from which the value range is estimated.
const SAMPLE_RESOLUTION: u32 = 6;
/// Sensor data is scaled so that this quantile has the brightness `QUANTILE_BRIGHTNESS`.
const BRIGHT_QUANTILE: f64 = 0.99;
const QUANTILE_BRIGHTNESS: f32 = 0.9;

struct ColorRaster {
    /// One band, or red, green and blue.
    color_bands: Vec<Arc<dyn Raster>>,
    encoding: ColorEncoding,
    /// With the value that is opaque.
    alpha_band: Option<(Arc<dyn Raster>, f32)>,
    is_premultiplied: bool,
    mask: Option<Arc<dyn Raster>>,
    /// A pixel is nodata if all its color bands have this value, or NaN.
    nodata: f32,
}

enum ColorEncoding {
    /// The sRGB byte is `scale * value + offset`.
    Srgb {
        scale: f32,
        offset: f32,
    },
    Linear,
    Palette(Vec<[u8; 3]>),
}

/// The texels, and notes on what was inferred. `may_have_infrared` is set for formats that carry aerial imagery.
pub fn open_colors(dataset: Dataset, may_have_infrared: bool) -> Result<(DrapeRaster, Vec<String>)> {
    let Dataset { bands, sample_type, color_model, mut alpha_band, is_premultiplied, mask, metadata, .. } = dataset;
    let (mut notes, nodata) = (Vec::new(), metadata.nodata.map_or(f32::NAN, |value| value as f32));
    let indices = match color_model {
        ColorModel::Rgb(indices) => indices.to_vec(),
        ColorModel::Gray if alpha_band.unwrap_or(bands.len()) >= 3 => vec![0, 1, 2],
        _ => vec![0],
    };
    let color_bands: Vec<_> = indices.into_iter().map(|index| bands[index].clone()).collect();

    // GDAL marks the fourth of four bands as alpha by default, also where it holds near infrared.
    let mut opaque_alpha = sample_type.get_full_scale() as f32;
    if let Some(index) = alpha_band.filter(|_| may_have_infrared) {
        let values = sample_values(&*bands[index], SAMPLE_RESOLUTION)?;
        // GDAL also writes an alpha of 255 into bands of other types.
        if values.iter().copied().fold(0.0, f32::max) == 255.0 {
            opaque_alpha = 255.0;
        }
        let partial_count = values.iter().filter(|&&value| value > 0.0 && value < opaque_alpha).count();
        if !is_premultiplied && partial_count > values.len() / 2 {
            notes.push(format!("band {} of the texture is taken as infrared, not as alpha, and is ignored", index + 1));
            alpha_band = None;
        }
    }

    let encoding = match color_model {
        ColorModel::Palette(colors) => ColorEncoding::Palette(colors),
        ColorModel::InvertedGray => {
            ColorEncoding::Srgb { scale: -255.0 / sample_type.get_full_scale() as f32, offset: 255.0 }
        }
        _ => choose_encoding(&color_bands, sample_type, nodata, &mut notes)?,
    };
    let alpha_band = alpha_band.map(|index| (bands[index].clone(), opaque_alpha));
    Ok((Arc::new(ColorRaster { color_bands, encoding, alpha_band, is_premultiplied, mask, nodata }), notes))
}

/// Words of 16 bits or more often hold 8-bit colors, or 10 to 14 bits from a sensor.
fn choose_encoding(
    bands: &[Arc<dyn Raster>],
    sample_type: SampleType,
    nodata: f32,
    notes: &mut Vec<String>,
) -> Result<ColorEncoding> {
    let scale_to = |white: f32| Ok(ColorEncoding::Srgb { scale: 255.0 / white, offset: 0.0 });
    let full_scale = sample_type.get_full_scale() as f32;
    if sample_type.get_bit_count() < 16 {
        return scale_to(full_scale);
    }
    let mut values = Vec::new();
    for band in bands {
        values.extend(sample_values(&**band, SAMPLE_RESOLUTION)?);
    }
    values.retain(|&value| value > 0.0 && value != nodata);
    if values.is_empty() {
        return scale_to(full_scale);
    }
    let index = (values.len() as f64 * BRIGHT_QUANTILE) as usize;
    let quantile_value = *values.select_nth_unstable_by(index, f32::total_cmp).1;
    match sample_type {
        SampleType::Float(_) if quantile_value < 16.0 => Ok(ColorEncoding::Linear),
        SampleType::Unsigned(16) if quantile_value >= 16384.0 => scale_to(full_scale),
        _ if values.iter().all(|&value| value <= 255.0) => scale_to(255.0),
        _ => {
            let white = (quantile_value / QUANTILE_BRIGHTNESS).round();
            notes.push(format!("the texture uses only part of its value range, so {white} is taken as white"));
            scale_to(white)
        }
    }
}

impl Raster<DrapeTexel> for ColorRaster {
    fn size(&self) -> UVec2 {
        self.color_bands[0].size()
    }

    fn block(&self) -> UVec2 {
        self.color_bands[0].block()
    }

    fn read(&self, origin: UVec2, size: UVec2, texels: &mut [DrapeTexel]) -> Result<()> {
        let read_band = |band: &Arc<dyn Raster>| read_window(&**band, origin, size);
        let bands = self.color_bands.iter().map(read_band).collect::<Result<Vec<_>>>()?;
        let [red, green, blue] = [0, 1, 2].map(|index| &bands[index % bands.len()]);
        let pixels = texels.iter_mut().zip(red).zip(green).zip(blue);
        let pixels = pixels.map(|(((texel, &red), &green), &blue)| (texel, [red, green, blue]));
        let nodata = self.nodata;
        let convert = |values: [f32; 3], [red, green, blue]: [u8; 3]| {
            let is_nodata = values[0].is_nan() | (values == [nodata; 3]);
            if is_nodata { DrapeTexel::NODATA } else { [red, green, blue, 255] }
        };
        match &self.encoding {
            &ColorEncoding::Srgb { scale, offset } => pixels.for_each(|(texel, values)| {
                *texel = convert(values, values.map(|value| (value * scale + offset + 0.5) as u8));
            }),
            ColorEncoding::Linear => {
                pixels.for_each(|(texel, values)| *texel = convert(values, values.map(encode_srgb)))
            }
            ColorEncoding::Palette(colors) => pixels.for_each(|(texel, values)| {
                *texel = colors.get(values[0] as usize).map_or(DrapeTexel::NODATA, |&color| convert(values, color));
            }),
        }

        if let Some((band, opaque_alpha)) = &self.alpha_band {
            for (texel, alpha) in texels.iter_mut().zip(read_band(band)?).filter(|(_, alpha)| alpha < opaque_alpha) {
                let [red, green, blue, coverage] = *texel;
                let alpha = alpha / opaque_alpha;
                // Files premultiply the encoded values, whereas a texel is premultiplied in linear space.
                let divisor = if self.is_premultiplied { alpha } else { 1.0 };
                let [red, green, blue] = [red, green, blue].map(|byte| (f32::from(byte) / divisor + 0.5) as u8);
                *texel = premultiply_alpha([red, green, blue, (alpha * f32::from(coverage) + 0.5) as u8]);
            }
        }
        if let Some(mask) = &self.mask {
            let masked = texels.iter_mut().zip(read_band(mask)?).filter(|(_, mask)| *mask == 0.0);
            masked.for_each(|(texel, _)| *texel = DrapeTexel::NODATA);
        }
        Ok(())
    }
}
