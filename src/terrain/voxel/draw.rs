//! Draws the active chunks for the camera and for each shadow cascade. The CPU culls chunks, and the GPU their quads.

use std::ops::Range;

use bytemuck::Pod;
use glam::{IVec3, UVec3, Vec2};

use super::grass;
use super::pool::Pool;
use crate::error::{Result, ensure};
use crate::frame::View;
use crate::gpu::{AccessState, Buffer, Commands, DrawState, Pass};
use crate::passes::shadows::Cascade;
use crate::scene::bounds::{Bounds, Frustum};
use crate::scene::voxel::Chunk;
use crate::shaders::cascades::{CASCADE_COUNT, CASCADE_SIZE};
use crate::shaders::terrain::voxel::cull::{BUCKET_COUNT, BUCKET_DEFAULT, BUCKET_WIDE_PALETTE};
use crate::shaders::terrain::voxel::{chunk_instance, cull, ground, shadow};
use crate::shaders::{ChunkInstance, ChunkJob, CullJob, DrawIndexedIndirectCommand, lighting};
use crate::terrain::materials::Materials;

/// One for every edge of a chunk's lattice.
const MAX_QUADS: u32 = 3 * Chunk::CELLS * (Chunk::CELLS + 1).pow(2);

pub struct VoxelDrawList {
    /// Indices that give each quad four vertices of its own.
    pub quad_index_buffer: Buffer<u32>,
    /// Sorted front to back, so that the early depth test rejects most occluded fragments.
    active: Vec<ChunkInstance>,
    chunks: Buffer<ChunkInstance>,
    /// The quads that survive culling, target by target and chunk by chunk.
    visible_quads: Buffer<u32>,
    draws: Buffer<DrawIndexedIndirectCommand>,
    /// For the camera, then for each cascade.
    draw_ranges: [Range<usize>; 1 + CASCADE_COUNT as usize],
}

impl ChunkInstance {
    fn new(job: &ChunkJob) -> Self {
        let ChunkJob { origin, level, first, counts, .. } = *job;
        let to_metres = |point: IVec3| origin + (point << level);
        Self { origin, level, first, quads: counts.quads, low: to_metres(counts.low), high: to_metres(counts.high) }
    }

    fn get_bounds(&self) -> Bounds {
        Bounds { min: self.low.as_dvec3(), max: self.high.as_dvec3() }
    }
}

impl VoxelDrawList {
    pub fn new(cmd: &mut Commands) -> Result<Self> {
        let quad_index_buffer: Vec<_> =
            (0..MAX_QUADS).flat_map(|quad| [0, 1, 2, 0, 2, 3].map(|corner| 4 * quad + corner)).collect();
        Ok(Self {
            quad_index_buffer: cmd.create_buffer_with_data(
                "voxel quad indices",
                &quad_index_buffer,
                AccessState::INDIRECT_READ,
            )?,
            active: Vec::new(),
            chunks: Buffer::new(&cmd.device, "voxel chunks", 0)?,
            draws: Buffer::new(&cmd.device, "voxel draws", 0)?,
            visible_quads: Buffer::new(&cmd.device, "voxel visible quads", 0)?,
            draw_ranges: Default::default(),
        })
    }

