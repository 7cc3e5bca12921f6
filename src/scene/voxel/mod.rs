//! A voxel world, defined by a signed distance field (SDF): negative in the ground, positive in the air.

mod chunk;
pub mod field;
mod layers;
mod noise;
mod query;
mod shape;

use glam::DVec3;
use serde::{Deserialize, Serialize};

pub use chunk::{Chunk, ChunkVoxels, TypeBlend, Voxel, VoxelMesh, VoxelVertex};
pub use layers::{Caves, Cliffs, Fractal, NoiseLayer, Places};
pub use shape::Shape;

use super::validation::{ValidationError, check_range, require};
use crate::error::Result;

/// How far from the origin the field reaches along each axis, in metres. Noise sums its coordinates in 32 bits.
pub const FIELD_LIMIT: f64 = 1e8;
/// The maximum number of layers of hills in a world.
pub const MAX_HILLS: usize = 8;
/// The maximum number of shapes in a world. Every voxel is tested against each.
pub const MAX_SHAPES: usize = 64;

/// An endless terrain with overhangs and caves. Lengths are in metres.
///
/// The parts apply in the order of the fields: level ground, hills, cliffs, lumps, caves, then each shape.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct VoxelWorld {
    /// Chooses one world among all those that fit the description.
    pub seed: u32,
    /// The height of the ground before any layer.
    pub ground: f32,
    /// 2D noise added to the height of the ground.
    pub hills: Vec<NoiseLayer>,
    /// Plateaus with steep or overhanging sides.
    pub cliffs: Option<Cliffs>,
    /// 3D noise added to the field: knobs, arches and, when strong, floating rock.
    pub lumps: Option<NoiseLayer>,
    /// Hollows carved by 3D noise.
    pub caves: Option<Caves>,
    /// Spheres and boxes, added or carved in this order.
    pub shapes: Vec<Shape>,
    /// Two opposite corners of a box outside which no chunk is made. By default the world has no end.
    pub extent: Option<[DVec3; 2]>,
    /// How far from the camera terrain is drawn.
    pub view_distance: f32,
    /// No cell coarser than 1 m looks wider than this many pixels. 0 keeps 1 m cells at every distance.
    pub cell_pixels: f32,
    /// GPU memory for meshes, in MiB. Terrain that does not fit is drawn coarser.
    pub memory_mib: u32,
    /// GPU time that one frame may spend on new chunks, in milliseconds.
    pub frame_budget_ms: f32,
}

impl Default for VoxelWorld {
    /// Level ground at a height of 0.
    fn default() -> Self {
        Self {
            seed: 0,
            ground: 0.0,
            hills: Vec::new(),
            cliffs: None,
            lumps: None,
            caves: None,
            shapes: Vec::new(),
            extent: None,
            view_distance: 4000.0,
            cell_pixels: 8.0,
            memory_mib: 256,
            frame_budget_ms: 2.0,
        }
    }
}

impl VoxelWorld {
    /// Rejects invalid values. The message starts with the scene-file key.
    pub fn validate(&self) -> Result<()> {
        Ok(self.check_values()?)
    }

    pub(crate) fn check_values(&self) -> Result<(), ValidationError> {
        check_range("ground", self.ground, -1e4..=1e4)?;
        check_range("view_distance", self.view_distance, 1.0..=1e5)?;
        check_range("cell_pixels", self.cell_pixels, 0.0..=1000.0)?;
        check_range("memory_mib", self.memory_mib, 1..=4095)?;
        check_range("frame_budget_ms", self.frame_budget_ms, 0.01..=1000.0)?;
        require!(
            self.hills.len() <= MAX_HILLS,
            "hills",
            "has {} entries; the maximum is {MAX_HILLS}",
            self.hills.len()
        );
        require!(
            self.shapes.len() <= MAX_SHAPES,
            "shapes",
            "has {} entries; the maximum is {MAX_SHAPES}",
            self.shapes.len()
        );
        if let Some([a, b]) = self.extent {
            check_field_limit("extent", a)?;
            check_field_limit("extent", b)?;
            require!(a.cmpne(b).all(), "extent", "the corners must differ in x, y and z");
        }
        self.hills.iter().enumerate().try_for_each(|(i, layer)| layer.check_values(&format!("hills.{i}")))?;
        self.cliffs.iter().try_for_each(Cliffs::check_values)?;
        self.lumps.iter().try_for_each(|layer| layer.check_values("lumps"))?;
        self.caves.iter().try_for_each(Caves::check_values)?;
        self.shapes.iter().enumerate().try_for_each(|(i, shape)| shape.check_values(&format!("shapes.{i}")))
    }

    /// Heights between which the ground lies, leaving aside caves and what is carved.
    pub fn vertical_bounds(&self) -> [f32; 2] {
        let total_amplitude = self.hills.iter().chain(&self.lumps).map(|layer| layer.amplitude).sum::<f32>().max(1.0);
        let highest = self.ground + total_amplitude + self.cliffs.as_ref().map_or(0.0, |cliffs| cliffs.height);
        let tops =
            self.shapes.iter().filter(|shape| !shape.carve).map(|shape| shape.centre.y + shape.get_half_extent().y);
        [self.ground - total_amplitude, tops.fold(highest, |highest, top| highest.max((top as f32).next_up()))]
    }

    /// The lowest and the highest corner of the world.
    pub(crate) fn get_world_bounds(&self) -> [DVec3; 2] {
        self.extent.map_or([DVec3::splat(-FIELD_LIMIT), DVec3::splat(FIELD_LIMIT)], |[a, b]| [a.min(b), a.max(b)])
    }
}

fn check_field_limit(key: &str, point: DVec3) -> Result<(), ValidationError> {
    point.to_array().into_iter().try_for_each(|value| check_range(key, value, -FIELD_LIMIT..=FIELD_LIMIT))
}
