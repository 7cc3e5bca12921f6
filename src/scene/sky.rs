//! Environment lighting: a physical atmosphere or uniform ambient light.

use glam::Vec3;
use serde::{Deserialize, Serialize};

use super::color::{deserialize_color, deserialize_optional_color};
use super::landscape::Landscape;
use super::validation::{ValidationError, check_range};
use crate::error::Result;

/// The background and the ambient light.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Environment {
    /// The Earth's atmosphere (Rayleigh and Mie scattering). It gives sun transmittance, sky light and aerial
    /// perspective.
    Sky(Atmosphere),
    /// Uniform ambient light, with no atmosphere.
    Flat(FlatLight),
}

/// Parameters of the atmosphere and of the ground plane around the terrain.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Atmosphere {
    /// Aerosol (Mie) density, from 0 to 50. 1 is a clear day, 5 a hazy one.
    pub haze: f32,
    /// How much of the sky thin, high cloud covers, from 0 to 1.
    pub clouds: f32,
    /// The strength of aerial perspective, from 0 to 4. 1 is physically correct.
    pub aerial_perspective: f32,
    /// The linear albedo of the plain around the terrain, which also tints the light that bounces off the ground.
    /// By default it follows a heightfield's first type.
    #[serde(deserialize_with = "deserialize_optional_color")]
    pub ground_color: Option<Vec3>,
}

/// Light without a sky. Colours are linear.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct FlatLight {
    /// The light that a white surface returns.
    #[serde(deserialize_with = "deserialize_color")]
    pub ambient: Vec3,
    /// The image's color where nothing is drawn. Post-processing does not change it.
    #[serde(deserialize_with = "deserialize_color")]
    pub background: Vec3,
    /// Whether ambient light has a specular term. Without it, metal in shadow is black.
    pub reflections: bool,
}

impl Default for Environment {
    fn default() -> Self {
        Self::Sky(Atmosphere::default())
    }
}

impl Default for Atmosphere {
    fn default() -> Self {
        Self { haze: 1.0, clouds: 0.35, aerial_perspective: 0.5, ground_color: None }
    }
}

impl Default for FlatLight {
    fn default() -> Self {
        Self { ambient: Vec3::splat(0.25), background: Vec3::splat(0.25), reflections: true }
    }
}

impl Environment {
    /// Checks that every value is in its range.
    pub fn validate(&self) -> Result<()> {
        Ok(self.check_values()?)
    }

    pub(crate) fn check_values(&self) -> Result<(), ValidationError> {
        match self {
            Self::Sky(atmosphere) => {
                check_range("sky.haze", atmosphere.haze, 0.0..=50.0)?;
                check_range("sky.clouds", atmosphere.clouds, 0.0..=1.0)?;
                check_range("sky.aerial_perspective", atmosphere.aerial_perspective, 0.0..=4.0)?;
                check_color_range("sky.ground_color", atmosphere.ground_color.unwrap_or_default(), 1.0)?;
            }
            Self::Flat(light) => {
                check_color_range("flat.ambient", light.ambient, 1e4)?;
                check_color_range("flat.background", light.background, 1e4)?;
            }
        }
        Ok(())
    }
}

impl Landscape {
    /// The world Y of the plain that the map stands on: a little under its lowest point, so that it has sides all
    /// round.
    pub(crate) fn compute_base_height(&self) -> f64 {
        let [low, high] = self.bounds();
        low.y - 0.002 * (high - low).length()
    }
}

pub(super) fn check_color_range(key: &str, color: Vec3, max_value: f32) -> Result<(), ValidationError> {
    color.to_array().into_iter().try_for_each(|channel| check_range(key, channel, 0.0..=max_value))
}
