//! From an image's bands to one value: gray, a packed color, and transparency as nodata.

use std::sync::Arc;

use glam::UVec2;

use super::options::Encoding;
use super::statistics::map_windows;
use super::stored_grid::{Quantity, StoredGrid};
use crate::error::{Error, Result, ensure};
use crate::formats::raster::samples::SampleType;
use crate::formats::raster::{ColorModel, Dataset};
use crate::scene::raster::{Raster, read_window};

/// How far the channels of a gray image may differ, out of 255: color management and dithering round them apart.
const LOSSLESS_GRAY_TOLERANCE: f32 = 1.0;
const LOSSY_GRAY_TOLERANCE: f32 = 3.0;
const FLOAT_GRAY_TOLERANCE: f32 = 1e-3;

/// Red, green and blue.
pub type ColorBands = [Arc<dyn Raster>; 3];

/// `is_plain_image` is set for formats such as PNG, whose integers are a fraction even beside a world file.
pub fn select_height_band(dataset: Dataset, is_plain_image: bool, encoding: Option<Encoding>) -> Result<StoredGrid> {
    let Dataset { bands, sample_type, color_model, alpha_band, mask, is_lossy, mut metadata, .. } = dataset;
    let masks: Vec<_> = alpha_band.map(|band| bands[band].clone()).into_iter().chain(mask).collect();
    let apply_masks = |values| masks.iter().cloned().fold(values, apply_mask);
    let color_count = if matches!(color_model, ColorModel::Rgb(_)) { 3 } else { 1 };
    if alpha_band.is_none() && bands.len() > color_count {
        metadata.notes.push(format!("it has {} bands, and the first is taken as height", bands.len()));
    }
    let (values, quantity) = match (color_model, encoding) {
        (ColorModel::Palette(_), _) => {
            let hint = "if its indices are heights, convert it with `gdal_translate -colorinterp gray IN OUT.tif`";
            return Err(Error::Invalid(format!("this is a palette image, not a heightmap: {hint}")));
        }
        (ColorModel::Rgb(indices), Some(encoding)) if sample_type == SampleType::Unsigned(8) => {
            ensure!(!is_lossy, "lossy compression ruins --encoding heights: fetch the tile as a PNG or lossless WebP");
            // GDAL's nodata value applies to each channel.
            let nodata_code = metadata.nodata.take().map_or(f32::NAN, |byte| byte as f32 * 65793.0);
            let packed = PackedHeights { bands: indices.map(|band| bands[band].clone()), encoding, nodata_code };
            (apply_masks(Arc::new(packed)), Quantity::Encoded)
        }
        (ColorModel::Rgb(indices), _) => {
            let [red, green, blue] = indices.map(|band| bands[band].clone());
            let red = apply_masks(red);
            check_gray(&[red.clone(), green, blue], sample_type, is_lossy)?;
            (red, Quantity::Fraction)
        }
        // A file from a terrain generator is an image of heights; one with a position or a sign holds elevations.
        (ColorModel::Gray | ColorModel::InvertedGray, _) => {
            let is_elevation = metadata.map_from_grid.is_some() || matches!(sample_type, SampleType::Signed(_));
            (
                apply_masks(bands[0].clone()),
                if is_elevation && !is_plain_image { Quantity::Length } else { Quantity::Fraction },
            )
        }
    };
    let stored = StoredGrid::new(values, sample_type, quantity);
    Ok(StoredGrid {
        metadata,
        full_scale: if quantity == Quantity::Encoded { 1.0 } else { stored.full_scale },
        ..stored
    })
}

/// Fails unless the channels agree wherever the first is not NaN.
pub fn check_gray([red, others @ ..]: &ColorBands, sample_type: SampleType, is_lossy: bool) -> Result<()> {
    let tolerance = match sample_type {
        SampleType::Float(_) => FLOAT_GRAY_TOLERANCE,
        _ if is_lossy => LOSSY_GRAY_TOLERANCE,
        _ => LOSSLESS_GRAY_TOLERANCE * (sample_type.get_full_scale() as f32 / 255.0).max(1.0),
    };
    let check_window = |origin, size| {
        let red = read_window(&**red, origin, size)?;
        for other in others {
            let other = read_window(&**other, origin, size)?;
            ensure!(
                !red.iter().zip(other).any(|(red, other)| (red - other).abs() > tolerance),
                "this is a colour image, not a grey heightmap: if its colours encode heights, \
                 pass --encoding mapbox (Terrain-RGB) or --encoding terrarium"
            );
        }
        Ok(())
    };
    map_windows(&**red, check_window).map(drop)
}

struct PackedHeights {
    bands: ColorBands,
    encoding: Encoding,
    nodata_code: f32,
}

impl Raster for PackedHeights {
    fn size(&self) -> UVec2 {
        self.bands[0].size()
    }

    fn block(&self) -> UVec2 {
        self.bands[0].block()
    }

    fn read(&self, origin: UVec2, size: UVec2, heights: &mut [f32]) -> Result<()> {
        let [red, green, blue] = self.bands.each_ref().map(|band| read_window(&**band, origin, size));
        for (((height, red), green), blue) in heights.iter_mut().zip(red?).zip(green?).zip(blue?) {
            let code = red * 65536.0 + green * 256.0 + blue; // 24 bits, which an f32 holds exactly.
            *height = match self.encoding {
                _ if code == self.nodata_code => f32::NAN,
                Encoding::Mapbox => (code - 100_000.0) / 10.0,
                Encoding::Terrarium => code / 256.0 - 32768.0,
            };
        }
        Ok(())
    }
}

/// `values`, with nodata wherever `mask` is zero.
pub fn apply_mask(values: Arc<dyn Raster>, mask: Arc<dyn Raster>) -> Arc<dyn Raster> {
    Arc::new(Masked { values, mask })
}

struct Masked {
    values: Arc<dyn Raster>,
    mask: Arc<dyn Raster>,
}

impl Raster for Masked {
    fn size(&self) -> UVec2 {
        self.values.size()
    }

    fn block(&self) -> UVec2 {
        self.values.block()
    }

    fn read(&self, origin: UVec2, size: UVec2, heights: &mut [f32]) -> Result<()> {
        self.values.read(origin, size, heights)?;
        for (height, mask) in heights.iter_mut().zip(read_window(&*self.mask, origin, size)?) {
            *height = if mask == 0.0 { f32::NAN } else { *height };
        }
        Ok(())
    }
}
