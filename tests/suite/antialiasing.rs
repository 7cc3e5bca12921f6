//! MSAA, TAA and the render scale.

use cuesta::glam::{DVec2, DVec3, UVec2, Vec3, Vec3Swizzles, dvec2, dvec3};
use cuesta::{Camera, Picture, Renderer, Scene, Settings, ViewMode, exhibit};

use crate::harness::{create_renderer, enumerate_pixels, get_rgb};

const SIZE: UVec2 = UVec2::new(160, 90);

fn make_close_up_scene() -> Scene {
    Scene { camera: Camera { eye: dvec3(1.2, 2.6, 2.2), target: dvec3(0.0, 0.8, -2.0), fov: 35.0 }, ..exhibit::scene() }
}

/// Maximum absolute channel difference of each pixel, from 0 to 255.
fn compute_pixel_differences(a: &Picture<u8>, b: &Picture<u8>) -> Vec<f32> {
    a.pixels
        .iter()
        .zip(&b.pixels)
        .map(|(a, b)| (0..3).map(|channel| f32::from(a[channel].abs_diff(b[channel]))).fold(0.0, f32::max))
        .collect()
}

fn compute_rms_error(a: &Picture<u8>, b: &Picture<u8>) -> f32 {
    (compute_pixel_differences(a, b).iter().map(|difference| difference * difference).sum::<f32>()
        / a.pixels.len() as f32)
        .sqrt()
}

/// 8 x 8 point samples per pixel, averaged in linear light. A 4 x 4 grid resolves an axis-aligned edge into 4 steps, as
/// 4x MSAA does, and so cannot be the reference for 8x MSAA.
fn render_supersampled(renderer: &mut Renderer, scene: &Scene) -> Picture<u8> {
    let settings = renderer.settings.clone();
    renderer.settings = Settings { size: 8 * SIZE, msaa: 1, taa: false, scale: 1.0, ..settings.clone() };
    let large = renderer.render_values(scene).unwrap();
    renderer.settings = settings;
    let resolve_pixel = |index: u32| {
        let sample =
            |k: u32| get_rgb(large.at(8 * (index % SIZE.x) + k % 8, 8 * (index / SIZE.x) + k / 8)).min(Vec3::ONE);
        let encode_srgb = |c: f32| if c <= 0.0031308 { 12.92 * c } else { 1.055 * c.powf(1.0 / 2.4) - 0.055 };
        ((0..64).map(sample).sum::<Vec3>() / 64.0)
            .extend(1.0)
            .to_array()
            .map(|c| (255.0 * encode_srgb(c)).round() as u8)
    };
    Picture { size: SIZE, pixels: (0..SIZE.element_product()).map(resolve_pixel).collect() }
}

/// Draws `frames` frames, calling `change` before each, and returns the last.
fn draw_frames(renderer: &mut Renderer, scene: &mut Scene, frames: u32, change: impl Fn(&mut Scene)) -> Picture<u8> {
    for _ in 0..frames {
        change(scene);
        renderer.draw(scene).unwrap();
    }
    renderer.screenshot().unwrap()
}

#[test]
fn msaa_has_no_fireflies_at_grazing_angles() {
    let mut scene = Scene { blocks: Vec::new(), lights: Vec::new(), ..exhibit::scene() };
    scene.camera = Camera { eye: dvec3(-30.0, 0.9, 4.0), target: dvec3(0.0, 0.9, -2.0), fov: 5.0 };
    let mut renderer = create_renderer(640, 360);
    let get_max_radiance = |image: Picture<f32>| {
        assert!(image.pixels.as_flattened().iter().all(|value| value.is_finite() && *value >= 0.0));
        image.pixels.iter().map(|&pixel| get_rgb(pixel).max_element()).fold(0.0, f32::max)
    };
    (renderer.settings.msaa, renderer.settings.taa) = (1, false);
    let limit = 1.05 * get_max_radiance(renderer.render_values(&scene).unwrap());

    (renderer.settings.msaa, renderer.settings.size) = (4, UVec2::new(64, 36));
    for frame in 0..30 {
        scene.camera.target.y += 0.003;
        let value = get_max_radiance(renderer.render_values(&scene).unwrap());
        assert!(value <= limit, "frame {frame}: {value} is above {limit}");
    }
}

