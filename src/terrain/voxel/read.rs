//! Readback of voxels and meshes for the library API. Rendering does not use it.

use std::collections::HashMap;

use glam::{DVec3, I64Vec3, UVec2, UVec3, UVec4, Vec3};

use super::mesher::Mesher;
use super::octree::Leaf;
use super::pool::Pool;
use super::world;
use crate::error::{Result, ensure};
use crate::gpu::{AccessState, Commands};
use crate::scene::voxel::{
    Chunk, ChunkVoxels, FIELD_LIMIT, Shape, TypeBlend, Voxel, VoxelMesh, VoxelVertex, VoxelWorld,
};
use crate::shaders::terrain::materials::tables;
use crate::shaders::terrain::voxel::packing::{POSITION_BIAS, POSITION_STEPS};
use crate::shaders::{ChunkJob, PackedQuad};

const BATCH_SIZE: usize = 64;
/// A region of this many chunks takes minutes on a CPU driver, and its mesh can fill gigabytes.
const MAX_REGION_CHUNKS: f64 = 32768.0;

/// Generates parts of a world on request, wherever the camera is.
pub struct Reader<'a> {
    pub cmd: &'a mut Commands,
    pub world: &'a VoxelWorld,
    pub rules: tables::Bindings,
    pub type_count: usize,
}

impl Reader<'_> {
    pub fn sample_voxels(&mut self, points: &[DVec3]) -> Result<Vec<Voxel>> {
        points.iter().try_for_each(|&point| check_point(point))?;
        let points: Vec<_> = points.iter().map(|&point| world::pack_point(point)).collect();
        let voxels = Mesher::new(self.cmd, world::pack_world(self.world, None), 1)?
            .sample_voxels(self.cmd, &points, self.rules)?;
        Ok(voxels
            .iter()
            .map(|v| Voxel { distance: v.distance, types: make_type_blend(unpack_u16x4(v.types), v.weights) })
            .collect())
    }

    pub fn read_chunk_voxels(&mut self, chunk: Chunk) -> Result<ChunkVoxels> {
        check_chunk(chunk)?;
        let lattice = |side: u32, shift: f64| {
            let cell = move |i| UVec3::new(i % side, i / side % side, i / side / side).as_dvec3() + shift;
            (0..side.pow(3)).map(|i| chunk.origin() + cell(i) * chunk.cell()).collect::<Vec<_>>()
        };
        let corners = self.sample_voxels(&lattice(Chunk::CELLS + 1, 0.0))?;
        Ok(ChunkVoxels { corners, centres: self.sample_voxels(&lattice(Chunk::CELLS, 0.5))? })
    }

    pub fn read_chunk_mesh(&mut self, chunk: Chunk) -> Result<VoxelMesh> {
        check_chunk(chunk)?;
        self.build_mesh(&[chunk], None)
    }

    pub fn read_region_mesh(&mut self, corners: [DVec3; 2], level: u32) -> Result<VoxelMesh> {
        corners.into_iter().try_for_each(check_point)?;
        let (low, high) = (corners[0].min(corners[1]), corners[0].max(corners[1]));
        let (chunk, size) = (Chunk::containing(level, low), high - low);
        check_chunk(chunk)?;
        ensure!(
            size.min_element() >= chunk.cell(),
            "the region must be at least one cell ({} m) along x, y and z",
            chunk.cell()
        );
        let count = (size / chunk.side()).ceil().element_product();
        ensure!(
            count <= MAX_REGION_CHUNKS,
            "the region spans {count} chunks of {} m, and the limit is {MAX_REGION_CHUNKS}: make it smaller, or its cells larger",
            chunk.side()
        );
        let chunks: Vec<_> = Chunk::iter_overlapping_chunks(level, low - chunk.cell(), high + chunk.cell()).collect();
        self.build_mesh(&chunks, Some(Shape::cuboid(0.5 * (low + high), size.as_vec3())))
    }

    fn build_mesh(&mut self, chunks: &[Chunk], crop: Option<Shape>) -> Result<VoxelMesh> {
        let mesher = Mesher::new(self.cmd, world::pack_world(self.world, crop), chunks.len().min(BATCH_SIZE) as u32)?;
        let mut welder = VertexWelder::default();
        for batch in chunks.chunks(BATCH_SIZE) {
            let mut jobs: Vec<_> = batch
                .iter()
                .zip(0..)
                .map(|(&chunk, slot)| ChunkJob::new(Leaf::with_uniform_lod(chunk), slot))
                .collect();
            let (chunk_counts, mut used) = (mesher.count_geometry(self.cmd, &jobs)?.wait_for_data(self.cmd)?, 0);
            for (job, counts) in jobs.iter_mut().zip(chunk_counts) {
                (job.counts, job.first) = (counts, used);
                used += counts.get_entry_count();
            }
            jobs.retain(|job| job.counts.quads > 0);
            let pool = Pool::new(&self.cmd.device, used as usize, self.type_count)?;
            mesher.mesh_chunks(self.cmd, &mut jobs, &pool, self.rules)?;
            welder.add_chunks(self.cmd, &pool, &jobs)?;
        }
        Ok(welder.mesh)
    }
}

