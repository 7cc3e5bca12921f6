//! From stored numbers to heights and nodata.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use glam::UVec2;

use super::options::{ReadOptions, ZUnits};
use super::sentinels::{SentinelFilter, SentinelLog, may_be_sentinel};
use super::stored_grid::{Quantity, StoredGrid};
use crate::error::{Result, ensure};
use crate::formats::raster::samples::SampleType;
use crate::scene::geo::{FOOT, Georeference};
use crate::scene::raster::Raster;

/// SRTM's nodata value, which many converted files use without declaring it. No real elevation is this low.
const SRTM_NODATA: f32 = -32768.0;
/// Writers round `f32::MIN` differently when they use it as nodata, so any value of this magnitude is nodata.
const MIN_NODATA_MAGNITUDE: f32 = 1e30;

pub struct Calibrated {
    pub raster: Arc<dyn Raster>,
    pub in_metres: bool,
    /// The height of one level, if the samples have at most 8 bits.
    pub byte_step: Option<f32>,
}

pub fn calibrate_heights(
    stored: &mut StoredGrid,
    georeference: Option<&Georeference>,
    path: &Path,
    options: &ReadOptions,
    sentinel_log: &SentinelLog,
) -> Result<Calibrated> {
    let (vertical_unit, nodata) = (stored.metadata.vertical_unit, stored.metadata.nodata);
    let (file_scale, file_offset) = (stored.metadata.scale.unwrap_or(1.0), stored.metadata.offset.unwrap_or(0.0));
    let has_unit = stored.metadata.scale.or(stored.metadata.offset).or(vertical_unit.metres).is_some();
    let quantity = if stored.quantity == Quantity::Fraction && has_unit { Quantity::Length } else { stored.quantity };
    let override_unit = options.z_units.map(|units| if units == ZUnits::Feet { FOOT } else { 1.0 });
    let (scale, offset, in_metres) = match (options.height_range, quantity, override_unit) {
        (Some([low, high]), ..) => ((high - low) / stored.full_scale, low, true),
        (None, Quantity::Fraction, None) => (stored.full_scale.recip(), 0.0, false),
        (None, Quantity::Fraction | Quantity::Encoded, _) => (override_unit.unwrap_or(1.0), 0.0, true),
        (None, Quantity::Length, _) => {
            let notes = &mut stored.metadata.notes;
            let metres =
                override_unit.or(vertical_unit.metres).unwrap_or_else(|| infer_unit(georeference, options, notes));
            let upward_metres = if vertical_unit.is_depth { -metres } else { metres };
            (file_scale * upward_metres, file_offset * upward_metres + 0.0, true)
        }
    };
    ensure!(
        scale.is_normal() && scale.abs() < 1e9 && offset.abs() < 1e9,
        "its heights have a scale of {scale} and an offset of {offset}: pass --height-range"
    );
    // A packed file may use the whole range of its integers, and then it declares its own nodata. An image does too.
    let is_packed = file_scale != 1.0 && nodata.is_some();
    let is_image = quantity == Quantity::Fraction && matches!(stored.sample_type, SampleType::Unsigned(_));
    let nodata_values = [nodata, options.nodata, (!is_packed).then_some(SRTM_NODATA.into())];
    let heights = Heights {
        values: stored.values.clone(),
        scale,
        offset,
        nodata_values: nodata_values.map(|value| value.map_or(f32::NAN, |value| value as f32)),
        sentinel_filter: (!is_packed && !is_image && options.nodata.is_none())
            .then(|| SentinelFilter::new(sentinel_log)),
        path: path.into(),
    };
    let has_bytes = stored.sample_type.get_bit_count() <= 8 && quantity != Quantity::Encoded;
    Ok(Calibrated { raster: Arc::new(heights), in_metres, byte_step: has_bytes.then_some(scale.abs() as f32) })
}

/// Metres per height unit. Files with coordinates in feet usually have undeclared heights in feet too.
fn infer_unit(georeference: Option<&Georeference>, options: &ReadOptions, notes: &mut Vec<String>) -> f64 {
    let Some(foot) = georeference.and_then(|grid| grid.crs.horizontal_unit.get_foot_length()) else { return 1.0 };
    if options.xy_units.is_some() {
        notes.push("heights are taken as metres (--z-units feet if they are in feet too)".into());
        return 1.0;
    }
    notes.push("heights are taken as feet, like its coordinates (--z-units metres if they are not)".into());
    foot
}

struct Heights {
    values: Arc<dyn Raster>,
    scale: f64,
    offset: f64,
    /// NaN, which equals nothing, fills the unused entries.
    nodata_values: [f32; 3],
    sentinel_filter: Option<SentinelFilter>,
    path: PathBuf,
}

impl Heights {
    fn read_heights(&self, origin: UVec2, size: UVec2, heights: &mut [f32]) -> Result<()> {
        self.values.read(origin, size, heights)?;
        let Self { scale, offset, nodata_values: [a, b, c], .. } = *self;
        let mut may_have_sentinels = false;
        for value in &mut *heights {
            // `|` and not `||`, so that the loop has no branch.
            let is_nodata = (*value == a) | (*value == b) | (*value == c) | (value.abs() >= MIN_NODATA_MAGNITUDE);
            *value = if is_nodata { f32::NAN } else { *value };
            may_have_sentinels |= may_be_sentinel(*value);
        }
        if let Some(filter) = self.sentinel_filter.as_ref().filter(|_| may_have_sentinels) {
            filter.remove_sentinels(&*self.values, &self.nodata_values, origin, size, heights)?;
        }
        if (scale, offset) != (1.0, 0.0) {
            // In f64, so that the largest integer maps exactly to the range's maximum.
            heights.iter_mut().for_each(|value| *value = (f64::from(*value) * scale + offset) as f32);
        }
        Ok(())
    }
}

impl Raster for Heights {
    fn size(&self) -> UVec2 {
        self.values.size()
    }

    fn block(&self) -> UVec2 {
        self.values.block()
    }

    fn read(&self, origin: UVec2, size: UVec2, heights: &mut [f32]) -> Result<()> {
        self.read_heights(origin, size, heights).map_err(|error| error.in_file(&self.path))
    }
}
