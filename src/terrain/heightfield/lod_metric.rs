//! Frustum culling and screen-space error projection for quadtree nodes.

use glam::{DVec2, UVec2, Vec2, Vec3A, Vec3Swizzles};

use crate::frame::Viewpoint;
use crate::scene::landscape::Landscape;
use crate::scene::landscape::tile::Node;

/// The view parameters for LOD selection. Positions are camera-relative.
pub struct LodView {
    pub eye_sample: DVec2,
    /// Above the landscape's origin.
    eye_height: f64,
    pub last_sample: UVec2,
    pub spacing: DVec2,
    pub scale: f64,
    planes: [Vec3A; 5],
    /// Unit vectors: forward, right, and whichever of up and down points toward the horizon.
    axes: [Vec3A; 3],
    /// The tangents of half the field of view.
    tan_half_fov: Vec2,
    /// Maximum geometric error at a depth of one metre.
    pub max_error_per_metre: f32,
}

impl LodView {
    pub fn new(landscape: &Landscape, view: &Viewpoint) -> Self {
        let toward_horizon = view.down * view.forward.y.signum();
        Self {
            eye_sample: landscape.to_samples(view.eye.xz()),
            eye_height: view.eye.y - landscape.origin.y,
            last_sample: landscape.heightmap.size() - 1,
            spacing: landscape.heightmap.spacing(),
            scale: landscape.get_vertical_scale(),
            planes: view.frustum.planes.map(|plane| plane.truncate().as_vec3a()),
            axes: [view.forward, view.right, toward_horizon].map(|axis| axis.normalize().as_vec3a()),
            tan_half_fov: Vec2::new(view.right.length() as f32, view.down.length() as f32),
            max_error_per_metre: landscape.pixel_error * view.pixel_angle as f32,
        }
    }

    #[inline]
    pub fn compute_node_aabb(&self, origin: UVec2, side: u32, node: Node) -> [Vec3A; 2] {
        self.compute_aabb([origin, origin + side].map(|sample| sample.as_dvec2()), [node.min, node.max])
    }

    /// The camera-relative AABB of two corner samples and two stored heights.
    #[inline]
    pub fn compute_aabb(&self, [first, last]: [DVec2; 2], [min_height, max_height]: [f32; 2]) -> [Vec3A; 2] {
        let corner = |sample: DVec2, height: f32| {
            let offset_xz = (sample - self.eye_sample) * self.spacing;
            Vec3A::new(
                offset_xz.x as f32,
                (f64::from(height) * self.scale - self.eye_height) as f32,
                offset_xz.y as f32,
            )
        };
        [corner(first, min_height), corner(last, max_height)]
    }

    #[inline]
    pub fn intersects_frustum(&self, min: Vec3A, max: Vec3A) -> bool {
        self.planes.iter().all(|&normal| compute_support_distance(normal, min, max) >= 0.0)
    }

    /// The minimum visible depth of an AABB, and the maximum factor by which perspective scales a height error in it.
    ///
    /// An offset `u` at `p` projects to `u.xy - u.z p.xy / p.z`, divided by the depth. The factor exceeds 1 toward the
    /// horizon in a pitched view. It is clamped to at least 1, so that a top-down view loses no accuracy.
    #[inline]
    pub fn compute_depth_and_scale(&self, min: Vec3A, max: Vec3A) -> (f32, f32) {
        let [forward, right, toward_horizon] = self.axes;
        let distance = Vec3A::ZERO.clamp(min, max).length();
        let depth = (-compute_support_distance(-forward, min, max))
            .max(distance / (1.0 + self.tan_half_fov.length_squared()).sqrt())
            .max(1e-6);
        let max_extent = Vec2::new(
            compute_support_distance(right, min, max).max(compute_support_distance(-right, min, max)),
            compute_support_distance(toward_horizon, min, max),
        );
        let perspective_shift = (max_extent / depth).clamp(Vec2::ZERO, self.tan_half_fov) * forward.y.abs();
        (depth, (perspective_shift + Vec2::new(0.0, toward_horizon.y.abs())).length().max(1.0))
    }
}

/// The support function of an AABB: the maximum of `dot(direction, p)` over its points.
#[inline]
fn compute_support_distance(direction: Vec3A, min: Vec3A, max: Vec3A) -> f32 {
    (direction * min).max(direction * max).element_sum()
}
