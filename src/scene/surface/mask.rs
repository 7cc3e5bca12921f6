//! Mask rules: the weight of a terrain type at each point.

use serde::{Deserialize, Serialize};

use crate::scene::validation::{ValidationError, check_range};

/// A smooth step over one property of the ground.
///
/// A scene file writes it as a list of two or four numbers.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "Vec<f32>", into = "Vec<f32>")]
pub enum Ramp {
    /// 0 at the first value and 1 at the second, which may be the smaller.
    Step(f32, f32),
    /// Rises from the first value to the second, and falls from the third to the fourth.
    Band(f32, f32, f32, f32),
}

impl Ramp {
    /// The open interval outside which it is 0, with each edge moved outward by `margin` times its own width.
    pub(crate) fn get_support(self, margin: f32) -> [f32; 2] {
        let widen = |zero_at: f32, one_at: f32| zero_at + margin * (zero_at - one_at);
        match self {
            Self::Step(from, to) if from < to => [widen(from, to), f32::INFINITY],
            Self::Step(from, to) => [f32::NEG_INFINITY, widen(from, to)],
            Self::Band(a, b, c, d) => [widen(a, b), widen(d, c)],
        }
    }

    fn is_valid(self) -> bool {
        // The narrowest edge keeps its reciprocal, times any elevation, finite.
        let is_increasing = |from: f32, to: f32| (1e-6..1e9).contains(&(to - from));
        match self {
            Self::Step(from, to) => is_increasing(from, to) || is_increasing(to, from),
            Self::Band(a, b, c, d) => is_increasing(a, b) && b <= c && is_increasing(c, d),
        }
    }
}

const RAMP_FORMS: &str =
    "a ramp is [none, full] with two different numbers, or [none, full, full, none] in rising order";

impl TryFrom<Vec<f32>> for Ramp {
    type Error = &'static str;

    fn try_from(values: Vec<f32>) -> Result<Self, Self::Error> {
        match values[..] {
            [from, to] => Ok(Self::Step(from, to)),
            [a, b, c, d] => Ok(Self::Band(a, b, c, d)),
            _ => Err(RAMP_FORMS),
        }
    }
}

impl From<Ramp> for Vec<f32> {
    fn from(ramp: Ramp) -> Self {
        match ramp {
            Ramp::Step(from, to) => vec![from, to],
            Ramp::Band(a, b, c, d) => vec![a, b, c, d],
        }
    }
}

/// A noise mask: thresholded 2D simplex noise.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Patches {
    /// About how many metres a patch is across.
    pub size: f32,
    /// The fraction of the ground that they cover, 0 to 1.
    pub cover: f32,
    /// The fraction of the ground that their edges take up: near 0 is crisp.
    pub softness: f32,
    /// Masks with the same size and seed cut the same patches.
    pub seed: u32,
}

impl Default for Patches {
    fn default() -> Self {
        Self { size: 30.0, cover: 0.5, softness: 0.2, seed: 0 }
    }
}

/// A weight at every point of the ground: the product of the conditions that are given.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Mask {
    /// The weight where every condition holds.
    pub weight: f32,
    /// Over the elevation in metres, before exaggeration.
    pub height: Option<Ramp>,
    /// Over the elevation as 0 to 1 across [`Surface::height_range`](super::Surface::height_range).
    pub relative_height: Option<Ramp>,
    /// Over degrees from level: 90 is a wall and 180 a ceiling.
    pub slope: Option<Ramp>,
    /// Over the ground's curvature: -1 on a crest, 1 in a gully. Voxel terrain has 0 everywhere.
    pub hollow: Option<Ramp>,
    /// Over the northward part of the normal: -1 on a wall that faces south, 1 on one that faces north.
    pub northness: Option<Ramp>,
    /// Over metres below the open-air ground, as in a cave. A heightfield has 0 everywhere.
    pub depth: Option<Ramp>,
    /// Only in patches.
    pub patches: Option<Patches>,
    /// Edge noise: how far noise offsets the ramps, in ramp widths, so that borders do not follow contours.
    pub ragged: f32,
}

impl Default for Mask {
    fn default() -> Self {
        Self {
            weight: 1.0,
            height: None,
            relative_height: None,
            slope: None,
            hollow: None,
            northness: None,
            depth: None,
            patches: None,
            ragged: 0.0,
        }
    }
}

impl Mask {
    /// Each ramp with its key.
    pub(crate) fn list_ramps(&self) -> [(&'static str, Option<Ramp>); 6] {
        [
            ("height", self.height),
            ("relative_height", self.relative_height),
            ("slope", self.slope),
            ("hollow", self.hollow),
            ("northness", self.northness),
            ("depth", self.depth),
        ]
    }

    pub(super) fn check_values(&self) -> Result<(), ValidationError> {
        let ramps = self.list_ramps();
        if let Some((key, _)) = ramps.iter().find(|(_, ramp)| ramp.is_some_and(|ramp| !ramp.is_valid())) {
            return Err(ValidationError::new(key, RAMP_FORMS));
        }
        check_range("weight", self.weight, 0.0..=100.0)?;
        check_range("ragged", self.ragged, 0.0..=100.0)?;
        let Some(patches) = self.patches else { return Ok(()) };
        check_range("patches.size", patches.size, 0.1..=1e6)?;
        check_range("patches.cover", patches.cover, 0.0..=1.0)?;
        check_range("patches.softness", patches.softness, 0.001..=2.0)
    }
}
