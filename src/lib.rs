//! A Vulkan terrain renderer. A [`Scene`] is plain data, and a [`Renderer`] draws it into a window or into memory.
//!
//! ```no_run
//! let mut scene = cuesta::Scene::mountains();
//! scene.water = Some(cuesta::Water::at(600.0));
//! cuesta::Renderer::new(&Default::default(), Default::default())?.render(&scene)?.save("lakes.png")?;
//! # Ok::<(), cuesta::Error>(())
//! ```
//!
//! Units are metres; X is east, Y is up and north is -Z. [`SceneFile`] opens elevation files and scene files,
//! [`Landscape`] and [`VoxelWorld`] answer queries with no GPU, and [`ExportMesh`] writes meshes.

#![deny(unsafe_code)]
// Parts of `scene`, such as the CRS constructors, have no callers but the file formats.
#![cfg_attr(not(feature = "formats"), allow(dead_code, unused_imports))]

mod error;
pub mod exhibit;
#[cfg(feature = "formats")]
mod formats;
mod frame;
mod gpu;
mod passes;
mod picture;
mod renderer;
mod scene;
mod settings;
mod shaders;
mod terrain;

pub use error::{Error, Result};
#[cfg(feature = "formats")]
pub use formats::{
    elevation::{Elevation, Encoding, FlipAxis, ReadOptions, Statistics, XyUnits, ZUnits},
    export::{BakedColor, ExportMesh, MeshFormat, Simplification},
    input_files::InputFiles,
    output::remove_temporary_files,
    scene_file::{CancellationToken, LoadedScene, SceneFile, SceneSource},
};
pub use glam;
pub use gpu::{DeviceInfo, DeviceOptions, Timings, Window, devices};
pub use image;
pub use passes::hud::{Hud, HudMesh};
pub use picture::Picture;
pub use renderer::{Renderer, Stats};
pub use scene::Scene;
pub use scene::block::Block;
pub use scene::bounds::Bounds;
pub use scene::camera::Camera;
pub use scene::geo::Georeference;
pub use scene::landscape::drape::Drape;
pub use scene::landscape::{Cache, Collider, Heightmap, Hit, Landscape};
pub use scene::light::{Light, MAX_LIGHTS, Spot, Sun, srgb};
pub use scene::post::{Post, ToneMapper};
pub use scene::raster::Raster;
pub use scene::relief::{Relief, ReliefMap, ReliefMaterial};
pub use scene::sky::{Atmosphere, Environment, FlatLight};
pub use scene::surface::{
    Builtin, Maps, Mask, Overlay, Patches, Ramp, Style, Surface, TerrainMaterial, TerrainType, TextureFiles, TextureSet,
};
pub use scene::voxel::{
    Caves, Chunk, ChunkVoxels, Cliffs, Fractal, NoiseLayer, Places, Shape, TypeBlend, Voxel, VoxelMesh, VoxelVertex,
    VoxelWorld,
};
pub use scene::water::Water;
pub use settings::{Settings, ViewMode};
