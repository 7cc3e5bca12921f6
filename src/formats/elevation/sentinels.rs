//! Undeclared nodata: conventional values such as -9999, where they lie far outside the other heights.
//!
//! A sentinel is a real height if a similar value is among its eight neighbors, as in an ocean trench, or in a fixed
//! sample of the file, as around a clipped plateau. Neither test needs a pass over the file.

use std::sync::atomic::{AtomicU8, Ordering};
use std::sync::{Arc, OnceLock};

use glam::{IVec2, UVec2};

use crate::error::{Error, Result};
use crate::formats::raster::sample_values;
use crate::scene::raster::{Raster, read_padded_window};

const SENTINELS: [f32; 7] = [-999_999.0, -99999.0, -32767.0, -9999.0, -999.0, 32767.0, 65535.0];
/// A value is similar to a sentinel if it differs by less than this fraction of it.
const SIMILARITY: f32 = 0.2;
/// Windows each way in the sample of a file.
const SAMPLE_RESOLUTION: u32 = 4;

/// A cheap test that every sentinel passes.
#[inline]
pub fn may_be_sentinel(value: f32) -> bool {
    (value <= -999.0) | (value >= 32767.0)
}

/// Which sentinels have been taken as nodata, a bit each. Clones share it.
#[derive(Clone, Default)]
pub struct SentinelLog(Arc<AtomicU8>);

impl SentinelLog {
    pub fn format_note(&self) -> Option<String> {
        let bits = self.0.load(Ordering::Relaxed);
        let found = SENTINELS.iter().enumerate().filter(|(index, _)| bits >> index & 1 == 1);
        let values = found.map(|(_, value)| value.to_string()).collect::<Vec<_>>().join(" and ");
        (bits != 0)
            .then(|| format!("{values}, far outside the other heights, is taken as nodata (--nodata nan keeps it)"))
    }
}

pub struct SentinelFilter {
    /// For each sentinel, whether the file's sample has a similar value. Computed when the first is found.
    is_in_range: OnceLock<Result<[bool; SENTINELS.len()], String>>,
    log: SentinelLog,
}

impl SentinelFilter {
    pub fn new(log: &SentinelLog) -> Self {
        Self { is_in_range: OnceLock::new(), log: log.clone() }
    }

    /// Replaces sentinels with NaN in `values`, a window of `source`. `nodata_values` never count as similar.
    pub fn remove_sentinels(
        &self,
        source: &dyn Raster,
        nodata_values: &[f32],
        origin: UVec2,
        size: UVec2,
        values: &mut [f32],
    ) -> Result<()> {
        let contains = |values: &[f32], test: &dyn Fn(f32) -> bool| values.iter().any(|&value| test(value));
        let is_similar = |value: f32, sentinel: f32| {
            (value - sentinel).abs() < SIMILARITY * sentinel.abs()
                && value != sentinel
                && !nodata_values.contains(&value)
        };
        for (index, sentinel) in SENTINELS.into_iter().enumerate() {
            if !values.contains(&sentinel) {
                continue;
            }
            let is_in_range = self.is_in_range.get_or_init(|| {
                let sample = sample_values(source, SAMPLE_RESOLUTION).map_err(|error| error.to_string())?;
                Ok(SENTINELS.map(|sentinel| contains(&sample, &|value| is_similar(value, sentinel))))
            });
            if is_in_range.clone().map_err(Error::Invalid)?[index] {
                continue;
            }
            // In a large window with no similar value, reading the neighboring blocks as well would find none either.
            let needs_neighbors = size.min_element() < 4 || contains(values, &|value| is_similar(value, sentinel));
            let padded = needs_neighbors.then(|| read_padded_window(source, origin.as_ivec2() - IVec2::ONE, size + 2));
            let (padded, width) = (padded.transpose()?, size.x as usize);
            let has_similar_neighbor = |position: usize| {
                let mut starts = (0..3).map(|row| (position / width + row) * (width + 2) + position % width);
                padded.as_ref().is_some_and(|padded| {
                    starts.any(|start| contains(&padded[start..start + 3], &|value| is_similar(value, sentinel)))
                })
            };
            let mut is_found = false;
            for (position, value) in values.iter_mut().enumerate() {
                if *value == sentinel && !has_similar_neighbor(position) {
                    (*value, is_found) = (f32::NAN, true);
                }
            }
            self.log.0.fetch_or(u8::from(is_found) << index, Ordering::Relaxed);
        }
        Ok(())
    }
}
