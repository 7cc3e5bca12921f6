//! Automatic exposure. The gain stays on the GPU, so nothing waits for a readback.

use glam::UVec3;

use crate::error::Result;
use crate::frame::HdrFrame;
use crate::gpu::{AccessState, Buffer, Commands, Sampler, Slice};
use crate::shaders::passes::post::exposure;

/// Per-frame blend factor toward the metered exposure while the image changes.
const ADAPTATION_RATE: f32 = 0.06;

/// Temporal state of auto exposure.
#[derive(Clone, Copy)]
pub struct TemporalState {
    pub is_cut: bool,
    pub changed: bool,
    /// Number of static frames until the image converges.
    pub frames_to_converge: u32,
}

pub struct Exposure {
    gain: Buffer<f32>,
    /// Frames until the gain converges. `None` before the first measurement.
    remaining_frames: Option<u32>,
}

impl Exposure {
    pub fn new(cmd: &Commands) -> Result<Self> {
        Ok(Self { gain: Buffer::new(&cmd.device, "exposure", 1)?, remaining_frames: None })
    }

    /// Meters `frame`, and returns the gain ready for compute shaders. A converged image is not metered again, so its
    /// exposure neither oscillates nor depends on earlier frames.
    pub fn adapt_gain(
        &mut self,
        cmd: &mut Commands,
        frame: HdrFrame,
        temporal_state: TemporalState,
    ) -> Result<Slice<f32>> {
        let TemporalState { is_cut, changed, frames_to_converge } = temporal_state;
        let (rate, remaining_frames) = match self.remaining_frames.filter(|_| !is_cut) {
            None => (1.0, frames_to_converge - 1),
            Some(_) if changed => (ADAPTATION_RATE, frames_to_converge),
            Some(0) => return Ok(self.gain.as_slice()),
            Some(remaining) => (1.0 / remaining as f32, remaining - 1),
        };
        self.remaining_frames = Some(remaining_frames);

        // The last frame wrote the gain, then read it.
        cmd.record_barrier(AccessState::COMPUTE_WRITE, AccessState::COMPUTE_WRITE);
        let bindings = exposure::Bindings {
            frame: frame.color.as_sampled(Sampler::Linear),
            frame_coverage: frame.get_coverage_binding().as_sampled(Sampler::Linear),
            has_coverage: frame.coverage.is_some(),
            gain: self.gain.as_slice(),
        };
        cmd.dispatch("exposure", &bindings, exposure::Params { rate }, UVec3::ONE)?;
        cmd.record_barrier(AccessState::COMPUTE_WRITE, AccessState::COMPUTE_READ);
        Ok(self.gain.as_slice())
    }
}
