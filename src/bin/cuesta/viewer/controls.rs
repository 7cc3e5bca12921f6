//! The orbit, fly and walk cameras.

use std::collections::HashSet;

use cuesta::glam::{DQuat, DVec2, DVec3, UVec2, Vec3Swizzles};
use cuesta::{Camera, Scene};
use winit::event::MouseButton;
use winit::keyboard::KeyCode;

/// Metres.
const EYE_HEIGHT: f64 = 1.7;
/// Minimum distance from the eye to a surface, in metres.
const CLEARANCE: f64 = 0.3;
/// Metres.
const MIN_TARGET_DISTANCE: f64 = 2.0;
/// Metres per second.
const WALKING_SPEED: f64 = 3.0;
/// Radians per window height of drag.
const TURN_RATE: f64 = 2.5;
/// Radians. Below pi/2, where the heading is undefined.
const MAX_PITCH: f64 = 1.55;
/// Factor on the distance to the point under the cursor, per wheel notch.
const ZOOM_STEP: f64 = 0.85;

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Mode {
    #[default]
    Orbit,
    Fly,
    Walk,
}

#[derive(Default)]
pub struct Controls {
    pub mode: Mode,
    /// In pixels.
    pub cursor: Option<DVec2>,
    /// The button that is held, and the point that was under the cursor when it went down.
    drag: Option<(MouseButton, DVec3)>,
    pub keys: HashSet<KeyCode>,
    /// Accumulated wheel notches. Each divides the movement speed by `ZOOM_STEP`.
    speed_exponent: f64,
}

impl Controls {
    /// Walking starts looking level, on the ground under the cursor if `uses_cursor` is set and there is any.
    pub fn set_mode(&mut self, mode: Mode, scene: &mut Scene, size: UVec2, uses_cursor: bool) {
        if std::mem::replace(&mut self.mode, mode) == Mode::Walk || mode != Mode::Walk {
            return;
        }
        let Camera { eye, target, .. } = scene.camera;
        let ray = self.cursor.filter(|_| uses_cursor).map(|cursor| scene.camera.ray(cursor, size.max(UVec2::ONE)));
        if let Some(hit) = ray.and_then(|ray| scene.cast_ray(eye, ray, f64::INFINITY)) {
            // From a wall or a ceiling, `step_on_ground` drops to the floor beside it.
            let outward = if scene.landscape.is_some() { DVec3::Y } else { hit.normal };
            translate_camera(&mut scene.camera, hit.position + CLEARANCE * outward - eye);
        }
        step_on_ground(scene, DVec3::ZERO);
        let heading = DVec3::Y.cross(scene.camera.axes()[0]);
        scene.camera.target = scene.camera.eye + heading * eye.distance(target).max(MIN_TARGET_DISTANCE);
    }

    pub fn begin_drag(&mut self, button: MouseButton, scene: &Scene, size: UVec2) {
        self.drag = Some((button, self.pick_point_under_cursor(scene, size)));
    }

    pub fn end_drag(&mut self) {
        self.drag = None;
    }

    /// Clears the cursor position, unless a drag is in progress.
    pub fn handle_cursor_left(&mut self) {
        self.cursor.take_if(|_| self.drag.is_none());
    }

    pub fn move_cursor(&mut self, to: DVec2, scene: &mut Scene, size: UVec2) {
        let (Some(from), Some((button, pivot))) = (self.cursor.replace(to), self.drag) else { return };
        let (drag, camera) = ((to - from) / f64::from(size.y.max(1)), &mut scene.camera);
        if button == MouseButton::Left {
            rotate_camera(camera, -TURN_RATE * drag, if self.mode == Mode::Orbit { pivot } else { camera.eye });
        } else if self.mode != Mode::Walk {
            // Pan so that `pivot` stays under the cursor.
            let [right, up, forward] = camera.axes();
            let view_height_at_pivot = 2.0 * (pivot - camera.eye).dot(forward) * (0.5 * camera.fov).to_radians().tan();
            translate_camera(camera, (drag.y * up - drag.x * right) * view_height_at_pivot);
        }
        clamp_eye_above_heightfield(scene);
    }

