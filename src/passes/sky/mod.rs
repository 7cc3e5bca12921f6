//! Sun and sky lighting for the forward pass, and aerial perspective for the resolve.

mod luts;

use glam::{Vec2, Vec3, Vec3Swizzles};

use self::luts::{AtmosphereLuts, LutInputs, Planet, create_lut_desc};
use crate::error::Result;
use crate::frame::{TargetsDesc, View};
use crate::gpu::{AccessState, Commands, Image, Sampler};
use crate::scene::Scene;
use crate::scene::landscape::Landscape;
use crate::scene::sky::{Environment, FlatLight};
use crate::settings::ViewMode;
use crate::shaders::lib::atmosphere::PLANET_RADIUS;
use crate::shaders::passes::sky::{aerial_perspective, sky_irradiance};
use crate::shaders::terrain::heightfield::visibility;
use crate::shaders::{AtmosphereUniform, IrradianceSh, SkyLighting, cascades, lighting, punctual_lights};

/// Maximum camera altitude in metres. Above it the world is scaled down, so that very large maps still have a sky.
const MAX_CAMERA_ALTITUDE: f64 = 25e3;
/// Camera heights above the highest terrain, in metres, between which aerial perspective is reduced.
const HAZE_FADE_HEIGHTS: [f64; 2] = [1500.0, 5000.0];
/// Terrain altitudes are clamped to this many kilometres for lighting, since heights may be exaggerated.
const MAX_TERRAIN_ALTITUDE_KM: f64 = 9.0;
/// Default albedo of the ground plane: dry grass and soil.
const GROUND_PLANE_COLOR: Vec3 = Vec3::new(0.13, 0.125, 0.1);

/// Environment lighting bindings of one frame.
pub struct EnvironmentBindings {
    /// Color of uncovered pixels when there is no sky.
    pub background: Vec3,
    pub aerial_perspective: aerial_perspective::Bindings,
    reflections: bool,
    soft_shadows: bool,
}

impl EnvironmentBindings {
    /// All that `lighting.glsl` reads, for a pass that draws into `targets`.
    pub fn create_lighting(
        &self,
        punctual_lights: punctual_lights::Bindings,
        cascades: cascades::Bindings,
        visibility: visibility::Bindings,
        targets: TargetsDesc,
    ) -> lighting::Bindings {
        lighting::Bindings {
            sky_lighting: self.aerial_perspective.sky_lighting,
            sky_view_lut: self.aerial_perspective.ground_sky_view_lut,
            has_sky: self.aerial_perspective.has_sky,
            reflections: self.reflections,
            soft_shadows: self.soft_shadows,
            packed_color: targets.packs_color(),
            has_own_terrain_shadow: false,
            punctual_lights,
            cascades,
            visibility,
        }
    }
}

pub struct Sky {
    luts: Option<AtmosphereLuts>,
    /// 1x1 placeholders, bound when there are no LUTs.
    placeholder_2d: Image,
    placeholder_3d: Image,
}

impl Sky {
    pub fn new(cmd: &mut Commands) -> Result<Self> {
        let placeholder_2d = Image::new(&cmd.device, "placeholder sky LUT", create_lut_desc(1, 1))?;
        let placeholder_3d =
            Image::new(&cmd.device, "placeholder aerial perspective LUT", create_lut_desc(1, 1).with_depth(1))?;
        cmd.clear_image(&placeholder_2d, [0.0; 4], AccessState::FRAGMENT_READ | AccessState::COMPUTE_READ);
        cmd.clear_image(&placeholder_3d, [0.0; 4], AccessState::COMPUTE_READ);
        Ok(Self { luts: None, placeholder_2d, placeholder_3d })
    }

