//! GPU timers: a pair of timestamps around each labelled pass.

use std::sync::Arc;

use ash::vk;

use super::device::Device;
use crate::error::Result;

/// Passes past this many in one submission are labelled but not timed.
const MAX_SPANS: u32 = 512;

/// GPU time of one frame, from timestamp queries.
#[derive(Clone, Debug, Default)]
pub struct Timings {
    /// From the start of its first pass to the end of its last.
    pub total_ms: f64,
    /// Milliseconds by pass, in order. `a/b` is a part of `a`.
    pub passes: Vec<(String, f64)>,
}

pub(super) struct Timers {
    device: Arc<Device>,
    pool: vk::QueryPool,
    /// Span `i` has queries `2i` and `2i + 1`.
    spans: Vec<String>,
}

impl Timers {
    pub fn new(device: &Arc<Device>) -> Result<Self> {
        let info = vk::QueryPoolCreateInfo::default().query_type(vk::QueryType::TIMESTAMP).query_count(2 * MAX_SPANS);
        // SAFETY: the count is not zero.
        let pool = device.set_debug_name(unsafe { device.raw.create_query_pool(&info, None) }?, "pass timers");
        Ok(Self { device: device.clone(), pool, spans: Vec::new() })
    }

    pub fn reset_queries(&mut self, commands: vk::CommandBuffer) {
        // SAFETY: the command buffer has just begun, and the pool's last submission has finished.
        unsafe { self.device.raw.cmd_reset_query_pool(commands, self.pool, 0, 2 * MAX_SPANS) };
    }

    /// Returns the query that ends the span.
    pub fn begin_span(&mut self, commands: vk::CommandBuffer, name: String) -> Option<u32> {
        let query = 2 * self.spans.len() as u32;
        (query < 2 * MAX_SPANS).then(|| {
            self.spans.push(name);
            self.write_timestamp(commands, query);
            query + 1
        })
    }

    pub fn write_timestamp(&self, commands: vk::CommandBuffer, query: u32) {
        // SAFETY: the query was reset in this recording and is written once.
        unsafe {
            self.device.raw.cmd_write_timestamp2(commands, vk::PipelineStageFlags2::ALL_COMMANDS, self.pool, query)
        };
    }

    /// The times of a finished submission, if it had any passes. Passes of one name are summed. The result is empty if
    /// any timestamp is unavailable or zero, as happens on MoltenVK.
    pub fn collect_timings(&mut self) -> Result<Option<Timings>> {
        if self.spans.is_empty() {
            return Ok(None);
        }
        let spans = std::mem::take(&mut self.spans);
        let mut ticks = vec![0_u64; 2 * spans.len()];
        // SAFETY: each of these queries was written by the finished submission.
        let result =
            unsafe { self.device.raw.get_query_pool_results(self.pool, 0, &mut ticks, vk::QueryResultFlags::TYPE_64) };
        if result == Err(vk::Result::NOT_READY) || result.map(|()| ticks.contains(&0))? {
            return Ok(Some(Timings::default()));
        }
        let valid_bit_mask = u64::MAX >> (64 - self.device.adapter.timestamp_bits);
        let ms_per_tick = f64::from(self.device.get_limits().timestamp_period) * 1e-6;
        let compute_elapsed_ms = |start: u64, end: u64| (end.wrapping_sub(start) & valid_bit_mask) as f64 * ms_per_tick;

        let mut timings = Timings::default();
        for (name, span) in spans.into_iter().zip(ticks.chunks(2)) {
            timings.total_ms = timings.total_ms.max(compute_elapsed_ms(ticks[0], span[1]));
            match timings.passes.iter_mut().find(|pass| pass.0 == name) {
                Some(pass) => pass.1 += compute_elapsed_ms(span[0], span[1]),
                None => timings.passes.push((name, compute_elapsed_ms(span[0], span[1]))),
            }
        }
        Ok(Some(timings))
    }
}

impl Drop for Timers {
    fn drop(&mut self) {
        // SAFETY: `Commands` waits for the device before it drops its frames.
        unsafe { self.device.raw.destroy_query_pool(self.pool, None) };
    }
}
