//! One pass over every sample, on all cores and in little memory.

use glam::UVec2;
use rayon::prelude::*;

use crate::error::Result;
use crate::scene::raster::{Raster, read_window};

/// Samples read at a time: few enough to stay in a core's cache.
const WINDOW_SAMPLES: u32 = 1 << 16;

/// A summary of all heights. If every sample is nodata, `min`, `max` and `mean` are NaN.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Statistics {
    /// The minimum height.
    pub min: f32,
    /// The maximum height.
    pub max: f32,
    /// The mean height, excluding nodata.
    pub mean: f64,
    /// The number of nodata samples.
    pub voids: u64,
}

pub fn compute_statistics(raster: &dyn Raster) -> Result<Statistics> {
    let sum_window = |origin, size| {
        Ok(if raster.may_have_data(origin, size) {
            Sums::from_heights(&read_window(raster, origin, size)?)
        } else {
            Sums::NONE
        })
    };
    // Reduced in order, so that the mean does not depend on how threads are scheduled.
    let Sums { min, max, sum, count } = map_windows(raster, sum_window)?.into_iter().fold(Sums::NONE, Sums::merge_sums);
    let [min, max] = if count == 0 { [f32::NAN; 2] } else { [min, max] };
    let voids = raster.size().as_u64vec2().element_product() - count;
    Ok(Statistics { min, max, mean: sum / count as f64, voids })
}

/// Calls `map` with the origin and size of windows that cover a raster and split none of its blocks, and returns the
/// results in reading order. All threads advance together from north to south, so they share cached chunks.
pub fn map_windows<T: Send>(raster: &dyn Raster, map: impl Fn(UVec2, UVec2) -> Result<T> + Sync) -> Result<Vec<T>> {
    let (size, block) = (raster.size(), raster.block().min(raster.size()));
    let width = (WINDOW_SAMPLES / block.y).max(1).next_multiple_of(block.x).min(size.x);
    let step = UVec2::new(width, (WINDOW_SAMPLES / width).max(1).next_multiple_of(block.y));
    let list_row = |y| (0..size.x).step_by(step.x as usize).map(move |x| UVec2::new(x, y));
    let origins = (0..size.y).step_by(step.y as usize).flat_map(list_row).enumerate().par_bridge();
    let results = origins.map(|(index, origin)| Ok((index, map(origin, step.min(size - origin))?)));
    let mut results = results.collect::<Result<Vec<_>>>()?;
    results.sort_unstable_by_key(|(index, _)| *index);
    Ok(results.into_iter().map(|(_, result)| result).collect())
}

#[derive(Clone, Copy)]
struct Sums {
    min: f32,
    max: f32,
    sum: f64,
    count: u64,
}

impl Sums {
    const NONE: Self = Self { min: f32::INFINITY, max: f32::NEG_INFINITY, sum: 0.0, count: 0 };

    fn from_heights(heights: &[f32]) -> Self {
        let from_height = |&height: &f32| Self { min: height, max: height, sum: height.into(), count: 1 };
        heights.iter().filter(|height| !height.is_nan()).map(from_height).fold(Self::NONE, Self::merge_sums)
    }

    fn merge_sums(self, other: Self) -> Self {
        Self {
            min: if other.min < self.min { other.min } else { self.min },
            max: if other.max > self.max { other.max } else { self.max },
            sum: self.sum + other.sum,
            count: self.count + other.count,
        }
    }
}