    pub fn handle_scroll(&mut self, notches: f64, scene: &mut Scene, size: UVec2) {
        if self.mode != Mode::Orbit {
            self.speed_exponent = (self.speed_exponent + notches).clamp(-20.0, 20.0);
            return;
        }
        let (clearance, point, camera) =
            (get_clearance(scene), self.pick_point_under_cursor(scene, size), &mut scene.camera);
        let distance = point.distance(camera.eye);
        let scale = (distance * ZOOM_STEP.powf(notches)).clamp(clearance, 1e8) / distance;
        (camera.eye, camera.target) = (point.lerp(camera.eye, scale), point.lerp(camera.target, scale));
        // A minimum target distance keeps the view direction numerically stable.
        camera.target = camera.eye + (camera.target - camera.eye).clamp_length_min(MIN_TARGET_DISTANCE);
        clamp_eye_above_heightfield(scene);
    }

    /// Moves the camera by the held keys over `seconds`. Returns whether any movement input is nonzero.
    pub fn move_camera(&self, scene: &mut Scene, seconds: f64) -> bool {
        let get_key_state = |keys: [KeyCode; 2]| f64::from(keys.iter().any(|key| self.keys.contains(key)));
        let forward_input =
            get_key_state([KeyCode::KeyW, KeyCode::ArrowUp]) - get_key_state([KeyCode::KeyS, KeyCode::ArrowDown]);
        let right_input =
            get_key_state([KeyCode::KeyD, KeyCode::ArrowRight]) - get_key_state([KeyCode::KeyA, KeyCode::ArrowLeft]);
        let up_input =
            get_key_state([KeyCode::KeyE, KeyCode::PageUp]) - get_key_state([KeyCode::KeyQ, KeyCode::PageDown]);
        let scaled_seconds = seconds
            * ZOOM_STEP.powf(-self.speed_exponent)
            * (1.0 + 3.0 * get_key_state([KeyCode::ShiftLeft, KeyCode::ShiftRight]));

        let [right, _, forward] = scene.camera.axes();
        let forward = if self.mode == Mode::Fly { forward } else { DVec3::Y.cross(right) };
        let step = forward_input * forward + right_input * right;
        if self.mode == Mode::Walk {
            step_on_ground(scene, step.normalize_or_zero() * WALKING_SPEED * scaled_seconds);
        } else if let Some(direction) = (step + up_input * DVec3::Y).try_normalize() {
            // Speed is proportional to altitude, which keeps the terrain's screen-space velocity constant.
            let Camera { eye, target, .. } = scene.camera;
            let altitude = find_ground_height(scene, eye).map_or(eye.distance(target), |ground| eye.y - ground);
            translate_camera(&mut scene.camera, direction * altitude.max(2.0 * WALKING_SPEED) * scaled_seconds);
            clamp_eye_above_heightfield(scene);
        }
        [forward_input, right_input, up_input] != [0.0; 3]
    }

    /// The ray hit under the cursor; on a miss, the point on the ray at the target's distance.
    fn pick_point_under_cursor(&self, scene: &Scene, size: UVec2) -> DVec3 {
        let Camera { eye, target, .. } = scene.camera;
        let ray = scene.camera.ray(self.cursor.unwrap_or(0.5 * size.as_dvec2()), size.max(UVec2::ONE));
        eye + ray
            * scene
                .cast_ray(eye, ray, f64::INFINITY)
                .map_or(eye.distance(target), |hit| hit.distance.max(get_clearance(scene)))
    }
}

fn translate_camera(camera: &mut Camera, offset: DVec3) {
    (camera.eye, camera.target) = (camera.eye + offset, camera.target + offset);
}

/// Rotates `camera` about `pivot` by `angles`: yaw and pitch in radians.
fn rotate_camera(camera: &mut Camera, angles: DVec2, pivot: DVec3) {
    let [right, _, forward] = camera.axes();
    let pitch = forward.y.clamp(-1.0, 1.0).asin();
    let pitch_delta = (pitch + angles.y).clamp(-MAX_PITCH, MAX_PITCH) - pitch;
    let rotation = DQuat::from_rotation_y(angles.x) * DQuat::from_axis_angle(right, pitch_delta);
    (camera.eye, camera.target) = (pivot + rotation * (camera.eye - pivot), pivot + rotation * (camera.target - pivot));
}

