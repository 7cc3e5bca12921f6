//! Voxel terrain. `octree` selects chunks, `stream` schedules `mesher` to fill the `pool`, `draw` draws them, and
//! `grass` generates blades on the nearest.

mod budget;
mod draw;
mod grass;
mod mesher;
mod octree;
mod pool;
mod read;
mod stream;
mod world;

use std::time::Instant;

use self::budget::StreamingBudget;
pub use self::draw::ShadingInputs;
use self::draw::VoxelDrawList;
use self::grass::Grass;
use self::octree::LodParameters;
pub use self::read::Reader;
use self::read::VertexWelder;
use self::stream::{MAX_BATCH, Stream};
use crate::error::Result;
use crate::frame::View;
use crate::gpu::{AccessState, Commands, Pass};
use crate::passes::shadows::Cascade;
use crate::scene::bounds::{Bounds, Frustum};
use crate::scene::voxel::{VoxelMesh, VoxelWorld};
use crate::terrain::materials::Materials;

/// LOD bias of a new world's first frame, which blocks on streaming so that it is not empty.
const INITIAL_LOD_BIAS: u32 = 6;

pub struct Voxels {
    stream: Stream,
    draw_list: VoxelDrawList,
    grass: Grass,
    budget: StreamingBudget,
    /// The revision of the mask rules that the meshes were made with.
    rules_revision: u64,
    /// Whether the meshes are as `load` left them.
    is_loaded: bool,
    /// The level of detail that this frame streams toward.
    target_lod: LodParameters,
    frame_budget_ms: f32,
    /// The stream's revision that `draw_list` holds.
    active_revision: u64,
    /// Whether the active meshes differ from the previous frame's.
    pub changed: bool,
    /// Whether streaming has yet to converge.
    pub is_streaming: bool,
    /// Non-empty chunks meshed per second of wall-clock time, in the last blocking load that meshed any.
    pub chunks_per_second: Option<f64>,
}

impl Voxels {
    /// The part of a frame that may submit and wait: replaces `old` if the world has changed, and meshes the chunks that
    /// the frame cannot do without.
    pub fn prepare_frame(
        mut old: Option<Box<Self>>,
        cmd: &mut Commands,
        view: &View,
        world: &VoxelWorld,
        materials: &Materials,
    ) -> Result<Box<Self>> {
        if old
            .take_if(|old| old.rules_revision != materials.rules_revision || !old.stream.is_compatible_with(world))
            .is_some()
        {
            cmd.submit_and_wait()?; // Frees the old pool before the new one is made.
        }
        let target_lod = LodParameters::new(world, &view.culling);
        let mut voxels = match old {
            Some(voxels) => voxels,
            None => Box::new(Self {
                stream: Stream::new(cmd, world, materials.get_type_count())?,
                draw_list: VoxelDrawList::new(cmd)?,
                grass: Grass::new(cmd)?,
                budget: StreamingBudget::new(),
                rules_revision: materials.rules_revision,
                is_loaded: false,
                target_lod,
                frame_budget_ms: world.frame_budget_ms,
                active_revision: 0,
                changed: false,
                is_streaming: false,
                chunks_per_second: None,
            }),
        };
        (voxels.target_lod, voxels.frame_budget_ms) = (target_lod, world.frame_budget_ms);
        if view.wait_for_streaming {
            voxels.stream_until_converged(cmd, &target_lod, materials)?;
        } else if voxels.stream.revision == 0 {
            voxels.stream_until_converged(cmd, &target_lod.apply_lod_bias(INITIAL_LOD_BIAS), materials)?;
        }
        Ok(voxels)
    }

    /// Generates and meshes as many chunks as the frame's time budget allows.
    pub fn mesh_chunks(&mut self, cmd: &mut Commands, materials: &Materials) -> Result<()> {
        let (target, quota, mut done) =
            (self.target_lod, self.budget.compute_quota(self.frame_budget_ms, &cmd.timings), [0; 2]);
        if !self.stream.is_converged(&target) {
            self.is_loaded = false;
            done = cmd.record_scope(budget::TIMER_LABEL, |cmd| {
                self.stream.advance_streaming(cmd, &target, quota, materials.bind_tables())
            })?;
        }
        self.budget.record_work(done);

        self.is_streaming = !self.stream.is_converged(&target);
        self.changed = self.stream.revision != self.active_revision;
        if self.changed {
            self.draw_list.set_active_chunks(cmd, self.stream.iter_active_meshes())?;
            self.active_revision = self.stream.revision;
        }
        Ok(())
    }