    /// Updates the atmosphere LUTs, and transitions them for the forward pass and the resolve. `terrain_color`, if any,
    /// tints the ground plane.
    pub fn update_luts(
        &mut self,
        cmd: &mut Commands,
        view: &View,
        scene: &Scene,
        terrain_color: Option<Vec3>,
    ) -> Result<EnvironmentBindings> {
        let altitudes = SceneAltitudes::from_scene(scene);
        let mut uniform = altitudes.create_uniform(scene, view.camera.eye.y);
        let is_lit = view.mode.is_lit();
        let (luts, flat) = match scene.environment {
            Environment::Sky(atmosphere) if is_lit => {
                // Darker and less saturated than the terrain, so that the ground plane does not stand out.
                let plane_color =
                    terrain_color.map_or(GROUND_PLANE_COLOR, |color| 0.3 * (color + color.element_sum() / 3.0));
                let planet =
                    Planet { haze: atmosphere.haze, ground_color: atmosphere.ground_color.unwrap_or(plane_color) };
                let inputs = altitudes.create_lut_inputs(scene, planet, uniform.altitude);
                let aerial_perspective_scale = atmosphere.aerial_perspective
                    * scene
                        .landscape
                        .as_ref()
                        .map_or(1.0, |map| compute_aerial_perspective_scale(map, view.camera.eye.y));
                (uniform.haze, uniform.clouds, uniform.aerial_perspective_scale) =
                    (atmosphere.haze, atmosphere.clouds, aerial_perspective_scale);
                uniform.sky_view_horizon = compute_horizon_cos_zenith(inputs.eye_altitude);
                let luts = match &mut self.luts {
                    Some(luts) => luts,
                    none => none.insert(AtmosphereLuts::new(cmd)?),
                };
                luts.update_luts(cmd, inputs)?;
                // `update_luts` made it visible only to compute shaders.
                cmd.transition_image(&luts.ground_sky_view_lut, AccessState::FRAGMENT_READ);
                (Some(&*luts), FlatLight { background: Vec3::ZERO, ..FlatLight::default() })
            }
            Environment::Sky(_) => (None, FlatLight { background: Vec3::ZERO, ..FlatLight::default() }),
            Environment::Flat(light) => (None, light),
        };

        let sky_lighting = match luts {
            Some(luts) => luts.sky_lighting.as_slice(),
            None => cmd.upload(&[create_flat_lighting(scene, flat.ambient)])?,
        };
        let [transmittance, camera_sky_view_lut, ground_sky_view_lut, aerial_perspective_lut] = luts
            .map_or([&self.placeholder_2d, &self.placeholder_2d, &self.placeholder_2d, &self.placeholder_3d], |luts| {
                [
                    &luts.transmittance,
                    &luts.camera_sky_view_lut,
                    &luts.ground_sky_view_lut,
                    &luts.aerial_perspective_lut,
                ]
            })
            .map(|image| image.as_sampled(Sampler::Linear));
        let has_sky = luts.is_some();
        Ok(EnvironmentBindings {
            background: if is_lit || view.mode == ViewMode::Albedo { flat.background } else { Vec3::ZERO },
            reflections: flat.reflections,
            soft_shadows: matches!(scene.environment, Environment::Sky(_)),
            aerial_perspective: aerial_perspective::Bindings {
                sky_lighting,
                atmosphere: cmd.upload(&[uniform])?,
                transmittance,
                camera_sky_view_lut,
                ground_sky_view_lut,
                aerial_perspective_lut,
                cirrus: luts.map_or(&self.placeholder_2d, |luts| &luts.cirrus).as_sampled(Sampler::LinearRepeat),
                has_sky,
            },
        })
    }
}

fn create_flat_lighting(scene: &Scene, ambient: Vec3) -> SkyLighting {
    let (to_sun, sun_color_low) = (scene.sun.direction.normalize(), scene.sun.color * scene.sun.energy);
    let sky = IrradianceSh { constant: ambient, ..IrradianceSh::default() };
    SkyLighting {
        sky,
        to_sun,
        sun_color_low,
        ground_irradiance: ambient + sun_color_low * to_sun.y.max(0.0),
        ..SkyLighting::default()
    }
}

