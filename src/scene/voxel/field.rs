//! The signed distance field (SDF) of the voxel shaders, in interval arithmetic.
//!
//! Over an AABB it gives bounds, with which streaming skips empty chunks. At a point it gives the value.

use std::ops::{Add, Mul};

use glam::{DVec2, DVec3, Vec3Swizzles};

use super::noise::{MAX_SLOPE, hash_u32, sample_simplex_noise};
use super::{Fractal, Places, VoxelWorld};

/// Selects a layer's noise seed. Hill layers use consecutive values from `Hills`.
#[derive(Clone, Copy)]
pub enum Stream {
    Cliffs,
    Overhangs,
    Lumps,
    Caves,
    Hills,
}

/// Offset of the cave SDF outside its region mask, in amplitudes: large enough not to affect the field near the
/// surface.
pub const CAVE_CLOSURE: f32 = 3.0;

/// Inclusive bounds of a value over a region.
#[derive(Clone, Copy, Debug)]
pub struct Interval {
    pub low: f64,
    pub high: f64,
}

impl Interval {
    fn from_center_radius(middle: f64, radius: f64) -> Self {
        Self { low: middle - radius, high: middle + radius }
    }

    /// Applies a monotonically non-decreasing function.
    fn map_monotonic(self, function: impl Fn(f64) -> f64) -> Self {
        Self { low: function(self.low), high: function(self.high) }
    }

    fn max(self, other: Self) -> Self {
        Self { low: self.low.max(other.low), high: self.high.max(other.high) }
    }

    /// Polynomial smooth maximum with blend width `rounding`. Non-decreasing in both arguments.
    fn smooth_max(self, other: Self, rounding: f64) -> Self {
        let max = |a: f64, b: f64| a.max(b) + 0.25 * (rounding - (a - b).abs()).max(0.0).powi(2) / rounding.max(1e-9);
        Self { low: max(self.low, other.low), high: max(self.high, other.high) }
    }

    fn negate(self) -> Self {
        Self { low: -self.high, high: -self.low }
    }

    /// Smoothstep from `threshold - softness` to `threshold + softness`.
    fn apply_smoothstep(self, threshold: f32, softness: f32) -> Self {
        self.map_monotonic(|x| {
            let t = (0.5 + 0.5 * (x - f64::from(threshold)) / f64::from(softness)).clamp(0.0, 1.0);
            t * t * (3.0 - 2.0 * t)
        })
    }

    /// Whether the surface may pass through the region. The margin covers the GPU's rounding.
    pub fn may_be_zero(self) -> bool {
        self.low <= 0.05 && self.high >= -0.05
    }
}

impl From<f32> for Interval {
    fn from(value: f32) -> Self {
        Self::from_center_radius(value.into(), 0.0)
    }
}

impl<T: Into<Self>> Add<T> for Interval {
    type Output = Self;
    fn add(self, other: T) -> Self {
        let other = other.into();
        Self { low: self.low + other.low, high: self.high + other.high }
    }
}

impl<T: Into<Self>> Mul<T> for Interval {
    type Output = Self;
    fn mul(self, other: T) -> Self {
        let other = other.into();
        let [a, b, c, d] = [self.low * other.low, self.low * other.high, self.high * other.low, self.high * other.high];
        Self { low: a.min(b).min(c).min(d), high: a.max(b).max(c).max(d) }
    }
}

/// Bounds of the 2D layers over a rectangle in x and z.
#[derive(Clone, Copy, Debug)]
pub struct Column {
    height: Interval,
    cliff_outline: Interval,
    cliff_height: Interval,
    noise_3d_amplitude: Interval,
    cave_region_mask: Interval,
}

impl Fractal {
    /// Bounds within `radius` of a point.
    fn bound_in_sphere<const N: usize>(&self, point: [f64; N], radius: f64, seed: u32) -> Interval {
        let (mut sum, mut frequency, mut weight) =
            (Interval::from(0.0), 1.0 / self.wavelength, self.compute_first_octave_weight());
        for octave in 0..self.octaves {
            let max_deviation = MAX_SLOPE * f64::from(frequency) * radius;
            let middle = if max_deviation < 2.0 {
                sample_simplex_noise(point, frequency, seed.wrapping_add(octave))
            } else {
                0.0
            };
            sum = sum
                + Interval::from_center_radius(middle, max_deviation).map_monotonic(|x| x.clamp(-1.0, 1.0)) * weight;
            frequency *= self.lacunarity;
            weight *= self.gain;
        }
        sum
    }

