//! The tables of a scene file. `docs/scene-files.md` describes every key.

use std::path::PathBuf;

use glam::{DVec3, Vec3};
use serde::Deserialize;

use crate::formats::elevation::ReadOptions;
use crate::scene::color::{Color, deserialize_optional_color};
use crate::scene::light::{Light, Sun};
use crate::scene::post::Post;
use crate::scene::sky::{Atmosphere, FlatLight};
use crate::scene::surface::Style;
use crate::scene::surface::description::{MaterialDescription, TypeDescription};
use crate::scene::validation::{ValidationError, check_range};
use crate::scene::voxel::VoxelWorld;
use crate::scene::water::Water;

/// The format that this build reads. A later one that changes a key's meaning must still read this one.
pub const VERSION: i64 = 1;
/// The size of the largest scene file.
pub const MAX_BYTES: u64 = 8 << 20;

#[derive(Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Document {
    pub version: Option<i64>,
    pub camera: CameraTable,
    pub sun: SunTable,
    pub sky: Option<Atmosphere>,
    pub flat: Option<FlatLight>,
    pub water: Option<Water>,
    pub post: Post,
    pub lights: Vec<Light>,
    pub heightfield: Option<HeightfieldTable>,
    pub voxels: Option<VoxelWorld>,
    pub surface: SurfaceTable,
    pub materials: Vec<MaterialDescription>,
    pub types: Vec<TypeDescription>,
}

#[derive(Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct CameraTable {
    pub eye: Option<DVec3>,
    pub target: Option<DVec3>,
    pub fov: Option<f64>,
}

#[derive(Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct SunTable {
    azimuth: Option<f32>,
    elevation: Option<f32>,
    #[serde(deserialize_with = "deserialize_optional_color")]
    color: Option<Vec3>,
    energy: Option<f32>,
}

impl SunTable {
    pub fn resolve_sun(&self) -> Result<Sun, ValidationError> {
        let defaults = Sun::default();
        let azimuth = self.azimuth.unwrap_or(defaults.angles().0);
        let elevation = self.elevation.unwrap_or(defaults.angles().1);
        check_range("sun.azimuth", azimuth, -360.0..=720.0)?;
        check_range("sun.elevation", elevation, -90.0..=90.0)?;
        Ok(Sun {
            direction: Sun::direction_at(azimuth, elevation),
            color: self.color.unwrap_or(defaults.color),
            energy: self.energy.unwrap_or(defaults.energy),
        })
    }
}

#[derive(Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct HeightfieldTable {
    pub files: Vec<PathBuf>,
    pub builtin: Option<BuiltinHeightfield>,
    pub read: ReadOptions,
    pub origin: DVec3,
    pub height_scale: Option<f64>,
    pub pixel_error: Option<f32>,
}

#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum BuiltinHeightfield {
    Mountains,
}

#[derive(Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct SurfaceTable {
    pub style: Option<Style>,
    pub texture: Option<PathBuf>,
    pub height_range: Option<[f32; 2]>,
    pub colors: Option<Vec<Color>>,
    pub contour_interval: Option<f32>,
}
