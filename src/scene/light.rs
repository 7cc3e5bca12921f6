//! The sun and punctual lights. A light of energy E has an intensity of pi E times its colour.

use glam::{DVec3, Vec3};

use super::camera::is_within_world_limit;
use super::color::deserialize_color;
pub use super::color::srgb;
use super::validation::{ValidationError, require};

/// The maximum number of lights that a scene can have.
pub const MAX_LIGHTS: usize = 16_384;

/// The one light that casts shadows.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Sun {
    /// From the scene toward the sun; of any length.
    pub direction: Vec3,
    /// Linear.
    pub color: Vec3,
    /// At 1, a white surface that faces the sun shows its colour.
    pub energy: f32,
}

impl Default for Sun {
    fn default() -> Self {
        Self { direction: Self::direction_at(250.0, 22.0), color: Vec3::ONE, energy: 3.0 }
    }
}

impl Sun {
    /// The direction at `azimuth` degrees clockwise from north and `elevation` degrees above the horizon.
    pub fn direction_at(azimuth: f32, elevation: f32) -> Vec3 {
        let ((east, north), (up, level)) = (azimuth.to_radians().sin_cos(), elevation.to_radians().sin_cos());
        Vec3::new(east * level, up, -north * level)
    }

    /// Its azimuth and elevation, as [`Self::direction_at`] takes them.
    pub fn angles(&self) -> (f32, f32) {
        let Vec3 { x, y, z } = self.direction;
        (x.atan2(-z).to_degrees().rem_euclid(360.0), y.atan2(x.hypot(z)).to_degrees())
    }

    pub(crate) fn check_values(&self) -> Result<(), ValidationError> {
        require!(self.direction.try_normalize().is_some(), "sun.direction", "{} is no direction", self.direction);
        require!(
            is_valid_color(self.color * self.energy),
            "sun.energy",
            "colour and energy must be finite and not negative"
        );
        Ok(())
    }
}

/// A point or spot light, without shadows. At distance d it falls off by `max(1 - (d / range)^4, 0)^2 / d^2`.
#[derive(Clone, Copy, Debug, PartialEq, serde::Serialize, serde::Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Light {
    /// Metres.
    pub position: DVec3,
    /// Linear.
    #[serde(deserialize_with = "deserialize_color")]
    pub color: Vec3,
    /// At 1, a white surface that faces it from one metre shows about its colour.
    pub energy: f32,
    /// Metres; beyond this it gives nothing.
    pub range: f32,
    /// Makes it a spot light.
    pub spot: Option<Spot>,
}

/// A spot light's cone. Between the two angles, attenuation is the square of a linear ramp over the cosine.
#[derive(Clone, Copy, Debug, PartialEq, serde::Serialize, serde::Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Spot {
    /// Where it shines; of any length.
    pub direction: Vec3,
    /// Degrees from the axis within which light is full.
    pub inner: f32,
    /// Degrees from the axis beyond which there is none.
    pub outer: f32,
}

impl Default for Light {
    fn default() -> Self {
        Self { position: DVec3::ZERO, color: Vec3::ONE, energy: 1.0, range: 10.0, spot: None }
    }
}

pub(crate) fn is_valid_color(color: Vec3) -> bool {
    color.is_finite() && color.min_element() >= 0.0
}

pub(crate) fn check_lights(lights: &[Light]) -> Result<(), ValidationError> {
    require!(lights.len() <= MAX_LIGHTS, "lights", "there are {}, and the limit is {MAX_LIGHTS}", lights.len());
    for (index, light) in lights.iter().enumerate() {
        require!(
            is_within_world_limit(light.position),
            "lights.{index}.position",
            "{} is outside the world",
            light.position
        );
        require!(
            is_valid_color(light.color * light.energy),
            "lights.{index}.energy",
            "must be finite and not negative, as must the colour"
        );
        require!(
            (1e-3..=1e7).contains(&light.range),
            "lights.{index}.range",
            "must be from 0.001 to 1e7, not {}",
            light.range
        );
        if let Some(Spot { direction, inner, outer }) = light.spot {
            require!(
                direction.try_normalize().is_some(),
                "lights.{index}.spot.direction",
                "{direction} is no direction"
            );
            require!(
                0.0 <= inner && inner <= outer && outer <= 180.0,
                "lights.{index}.spot",
                "needs 0 <= inner <= outer <= 180"
            );
        }
    }
    Ok(())
}
