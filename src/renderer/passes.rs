//! Records the passes and barriers of one frame, in order.

use glam::Mat4;

use crate::error::Result;
use crate::frame::{Targets, TargetsDesc, View};
use crate::gpu::{AccessState, Commands, Pass, Sampler};
use crate::passes::light_culling::LightCulling;
use crate::passes::post::{PostProcess, TemporalState};
use crate::passes::resolve::resolve_msaa;
use crate::passes::shadows::Shadows;
use crate::passes::sky::Sky;
use crate::passes::taa::{Changes, JITTER_FRAME_COUNT, Taa};
use crate::passes::water;
use crate::scene::Scene;
use crate::terrain::voxel::ShadingInputs;
use crate::terrain::{Ground, Terrain};

/// The inputs of `record_frame`.
pub struct FrameInput<'a> {
    pub scene: &'a Scene,
    /// The last frame's scene.
    pub previous: &'a Scene,
    /// Whether the scene or the settings differ from the previous frame's.
    pub changed: bool,
    pub view: &'a View,
}

/// The outputs of `record_frame`.
#[derive(Default)]
pub struct FrameResult {
    pub triangles: u64,
    /// The image differs from the previous frame's, or terrain is still streaming.
    pub is_changing: bool,
}

/// Pass state that is independent of the render target size.
pub struct Passes {
    pub terrain: Terrain,
    light_culling: LightCulling,
    shadows: Shadows,
    sky: Sky,
    post: PostProcess,
}

/// Resources that are recreated when the size or the anti-aliasing mode changes.
pub struct SizedResources {
    pub targets: Targets,
    /// Whether a frame has written `targets.output_image`.
    pub has_output: bool,
    taa: Option<Taa>,
}

impl SizedResources {
    pub fn new(cmd: &Commands, desc: TargetsDesc) -> Result<Self> {
        Ok(Self {
            targets: Targets::new(&cmd.device, desc)?,
            has_output: false,
            taa: desc.taa.then(|| Taa::new(&cmd.device, desc)).transpose()?,
        })
    }
}

impl Passes {
    pub fn new(cmd: &mut Commands) -> Result<Self> {
        Ok(Self {
            terrain: Terrain::new(cmd)?,
            light_culling: LightCulling::default(),
            shadows: Shadows::new(&cmd.device)?,
            sky: Sky::new(cmd)?,
            post: PostProcess::default(),
        })
    }

    /// Records one frame into `targets.output_image`, after [`Terrain::prepare_frame`]. It never submits, waits or
    /// reads the disk. `docs/frame.md` describes each pass.
    pub fn record_frame(
        &mut self,
        cmd: &mut Commands,
        SizedResources { targets, taa, .. }: &mut SizedResources,
        FrameInput { scene, previous, changed, view }: FrameInput,
    ) -> Result<FrameResult> {
        let Self { terrain, light_culling, shadows, sky, post } = self;

        // The last frame's buffers are rewritten.
        cmd.record_barrier(AccessState::DRAW_READ | AccessState::COMPUTE_WRITE, AccessState::COMPUTE_WRITE);
        match terrain.get_ground_mut() {
            Some((Ground::Heightfield(heightfield), materials)) => {
                heightfield.upload_tiles(cmd)?;
                heightfield.sweep_visibility(cmd, scene)?;
                heightfield.bake_distant_albedo(cmd, scene, materials)?;
            }
            Some((Ground::Voxels(voxels), materials)) => voxels.mesh_chunks(cmd, materials)?,
            None => {}
        }
        let visibility = terrain.publish_visibility(cmd, view, scene)?;
        let updated = terrain.find_changes(view, scene, previous);
        let light_lists = light_culling.cull_lights(cmd, view, &scene.lights)?;
        let atmosphere = sky.update_luts(cmd, view, scene, terrain.get_ground_color())?;

        let cascades = shadows.fit_cascades(view, scene.sun.direction, terrain.describe_casters(view, scene, &updated));
        if let Some((Ground::Voxels(voxels), materials)) = terrain.get_ground_mut() {
            // Culling reads the meshes, and grass the light lists.
            cmd.record_barrier(AccessState::COMPUTE_WRITE, AccessState::COMPUTE_READ);
            voxels.cull_quads(cmd, view, materials, targets.desc.samples, &cascades)?;
            cmd.record_barrier(AccessState::COMPUTE_WRITE, AccessState::DRAW_READ); // The indirect draws are complete.
        }
        let draw_depth = |pass: &mut Pass, cascade: &_| terrain.draw_depth(pass, view, cascade);
        let shadow_maps = shadows.render_cascades(cmd, view, &cascades, draw_depth)?;
        let lighting = atmosphere.create_lighting(light_lists, shadow_maps, visibility, targets.desc);
        if let Some((Ground::Voxels(voxels), materials)) = terrain.get_ground_mut() {
            voxels.generate_grass(cmd, view, ShadingInputs { lighting, materials })?; // Lit once per blade.
        }

        // The light lists and the grass are complete.
        cmd.record_barrier(AccessState::COMPUTE_WRITE, AccessState::DRAW_READ);
        cmd.transition_from_undefined(&targets.color, AccessState::COLOR_ATTACHMENT_WRITE);
        cmd.transition_from_undefined(&targets.depth, AccessState::DEPTH_ATTACHMENT_WRITE);
        let draw_opaque = |pass: &mut Pass| terrain.draw_opaque(pass, view, scene, lighting);
        cmd.request_pipelines(targets.get_forward_target().get_format(), draw_opaque)?;
        let triangles = cmd.record_render_pass("forward", targets.get_forward_target(), draw_opaque)?;

        // The MSAA resolve also composites the sky, aerial perspective and water.
        cmd.transition_image(&targets.color, AccessState::COMPUTE_READ);
        cmd.transition_image(&targets.depth, AccessState::COMPUTE_READ);
        let water = water::upload_parameters(cmd, view, scene.water, visibility)?;
        let mut hdr = resolve_msaa(cmd, view, targets, atmosphere.background, atmosphere.aerial_perspective, water)?;

        let changes = Changes { any: changed || updated.changed, previous_from_ground: updated.previous_from_ground };
        if let Some(taa) = taa {
            cmd.transition_image(hdr.color, AccessState::FRAGMENT_READ); // Motion vectors are tested against its depth.
            let (meshes, depth) = (&terrain.meshes, hdr.color.as_sampled(Sampler::Nearest));
            let ground_moves = changes.previous_from_ground != Mat4::IDENTITY;
            let area = meshes.compute_motion_rect(view, ground_moves);
            taa.render_motion_vectors(cmd, area, |pass| meshes.draw_motion(pass, view, depth, ground_moves))?;
            hdr = taa.accumulate_history(cmd, view, hdr, &changes)?;
            hdr.iter_images().for_each(|image| cmd.transition_image(image, AccessState::COMPUTE_READ));
        }

        // Auto exposure, bloom and tone mapping.
        let frames_to_converge = if targets.desc.taa { JITTER_FRAME_COUNT } else { 1 };
        let temporal = TemporalState { is_cut: view.is_cut, changed: changes.any, frames_to_converge };
        post.tonemap_frame(cmd, view, scene.post, temporal, hdr, targets)?;
        Ok(FrameResult { triangles, is_changing: changes.any || updated.is_streaming })
    }
}
