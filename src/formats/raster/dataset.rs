//! A decoded raster file, before its bands are interpreted as heights or as colors.

use std::sync::Arc;

use glam::UVec2;

use super::metadata::Metadata;
use super::samples::SampleType;
use crate::error::Result;
use crate::scene::raster::{Raster, read_window};

pub struct Dataset {
    /// The stored numbers, in the file's row order.
    pub bands: Vec<Arc<dyn Raster>>,
    pub sample_type: SampleType,
    pub color_model: ColorModel,
    /// The index of the alpha band.
    pub alpha_band: Option<usize>,
    pub is_premultiplied: bool,
    /// Zero at nodata.
    pub mask: Option<Arc<dyn Raster>>,
    /// Whether the codec rounds colors, as JPEG does.
    pub is_lossy: bool,
    pub metadata: Metadata,
}

#[derive(Clone, PartialEq)]
pub enum ColorModel {
    /// One gray band, or bands of no stated meaning.
    Gray,
    /// Zero is white.
    InvertedGray,
    /// The indices of the red, green and blue bands.
    Rgb([usize; 3]),
    /// sRGB, by the value of the first band.
    Palette(Vec<[u8; 3]>),
}

impl Dataset {
    pub fn new(bands: Vec<Arc<dyn Raster>>, sample_type: SampleType) -> Self {
        Self {
            bands,
            sample_type,
            color_model: ColorModel::Gray,
            alpha_band: None,
            is_premultiplied: false,
            mask: None,
            is_lossy: false,
            metadata: Metadata::default(),
        }
    }
}

/// Reads small windows on a lattice of `resolution` x `resolution`: a sample of the values at a fixed cost.
pub fn sample_values(raster: &dyn Raster, resolution: u32) -> Result<Vec<f32>> {
    const WINDOW_SIZE: u32 = 48;
    let counts = (raster.size() / WINDOW_SIZE).clamp(UVec2::ONE, UVec2::splat(resolution));
    let cell_size = raster.size() / counts;
    let window_size = cell_size.min(UVec2::splat(2 * WINDOW_SIZE - 1));
    let mut values = Vec::new();
    for index in 0..counts.element_product() {
        let origin = UVec2::new(index % counts.x, index / counts.x) * cell_size + (cell_size - window_size) / 2;
        values.extend(read_window(raster, origin, window_size)?);
    }
    Ok(values)
}
