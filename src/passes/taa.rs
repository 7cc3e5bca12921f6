//! Temporal anti-aliasing (TAA) on top of MSAA: jitter, history accumulation and mesh motion vectors.

use std::sync::Arc;

use glam::{Mat4, UVec2, Vec2};

use crate::error::Result;
use crate::frame::{HdrFrame, TargetsDesc, View};
use crate::gpu::{
    AccessState, Commands, Device, Format, Image, ImageDesc, LoadOp, Pass, RenderTarget, Sampler, TargetFormat,
};
use crate::shaders::lib::resolved::NO_MOTION;
use crate::shaders::passes::taa;

/// Length of the jitter sequence.
pub const JITTER_FRAME_COUNT: u32 = 16;
/// Maximum TAA history length, in frames, while the scene changes.
const MAX_DYNAMIC_HISTORY: u32 = 9;
/// History length at which a static image stops accumulating. More would add only flicker and FP16 rounding error.
const MAX_STATIC_HISTORY: u32 = 2 * JITTER_FRAME_COUNT;

const MOTION_FORMAT: Format = Format::R16G16_SFLOAT;

/// Returns the jitter in pixels. It spans only the MSAA sample spacing, so that all samples stay within the pixel.
pub fn compute_jitter(frame: u32, samples: u32) -> Vec2 {
    // A rank-1 lattice: each of the 16 rows and columns is visited once, and consecutive offsets are far apart.
    let step = (frame % JITTER_FRAME_COUNT).reverse_bits() >> (32 - JITTER_FRAME_COUNT.ilog2());
    let point = Vec2::new(step as f32, (step * 7 % JITTER_FRAME_COUNT) as f32);
    ((point + 0.5) / JITTER_FRAME_COUNT as f32 - 0.5) / (samples as f32).sqrt()
}

/// Changes since the previous frame.
pub struct Changes {
    /// Whether the scene, the settings or the terrain changed.
    pub any: bool,
    /// Reprojects camera-relative heightfield positions to the previous frame.
    pub previous_from_ground: Mat4,
}

pub struct Taa {
    /// The newest first.
    history: [Image; 2],
    coverage_history: [Option<Image>; 2],
    /// Mesh motion vectors; 1x1 until a mesh moves.
    mesh_motion: Image,
    /// The rectangle of `mesh_motion` rendered in this frame.
    mesh_area: [UVec2; 2],
    /// Number of frames accumulated in the history.
    history_length: u32,
    was_changing: bool,
}

impl Taa {
    pub fn new(device: &Arc<Device>, targets: TargetsDesc) -> Result<Self> {
        Ok(Self {
            history: [
                Image::new(device, "taa history A", targets.get_hdr_desc())?,
                Image::new(device, "taa history B", targets.get_hdr_desc())?,
            ],
            coverage_history: [
                targets.create_coverage_image(device, "taa coverage history A")?,
                targets.create_coverage_image(device, "taa coverage history B")?,
            ],
            mesh_motion: create_motion_image(device, UVec2::ONE)?,
            mesh_area: Default::default(),
            history_length: 0,
            was_changing: false,
        })
    }

    /// Calls `draw` to write the motion vectors of moving meshes within `area`, if it is `Some`. Other pixels are
    /// reprojected from their depth and the camera.
    pub fn render_motion_vectors(
        &mut self,
        cmd: &mut Commands,
        area: Option<[UVec2; 2]>,
        draw: impl Fn(&mut Pass) -> Result<()>,
    ) -> Result<()> {
        cmd.request_pipelines(TargetFormat { color: Some(MOTION_FORMAT), depth: None, samples: 1 }, &draw)?;
        let Some(area) = area else { return Ok(()) };
        if self.mesh_motion.get_size() != self.history[0].get_size() {
            self.mesh_motion = create_motion_image(&cmd.device, self.history[0].get_size())?;
        }
        self.mesh_area = area;
        cmd.transition_from_undefined(&self.mesh_motion, AccessState::COLOR_ATTACHMENT_WRITE);
        let color = Some((self.mesh_motion.as_attachment(), LoadOp::Clear([NO_MOTION; 4])));
        cmd.record_render_pass("motion vectors", RenderTarget { color, depth: None, area: Some(area) }, draw)
    }

    /// Blends `current` into the TAA history and returns the result, in `COMPUTE_WRITE`.
    pub fn accumulate_history(
        &mut self,
        cmd: &mut Commands,
        view: &View,
        current: HdrFrame,
        changes: &Changes,
    ) -> Result<HdrFrame<'_>> {
        self.history.swap(0, 1);
        self.coverage_history.swap(0, 1);
        let [next, history] = [0, 1].map(|index| HdrFrame {
            color: &self.history[index],
            coverage: self.coverage_history[index].as_ref(),
            background: current.background,
        });
        if view.is_cut {
            // Zero times a stale NaN would still be NaN.
            history.iter_images().for_each(|image| cmd.clear_image(image, [0.0; 4], AccessState::COMPUTE_READ));
        }
        self.history_length = match (view.is_cut, changes.any, self.was_changing) {
            (true, ..) => 0,
            (_, true, _) => self.history_length.min(MAX_DYNAMIC_HISTORY),
            // Motion has just stopped: weight the history as one frame, so that its blur decays quickly.
            (_, false, true) => 1,
            (_, false, false) => self.history_length.min(MAX_STATIC_HISTORY),
        };
        let params = taa::Params {
            previous_from_ground: changes.previous_from_ground,
            history_weight: if self.history_length == MAX_STATIC_HISTORY {
                1.0
            } else {
                self.history_length as f32 / (self.history_length + 1) as f32
            },
            mesh_area: std::mem::take(&mut self.mesh_area),
        };
        (self.history_length, self.was_changing) = (self.history_length + 1, changes.any);

        cmd.transition_image(&self.mesh_motion, AccessState::COMPUTE_READ);
        next.iter_images().for_each(|image| cmd.transition_from_undefined(image, AccessState::COMPUTE_WRITE));
        let bindings = taa::Bindings {
            view: view.bindings,
            current: current.color.as_sampled(Sampler::Nearest),
            history: history.color.as_sampled(Sampler::Linear),
            mesh_motion: self.mesh_motion.as_sampled(Sampler::Nearest),
            next: next.color.as_storage(),
            current_coverage: current.get_coverage_binding().as_sampled(Sampler::Nearest),
            history_coverage: history.get_coverage_binding().as_sampled(Sampler::Linear),
            next_coverage: next.get_coverage_binding().as_storage(),
            has_coverage: current.coverage.is_some(),
            is_static: view.is_cut || !changes.any,
        };
        cmd.request_pipeline(&taa::Bindings { is_static: !bindings.is_static, ..bindings });
        cmd.dispatch("taa", &bindings, params, next.color.get_size().extend(1))?;
        Ok(next)
    }
}

fn create_motion_image(device: &Arc<Device>, size: UVec2) -> Result<Image> {
    Image::new(device, "motion vectors", ImageDesc::new(MOTION_FORMAT, size).with_attachment_usage(1))
}
