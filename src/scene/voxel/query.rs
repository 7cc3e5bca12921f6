//! CPU ray and height queries against the SDF of a voxel world.

use glam::{DVec3, Vec3Swizzles};

use super::VoxelWorld;
use crate::scene::landscape::Hit;

/// A ray can miss ground, or air, that it crosses for less than this many metres. Voxels are 1 m apart.
const RAY_STEP: f64 = 0.25;
/// The longest ray, in metres. One that skims level ground has to take every step.
const MAX_RAY_LENGTH: f64 = 2e5;

impl VoxelWorld {
    /// The first point within `max_distance` metres where a ray passes from air to ground, or from ground to air.
    ///
    /// The ray is cast against the field, on which the vertices of the finest mesh lie, so it works at any distance
    /// from the camera, for up to 200 km. There is no hit if the direction is zero or anything is NaN.
    pub fn cast_ray(&self, origin: DVec3, direction: DVec3, max_distance: f64) -> Option<Hit> {
        let direction = direction.try_normalize()?;
        if !origin.is_finite() || max_distance.is_nan() {
            return None;
        }
        let [a, b] = self.get_world_bounds();
        let (to_a, to_b) = ((a - origin) / direction, (b - origin) / direction);
        let (t_enter, t_exit) = (to_a.min(to_b).max_element().max(0.0), to_a.max(to_b).min_element().min(max_distance));
        if t_enter > t_exit || !t_enter.is_finite() {
            return None;
        }
        let start = origin + t_enter * direction;
        let ray_distance = self.find_first_crossing(start, direction, 0.0, (t_exit - t_enter).min(MAX_RAY_LENGTH))?;
        let position = start + ray_distance * direction;
        Some(Hit { distance: t_enter + ray_distance, position, normal: self.compute_normal(position) })
    }

    /// The height of the topmost surface above (x, z), if there is one.
    pub fn height_at(&self, x: f64, z: f64) -> Option<f64> {
        let top = f64::from(self.vertical_bounds()[1]);
        self.cast_ray(DVec3::new(x, top + 1.0, z), DVec3::NEG_Y, f64::INFINITY).map(|hit| hit.position.y)
    }

    /// Bisects the ray until interval arithmetic excludes the surface, or the segment is short enough for a sign test
    /// at its ends.
    fn find_first_crossing(&self, origin: DVec3, direction: DVec3, mut near: f64, mut far: f64) -> Option<f64> {
        if far - near > RAY_STEP {
            let middle = 0.5 * (near + far);
            let (center, half_extent) = (origin + middle * direction, (far - middle) * direction.abs());
            if !self
                .bound_sdf(&self.bound_column(center.xz(), half_extent.xz().length()), center, half_extent)
                .may_be_zero()
            {
                return None;
            }
            let nearer = self.find_first_crossing(origin, direction, near, middle);
            return nearer.or_else(|| self.find_first_crossing(origin, direction, middle, far));
        }
        let is_solid = |ray_distance: f64| self.distance(origin + ray_distance * direction) <= 0.0;
        let starts_solid = is_solid(near);
        if is_solid(far) == starts_solid {
            return None;
        }
        while far - near > 1e-5 {
            let middle = 0.5 * (near + far);
            *(if is_solid(middle) == starts_solid { &mut near } else { &mut far }) = middle;
        }
        Some(near)
    }

    fn compute_normal(&self, point: DVec3) -> DVec3 {
        let gradient = DVec3::AXES.map(|axis| self.distance(point + 0.01 * axis) - self.distance(point - 0.01 * axis));
        DVec3::from(gradient).normalize_or(DVec3::Y)
    }
}
