//! Fits the default camera to a scene.

use glam::{DVec3, UVec2, dvec3};

use super::Scene;
use super::camera::Camera;
use super::landscape::Landscape;
use super::landscape::tile::iter_grid;

/// In degrees: low enough to separate ridges and to keep the horizon in view.
const PITCH: f64 = 20.0;
const FIELD_OF_VIEW: f64 = 50.0;
/// Wider than a screen, which crops the near corners so that the map fills the image.
const ASPECT: f64 = 2.4;
/// Height probes per axis that approximate the map's silhouette.
const PROBES_PER_SIDE: u32 = 17;
/// A map on which a smaller fraction of the probes hits ground is framed on its data, not on its extent.
const MIN_PROBE_COVERAGE: f64 = 1.0 / 3.0;
/// Metres from the eye to the nearest ground: just beyond the near plane of `view.glsl`.
const MIN_DEPTH: f64 = 0.051;

impl Camera {
    /// A view of the scene's whole landscape from the south, or of its voxel world from above the origin.
    pub fn overlooking(scene: &Scene) -> Self {
        if let Some(landscape) = &scene.landscape {
            return landscape.overview();
        }
        let default_camera = Self::default();
        let (target, eye_offset) = if let Some(world) = &scene.voxels {
            let ground = |z| world.height_at(0.0, z).unwrap_or(world.ground.into());
            (DVec3::Y * ground(0.0), DVec3::new(0.0, 25.0 + (ground(90.0) - ground(0.0)).max(0.0), 90.0))
        } else {
            return default_camera;
        };
        Self { eye: target + eye_offset, target, ..default_camera }
    }
}

impl Landscape {
    /// A view over the whole map from the south, or from the east for a map that is much longer than it is wide.
    /// Of tiles that lie far apart, it shows the largest group.
    pub fn overview(&self) -> Camera {
        let last = self.heightmap.size() - 1;
        let probes = iter_grid(UVec2::splat(PROBES_PER_SIDE))
            .filter_map(|probe| self.position(probe * last / (PROBES_PER_SIDE - 1)));
        let mut points: Vec<_> = probes.collect();
        let [low, high] = self.bounds();
        if (points.len() as f64) < MIN_PROBE_COVERAGE * f64::from(PROBES_PER_SIDE * PROBES_PER_SIDE) {
            points = self.sample_main_ground();
        } else {
            points.push(low.midpoint(high).with_y(high.y));
        }
        if points.is_empty() {
            points.extend([low, high, low.with_x(high.x), low.with_z(high.z)]);
        }

        let extent = points.iter().fold(DVec3::MIN, |max, &point| max.max(point))
            - points.iter().fold(DVec3::MAX, |min, &point| min.min(point));
        let (sine, cosine) = PITCH.to_radians().sin_cos();
        let horizontal_direction =
            if extent.z > 1.6 * extent.x { DVec3::NEG_X } else { dvec3(-0.1, 0.0, -1.0).normalize() };
        let target = points.iter().sum::<DVec3>() / points.len() as f64;
        let mut camera =
            Camera { eye: target - horizontal_direction * cosine + DVec3::Y * sine, target, fov: FIELD_OF_VIEW };
        let ([right, up, forward], tan_half_fov) = (camera.axes(), camera.get_tan_half_fov());
        let compute_fit_distance = |point: DVec3| {
            let depth = (point.dot(right).abs() / ASPECT).max(point.dot(up).abs()) / tan_half_fov;
            depth.max(MIN_DEPTH) - point.dot(forward)
        };
        let distance = points.iter().map(|&point| compute_fit_distance(point - target)).fold(MIN_DEPTH, f64::max);
        camera.eye = target - forward * distance;
        camera
    }
}