    pub fn set_active_chunks<'a>(
        &mut self,
        cmd: &mut Commands,
        meshes: impl Iterator<Item = &'a ChunkJob>,
    ) -> Result<()> {
        self.active = meshes.map(ChunkInstance::new).collect();
        self.chunks = cmd.create_buffer_with_data(
            "voxel chunks",
            &self.active,
            AccessState::COMPUTE_READ | AccessState::VERTEX_READ | AccessState::FRAGMENT_READ,
        )?;
        Ok(())
    }

    fn iter_visible_chunks<'a>(&'a self, frustum: &'a Frustum) -> impl Iterator<Item = &'a ChunkInstance> {
        self.active.iter().filter(|chunk| frustum.intersects_aabb(&chunk.get_bounds()))
    }

    pub fn iter_bounds<'a>(&'a self, frustum: &'a Frustum) -> impl Iterator<Item = Bounds> + 'a {
        self.iter_visible_chunks(frustum).map(ChunkInstance::get_bounds)
    }

    /// The level-0 chunks within `max_distance` metres that are in or near the frustum, each with its index.
    pub fn iter_finest_chunks<'a>(
        &'a self,
        view: &'a View,
        max_distance: f64,
    ) -> impl Iterator<Item = (u32, &'a ChunkInstance)> {
        (0..).zip(&self.active).filter(move |(_, chunk)| {
            let (bounds, eye) = (chunk.get_bounds().expand_by(2.0), view.camera.eye);
            chunk.level == 0
                && eye.distance(eye.clamp(bounds.min, bounds.max)) < max_distance
                && view.culling.frustum.intersects_aabb(&bounds)
        })
    }

    pub fn bind_chunks(&self, pool: &Pool) -> chunk_instance::Bindings {
        chunk_instance::Bindings {
            chunks: self.chunks.as_slice(),
            vertices: pool.vertices.as_slice(),
            quads: pool.quads.as_slice(),
        }
    }

    /// Writes the draws for the camera, whose target has `samples` to a pixel, and for each cascade.
    pub fn cull_quads(
        &mut self,
        cmd: &mut Commands,
        pool: &Pool,
        view: &View,
        materials: &Materials,
        samples: u32,
        cascades: &[Cascade],
    ) -> Result<()> {
        let camera = cull::Params {
            size: view.camera.size.as_vec2(),
            samples: samples as f32,
            grass_distance: grass::compute_max_distance(view, materials) as f32,
            ..Default::default()
        };
        let make_cascade_params = |cascade: &Cascade| cull::Params {
            cascade_from_world: cascade.clip_from_world,
            size: Vec2::splat(CASCADE_SIZE as f32),
            samples: 1.0,
            ..Default::default()
        };
        let targets =
            cascades.iter().map(|cascade| (1 + cascade.index, &cascade.frustum, 1, make_cascade_params(cascade)));
        let (mut draws, mut quads, mut jobs, mut dispatches) = (0, 0, Vec::new(), Vec::new());
        for (target, frustum, buckets, params) in
            [(0, &view.culling.frustum, BUCKET_COUNT, camera)].into_iter().chain(targets)
        {
            let first_job = jobs.len() as u32;
            for (index, chunk) in
                (0..).zip(&self.active).filter(|(_, chunk)| frustum.intersects_aabb(&chunk.get_bounds()))
            {
                jobs.push(CullJob { chunk: index, first_visible: quads });
                quads += buckets * chunk.quads;
            }
            let count = jobs.len() as u32 - first_job;
            self.draw_ranges[target] = draws..draws + (buckets * count) as usize;
            dispatches.push((count, target > 0, cull::Params { first_job, first_draw: draws as u32, ..params }));
            draws = self.draw_ranges[target].end;
        }
        ensure_capacity(cmd, &mut self.draws, "voxel draws", draws)?;
        ensure_capacity(cmd, &mut self.visible_quads, "voxel visible quads", quads as usize)?;

        let jobs = cmd.upload(&jobs)?;
        // With no jobs this only requests the cascades' pipeline, for a frame that has none to draw.
        dispatches.push((0, true, camera));
        for (count, is_cascade, params) in dispatches {
            let bindings = cull::Bindings {
                view: view.bindings,
                tables: materials.bind_tables(),
                triplanar: materials.bind_triplanar(),
                chunk_instance: self.bind_chunks(pool),
                quad: pool.bind_quads(),
                jobs,
                visible_quads: self.visible_quads.as_slice(),
                draws: self.draws.as_slice(),
                is_cascade,
            };
            cmd.dispatch("voxel culling", &bindings, params, UVec3::new(1, count, 1))?;
        }
        Ok(())
    }

    pub fn draw_depth(&self, pass: &mut Pass, pool: &Pool, view: &View, cascade: &Cascade) -> Result<()> {
        let (eye_metres, eye_fraction) = (view.camera.eye.floor().as_ivec3(), view.camera.eye.fract_gl().as_vec3());
        let params = shadow::Params {
            clip_from_world: cascade.clip_from_world,
            eye_metres,
            eye_fraction,
            texel: cascade.get_texel_size(),
        };
        let bindings =
            shadow::Bindings { chunk_instance: self.bind_chunks(pool), visible_quads: self.visible_quads.as_slice() };
        pass.bind_program(DrawState::SHADOW, &bindings, params)?;
        pass.draw_indexed_indirect(
            self.quad_index_buffer.as_slice(),
            self.draws.slice(self.draw_ranges[1 + cascade.index].clone()),
        );
        Ok(())
    }

    /// Returns the number of triangles in the chunks in view. Only the GPU knows how many of them it culled.
    pub fn draw_opaque(
        &self,
        pass: &mut Pass,
        pool: &Pool,
        view: &View,
        shading: ShadingInputs,
        debug_type_id: u16,
    ) -> Result<u64> {
        let ShadingInputs { lighting, materials } = shading;
        let bindings = |bucket| ground::Bindings {
            view: view.bindings,
            lighting,
            tables: materials.bind_tables(),
            triplanar: if bucket == BUCKET_DEFAULT {
                materials.bind_triplanar_without_detail()
            } else {
                materials.bind_triplanar()
            },
            chunk_instance: self.bind_chunks(pool),
            quad: pool.bind_quads(),
            visible_quads: self.visible_quads.as_slice(),
            wide: bucket == BUCKET_WIDE_PALETTE,
        };
        let params = ground::Params {
            debug_type_id: debug_type_id.into(),
            grass_distance: grass::compute_max_distance(view, materials) as f32,
        };
        let buckets = (0..BUCKET_COUNT).filter(|&bucket| bucket != BUCKET_WIDE_PALETTE || pool.overflow_groups > 0);
        if pass.is_dry_run() {
            return buckets
                .into_iter()
                .try_for_each(|bucket| pass.bind_program(DrawState::OPAQUE, &bindings(bucket), params))
                .map(|()| 0);
        }
        // The pipelines alternate over batches of doubling size, which keeps the order nearly front to back.
        let (chunks, mut done) = (self.draw_ranges[0].len() / BUCKET_COUNT as usize, 0);
        while done < chunks {
            let end = (2 * done + 4).min(chunks);
            for bucket in buckets.clone() {
                let first = bucket as usize * chunks;
                pass.bind_program(DrawState::OPAQUE, &bindings(bucket), params)?;
                pass.draw_indexed_indirect(
                    self.quad_index_buffer.as_slice(),
                    self.draws.slice(first + done..first + end),
                );
            }
            done = end;
        }
        Ok(self.iter_visible_chunks(&view.culling.frustum).map(|chunk| 2 * u64::from(chunk.quads)).sum())
    }
}

pub fn ensure_capacity<T: Pod>(cmd: &Commands, buffer: &mut Buffer<T>, name: &str, len: usize) -> Result<()> {
    if buffer.len() < len {
        let max_len = cmd.device.get_limits().max_storage_buffer_range as usize / size_of::<T>();
        ensure!(
            len <= max_len,
            "buffer {name:?} needs {len} elements, but maxStorageBufferRange allows {max_len}: lower voxels.memory_mib"
        );
        *buffer = Buffer::new(&cmd.device, name, len.next_power_of_two().min(max_len))?;
    }
    Ok(())
}

/// What shading needs besides the mesh.
#[derive(Clone, Copy)]
pub struct ShadingInputs<'a> {
    pub lighting: lighting::Bindings,
    pub materials: &'a Materials,
}