fn clamp_eye_above_heightfield(scene: &mut Scene) {
    let eye = scene.camera.eye;
    if let Some(height) = scene.landscape.as_ref().and_then(|landscape| landscape.height(eye.x, eye.z)) {
        let min_y = height + get_clearance(scene);
        translate_camera(&mut scene.camera, DVec3::Y * (min_y - eye.y).max(0.0));
    }
}

/// [`CLEARANCE`], or less over a map so small that it would push the default camera away.
fn get_clearance(scene: &Scene) -> f64 {
    let extent = scene.landscape.as_ref().map_or(f64::INFINITY, |landscape| landscape.heightmap.extent().max_element());
    CLEARANCE.min(0.1 * extent)
}

/// The height of the first hit below `eye`, or of a heightfield or relief above it if that is higher.
fn find_ground_height(scene: &Scene, eye: DVec3) -> Option<f64> {
    let hit_height = scene.cast_ray(eye, DVec3::NEG_Y, f64::INFINITY).map(|hit| hit.position.y);
    let reliefs = scene
        .reliefs
        .iter()
        .filter_map(|relief| relief.cast_ray(&scene.materials[relief.material], eye, DVec3::Y, f64::INFINITY));
    let landscape = scene.landscape.as_ref().and_then(|landscape| landscape.height(eye.x, eye.z));
    reliefs.map(|hit| hit.position.y).chain(landscape).chain(hit_height).reduce(f64::max)
}

/// Moves horizontally by `step`, limited by collisions and the terrain's extent, then snaps to eye height.
fn step_on_ground(scene: &mut Scene, step: DVec3) {
    let eye = scene.camera.eye;
    let free_distance = scene
        .cast_ray(eye, step, step.length() + CLEARANCE)
        .map_or(step.length(), |hit| (hit.distance - CLEARANCE).max(0.0));
    let find_eye_position = |position: DVec3| {
        let floor = find_ground_height(scene, position)?;
        let ceiling = scene.cast_ray(position.with_y(floor + 0.1), DVec3::Y, EYE_HEIGHT + CLEARANCE);
        Some(
            position
                .with_y(floor + ceiling.map_or(EYE_HEIGHT, |hit| (hit.distance - CLEARANCE).clamp(0.1, EYE_HEIGHT))),
        )
    };
    // Outside the heightfield, fall back to the camera's target; above nodata, to the nearest valid sample.
    let is_over_map = scene.landscape.as_ref().is_some_and(|landscape| {
        let [min, max] = landscape.bounds();
        eye.clamp(min, max).xz() == eye.xz()
    });
    let target_position = (!is_over_map).then(|| scene.camera.target.with_y(eye.y));
    let nearest_ground = scene.landscape.iter().filter_map(|landscape| landscape.find_nearest_ground(eye.x, eye.z));
    let mut candidates =
        [eye + step.clamp_length_max(free_distance), eye].into_iter().chain(target_position).chain(nearest_ground);
    // Ignore moves under 1 mm: they are rounding error, and would prevent TAA from converging.
    if let Some(to) = candidates.find_map(find_eye_position).filter(|to| to.distance(eye) > 1e-3) {
        translate_camera(&mut scene.camera, to - eye);
    }
}

#[cfg(test)]
mod tests {
    use cuesta::glam::UVec2;
    use cuesta::{Heightmap, Landscape, exhibit};

    use super::*;

    fn create_walk_controls(key: KeyCode) -> Controls {
        Controls { mode: Mode::Walk, keys: [key].into(), ..Controls::default() }
    }

