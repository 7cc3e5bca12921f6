//! Voxel terrain readback. Each call waits for the GPU, so batch the queries.

use glam::DVec3;

use super::Renderer;
use crate::error::{Error, Result};
use crate::scene::Scene;
use crate::scene::voxel::{Chunk, ChunkVoxels, Voxel, VoxelMesh};
use crate::terrain::materials::Materials;
use crate::terrain::voxel::Reader;

impl Renderer {
    /// The signed distance (SDF) and the surface types at each of `points`, independent of the camera.
    pub fn voxels_at(&mut self, scene: &Scene, points: &[DVec3]) -> Result<Vec<Voxel>> {
        // The frames in flight finish first, so that `stats` keeps their times and not the query's.
        self.cmd.submit_and_wait()?;
        let timings = self.cmd.timings.clone();
        let voxels = self.create_voxel_reader(scene)?.sample_voxels(points);
        self.cmd.timings = timings;
        voxels
    }

    /// Every voxel of a chunk.
    pub fn chunk_voxels(&mut self, scene: &Scene, chunk: Chunk) -> Result<ChunkVoxels> {
        self.create_voxel_reader(scene)?.read_chunk_voxels(chunk)
    }

    /// The mesh of a chunk. It is watertight with adjacent chunks of the same LOD.
    pub fn chunk_mesh(&mut self, scene: &Scene, chunk: Chunk) -> Result<VoxelMesh> {
        self.create_voxel_reader(scene)?.read_chunk_mesh(chunk)
    }

    /// The ground between two opposite corners of a box, as a closed solid with cells of 2^`level` metres.
    pub fn voxel_region_mesh(&mut self, scene: &Scene, corners: [DVec3; 2], level: u32) -> Result<VoxelMesh> {
        self.create_voxel_reader(scene)?.read_region_mesh(corners, level)
    }

    /// All the voxel terrain of the last frame, before frustum culling, at that frame's LODs.
    pub fn drawn_voxel_mesh(&mut self) -> Result<VoxelMesh> {
        self.passes
            .terrain
            .get_voxels()
            .map_or(Ok(VoxelMesh::default()), |voxels| voxels.read_active_mesh(&mut self.cmd))
    }

    fn create_voxel_reader<'a>(&'a mut self, scene: &'a Scene) -> Result<Reader<'a>> {
        let world = scene.voxels.as_ref().ok_or_else(|| Error::Invalid("the scene has no voxel world".into()))?;
        world.validate()?;
        let materials = Materials::update_slot(
            &mut self.passes.terrain.materials,
            &mut self.cmd,
            &scene.surface,
            world.vertical_bounds(),
        )?;
        Ok(Reader { cmd: &mut self.cmd, world, rules: materials.bind_tables(), type_count: materials.get_type_count() })
    }
}
