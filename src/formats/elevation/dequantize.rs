//! `--dequantize`: removes the terraces of coarsely quantized heights.
//!
//! Each sample takes the widest blur that still explains the data: the one whose local mean squared residual stays
//! within the variance of rounding, a twelfth of a level squared (Morozov's discrepancy principle). The blurs are an
//! a trous cascade of [1 2 1] filters. The result is clamped to half a level, so it rounds back to the input.

use std::sync::Arc;

use glam::{IVec2, UVec2};

use super::statistics::map_windows;
use crate::error::Result;
use crate::scene::raster::{Raster, read_padded_window, read_window};

/// The widest blur has a standard deviation of 13 samples, and removes terraces about twice as wide.
const SCALE_COUNT: u32 = 5;
/// The radius of the widest blur, plus that of its residual's.
const MARGIN: u32 = 2 * ((1 << SCALE_COUNT) - 1);
/// In levels squared. A blur is used in full up to the first mean squared residual, and not at all from the second.
const RESIDUAL_RANGE: [f32; 2] = [0.09, 0.13];
/// Slightly under half a level, so that rounding the sum cannot exceed it.
const MAX_CORRECTION: f32 = 0.499;
/// Large, to amortize the margin.
const BLOCK_SIZE: UVec2 = UVec2::splat(512);

/// `known_step` is the height of one level. Without it, that is the smallest step between two adjacent samples.
pub fn dequantize_raster(source: Arc<dyn Raster>, known_step: Option<f32>) -> Result<Arc<dyn Raster>> {
    let step = known_step.map_or_else(|| find_smallest_step(&*source), Ok)?;
    Ok(if step.is_finite() { Arc::new(Dequantized { source, step }) } else { source })
}

fn find_smallest_step(source: &dyn Raster) -> Result<f32> {
    let find_in_window = |origin, size: UVec2| {
        if !source.may_have_data(origin, size) {
            return Ok(f32::INFINITY);
        }
        let values = read_window(source, origin, size)?;
        let pairs = [1, size.x as usize].into_iter().flat_map(|distance| values.iter().zip(&values[distance..]));
        Ok(pairs.map(|(a, b)| (a - b).abs()).filter(|&step| step > 0.0).fold(f32::INFINITY, f32::min))
    };
    Ok(map_windows(source, find_in_window)?.into_iter().fold(f32::INFINITY, f32::min))
}

/// One [1 2 1] pass each way, with taps `dilation` samples apart. Samples whose taps leave the window become invalid,
/// which the margin absorbs.
fn blur_values(values: &mut Vec<f32>, scratch: &mut Vec<f32>, width: usize, dilation: usize) {
    for distance in [dilation, dilation * width] {
        scratch.resize(values.len(), 0.0);
        let taps = values.iter().zip(&values[distance..]).zip(&values[2 * distance..]);
        for (output, ((before, center), after)) in scratch[distance..].iter_mut().zip(taps) {
            // Beside nodata both taps are dropped, which preserves a slope.
            let curvature = (before - center) + (after - center);
            *output = center + if curvature.is_nan() { 0.0 } else { 0.25 * curvature };
        }
        std::mem::swap(values, scratch);
    }
}

struct Dequantized {
    source: Arc<dyn Raster>,
    step: f32,
}

impl Raster for Dequantized {
    fn size(&self) -> UVec2 {
        self.source.size()
    }

    fn block(&self) -> UVec2 {
        BLOCK_SIZE.min(self.size())
    }

    fn read(&self, origin: UVec2, size: UVec2, heights: &mut [f32]) -> Result<()> {
        let padded_size = size + 2 * MARGIN;
        let stored = read_padded_window(&*self.source, origin.as_ivec2() - IVec2::splat(MARGIN as i32), padded_size)?;
        let (width, per_level) = (padded_size.x as usize, self.step.recip());
        let (mut blurred, mut estimate) = (stored.clone(), stored.clone());
        let (mut residuals, mut scratch) = (Vec::new(), Vec::new());
        for scale in 0..SCALE_COUNT {
            blur_values(&mut blurred, &mut scratch, width, 1 << scale);
            residuals.clear();
            residuals
                .extend(blurred.iter().zip(&stored).map(|(blurred, stored)| ((blurred - stored) * per_level).powi(2)));
            (0..=scale).for_each(|finer| blur_values(&mut residuals, &mut scratch, width, 1 << finer));
            let [full, none] = RESIDUAL_RANGE;
            for ((estimate, blurred), residual) in estimate.iter_mut().zip(&blurred).zip(&residuals) {
                *estimate += ((none - residual) / (none - full)).clamp(0.0, 1.0) * (blurred - *estimate);
            }
        }
        let max_correction = MAX_CORRECTION * self.step;
        for (y, row) in heights.chunks_mut(size.x as usize).enumerate() {
            let start = (y + MARGIN as usize) * width + MARGIN as usize;
            for ((height, stored), estimate) in row.iter_mut().zip(&stored[start..]).zip(&estimate[start..]) {
                *height = stored + (estimate - stored).clamp(-max_correction, max_correction);
            }
        }
        Ok(())
    }

    fn may_have_data(&self, origin: UVec2, size: UVec2) -> bool {
        self.source.may_have_data(origin, size)
    }
}