/// Aerial perspective scale at camera height `eye_y`. It falls to 0.35 at altitude, to keep top-down views legible.
fn compute_aerial_perspective_scale(landscape: &Landscape, eye_y: f64) -> f32 {
    let fade = (eye_y - landscape.bounds()[1].y - HAZE_FADE_HEIGHTS[0]) / (HAZE_FADE_HEIGHTS[1] - HAZE_FADE_HEIGHTS[0]);
    1.0 - 0.65 * fade.clamp(0.0, 1.0) as f32
}

/// Zenith cosine of the horizon at `altitude` kilometres.
fn compute_horizon_cos_zenith(altitude: f32) -> f32 {
    -(altitude * (2.0 * PLANET_RADIUS + altitude)).sqrt() / (PLANET_RADIUS + altitude)
}

/// World Y coordinates that position the scene in the atmosphere.
struct SceneAltitudes {
    /// Minimum and maximum terrain height, clamped to the water level.
    terrain_range: [f64; 2],
    /// Height of the water, or else of the ground plane.
    floor: f64,
    /// The bottom of the atmosphere: 0, or the minimum of `terrain_range` if that is lower.
    sea_level: f64,
}

impl SceneAltitudes {
    fn from_scene(scene: &Scene) -> Self {
        let heightfield_range = scene.landscape.as_ref().map(|landscape| landscape.bounds().map(|corner| corner.y));
        let get_voxel_range = || scene.voxels.as_ref().map(|world| world.vertical_bounds().map(f64::from));
        let terrain_range = heightfield_range.or_else(get_voxel_range).unwrap_or_default();
        let (terrain_range, floor) = match scene.water {
            Some(water) => (terrain_range.map(|height| height.max(water.level)), water.level),
            None => (terrain_range, scene.landscape.as_ref().map_or(terrain_range[0], Landscape::compute_base_height)),
        };
        Self { terrain_range, floor, sea_level: terrain_range[0].min(0.0) }
    }

    /// Fills the fields that do not depend on the scene's atmosphere parameters.
    fn create_uniform(&self, scene: &Scene, eye_y: f64) -> AtmosphereUniform {
        let altitude = (eye_y - self.sea_level).max(0.0);
        let km_per_world_metre = 1e-3 * MAX_CAMERA_ALTITUDE / altitude.max(MAX_CAMERA_ALTITUDE);
        AtmosphereUniform {
            sun_color: scene.sun.color * scene.sun.energy,
            altitude: (altitude * km_per_world_metre) as f32,
            km_per_world_metre: km_per_world_metre as f32,
            floor_height: (self.floor - eye_y) as f32,
            floor_horizon: compute_horizon_cos_zenith(((eye_y - self.floor).max(0.0) * km_per_world_metre) as f32),
            fade_distance: scene.voxels.as_ref().map_or(f32::MAX, |world| world.view_distance),
            ..AtmosphereUniform::default()
        }
    }

    fn create_lut_inputs(&self, scene: &Scene, planet: Planet, eye_altitude: f32) -> LutInputs {
        let [min_height, max_height] = self.terrain_range;
        let altitude = |height: f64| (1e-3 * (height - self.sea_level)).clamp(1e-3, MAX_TERRAIN_ALTITUDE_KM) as f32;
        let (to_sun, height_range) = (scene.sun.direction.normalize(), (max_height - min_height).max(1.0));
        let irradiance = sky_irradiance::Params {
            to_sun,
            sun_azimuth: to_sun.xz().normalize_or(Vec2::X),
            sun_color: scene.sun.color * scene.sun.energy,
            ground_color: planet.ground_color,
            // Most land lies in the lower half of its range.
            altitudes: Vec3::from([min_height, min_height + height_range / 3.0, max_height].map(altitude)),
            height_scale_offset: Vec2::new((1.0 / height_range) as f32, (-min_height / height_range) as f32),
        };
        // Quantized to 2 m near sea level and 1% at altitude, so that small camera movements do not invalidate the
        // LUTs.
        let quantized_altitude = 0.2 * (0.01 * (100.0 * (eye_altitude / 0.2).ln_1p()).round().max(1.0)).exp_m1();
        LutInputs { planet, irradiance, eye_altitude: quantized_altitude }
    }
}
