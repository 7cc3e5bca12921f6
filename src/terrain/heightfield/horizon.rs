//! Occlusion culling with an occlusion horizon: one slope for each azimuth bin around the eye.
//!
//! Patches are visited front to back. Each is an occluder up to its minimum height, and an AABB that is below the
//! horizon in all of its bins is occluded (Downs, Möller and Séquin 2001).

use glam::{Vec2, Vec3A, Vec3Swizzles};

use crate::frame::Viewpoint;

const AZIMUTH_BIN_COUNT: usize = 1024;
/// Tangent of the maximum azimuth. A camera pitched steeply down covers more, but has little occlusion.
const MAX_AZIMUTH_TANGENT: f32 = 3.0;

pub struct Horizon {
    /// Horizontal unit vectors.
    forward_xz: Vec2,
    right_xz: Vec2,
    bins_per_tangent: f32,
    /// Height over forward distance for each bin. The first and last bins also cover all azimuths beyond them.
    horizon_slopes: Vec<f32>,
}

/// The range of azimuth bins and of inverse forward distances that an AABB covers.
pub struct ProjectedAabb {
    azimuth_bins: [f32; 2],
    inverse_depths: [f32; 2],
}

impl Horizon {
    /// The eye must be above ground that has no holes.
    pub fn new(view: &Viewpoint) -> Self {
        let right_xz = view.right.xz().normalize().as_vec2();
        let forward_xz = -right_xz.perp();
        let min_forward = view.forward.xz().length() - view.down.xz().length();
        let max_tangent = (1.01 * (view.right.length() / min_forward.max(1e-6)) as f32).min(MAX_AZIMUTH_TANGENT);
        let bins_per_tangent = (AZIMUTH_BIN_COUNT / 2 - 1) as f32 / max_tangent;
        Self { forward_xz, right_xz, bins_per_tangent, horizon_slopes: vec![f32::NEG_INFINITY; AZIMUTH_BIN_COUNT] }
    }

    /// Projects a camera-relative AABB. Returns `None` unless it is entirely in front of the eye.
    #[inline]
    pub fn project_aabb(&self, min: Vec3A, max: Vec3A) -> Option<ProjectedAabb> {
        let (x, z) = (glam::vec4(min.x, max.x, min.x, max.x), glam::vec4(min.z, min.z, max.z, max.z));
        let forward_xz = x * self.forward_xz.x + z * self.forward_xz.y;
        (forward_xz.min_element() > 0.0).then(|| {
            let inverse_depths = forward_xz.recip();
            let azimuth_bins = (x * self.right_xz.x + z * self.right_xz.y) * inverse_depths * self.bins_per_tangent;
            let azimuth_bins = [azimuth_bins.min_element(), azimuth_bins.max_element()]
                .map(|position| position + (AZIMUTH_BIN_COUNT / 2) as f32);
            ProjectedAabb { azimuth_bins, inverse_depths: [inverse_depths.min_element(), inverse_depths.max_element()] }
        })
    }

    /// Whether `span` is occluded up to `height` above the eye.
    #[inline]
    pub fn is_occluded(&self, span: &ProjectedAabb, height: f32) -> bool {
        let slope = height * span.inverse_depths[usize::from(height > 0.0)];
        let [first, last] = span.azimuth_bins.map(|position| (position as usize).min(AZIMUTH_BIN_COUNT - 1));
        self.horizon_slopes[first..=last].iter().all(|&horizon| horizon > slope)
    }

    /// Adds an occluder whose minimum height above the eye is `height`.
    #[inline]
    pub fn add_occluder(&mut self, span: &ProjectedAabb, height: f32) {
        let slope = height * span.inverse_depths[usize::from(height < 0.0)];
        let (first, end) = (span.azimuth_bins[0] as usize, (span.azimuth_bins[1] as usize).min(AZIMUTH_BIN_COUNT - 1));
        for horizon in self.horizon_slopes.get_mut(first.saturating_add(1)..end).unwrap_or_default() {
            *horizon = if slope > *horizon { slope } else { *horizon };
        }
    }
}
