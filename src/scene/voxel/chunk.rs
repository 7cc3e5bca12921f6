//! Chunks, and what the library can read back from them.

use glam::{DVec3, IVec3, Vec3};

/// A cube of 32 x 32 x 32 cells.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Chunk {
    /// Its cells are 2^`level` metres wide.
    pub level: u32,
    /// Its coordinates among the chunks of that level. Chunk (0, 0, 0) has its lowest corner at the origin.
    pub index: IVec3,
}

impl Chunk {
    /// Cells along each side.
    pub const CELLS: u32 = 32;
    /// The coarsest level that can be read back.
    pub const MAX_LEVEL: u32 = 12;

    /// The chunk of this level that holds a point.
    pub fn containing(level: u32, point: DVec3) -> Self {
        let side = Self { level, index: IVec3::ZERO }.side();
        Self { level, index: (point / side).floor().as_ivec3() }
    }

    /// The width of a cell, in metres.
    pub fn cell(self) -> f64 {
        (1_u64 << self.level.min(63)) as f64
    }

    /// Its width, in metres.
    pub fn side(self) -> f64 {
        f64::from(Self::CELLS) * self.cell()
    }

    /// Its lowest corner.
    pub fn origin(self) -> DVec3 {
        self.index.as_dvec3() * self.side()
    }

    /// The chunks of one level that a box touches.
    pub(crate) fn iter_overlapping_chunks(level: u32, low: DVec3, high: DVec3) -> impl Iterator<Item = Self> {
        let (low, high) = (Self::containing(level, low).index, Self::containing(level, high).index);
        let row = move |(y, z)| (low.x..=high.x).map(move |x| Self { level, index: IVec3::new(x, y, z) });
        (low.z..=high.z).flat_map(move |z| (low.y..=high.y).map(move |y| (y, z))).flat_map(row)
    }
}

/// Up to four types, heaviest first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct TypeBlend {
    /// Indices into [`Surface::types`](crate::Surface::types). A slot without weight has ID 0.
    pub ids: [u16; 4],
    /// In 255ths. They sum to exactly 255.
    pub weights: [u8; 4],
}

impl TypeBlend {
    /// The weight of a type, from 0 to 1.
    pub fn weight_of(&self, id: u16) -> f32 {
        self.iter().find(|pair| pair.0 == id).map_or(0.0, |pair| pair.1)
    }

    /// Each type that has weight, with that weight from 0 to 1.
    pub fn iter(&self) -> impl Iterator<Item = (u16, f32)> + use<> {
        let pairs = self.ids.into_iter().zip(self.weights);
        pairs.filter(|pair| pair.1 > 0).map(|(id, weight)| (id, f32::from(weight) / 255.0))
    }
}

/// What the GPU generates at a point.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Voxel {
    /// The field: see [`VoxelWorld::distance`](super::VoxelWorld::distance).
    pub distance: f32,
    /// The types of the nearest surface. Air has them too.
    pub types: TypeBlend,
}

/// The voxels of a chunk, in rows along x, then y, then z.
#[derive(Clone, Debug, PartialEq)]
pub struct ChunkVoxels {
    /// At the 33 x 33 x 33 corners of its cells.
    pub corners: Vec<Voxel>,
    /// At the 32 x 32 x 32 centres of its cells.
    pub centres: Vec<Voxel>,
}

/// A vertex of a [`VoxelMesh`].
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct VoxelVertex {
    /// In the world, in metres.
    pub position: DVec3,
    /// A unit vector into the air.
    pub normal: Vec3,
    /// Sky visibility (ambient occlusion): 1 on level ground, 0 deep in a cave.
    pub sky: f32,
    /// The four heaviest types of the nine voxels of its cell.
    pub types: TypeBlend,
}

/// Voxel terrain as triangles. Chunks that meet share their vertices.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct VoxelMesh {
    /// The vertices.
    pub vertices: Vec<VoxelVertex>,
    /// Indices of vertices, counter-clockwise as seen from the air.
    pub triangles: Vec<[u32; 3]>,
}
