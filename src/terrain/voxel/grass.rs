//! Grass blades near the eye, generated every frame from the terrain meshes.

use glam::UVec3;

use super::draw::{ShadingInputs, VoxelDrawList, ensure_capacity};
use super::pool::Pool;
use crate::error::Result;
use crate::frame::View;
use crate::gpu::{AccessState, Buffer, Commands, Cull, DrawState, Pass};
use crate::shaders::terrain::voxel::{blades, grass_generate};
use crate::shaders::{BladeCorner, DrawIndexedIndirectCommand, GrassJob, lighting};
use crate::terrain::materials::Materials;

/// 1.5 times the blade count of flat ground at eye height.
const MAX_BLADES: u32 = 180_000;
/// Width of a distant blade, in pixels.
const BLADE_PIXELS: f64 = 1.6;
/// Lower bound on the pixel angle in radians, which bounds the blade count at any resolution.
const MIN_PIXEL_ANGLE: f64 = 0.0013;
/// The pixel footprint, in metres, beyond which no blades are generated.
const MAX_PIXEL_FOOTPRINT: f64 = 0.075;

/// The maximum distance of blades from the eye, in metres. It is 0 in unlit view modes.
pub fn compute_max_distance(view: &View, materials: &Materials) -> f64 {
    let has_blades = view.mode.is_lit() && materials.has_blades;
    if has_blades { MAX_PIXEL_FOOTPRINT / view.camera.pixel_angle.max(MIN_PIXEL_ANGLE) } else { 0.0 }
}

pub struct Grass {
    corners: Buffer<BladeCorner>,
    /// Element 0 is only the blade counter.
    draws: Buffer<DrawIndexedIndirectCommand>,
    draw_count: usize,
    /// Whether the scene has blades in this view mode, near the eye or not.
    is_enabled: bool,
}

impl Grass {
    pub fn new(cmd: &Commands) -> Result<Self> {
        Ok(Self {
            corners: Buffer::new(&cmd.device, "grass blades", 4 * MAX_BLADES as usize)?,
            draws: Buffer::new(&cmd.device, "grass draws", 0)?,
            draw_count: 0,
            is_enabled: false,
        })
    }

    /// Generates and lights this frame's blades.
    pub fn generate_blades(
        &mut self,
        cmd: &mut Commands,
        view: &View,
        draw_list: &VoxelDrawList,
        pool: &Pool,
        shading: ShadingInputs,
    ) -> Result<()> {
        let pixel_angle = view.camera.pixel_angle.max(MIN_PIXEL_ANGLE);
        let ShadingInputs { lighting, materials } = shading;
        let max_distance = compute_max_distance(view, materials);
        let (mut jobs, mut threads) = ([GrassJob::default(); grass_generate::MAX_JOBS as usize], UVec3::Z);
        (self.draw_count, self.is_enabled) = (0, max_distance > 0.0);
        for (job, (index, chunk)) in jobs.iter_mut().zip(draw_list.iter_finest_chunks(view, max_distance)) {
            let batch_count = chunk.quads.div_ceil(grass_generate::BATCH_SIZE);
            *job = GrassJob { chunk: index, first_draw: 1 + self.draw_count as u32 };
            self.draw_count += batch_count as usize;
            (threads.x, threads.y) = (threads.x.max(batch_count * grass_generate::THREADS), threads.y + 1);
        }
        if !self.is_enabled {
            return Ok(());
        }
        ensure_capacity(cmd, &mut self.draws, "grass draws", 1 + self.draw_count)?;

        // The previous frame's accesses to the counter are complete.
        cmd.record_barrier(AccessState::COMPUTE_WRITE | AccessState::INDIRECT_READ, AccessState::COPY_WRITE);
        cmd.fill_buffer(self.draws.slice(0..1), 0);
        cmd.record_barrier(AccessState::COPY_WRITE, AccessState::COMPUTE_WRITE); // The counter is zero.
        let bindings = grass_generate::Bindings {
            view: view.bindings,
            lighting,
            tables: materials.bind_tables(),
            triplanar: materials.bind_triplanar(),
            chunk_instance: draw_list.bind_chunks(pool),
            quad: pool.bind_quads(),
            jobs: cmd.upload(&jobs)?,
            corners: self.corners.as_slice(),
            draws: self.draws.as_slice(),
        };
        let params = grass_generate::Params {
            width_per_metre: (BLADE_PIXELS * pixel_angle) as f32,
            max_distance: max_distance as f32,
            capacity: MAX_BLADES,
        };
        cmd.dispatch("grass", &bindings, params, threads)
    }

    pub fn draw_opaque(
        &self,
        pass: &mut Pass,
        view: &View,
        draw_list: &VoxelDrawList,
        lighting: lighting::Bindings,
    ) -> Result<()> {
        if !self.is_enabled {
            return Ok(());
        }
        let bindings = blades::Bindings { view: view.bindings, lighting, corners: self.corners.as_slice() };
        pass.bind_program(DrawState { cull: Cull::None, ..DrawState::OPAQUE }, &bindings, ())?;
        if self.draw_count > 0 {
            pass.draw_indexed_indirect(
                draw_list.quad_index_buffer.as_slice(),
                self.draws.slice(1..1 + self.draw_count),
            );
        }
        Ok(())
    }
}
