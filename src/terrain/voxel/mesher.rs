//! Surface Nets meshing with five compute shaders, batched over many chunks.
//!
//! The first two count the geometry. The CPU reads the counts back a frame or two later and allocates a pool range of
//! exactly that size, which the other three fill.

use glam::UVec3;

use super::octree::Leaf;
use super::pool::Pool;
use crate::error::Result;
use crate::gpu::{AccessState, Buffer, Commands, Readback};
use crate::shaders::terrain::materials::tables;
use crate::shaders::terrain::voxel::chunk::{self, CELLS, SIDE, SLOT_ENTRIES};
use crate::shaders::terrain::voxel::{classify, generate, quads, sample_signs, sdf, vertices};
use crate::shaders::{ChunkCounts, ChunkJob, PackedVoxel, SdfWorld, VoxelPoint};

/// The maximum voxel count of a chunk: every cell corner and center.
const CHUNK_VOXELS: usize = 2 * SIDE.pow(3) as usize;
/// The most voxels in one dispatch: 32 MiB of scratch.
const BATCH_VOXELS: usize = 1 << 21;

pub struct Mesher {
    world: Buffer<SdfWorld>,
    /// One slot for each chunk that is between `count_geometry` and `mesh_chunks`.
    sets: Buffer<glam::UVec2>,
    chunk_counts: Buffer<ChunkCounts>,
    voxels: Buffer<PackedVoxel>,
}

impl ChunkJob {
    pub fn new(leaf: Leaf, slot: u32) -> Self {
        let Leaf { chunk, finer, coarser } = leaf;
        Self { origin: chunk.origin().as_ivec3(), level: chunk.level, finer, coarser, slot, ..Self::default() }
    }
}

impl ChunkCounts {
    /// The length of the chunk's range in the pool.
    pub fn get_entry_count(&self) -> u32 {
        self.vertices.max(self.quads)
    }
}

impl Mesher {
    pub fn new(cmd: &mut Commands, world: SdfWorld, slots: u32) -> Result<Self> {
        Ok(Self {
            world: cmd.create_buffer_with_data("voxel world", &[world], AccessState::COMPUTE_READ)?,
            sets: Buffer::new(&cmd.device, "voxel lattice sets", (slots * SLOT_ENTRIES) as usize)?,
            chunk_counts: Buffer::new(&cmd.device, "voxel chunk counts", slots as usize)?,
            voxels: Buffer::new(&cmd.device, "voxels", BATCH_VOXELS.min(slots as usize * CHUNK_VOXELS))?,
        })
    }

    fn create_bindings(&self, cmd: &mut Commands, jobs: &[ChunkJob]) -> Result<(chunk::Bindings, sdf::Bindings)> {
        Ok((
            chunk::Bindings { jobs: cmd.upload(jobs)?, sets: self.sets.as_slice() },
            sdf::Bindings { world: self.world.as_slice() },
        ))
    }

    /// Finds and counts the quads, vertices and voxels of each job.
    pub fn count_geometry(&self, cmd: &mut Commands, jobs: &[ChunkJob]) -> Result<Readback<ChunkCounts>> {
        let (chunk, sdf) = self.create_bindings(cmd, jobs)?;
        let (count, chunk_counts) = (jobs.len() as u32, self.chunk_counts.slice(0..jobs.len()));
        // The slots and the counts buffer are reused.
        cmd.record_barrier(AccessState::COMPUTE_WRITE | AccessState::COPY_READ, AccessState::COMPUTE_WRITE);
        cmd.dispatch(
            "sample signs",
            &sample_signs::Bindings { chunk, sdf },
            (),
            UVec3::new((CELLS as u32 + 1).pow(2), count, 1),
        )?;
        // Classification reads the SDF signs.
        cmd.record_barrier(AccessState::COMPUTE_WRITE, AccessState::COMPUTE_WRITE);
        cmd.dispatch("classify", &classify::Bindings { chunk, chunk_counts }, (), UVec3::new(1, count, 1))?;
        cmd.read_back_buffer(chunk_counts, AccessState::COMPUTE_WRITE)
    }