    /// Streams with no time budget, and no drawing between batches, until `requested_lod` has converged.
    fn stream_until_converged(
        &mut self,
        cmd: &mut Commands,
        requested_lod: &LodParameters,
        materials: &Materials,
    ) -> Result<()> {
        let (start, meshed_count) = (Instant::now(), self.stream.meshed_count);
        // The LOD that fits depends on the pool's contents, and an offline render must not depend on earlier frames.
        let mut has_history = self.stream.revision > 0 && !(self.is_loaded && self.stream.is_converged(requested_lod));
        self.is_loaded = true;
        // Earlier frames may still read ranges of the pool that are now free.
        cmd.record_barrier(AccessState::DRAW_READ | AccessState::COMPUTE_WRITE, AccessState::COMPUTE_WRITE);
        loop {
            if has_history && self.stream.has_lod_bias() {
                self.stream.reset_meshes();
                has_history = false;
            }
            if self.stream.is_converged(requested_lod) {
                break;
            }
            cmd.record_scope(budget::TIMER_LABEL, |cmd| {
                self.stream.advance_streaming(cmd, requested_lod, MAX_BATCH, materials.bind_tables())
            })?;
            cmd.submit()?;
        }
        if self.stream.meshed_count > meshed_count {
            cmd.submit_and_wait()?;
            self.chunks_per_second =
                Some((self.stream.meshed_count - meshed_count) as f64 / start.elapsed().as_secs_f64());
        }
        Ok(())
    }

    pub fn iter_bounds<'a>(&'a self, frustum: &'a Frustum) -> impl Iterator<Item = Bounds> + 'a {
        self.draw_list.iter_bounds(frustum)
    }

    /// Writes the indirect draws for the camera and for each cascade.
    pub fn cull_quads(
        &mut self,
        cmd: &mut Commands,
        view: &View,
        materials: &Materials,
        samples: u32,
        cascades: &[Cascade],
    ) -> Result<()> {
        self.draw_list.cull_quads(cmd, &self.stream.pool, view, materials, samples, cascades)
    }

    pub fn draw_depth(&self, pass: &mut Pass, view: &View, cascade: &Cascade) -> Result<()> {
        pass.record_labeled("voxels", |pass| self.draw_list.draw_depth(pass, &self.stream.pool, view, cascade))
    }

    /// Generates this frame's grass blades. The lighting must be ready.
    pub fn generate_grass(&mut self, cmd: &mut Commands, view: &View, shading: ShadingInputs) -> Result<()> {
        self.grass.generate_blades(cmd, view, &self.draw_list, &self.stream.pool, shading)
    }

    /// Returns the number of triangles. `debug_type_id` is for the weight view.
    pub fn draw_opaque(&self, pass: &mut Pass, view: &View, shading: ShadingInputs, debug_type_id: u16) -> Result<u64> {
        pass.record_labeled("grass", |pass| self.grass.draw_opaque(pass, view, &self.draw_list, shading.lighting))?;
        pass.record_labeled("voxels", |pass| {
            self.draw_list.draw_opaque(pass, &self.stream.pool, view, shading, debug_type_id)
        })
    }

    /// Reads back all active meshes and welds them into one.
    pub fn read_active_mesh(&self, cmd: &mut Commands) -> Result<VoxelMesh> {
        let mut welder = VertexWelder::default();
        welder.add_chunks(cmd, &self.stream.pool, &self.stream.iter_active_meshes().copied().collect::<Vec<_>>())?;
        // The pool may be written again once it is copied.
        cmd.record_barrier(AccessState::COPY_READ, AccessState::COMPUTE_WRITE);
        Ok(welder.mesh)
    }
}
