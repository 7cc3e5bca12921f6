//! The noise layers of a voxel world. Lengths are in metres.

use serde::{Deserialize, Serialize};

use crate::scene::validation::{ValidationError, check_range, require};

/// Fractional Brownian motion (fBm): octaves of simplex noise, normalized to -1..1.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Fractal {
    /// One over the frequency of the first octave.
    pub wavelength: f32,
    /// How many octaves are summed.
    pub octaves: u32,
    /// Each octave's strength, relative to the one before.
    pub gain: f32,
    /// Each octave's frequency, relative to the one before.
    pub lacunarity: f32,
    /// Makes 3D noise vary this many times faster upward than sideways, for ledges and level floors.
    pub squash: u32,
}

impl Default for Fractal {
    fn default() -> Self {
        Self::new(100.0, 1)
    }
}

impl Fractal {
    /// Each octave has half the wavelength and half the strength of the one before.
    pub const fn new(wavelength: f32, octaves: u32) -> Self {
        Self { wavelength, octaves, gain: 0.5, lacunarity: 2.0, squash: 1 }
    }

    /// The weight of the first octave that makes all the weights sum to one.
    pub(crate) fn compute_first_octave_weight(&self) -> f32 {
        1.0 / (0..self.octaves).map(|octave| self.gain.powi(octave as i32)).sum::<f32>()
    }

    fn check_values(&self, key: &str) -> Result<(), ValidationError> {
        check_range(&format!("{key}.wavelength"), self.wavelength, 1.0..=1e6)?;
        check_range(&format!("{key}.octaves"), self.octaves, 1..=12)?;
        check_range(&format!("{key}.gain"), self.gain, 0.0..=1.0)?;
        check_range(&format!("{key}.lacunarity"), self.lacunarity, 1.0..=8.0)?;
        check_range(&format!("{key}.squash"), self.squash, 1..=8)?;
        let finest = self.wavelength / self.lacunarity.powi(self.octaves as i32 - 1);
        require!(finest >= 0.1, "{key}.octaves", "the last has a wavelength of {finest} m, under 0.1 m; use fewer");
        Ok(())
    }
}

/// A region mask: confines a layer to where one octave of 2D noise exceeds a threshold.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Places {
    /// About the distance from one patch to the next.
    pub wavelength: f32,
    /// From -1 (nearly everywhere) to 1 (nearly nowhere).
    pub threshold: f32,
    /// The layer fades in from `threshold - softness` to `threshold + softness`.
    pub softness: f32,
}

impl Default for Places {
    fn default() -> Self {
        Self { wavelength: 1000.0, threshold: 0.0, softness: 0.3 }
    }
}

impl Places {
    fn check_values(&self, key: &str) -> Result<(), ValidationError> {
        check_range(&format!("{key}.places.wavelength"), self.wavelength, 1.0..=1e6)?;
        check_range(&format!("{key}.places.threshold"), self.threshold, -1.0..=1.0)?;
        check_range(&format!("{key}.places.softness"), self.softness, 0.01..=1.0)
    }
}

/// Noise that moves the ground up and down.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct NoiseLayer {
    /// Its pattern.
    pub noise: Fractal,
    /// The most that it moves the ground, either way.
    pub amplitude: f32,
    /// Where it applies; by default everywhere.
    pub places: Option<Places>,
}

impl NoiseLayer {
    /// A layer that applies everywhere.
    pub const fn new(noise: Fractal, amplitude: f32) -> Self {
        Self { noise, amplitude, places: None }
    }

    pub(super) fn check_values(&self, key: &str) -> Result<(), ValidationError> {
        self.noise.check_values(&format!("{key}.noise"))?;
        check_range(&format!("{key}.amplitude"), self.amplitude, 0.0..=1e4)?;
        self.places.iter().try_for_each(|places| places.check_values(key))
    }
}

/// Plateaus that stand where 2D noise exceeds a threshold. 3D noise moves their outline with height.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Cliffs {
    /// The outline of the plateaus.
    pub noise: Fractal,
    /// From -1 (plateau everywhere) to 1 (nowhere).
    pub threshold: f32,
    /// How far a plateau stands above the hills.
    pub height: f32,
    /// About the level distance from the foot of a cliff to its top.
    pub width: f32,
    /// About the most that `overhang_noise` moves the face in or out.
    pub overhang: f32,
    /// The pattern of the face.
    pub overhang_noise: Fractal,
    /// Where there are cliffs; by default everywhere.
    pub places: Option<Places>,
}

impl Default for Cliffs {
    fn default() -> Self {
        Self {
            noise: Fractal::new(600.0, 3),
            threshold: 0.2,
            height: 30.0,
            width: 12.0,
            overhang: 12.0,
            overhang_noise: Fractal::new(50.0, 3),
            places: None,
        }
    }
}

impl Cliffs {
    /// A level distance as a change of `noise`, at that noise's usual slope.
    pub(crate) fn convert_to_noise_units(&self, metres: f32) -> f32 {
        2.0 * metres / self.noise.wavelength
    }

    pub(super) fn check_values(&self) -> Result<(), ValidationError> {
        self.noise.check_values("cliffs.noise")?;
        self.overhang_noise.check_values("cliffs.overhang_noise")?;
        check_range("cliffs.threshold", self.threshold, -1.0..=1.0)?;
        check_range("cliffs.height", self.height, 0.0..=1e4)?;
        check_range("cliffs.width", self.width, 0.1..=1e4)?;
        check_range("cliffs.overhang", self.overhang, 0.0..=1e4)?;
        self.places.iter().try_for_each(|places| places.check_values("cliffs"))
    }
}

/// Air wherever 3D noise exceeds a threshold: the field becomes `max(field, amplitude * (noise - threshold))`.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Caves {
    /// Their pattern.
    pub noise: Fractal,
    /// From -1 (all air) to 1 (no caves).
    pub threshold: f32,
    /// Turns noise into a distance. About 0.4 wavelengths gives the smoothest cave mouths.
    pub amplitude: f32,
    /// Caves close up from this far beneath the hills.
    pub depth: f32,
    /// And from this far above them, inside a plateau: less than its height leaves them a roof.
    pub height: f32,
    /// About how wide the bevel is where a cave meets the open ground.
    pub rounding: f32,
    /// Where there are caves; by default everywhere.
    pub places: Option<Places>,
}

impl Default for Caves {
    fn default() -> Self {
        Self {
            noise: Fractal::new(64.0, 3),
            threshold: 0.35,
            amplitude: 24.0,
            depth: 30.0,
            height: 1e4,
            rounding: 0.0,
            places: None,
        }
    }
}

impl Caves {
    pub(super) fn check_values(&self) -> Result<(), ValidationError> {
        self.noise.check_values("caves.noise")?;
        check_range("caves.threshold", self.threshold, -1.0..=1.0)?;
        check_range("caves.amplitude", self.amplitude, 0.1..=1e4)?;
        check_range("caves.depth", self.depth, 0.0..=1e4)?;
        check_range("caves.height", self.height, 0.0..=1e4)?;
        check_range("caves.rounding", self.rounding, 0.0..=100.0)?;
        self.places.iter().try_for_each(|places| places.check_values("caves"))
    }
}