    /// Meshes counted `jobs` into their ranges of `pool`, in batches that fit the scratch buffer.
    pub fn mesh_chunks(
        &self,
        cmd: &mut Commands,
        mut jobs: &mut [ChunkJob],
        pool: &Pool,
        rules: tables::Bindings,
    ) -> Result<()> {
        while !jobs.is_empty() {
            let (mut count, mut used) = (0, 0);
            for job in jobs.iter_mut() {
                job.first_voxel = used;
                used += job.counts.voxels + job.counts.vertices;
                if used as usize > self.voxels.len() {
                    break;
                }
                count += 1;
            }
            let (batch, rest) = jobs.split_at_mut(count);
            self.mesh_batch(cmd, batch, pool, rules)?;
            jobs = rest;
        }
        Ok(())
    }

    /// Requests every pipeline, since a view with no surface reaches none.
    pub fn request_pipelines(&self, cmd: &mut Commands, pool: &Pool, tables: tables::Bindings) -> Result<()> {
        let (chunk, sdf) = self.create_bindings(cmd, &[])?;
        cmd.request_pipeline(&sample_signs::Bindings { chunk, sdf });
        cmd.request_pipeline(&classify::Bindings { chunk, chunk_counts: self.chunk_counts.as_slice() });
        self.mesh_batch(cmd, &[], pool, tables)
    }

    fn mesh_batch(&self, cmd: &mut Commands, jobs: &[ChunkJob], pool: &Pool, tables: tables::Bindings) -> Result<()> {
        let (chunk, sdf) = self.create_bindings(cmd, jobs)?;
        let (voxels, vertices, points) = (self.voxels.as_slice(), pool.vertices.as_slice(), cmd.upload(&[])?);
        let get_thread_count = |count: fn(ChunkCounts) -> u32| {
            UVec3::new(jobs.iter().map(|job| count(job.counts)).max().unwrap_or(0), jobs.len() as u32, 1)
        };

        // The sets are ready, and the scratch is free.
        cmd.record_barrier(AccessState::COMPUTE_WRITE, AccessState::COMPUTE_WRITE);
        let (bindings, params) =
            (generate::Bindings { chunk, sdf, tables, voxels, points }, generate::Params::default());
        cmd.dispatch("generate", &bindings, params, get_thread_count(|counts| counts.voxels + counts.vertices))?;

        // Vertex placement reads the generated voxels.
        cmd.record_barrier(AccessState::COMPUTE_WRITE, AccessState::COMPUTE_WRITE);
        cmd.dispatch(
            "vertices",
            &vertices::Bindings { chunk, sdf, voxels, vertices },
            (),
            get_thread_count(|counts| counts.vertices),
        )?;

        cmd.record_barrier(AccessState::COMPUTE_WRITE, AccessState::COMPUTE_WRITE); // Quads read their vertices.
        let (quads, palette_overflow) = (pool.quads.as_slice(), pool.palette_overflow.as_slice());
        let bindings =
            quads::Bindings { chunk, voxels, vertices, quads, palette_overflow, overflow_groups: pool.overflow_groups };
        cmd.dispatch("quads", &bindings, (), get_thread_count(|counts| counts.quads))
    }

    /// Evaluates the voxels at `points` with the meshing pipeline, and blocks until they are read back.
    pub fn sample_voxels(
        &self,
        cmd: &mut Commands,
        points: &[VoxelPoint],
        tables: tables::Bindings,
    ) -> Result<Vec<PackedVoxel>> {
        let mut results = Vec::with_capacity(points.len());
        for points in points.chunks(self.voxels.len()) {
            let (chunk, sdf) = self.create_bindings(cmd, &[])?;
            let (point_count, voxels) = (points.len() as u32, self.voxels.slice(0..points.len()));
            let bindings = generate::Bindings { chunk, sdf, tables, voxels, points: cmd.upload(points)? };
            // The last batch has been copied out.
            cmd.record_barrier(AccessState::COPY_READ, AccessState::COMPUTE_WRITE);
            cmd.dispatch("generate", &bindings, generate::Params { point_count }, UVec3::new(point_count, 1, 1))?;
            results.extend(cmd.read_back_buffer(voxels, AccessState::COMPUTE_WRITE)?.wait_for_data(cmd)?);
        }
        Ok(results)
    }
}