#[test]
fn taa_on_static_scene_has_less_error_than_msaa_and_no_flicker() {
    let (mut renderer, mut scene) = (create_renderer(SIZE.x, SIZE.y), make_close_up_scene());
    let reference = render_supersampled(&mut renderer, &scene);
    let mut last = draw_frames(&mut renderer, &mut scene, 64, |_| {});
    let taa_error = compute_rms_error(&last, &reference);
    for _ in 0..8 {
        let next = draw_frames(&mut renderer, &mut scene, 1, |_| {});
        let flicker = compute_pixel_differences(&next, &last).into_iter().fold(0.0, f32::max);
        assert!(flicker <= 4.0 && compute_rms_error(&next, &last) < 0.4, "{flicker}");
        last = next;
    }
    renderer.settings.taa = false;
    let msaa_error = compute_rms_error(&renderer.render(&scene).unwrap(), &reference);
    assert!(taa_error < 0.95 * msaa_error, "{taa_error} with TAA, {msaa_error} without");
}

#[test]
fn rms_error_decreases_with_sample_count_and_render_scale() {
    let (mut renderer, scene) = (create_renderer(SIZE.x, SIZE.y), make_close_up_scene());
    let reference = render_supersampled(&mut renderer, &scene);
    let sample_counts = renderer.device().msaa.clone();
    let mut measure_error = |msaa, scale| {
        renderer.settings = Settings { msaa, scale, taa: false, ..renderer.settings.clone() };
        compute_rms_error(&renderer.render(&scene).unwrap(), &reference)
    };
    let by_count: Vec<_> = sample_counts.into_iter().map(|msaa| measure_error(msaa, 1.0)).collect();
    let by_scale = [0.5, 1.0, 1.5, 2.0].map(|scale| measure_error(1, scale));
    assert!(by_count.is_sorted_by(|a, b| a > b) && by_scale.is_sorted_by(|a, b| a > b), "{by_count:?}, {by_scale:?}");
}

#[test]
fn taa_has_no_ghosting_and_converges_after_motion() {
    type Change = fn(&mut Scene);
    let changes: [(&str, u32, Change); 5] = [
        ("pan", 20, |scene| scene.camera.target.x += 0.037),
        ("strafe", 20, |scene| scene.camera.eye.x -= 0.09),
        ("height", 20, |scene| scene.materials[0].height_scale += 0.04),
        ("moving meshes", 20, |scene| {
            scene.reliefs[0].position.y += 0.03;
            scene.blocks[10].position.x += 0.08;
        }),
        ("tint", 1, |scene| scene.reliefs[0].tint = Vec3::X),
    ];
    let mut renderer = create_renderer(SIZE.x, SIZE.y);
    for (name, frames, change) in changes {
        let mut scene = make_close_up_scene();
        renderer.render(&scene).unwrap();
        let moving = draw_frames(&mut renderer, &mut scene, frames, change);
        let converged = draw_frames(&mut renderer, &mut scene, 16, |_| {});
        let reference = renderer.render(&scene).unwrap();

        // A pixel is ghosting if a channel is more than 16 outside the range of the reference's 3 x 3 neighborhood.
        let is_ghosting = |&(coord, pixel): &(UVec2, [u8; 4])| {
            let neighborhood = (0..9)
                .map(|k| (coord + UVec2::new(k % 3, k / 3)).clamp(UVec2::ONE, SIZE) - 1)
                .map(|coord| reference.at(coord.x, coord.y));
            (0..3).any(|c| {
                neighborhood.clone().all(|neighbor| neighbor[c].saturating_add(16) < pixel[c])
                    || neighborhood.clone().all(|neighbor| pixel[c].saturating_add(16) < neighbor[c])
            })
        };
        let ghosting_count = enumerate_pixels(&moving).filter(is_ghosting).count();
        let (moving_error, converged_error) =
            (compute_rms_error(&moving, &reference), compute_rms_error(&converged, &reference));
        // A single-frame change leaves no history, so the remaining error is that of MSAA alone.
        let limit = if frames == 1 { 8.0 } else { 5.0 };
        assert!(
            ghosting_count <= 10 && moving_error < limit && converged_error < 1.0,
            "{name}: {ghosting_count} ghosting pixels, errors {moving_error} and {converged_error}"
        );
    }
}

#[test]
fn camera_cut_resets_taa_history() {
    let (mut renderer, mut scene) = (create_renderer(SIZE.x, SIZE.y), make_close_up_scene());
    let first = draw_frames(&mut renderer, &mut scene, 1, |_| {});
    // A large camera jump resets the history automatically. A small one needs `Renderer::cut`.
    renderer.render(&exhibit::scene()).unwrap();
    assert!(compute_rms_error(&draw_frames(&mut renderer, &mut scene, 1, |_| {}), &first) < 0.3);
    let Camera { eye, target, fov } = scene.camera;
    renderer
        .render(&Scene {
            camera: Camera { eye: eye + DVec3::X, target: target + DVec3::X, fov },
            ..make_close_up_scene()
        })
        .unwrap();
    renderer.cut();
    assert!(compute_rms_error(&draw_frames(&mut renderer, &mut scene, 1, |_| {}), &first) < 0.3);
}

