//! Incrementally meshes the chunks around the eye.
//!
//! A mesh is watertight only against the neighbor levels that it was built for. The active leaves are therefore
//! double-buffered: the next octree cut shares every unchanged mesh, and replaces the active one in a single frame.

use std::collections::{HashMap, HashSet, VecDeque};

use glam::DVec3;

use super::mesher::Mesher;
use super::octree::{Leaf, LodParameters, Octree};
use super::pool::Pool;
use crate::error::Result;
use crate::gpu::{Commands, Readback};
use crate::scene::voxel::VoxelWorld;
use crate::shaders::terrain::materials::tables;
use crate::shaders::{ChunkCounts, ChunkJob};

/// The maximum number of chunks counted in one submission. Two submissions are in flight.
pub const MAX_BATCH: usize = 512;
const SLOT_COUNT: u32 = 2 * MAX_BATCH as u32;
/// The distance in metres that the eye must move before a failed refinement is retried.
const RETRY_DISTANCE: f64 = 256.0;

/// A set of leaves whose meshes are watertight together.
struct OctreeCut {
    lod: LodParameters,
    leaves: Vec<Leaf>,
}

/// Chunks that are counted together, each with its slot.
type Batch = Vec<(Leaf, u32)>;

/// Chunks that are requested but not yet meshed.
struct PendingChunks {
    uncounted: VecDeque<Leaf>,
    counting: VecDeque<(Batch, Readback<ChunkCounts>)>,
    counted: VecDeque<(Leaf, ChunkJob)>,
    free_slots: Vec<u32>,
}

impl PendingChunks {
    fn new(uncounted: VecDeque<Leaf>) -> Self {
        Self { uncounted, counting: VecDeque::new(), counted: VecDeque::new(), free_slots: (0..SLOT_COUNT).collect() }
    }

    fn is_done(&self) -> bool {
        self.uncounted.is_empty() && self.counting.is_empty() && self.counted.is_empty()
    }
}

/// LOD bias applied after a pool allocation failed or the leaf limit was exceeded.
#[derive(Default)]
struct MemoryPressure {
    /// The last requested parameters. Changing them resets the bias.
    requested_lod: Option<LodParameters>,
    lod_bias: u32,
    /// The eye position when the bias was last reduced.
    last_refinement_eye: Option<DVec3>,
    /// Whether that attempt failed.
    is_refinement_blocked: bool,
}

pub struct Stream {
    world: VoxelWorld,
    pub pool: Pool,
    mesher: Mesher,
    octree: Octree,
    /// The meshes of the active cut, and the finished ones of the next. An empty leaf has zero counts.
    meshes: HashMap<Leaf, ChunkJob>,
    active: Option<OctreeCut>,
    next: Option<(OctreeCut, PendingChunks)>,
    memory_pressure: MemoryPressure,
    has_warned: bool,
    /// Incremented whenever the active cut changes.
    pub revision: u64,
    /// Counts the chunks with a surface that have been meshed.
    pub meshed_count: u64,
}

impl Stream {
    pub fn new(cmd: &mut Commands, world: &VoxelWorld, type_count: usize) -> Result<Self> {
        Ok(Self {
            world: world.clone(),
            pool: Pool::with_bytes(&cmd.device, (world.memory_mib as usize) << 20, type_count)?,
            mesher: Mesher::new(cmd, super::world::pack_world(world, None), SLOT_COUNT)?,
            octree: Octree::default(),
            meshes: HashMap::new(),
            active: None,
            next: None,
            memory_pressure: MemoryPressure::default(),
            has_warned: false,
            revision: 0,
            meshed_count: 0,
        })
    }

    /// Whether the meshes are valid for `world`. The LOD distances and the time budget may differ.
    pub fn is_compatible_with(&self, world: &VoxelWorld) -> bool {
        let VoxelWorld { view_distance, cell_pixels, frame_budget_ms, .. } = self.world;
        self.world == VoxelWorld { view_distance, cell_pixels, frame_budget_ms, ..world.clone() }
    }

    /// The meshes to draw, nearest first.
    pub fn iter_active_meshes(&self) -> impl Iterator<Item = &ChunkJob> {
        self.active.iter().flat_map(|cut| &cut.leaves).map(|leaf| &self.meshes[leaf]).filter(|job| job.counts.quads > 0)
    }

    /// Whether the active cut matches `requested_lod`, after the LOD bias.
    pub fn is_converged(&self, requested_lod: &LodParameters) -> bool {
        self.next.is_none()
            && self
                .active
                .as_ref()
                .is_some_and(|cut| cut.lod == requested_lod.apply_lod_bias(self.memory_pressure.lod_bias))
    }

    pub fn has_lod_bias(&self) -> bool {
        self.memory_pressure.lod_bias > 0
    }

    /// Frees every mesh and resets the LOD bias. Nothing can be drawn until the stream converges again.
    pub fn reset_meshes(&mut self) {
        (self.active, self.next, self.memory_pressure) = (None, None, MemoryPressure::default());
        self.free_inactive_meshes();
    }

    /// Counts and meshes up to `quota` chunks each, toward `requested_lod`. Returns the numbers counted and meshed.
    pub fn advance_streaming(
        &mut self,
        cmd: &mut Commands,
        requested_lod: &LodParameters,
        quota: usize,
        rules: tables::Bindings,
    ) -> Result<[usize; 2]> {
        if !self.memory_pressure.requested_lod.is_some_and(|previous| previous.equals_ignoring_eye(requested_lod)) {
            self.memory_pressure = MemoryPressure { requested_lod: Some(*requested_lod), ..MemoryPressure::default() };
        }
        if self.revision == 0 {
            self.mesher.request_pipelines(cmd, &self.pool, rules)?;
        }
        self.collect_counts(cmd)?;
        let mut jobs = self.allocate_meshes(quota);
        self.mesher.mesh_chunks(cmd, &mut jobs, &self.pool, rules)?;
        self.meshed_count += jobs.len() as u64;

        if let Some((cut, _)) = self.next.take_if(|(_, pending)| pending.is_done()) {
            self.active = Some(cut);
            self.revision += 1;
            self.free_inactive_meshes();
            self.reduce_lod_bias(requested_lod.eye);
        }
        while self.next.is_none() && !self.is_converged(requested_lod) {
            self.plan_next_cut(requested_lod.apply_lod_bias(self.memory_pressure.lod_bias));
        }
        Ok([self.count_geometry(cmd, quota)?, jobs.len()])
    }