    fn bound_in_box(&self, center: DVec3, half_extent: DVec3, seed: u32) -> Interval {
        let frequency_scale = DVec3::new(1.0, self.squash.into(), 1.0);
        self.bound_in_sphere((center * frequency_scale).to_array(), (half_extent * frequency_scale).length(), seed)
    }
}

impl VoxelWorld {
    /// The seed of a layer's first octave. Its other octaves count up from it, and its region mask uses its complement.
    pub(crate) fn get_layer_seed(&self, stream: Stream, index: usize) -> u32 {
        hash_u32(hash_u32(self.seed).wrapping_add(stream as u32 + index as u32))
    }

    /// The 2D layers within `radius` of a point.
    pub(crate) fn bound_column(&self, center: DVec2, radius: f64) -> Column {
        let noise = |fractal: &Fractal, seed| fractal.bound_in_sphere(center.to_array(), radius, seed);
        let places = |places: Option<Places>, seed: u32| {
            places.map_or(1.0.into(), |p| {
                noise(&Fractal::new(p.wavelength, 1), !seed).apply_smoothstep(p.threshold, p.softness)
            })
        };
        let zero = Interval::from(0.0);
        let hills = self.hills.iter().enumerate().map(|(index, layer)| {
            let seed = self.get_layer_seed(Stream::Hills, index);
            noise(&layer.noise, seed) * places(layer.places, seed) * layer.amplitude
        });
        let [cliffs, lumps, caves] = [Stream::Cliffs, Stream::Lumps, Stream::Caves].map(|s| self.get_layer_seed(s, 0));
        Column {
            height: hills.fold(self.ground.into(), Add::add),
            cliff_outline: self.cliffs.map_or(zero, |layer| noise(&layer.noise, cliffs)),
            cliff_height: self.cliffs.map_or(zero, |layer| places(layer.places, cliffs) * layer.height),
            noise_3d_amplitude: self.lumps.map_or(zero, |layer| places(layer.places, lumps) * layer.amplitude),
            cave_region_mask: self.caves.map_or(zero, |layer| places(layer.places, caves)),
        }
    }

    /// The field over the box `centre ± half`, whose footprint `column` covers.
    pub(crate) fn bound_sdf(&self, column: &Column, center: DVec3, half_extent: DVec3) -> Interval {
        let noise =
            |fractal: &Fractal, stream| fractal.bound_in_box(center, half_extent, self.get_layer_seed(stream, 0));
        let above_hills = Interval::from_center_radius(center.y, half_extent.y) + column.height.negate();
        let mut field = above_hills;
        if let Some(cliffs) = self.cliffs.filter(|_| column.cliff_height.high > 0.0) {
            let overhang_offset =
                noise(&cliffs.overhang_noise, Stream::Overhangs) * cliffs.convert_to_noise_units(cliffs.overhang);
            let plateau = (column.cliff_outline + overhang_offset)
                .apply_smoothstep(cliffs.threshold, cliffs.convert_to_noise_units(0.5 * cliffs.width));
            field = field + (plateau * column.cliff_height).negate();
        }
        if let Some(lumps) = self.lumps.filter(|_| column.noise_3d_amplitude.high > 0.0) {
            field = field + noise(&lumps.noise, Stream::Lumps) * column.noise_3d_amplitude;
        }
        if let Some(caves) = &self.caves {
            let closure = (column.cave_region_mask + -1.0) * CAVE_CLOSURE + -caves.threshold;
            let beyond = (above_hills + caves.depth).negate().max(above_hills + -caves.height).max(0.0.into());
            let floor = closure * caves.amplitude + beyond.negate();
            if floor.high + f64::from(caves.amplitude + caves.rounding) > field.low {
                let cave = floor + noise(&caves.noise, Stream::Caves) * caves.amplitude;
                field = field.smooth_max(cave, caves.rounding.into());
            }
        }
        self.shapes.iter().fold(field, |field, shape| {
            let inside = Interval::from_center_radius(-shape.evaluate_sdf(center), half_extent.length());
            if shape.carve { field.max(inside) } else { field.negate().max(inside).negate() }
        })
    }

    /// The field at a point: negative in the ground, positive in the air. It is the height above plain hills, and
    /// elsewhere only roughly a distance.
    pub fn distance(&self, point: DVec3) -> f64 {
        self.bound_sdf(&self.bound_column(point.xz(), 0.0), point, DVec3::ZERO).low
    }
}