#[test]
fn motion_vectors_include_camera_mesh_and_height_scale_changes() {
    let (previous, mut current) = (make_close_up_scene(), make_close_up_scene());
    current.camera.eye.x += 0.05;
    current.materials[0].height_scale = 1.0;
    current.reliefs[1].position.z += 0.06;
    current.blocks[2].position.x += 0.2;
    let mut renderer = create_renderer(SIZE.x, SIZE.y);
    renderer.settings.view = ViewMode::Motion;
    renderer.draw(&previous).unwrap();
    let motion = draw_frames(&mut renderer, &mut current, 1, |_| {});

    let project_point = |point: DVec3| {
        let ([right, up, forward], offset) = (previous.camera.axes(), point - previous.camera.eye);
        let focal = 0.5 * f64::from(SIZE.y) / 17.5_f64.to_radians().tan();
        0.5 * SIZE.as_dvec2() + focal * dvec2(offset.dot(right), -offset.dot(up)) / offset.dot(forward)
    };
    let compute_expected_motion = |pixel: DVec2| {
        let ray = current.camera.ray(pixel, SIZE);
        let hit = current.cast_ray(current.camera.eye, ray, 100.0).unwrap();
        let hits_relief = |index: usize| {
            current.reliefs[index]
                .cast_ray(&current.materials[0], current.camera.eye, ray, hit.distance + 1e-9)
                .is_some()
        };
        let lowered = hit.position.xz().extend(0.68 + 0.9 * (hit.position.y - 0.68)).xzy();
        let previous_position = match (hits_relief(0), hits_relief(1)) {
            (true, _) => lowered,
            (_, true) => lowered - DVec3::Z * 0.06,
            _ if hit.position.y.abs() < 1e-6 => hit.position - DVec3::X * 0.2,
            _ => hit.position,
        };
        project_point(previous_position) - pixel
    };
    // Motion vectors are dilated: each pixel takes that of the nearest surface in its 3 x 3 neighborhood.
    let mismatches = enumerate_pixels(&motion).filter(|&(coord, [red, green, ..])| {
        let rendered = (dvec2(red.into(), green.into()) / 255.0 - 0.5) * 16.0;
        !(0..9).any(|k| {
            compute_expected_motion(coord.as_dvec2() + dvec2(f64::from(k % 3), f64::from(k / 3)) - 0.5)
                .abs_diff_eq(rendered, 0.15)
        })
    });
    let mismatches = mismatches.count();
    assert!(mismatches < motion.pixels.len() / 30, "{mismatches} pixels");
}

#[test]
fn render_is_independent_of_previous_frames() {
    let mut reused_renderer = create_renderer(SIZE.x, SIZE.y);
    draw_frames(&mut reused_renderer, &mut exhibit::scene(), 5, |scene| scene.sun.direction.x += 0.1);
    assert!(
        reused_renderer.render(&make_close_up_scene()).unwrap()
            == create_renderer(SIZE.x, SIZE.y).render(&make_close_up_scene()).unwrap()
    );
}

#[test]
fn zero_size_frames_are_skipped_and_drawing_resumes() {
    let (mut renderer, scene) = (create_renderer(0, 0), exhibit::scene());
    for size in [UVec2::ZERO, UVec2::new(120, 0)] {
        renderer.settings.size = size;
        renderer.draw(&scene).unwrap();
        assert!(renderer.screenshot().is_err());
    }
    renderer.settings.size = UVec2::new(800, 600);
    renderer.draw(&scene).unwrap();
    assert_eq!(renderer.screenshot().unwrap().size, UVec2::new(800, 600));
}

#[test]
fn failed_frame_leaves_no_image_and_restarts_accumulation() {
    let (mut renderer, scene) = (create_renderer(16, 16), cuesta::exhibit::scene());
    let invalid_scene = Scene { camera: Camera { fov: -1.0, ..scene.camera }, ..scene.clone() };
    assert!(renderer.draw(&invalid_scene).is_err() && renderer.screenshot().is_err());
    renderer.render(&scene).unwrap();
    assert!(renderer.is_settled() && renderer.screenshot().is_ok());
    assert!(renderer.draw(&invalid_scene).is_err() && !renderer.is_settled());
}
