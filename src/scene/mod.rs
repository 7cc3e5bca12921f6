//! What is drawn, as plain data and maths. Nothing here needs a GPU.

pub mod block;
pub mod bounds;
pub mod camera;
mod collide;
pub(crate) mod color;
mod default_camera;
pub mod geo;
mod ground_search;
pub mod landscape;
pub mod light;
pub mod positioned_io;
pub mod post;
pub mod raster;
pub mod relief;
pub mod sky;
pub mod surface;
pub(crate) mod validation;
pub mod voxel;
pub mod water;

use self::block::Block;
use self::camera::Camera;
use self::landscape::Landscape;
use self::light::{Light, Sun};
use self::post::Post;
use self::relief::{Relief, ReliefMaterial};
use self::sky::Environment;
use self::surface::Surface;
use self::validation::{ValidationError, require};
use self::voxel::VoxelWorld;
use self::water::Water;
use crate::error::Result;

/// The scene description. Any field may change between frames: the renderer detects the changes.
///
/// Units are metres. X is east, Y is up and north is -Z.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Scene {
    /// Where it is seen from.
    pub camera: Camera,
    /// The light that casts shadows.
    pub sun: Sun,
    /// The background and the ambient light.
    pub environment: Environment,
    /// Point and spot lights, up to [`MAX_LIGHTS`](crate::MAX_LIGHTS).
    pub lights: Vec<Light>,
    /// What the reliefs are made of.
    pub materials: Vec<ReliefMaterial>,
    /// Displaced grids. One that keeps its index between frames gets motion vectors for TAA.
    pub reliefs: Vec<Relief>,
    /// Boxes, with motion vectors by index as for reliefs.
    pub blocks: Vec<Block>,
    /// A heightfield of any size.
    pub landscape: Option<Landscape>,
    /// A world of voxels, in place of a landscape.
    pub voxels: Option<VoxelWorld>,
    /// What landscapes and voxel worlds are covered with.
    pub surface: Surface,
    /// A level sheet of water.
    pub water: Option<Water>,
    /// Post-processing: exposure, bloom, colour grading and tone mapping.
    pub post: Post,
}

impl Scene {
    /// Names the first value that cannot be drawn. The renderer calls it whenever the scene has changed.
    pub fn validate(&self) -> Result<()> {
        Ok(self.check_values()?)
    }

    pub(crate) fn check_values(&self) -> Result<(), ValidationError> {
        require!(
            self.landscape.is_none() || self.voxels.is_none(),
            "voxels",
            "a scene cannot have both these and a landscape"
        );
        self.camera.check_values()?;
        self.sun.check_values()?;
        light::check_lights(&self.lights)?;
        self.materials.iter().enumerate().try_for_each(|(index, material)| material.check_values(index))?;
        self.reliefs
            .iter()
            .enumerate()
            .try_for_each(|(index, relief)| relief.check_values(index, self.materials.len()))?;
        self.blocks.iter().enumerate().try_for_each(|(index, block)| block.check_values(index))?;
        self.landscape.iter().try_for_each(Landscape::check_values)?;
        self.voxels.iter().try_for_each(VoxelWorld::check_values)?;
        self.water.iter().try_for_each(Water::check_values)?;
        self.environment.check_values()?;
        self.post.check_values()?;
        self.surface.check_values()
    }
}
