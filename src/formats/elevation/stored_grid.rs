//! What one elevation file holds, before options and inference are applied.

use std::sync::Arc;

use crate::formats::raster::metadata::Metadata;
use crate::formats::raster::samples::SampleType;
use crate::scene::raster::Raster;

pub struct StoredGrid {
    /// The numbers in the file, in the file's row order.
    pub values: Arc<dyn Raster>,
    pub sample_type: SampleType,
    pub quantity: Quantity,
    /// The value that `--height-range` maps to its top: the largest integer, or 1.
    pub full_scale: f64,
    pub metadata: Metadata,
}

/// What a stored number measures, according to the format.
#[derive(Clone, Copy, PartialEq)]
pub enum Quantity {
    /// A fraction of the full scale, unless the metadata gives a scale or a unit.
    Fraction,
    /// An elevation.
    Length,
    /// Metres, unpacked from a color.
    Encoded,
}

impl StoredGrid {
    pub fn new(values: Arc<dyn Raster>, sample_type: SampleType, quantity: Quantity) -> Self {
        Self { values, sample_type, quantity, full_scale: sample_type.get_full_scale(), metadata: Metadata::default() }
    }
}
