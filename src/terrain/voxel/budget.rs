//! Converts a time budget into a chunk quota, using the GPU timings of earlier frames.

use std::collections::VecDeque;

use super::stream::MAX_BATCH;
use crate::gpu::Timings;

/// The label, and so the timer, of a frame's streaming.
pub const TIMER_LABEL: &str = "voxel streaming";
/// Cost of meshing a chunk, relative to counting its geometry.
const MESH_COST: usize = 8;
/// Frames between recording a timer and reading it.
const TIMER_LATENCY_FRAMES: usize = 2;

pub struct StreamingBudget {
    /// Estimated time to count and mesh one chunk.
    chunk_ms: f64,
    /// The work of the frames whose timers are pending, in units of `chunk_ms`.
    pending_work: VecDeque<f64>,
}

impl StreamingBudget {
    pub fn new() -> Self {
        Self { chunk_ms: 0.25, pending_work: VecDeque::new() }
    }

    /// The number of chunks that this frame may count, and may mesh. The budget is at least a quarter of the draw time,
    /// so that streaming converges on slow devices.
    pub fn compute_quota(&mut self, budget_ms: f32, timings: &Timings) -> usize {
        let elapsed_ms = timings.passes.iter().find(|pass| pass.0 == TIMER_LABEL).map_or(0.0, |pass| pass.1);
        let work = if self.pending_work.len() == TIMER_LATENCY_FRAMES { self.pending_work.pop_front() } else { None };
        if let Some(work) = work.filter(|&work| work >= 1.0 && elapsed_ms > 0.0) {
            self.chunk_ms = self.chunk_ms.midpoint(elapsed_ms / work);
        }
        let allowed_ms = f64::from(budget_ms).max(0.25 * (timings.total_ms - elapsed_ms));
        ((allowed_ms / self.chunk_ms) as usize).clamp(1, MAX_BATCH)
    }

    pub fn record_work(&mut self, [counted, meshed_count]: [usize; 2]) {
        self.pending_work.push_back((counted + MESH_COST * meshed_count) as f64 / (1 + MESH_COST) as f64);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn quota_converges_to_budget_over_chunk_cost() {
        for (chunk_ms, drawing_ms, expected) in [(0.02, 4.0, 100), (0.5, 4.0, 4), (10.0, 400.0, 10)] {
            let (mut budget, mut elapsed_ms, mut quota) =
                (StreamingBudget::new(), VecDeque::from([0.0; TIMER_LATENCY_FRAMES]), 0);
            for _ in 0..30 {
                let measured = elapsed_ms.pop_front().unwrap();
                quota = budget.compute_quota(
                    2.0,
                    &Timings { total_ms: drawing_ms + measured, passes: vec![(TIMER_LABEL.into(), measured)] },
                );
                budget.record_work([quota; 2]);
                elapsed_ms.push_back(quota as f64 * chunk_ms);
            }
            assert!(quota.abs_diff(expected) <= 1, "{quota} chunks of {chunk_ms} ms, expected {expected}");
        }
    }
}
