//! A scene's values under their scene file keys. Saving and merging both compare scenes in this form, so a value that
//! is added here takes part in both.

use std::collections::BTreeMap;

use glam::{DVec3, Vec3};
use serde::{Deserialize, Serialize};

use crate::scene::Scene;
use crate::scene::camera::Camera;
use crate::scene::light::{Light, Sun};
use crate::scene::post::Post;
use crate::scene::sky::{Atmosphere, Environment, FlatLight};
use crate::scene::surface::description::TypeDescription;
use crate::scene::surface::{Builtin, Overlay, TerrainMaterial};
use crate::scene::voxel::VoxelWorld;
use crate::scene::water::Water;

#[derive(Serialize, Deserialize)]
pub struct SceneSettings {
    heightfield: Option<HeightfieldSettings>,
    voxels: Option<VoxelWorld>,
    pub camera: Camera,
    sun: SunSettings,
    sky: Option<Atmosphere>,
    flat: Option<FlatLight>,
    water: Option<Water>,
    post: Post,
    lights: Vec<Light>,
    surface: SurfaceSettings,
    types: Vec<TypeDescription>,
    /// By name, built-in ones included. In a scene file this is a list, and `tint` a factor.
    pub materials: BTreeMap<String, MaterialSettings>,
}

#[derive(Serialize, Deserialize)]
struct HeightfieldSettings {
    origin: DVec3,
    height_scale: f64,
    pixel_error: f32,
}

#[derive(Serialize, Deserialize, PartialEq)]
struct SunSettings {
    azimuth: f32,
    elevation: f32,
    color: Vec3,
    energy: f32,
}

#[derive(Serialize, Deserialize)]
struct SurfaceSettings {
    height_range: Option<[f32; 2]>,
    colors: Option<Vec<Vec3>>,
    contour_interval: Option<f32>,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct MaterialSettings {
    pub tint: Vec3,
    size: f32,
    far_size: f32,
    roughness: f32,
    metallic: f32,
    normal_strength: f32,
    occlusion_strength: f32,
    variation: f32,
    strata: f32,
    blades: f32,
    flowers: f32,
}

impl SceneSettings {
    /// The camera and the sun's angles are rounded, so that a saved file stays readable.
    pub fn from_scene(scene: &Scene) -> Self {
        let (sky, flat) = match scene.environment {
            Environment::Sky(atmosphere) => (Some(atmosphere), None),
            Environment::Flat(light) => (None, Some(light)),
        };
        let (colors, contour_interval) = match &scene.surface.overlay {
            Some(Overlay::Map { colors, contour_interval }) => (Some(colors.clone()), *contour_interval),
            _ => (None, None),
        };
        let builtins = Builtin::ALL.map(|(name, kind)| TerrainMaterial::builtin(name, kind));
        let materials = builtins.iter().chain(&scene.surface.materials);
        Self {
            heightfield: scene.landscape.as_ref().map(|landscape| HeightfieldSettings {
                origin: landscape.origin,
                height_scale: landscape.height_scale,
                pixel_error: landscape.pixel_error,
            }),
            voxels: scene.voxels.clone(),
            camera: round_camera(scene.camera),
            sun: SunSettings::from_sun(&scene.sun),
            sky,
            flat,
            water: scene.water,
            post: scene.post,
            lights: scene.lights.clone(),
            surface: SurfaceSettings { height_range: scene.surface.height_range, colors, contour_interval },
            types: scene.surface.types.iter().cloned().map(Into::into).collect(),
            materials: materials.map(|it| (it.name.clone(), MaterialSettings::from_material(it))).collect(),
        }
    }

    /// Sets every value that `scene` has a field for. It keeps its kind of terrain and overlay, and its materials' maps.
    pub fn apply_to_scene(self, scene: &mut Scene) {
        let Self { heightfield, voxels, camera, sun, sky, flat, water, post, lights, surface, types, materials } = self;
        if let Some((landscape, settings)) = scene.landscape.as_mut().zip(heightfield) {
            (landscape.origin, landscape.height_scale) = (settings.origin, settings.height_scale);
            landscape.pixel_error = settings.pixel_error;
        }
        scene.voxels = voxels.filter(|_| scene.voxels.is_some()).or(scene.voxels.take());
        (scene.camera, scene.water, scene.post, scene.lights) = (camera, water, post, lights);
        if sun != SunSettings::from_sun(&scene.sun) {
            let direction = Sun::direction_at(sun.azimuth, sun.elevation);
            scene.sun = Sun { direction, color: sun.color, energy: sun.energy };
        }
        scene.environment = match (sky, flat) {
            (Some(atmosphere), None) => Environment::Sky(atmosphere),
            (None, Some(light)) => Environment::Flat(light),
            _ => scene.environment,
        };
        scene.surface.height_range = surface.height_range;
        if let (Some(overlay @ Overlay::Map { .. }), Some(colors)) = (&mut scene.surface.overlay, surface.colors) {
            *overlay = Overlay::Map { colors, contour_interval: surface.contour_interval };
        }
        scene.surface.types = types.into_iter().map(Into::into).collect();
        for (name, settings) in materials {
            let Ok(current) = scene.surface.find_material("", &name) else { continue };
            let material = settings.apply_to_material(current.clone());
            if material != current {
                scene.surface.set_material(material);
            }
        }
    }
}

/// To a millimetre, or to 1e-4 of the distance to the target if that is finer.
fn round_camera(camera: Camera) -> Camera {
    let decimal_count = (4.0 - camera.eye.distance(camera.target).log10()).ceil().clamp(3.0, 12.0);
    let scale = 10_f64.powi(decimal_count as i32);
    let [eye, target] = [camera.eye, camera.target].map(|point| (point * scale).round() / scale + 0.0);
    Camera { eye, target, ..camera }
}

impl SunSettings {
    /// The angles are rounded to a thousandth of a degree.
    fn from_sun(sun: &Sun) -> Self {
        let [azimuth, elevation] = <[f32; 2]>::from(sun.angles()).map(|angle| (angle * 1e3).round() / 1e3);
        // Overhead, the azimuth is undefined.
        let azimuth = if elevation.abs() == 90.0 { 0.0 } else { azimuth % 360.0 };
        Self { azimuth, elevation, color: sun.color, energy: sun.energy }
    }
}

impl MaterialSettings {
    pub fn from_material(material: &TerrainMaterial) -> Self {
        let TerrainMaterial {
            name: _,
            maps: _,
            far: _,
            tint,
            size,
            roughness,
            metallic,
            normal_strength,
            occlusion_strength,
            variation,
            strata,
            blades,
            flowers,
        } = *material;
        let far_size = material.far.as_ref().map_or(0.0, |(_, size)| *size);
        Self {
            tint,
            size,
            far_size,
            roughness,
            metallic,
            normal_strength,
            occlusion_strength,
            variation,
            strata,
            blades,
            flowers,
        }
    }

    pub fn apply_to_material(self, mut material: TerrainMaterial) -> TerrainMaterial {
        let Self {
            tint,
            size,
            far_size,
            roughness,
            metallic,
            normal_strength,
            occlusion_strength,
            variation,
            strata,
            blades,
            flowers,
        } = self;
        material.set_far_size(far_size);
        TerrainMaterial {
            tint,
            size,
            roughness,
            metallic,
            normal_strength,
            occlusion_strength,
            variation,
            strata,
            blades,
            flowers,
            ..material
        }
    }
}
