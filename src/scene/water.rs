//! A level sheet of water that reaches the horizon.

use glam::Vec3;
use serde::{Deserialize, Serialize};

use super::color::deserialize_color;
use super::sky::check_color_range;
use super::validation::{ValidationError, check_range, require};
use crate::error::Result;

/// Water over everything below a level. It shows in the lit view alone.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Water {
    /// The surface's world Y, in metres. Flat ground exactly at this level counts as deep water, since that is how
    /// elevation files record seas and lakes.
    pub level: f64,
    /// The linear albedo of deep water.
    #[serde(deserialize_with = "deserialize_color")]
    pub color: Vec3,
    /// The metres of water that dim green light to 37%. Red goes sooner.
    pub clarity: f32,
    /// The waves' steepness, from 0, a mirror, to 1, a stiff breeze.
    pub waves: f32,
    /// Seconds. Advance it to move the waves.
    pub time: f32,
}

impl Default for Water {
    fn default() -> Self {
        Self { level: 0.0, color: Vec3::new(0.003, 0.016, 0.028), clarity: 5.0, waves: 0.4, time: 0.0 }
    }
}

impl Water {
    /// The default water, with its surface at `level` metres.
    pub fn at(level: f64) -> Self {
        Self { level, ..Self::default() }
    }

    /// Checks that every value is in its range.
    pub fn validate(&self) -> Result<()> {
        Ok(self.check_values()?)
    }

    pub(crate) fn check_values(&self) -> Result<(), ValidationError> {
        require!(self.level.abs() <= 1e7, "level", "must be from -10000000 to 10000000 metres, not {}", self.level);
        check_color_range("color", self.color, 1.0)?;
        check_range("clarity", self.clarity, 0.01..=1000.0)?;
        check_range("waves", self.waves, 0.0..=1.0)?;
        check_range("time", self.time, 0.0..=1e7)
    }
}