    #[test]
    fn walk_mode_keeps_eye_height_on_ramp_and_stops_at_border() {
        let ramp = Heightmap::from_fn(UVec2::splat(41), DVec2::ONE, |sample| 3.0 * sample.x as f32).unwrap();
        let camera = Camera { eye: DVec3::new(-15.0, 500.0, 0.0), target: DVec3::new(0.0, 500.0, 0.0), fov: 50.0 };
        let mut scene = Scene { landscape: Some(Landscape::new(ramp)), camera, ..Scene::default() };
        for _ in 0..400 {
            create_walk_controls(KeyCode::KeyW).move_camera(&mut scene, 0.25);
            let eye = scene.camera.eye;
            assert!((eye.y - 3.0 * (eye.x + 20.0) - EYE_HEIGHT).abs() < 1e-2, "{eye}");
        }
        assert!((19.0..=20.0).contains(&scene.camera.eye.x), "{}", scene.camera.eye);
    }

    #[test]
    fn walk_mode_follows_relief_and_collides_with_wall() {
        let mut scene = exhibit::scene();
        scene.camera = Camera { eye: DVec3::new(-1.9, 2.0, 2.0), target: DVec3::new(-1.9, 2.0, 0.0), fov: 50.0 };
        let mut max_eye_y = 0.0_f64;
        for _ in 0..300 {
            create_walk_controls(KeyCode::KeyW).move_camera(&mut scene, 0.02);
            max_eye_y = max_eye_y.max(scene.camera.eye.y);
        }
        assert!(max_eye_y > 0.68 + 0.6 + EYE_HEIGHT, "{max_eye_y}");
        assert!(
            scene.camera.eye.abs_diff_eq(DVec3::new(-1.9, EYE_HEIGHT, -9.0 + CLEARANCE), 1e-2),
            "{}",
            scene.camera.eye
        );
    }

    #[test]
    fn zoom_preserves_view_direction_at_min_distance() {
        let flat_heightmap = Heightmap::from_fn(UVec2::splat(9), DVec2::splat(100.0), |_| 0.0).unwrap();
        let camera = Camera { eye: DVec3::new(0.0, 20.0, 200.0), target: DVec3::ZERO, fov: 50.0 };
        let mut scene = Scene { landscape: Some(Landscape::new(flat_heightmap)), camera, ..Scene::default() };
        (0..300).for_each(|_| Controls::default().handle_scroll(1.0, &mut scene, UVec2::splat(100)));
        let to_target = scene.camera.target - scene.camera.eye;
        assert!(to_target.length() > 1.0 && to_target.normalize().abs_diff_eq(camera.axes()[2], 1e-6), "{to_target}");
    }

    #[test]
    fn orbit_preserves_target_on_13_cm_heightfield() {
        let flat_heightmap = Heightmap::from_fn(UVec2::splat(14), DVec2::splat(0.01), |_| 0.0).unwrap();
        let camera = Camera { eye: DVec3::new(0.0, 0.1, 0.05), target: DVec3::ZERO, fov: 50.0 };
        let (mut scene, size) =
            (Scene { landscape: Some(Landscape::new(flat_heightmap)), camera, ..Scene::default() }, UVec2::splat(100));
        let mut controls = Controls { cursor: Some(DVec2::splat(50.0)), ..Controls::default() };
        controls.begin_drag(MouseButton::Left, &scene, size);
        controls.move_cursor(DVec2::new(60.0, 50.0), &mut scene, size);
        assert!(scene.camera.target.length() < 1e-6, "{}", scene.camera.target);
    }

    #[test]
    fn orbit_preserves_screen_position_of_pivot() {
        let (mut scene, size, cursor) = (exhibit::scene(), UVec2::new(800, 600), DVec2::new(200.0, 500.0));
        let mut controls = Controls { cursor: Some(cursor), ..Controls::default() };
        let (start, pivot) = (scene.camera.eye, controls.pick_point_under_cursor(&scene, size));

        controls.begin_drag(MouseButton::Left, &scene, size);
        controls.move_cursor(cursor + DVec2::new(90.0, 40.0), &mut scene, size);

        assert!(scene.camera.eye.distance(start) > 1.0);
        assert!(scene.camera.ray(cursor, size).abs_diff_eq((pivot - scene.camera.eye).normalize(), 1e-9));
    }
}
