//! The perspective camera.

use glam::DVec3;

use super::validation::{ValidationError, require};

/// Metres from the origin. Shaders hold whole metres in 32-bit integers.
pub(crate) const WORLD_LIMIT: f64 = 1e9;

/// A perspective camera that is never rolled.
#[derive(Clone, Copy, Debug, PartialEq, serde::Serialize, serde::Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Camera {
    /// Its position, in metres.
    pub eye: DVec3,
    /// The look-at point.
    pub target: DVec3,
    /// The vertical field of view, in degrees.
    pub fov: f64,
}

impl Default for Camera {
    fn default() -> Self {
        Self { eye: DVec3::new(0.0, 2.0, 10.0), target: DVec3::ZERO, fov: 50.0 }
    }
}

impl Camera {
    /// Unit vectors to the right, up and forward. Looking straight down, north is up.
    pub fn axes(&self) -> [DVec3; 3] {
        let forward = (self.target - self.eye).normalize();
        let right = forward.cross(DVec3::Y).normalize_or(DVec3::X);
        [right, right.cross(forward), forward]
    }

    /// The direction through `point` of a image of `size` pixels, counted from its top left corner.
    pub fn ray(&self, point: glam::DVec2, size: glam::UVec2) -> DVec3 {
        let [right, up, forward] = self.axes();
        let offset = (2.0 * point - size.as_dvec2()) / f64::from(size.y) * self.get_tan_half_fov();
        (forward + offset.x * right - offset.y * up).normalize()
    }

    /// Detects a camera cut: since `previous`, the view rotated by over 30 degrees, or the eye and the view vector both
    /// changed by over half the target distance. Translation alone is never a cut, nor is moving the target along the
    /// view direction.
    pub(crate) fn is_cut_from(&self, previous: &Self) -> bool {
        let [view_vector, previous_view_vector] = [self, previous].map(|camera| camera.target - camera.eye);
        let jump_threshold = 0.5 * view_vector.length().min(previous_view_vector.length());
        view_vector.angle_between(previous_view_vector) > 30f64.to_radians()
            || view_vector.distance(previous_view_vector).min(self.eye.distance(previous.eye)) > jump_threshold
    }

    /// The tangent of half the vertical field of view.
    pub(crate) fn get_tan_half_fov(&self) -> f64 {
        (0.5 * self.fov).to_radians().tan()
    }

    pub(crate) fn check_values(&self) -> Result<(), ValidationError> {
        for (name, point) in [("eye", self.eye), ("target", self.target)] {
            require!(
                is_within_world_limit(point),
                "camera.{name}",
                "must be within {WORLD_LIMIT:e} m of the origin, not {point}"
            );
        }
        require!(self.eye.distance(self.target) > 1e-6, "camera.target", "must differ from the eye, {}", self.eye);
        require!((0.1..=170.0).contains(&self.fov), "camera.fov", "must be from 0.1 to 170 degrees, not {}", self.fov);
        Ok(())
    }
}

/// False for NaN too.
pub(crate) fn is_within_world_limit(point: DVec3) -> bool {
    point.abs().cmple(DVec3::splat(WORLD_LIMIT)).all()
}