    fn plan_next_cut(&mut self, lod: LodParameters) {
        let Some(leaves) = self.octree.select_leaves(&self.world, &lod) else {
            return self
                .increase_lod_bias("has too many chunks", "raise voxels.cell_pixels or lower voxels.view_distance");
        };
        let missing = leaves.iter().copied().filter(|leaf| !self.meshes.contains_key(leaf)).collect();
        self.next = Some((OctreeCut { lod, leaves }, PendingChunks::new(missing)));
    }

    fn count_geometry(&mut self, cmd: &mut Commands, quota: usize) -> Result<usize> {
        let Some((_, pending)) = &mut self.next else { return Ok(0) };
        let count = quota.min(MAX_BATCH).min(pending.uncounted.len()).min(pending.free_slots.len());
        if count > 0 {
            let batch: Vec<_> = pending.uncounted.drain(..count).zip(pending.free_slots.drain(..count)).collect();
            let jobs: Vec<_> = batch.iter().map(|&(leaf, slot)| ChunkJob::new(leaf, slot)).collect();
            pending.counting.push_back((batch, self.mesher.count_geometry(cmd, &jobs)?));
        }
        Ok(count)
    }

    fn collect_counts(&mut self, cmd: &Commands) -> Result<()> {
        let Some((_, pending)) = &mut self.next else { return Ok(()) };
        while let Some((batch, readback)) = pending.counting.front() {
            let Some(chunk_counts) = readback.poll_data(cmd)? else { break };
            for (&(leaf, slot), counts) in batch.iter().zip(chunk_counts) {
                let job = ChunkJob { counts, ..ChunkJob::new(leaf, slot) };
                if counts.quads > 0 {
                    pending.counted.push_back((leaf, job));
                } else {
                    pending.free_slots.push(slot);
                    self.meshes.insert(leaf, job);
                }
            }
            pending.counting.pop_front();
        }
        Ok(())
    }

    /// Allocates pool ranges for counted chunks. On failure, discards the next cut and increases the LOD bias.
    fn allocate_meshes(&mut self, quota: usize) -> Vec<ChunkJob> {
        let Some((cut, pending)) = &mut self.next else { return Vec::new() };
        let allocator = &mut self.pool.allocator;
        // An eighth is reserved for the coarsest cut, so that a full pool can always fall back to it.
        let limit = if cut.lod.is_coarsest() { allocator.capacity } else { allocator.capacity / 8 * 7 };
        let mut jobs = Vec::new();
        while let Some((leaf, mut job)) = pending.counted.pop_front_if(|_| jobs.len() < quota) {
            pending.free_slots.push(job.slot);
            let length = job.counts.get_entry_count();
            match (allocator.used + length <= limit).then(|| allocator.allocate_range(length)).flatten() {
                Some(range) => job.first = range.start,
                None if cut.lod.is_coarsest() => {
                    log::warn!(
                        "even the coarsest voxel terrain does not fit, and part is left out: raise voxels.memory_mib"
                    );
                    job.counts = ChunkCounts::default();
                }
                None => {
                    self.increase_lod_bias("does not fit its memory", "raise voxels.memory_mib");
                    return Vec::new();
                }
            }
            self.meshes.insert(leaf, job);
            jobs.push(job);
        }
        jobs
    }

    fn increase_lod_bias(&mut self, cause: &str, hint: &str) {
        // Warn once per world, not once per step.
        let level = if std::mem::replace(&mut self.has_warned, true) { log::Level::Debug } else { log::Level::Warn };
        log::log!(level, "the voxel terrain {cause}, and is drawn coarser: {hint}");
        self.memory_pressure.lod_bias += 1;
        self.memory_pressure.is_refinement_blocked = self.memory_pressure.last_refinement_eye.is_some();
        self.next = None;
        self.free_inactive_meshes();
    }

    /// One step less bias roughly doubles the size, and the new cut must fit alongside the active one.
    fn reduce_lod_bias(&mut self, eye: DVec3) {
        if self
            .memory_pressure
            .last_refinement_eye
            .take_if(|position| position.distance(eye) > RETRY_DISTANCE)
            .is_some()
        {
            self.memory_pressure.is_refinement_blocked = false;
        }
        if self.memory_pressure.lod_bias > 0
            && !self.memory_pressure.is_refinement_blocked
            && self.pool.allocator.used < self.pool.allocator.capacity / 4
        {
            self.memory_pressure.lod_bias -= 1;
            self.memory_pressure.last_refinement_eye = Some(eye);
        }
    }

    fn free_inactive_meshes(&mut self) {
        if self.active.as_ref().is_some_and(|cut| cut.leaves.len() == self.meshes.len()) {
            return;
        }
        let active: HashSet<_> = self.active.iter().flat_map(|cut| &cut.leaves).collect();
        for (_, job) in self.meshes.extract_if(|leaf, _| !active.contains(leaf)).filter(|(_, job)| job.counts.quads > 0)
        {
            self.pool.allocator.free_range(job.first..job.first + job.counts.get_entry_count());
        }
    }
}