fn check_point(point: DVec3) -> Result<()> {
    let is_inside = point.abs().cmple(DVec3::splat(FIELD_LIMIT)).all();
    ensure!(is_inside, "{point} is outside the voxel world, which reaches {FIELD_LIMIT} m from the origin");
    Ok(())
}

fn check_chunk(chunk: Chunk) -> Result<()> {
    ensure!(chunk.level <= Chunk::MAX_LEVEL, "there is no level {}: the coarsest is {}", chunk.level, Chunk::MAX_LEVEL);
    check_point(chunk.origin())
}

fn unpack_u16x4(words: UVec2) -> [u16; 4] {
    bytemuck::cast(words)
}

fn make_type_blend(ids: [u16; 4], weights: u32) -> TypeBlend {
    let weights = weights.to_le_bytes();
    TypeBlend { ids: std::array::from_fn(|slot| if weights[slot] > 0 { ids[slot] } else { 0 }), weights }
}

/// Welds chunks into one mesh. Vertices merge only if they are bitwise equal, including the types from each quad's
/// palette, so any crack or discontinuity that could be drawn remains a boundary edge.
#[derive(Default)]
pub struct VertexWelder {
    pub mesh: VoxelMesh,
    vertex_indices: HashMap<(I64Vec3, u32, u16, TypeBlend), u32>,
}

impl VertexWelder {
    pub fn add_chunks(&mut self, cmd: &mut Commands, pool: &Pool, jobs: &[ChunkJob]) -> Result<()> {
        let Some(end) = jobs.iter().map(|job| (job.first + job.counts.get_entry_count()) as usize).max() else {
            return Ok(());
        };
        let groups = pool.overflow_groups as usize;
        let vertices =
            cmd.read_back_buffer(pool.vertices.slice(0..end), AccessState::COMPUTE_WRITE)?.wait_for_data(cmd)?;
        let quads = cmd.read_back_buffer(pool.quads.slice(0..end), AccessState::COMPUTE_WRITE)?.wait_for_data(cmd)?;
        let palette_overflow = cmd
            .read_back_buffer(pool.palette_overflow.slice(0..(end * groups).max(1)), AccessState::COMPUTE_WRITE)?
            .wait_for_data(cmd)?;

        for job in jobs {
            for quad in job.first as usize..(job.first + job.counts.quads) as usize {
                let PackedQuad { corners, palette_indices, types } = quads[quad];
                let get_type_id = |palette_index: usize| match palette_index / 4 {
                    0 => unpack_u16x4(types)[palette_index],
                    group => unpack_u16x4(palette_overflow[quad * groups + group - 1])[palette_index % 4],
                };
                let [a, b, c, d] = [0, 1, 2, 3].map(|corner| {
                    let ids = [0, 4, 8, 12]
                        .map(|shift| get_type_id(usize::from(unpack_u16x4(palette_indices)[corner] >> shift & 15)));
                    self.insert_vertex(
                        job,
                        vertices[job.first as usize + usize::from(unpack_u16x4(corners)[corner])],
                        ids,
                    )
                });
                // At a LOD seam two corners can share a coarse cell, which makes a triangle degenerate.
                let triangles = [[a, b, c], [a, c, d]].into_iter();
                self.mesh.triangles.extend(triangles.filter(|[a, b, c]| a != b && b != c && c != a));
            }
        }
        Ok(())
    }

    fn insert_vertex(&mut self, job: &ChunkJob, packed: UVec4, ids: [u16; 4]) -> u32 {
        let [x, y, z, sky] = unpack_u16x4(UVec2::new(packed.x, packed.y));
        let local_position = I64Vec3::from([x, y, z].map(i64::from)) - i64::from(POSITION_BIAS);
        let steps = job.origin.as_i64vec3() * i64::from(POSITION_STEPS) + (local_position << job.level);
        let types = make_type_blend(ids, packed.w);
        *self.vertex_indices.entry((steps, packed.z, sky, types)).or_insert_with(|| {
            let normal = Vec3::from([0, 10, 20].map(|shift| (packed.z >> shift & 1023) as f32 - 511.0)).normalize();
            let position = steps.as_dvec3() / f64::from(POSITION_STEPS);
            self.mesh.vertices.push(VoxelVertex { position, normal, sky: f32::from(sky) / 65535.0, types });
            self.mesh.vertices.len() as u32 - 1
        })
    }
}
