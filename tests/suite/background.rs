//! The background of a flat environment is display-referred: post-processing applies to surfaces only.

use cuesta::glam::{DVec3, Quat, UVec2, Vec3, vec3};
use cuesta::{Block, Camera, Environment, FlatLight, Renderer, Scene, Sun, ViewMode, Water, srgb};

use crate::harness::{create_renderer, create_single_sample_renderer, enumerate_pixels};

const SIZE: u32 = 48;
/// sRGB bytes. AgX cannot produce the white or the saturated ones from any radiance.
const BACKGROUNDS: [[u8; 3]; 4] = [[255, 255, 255], [0, 0, 0], [255, 0, 0], [51, 102, 204]];

/// A tilted square of uniform radiance in the middle of the image, with the default post-processing.
fn make_square_scene(background: [u8; 3], radiance: f32) -> Scene {
    let [red, green, blue] = background.map(|byte| f32::from(byte) / 255.0);
    let light = FlatLight { background: srgb(red, green, blue), ambient: Vec3::splat(radiance), reflections: false };
    let mut square = Block::new(DVec3::NEG_Z * 10.0, vec3(2.6, 2.6, 0.01), Vec3::ONE);
    square.rotation = Quat::from_rotation_z(0.3);
    Scene {
        environment: Environment::Flat(light),
        sun: Sun { energy: 0.0, ..Sun::default() },
        camera: Camera { eye: DVec3::ZERO, target: DVec3::NEG_Z, fov: 30.0 },
        blocks: vec![square],
        ..Scene::default()
    }
}

/// Signed distance in pixels from the center of `pixel` to the square's nearest edge line; negative inside.
fn compute_edge_distance(scene: &Scene, pixel: UVec2) -> f32 {
    let pixels_per_meter = 0.5 * SIZE as f32 / (10.0 * 15_f32.to_radians().tan());
    let ray = scene.camera.ray(pixel.as_dvec2() + 0.5, UVec2::splat(SIZE));
    let offset = (scene.camera.eye + ray * (10.0 / -ray.z) - scene.blocks[0].position).as_vec3();
    ((scene.blocks[0].rotation.inverse() * offset).truncate().abs().max_element() - 1.3) * pixels_per_meter
}

fn decode_pixel(pixel: [u8; 4]) -> Vec3 {
    let [red, green, blue, _] = pixel.map(|byte| f32::from(byte) / 255.0);
    srgb(red, green, blue)
}

/// Pixels over `margin` pixels outside the square equal the background, and every pixel lies between the background and
/// the square's color, which excludes a halo.
fn assert_background_is_exact(renderer: &mut Renderer, scene: &Scene, background: [u8; 3], margin: f32) {
    let image = renderer.screenshot().unwrap();
    let foreground = image.at(SIZE / 2, SIZE / 2);
    for (pixel, actual) in enumerate_pixels(&image) {
        let context = format!("{actual:?} at {pixel}, background {background:?}, {:?}", renderer.settings);
        assert!(compute_edge_distance(scene, pixel) < margin || actual[..3] == background, "{context}");
        for channel in 0..3 {
            let (a, b) = (background[channel], foreground[channel]);
            // Dither and bloom vary the square's color by up to 3.
            assert!((a.min(b).saturating_sub(3)..=a.max(b).saturating_add(3)).contains(&actual[channel]), "{context}");
        }
    }
}

#[test]
fn flat_background_is_exact_up_to_silhouettes() {
    let mut renderer = create_renderer(SIZE, SIZE);
    for (msaa, taa, scale) in [(4, true, 1.0), (4, false, 1.0), (1, true, 1.0), (4, true, 1.5), (4, true, 0.5)] {
        (renderer.settings.msaa, renderer.settings.taa, renderer.settings.scale) = (msaa, taa, scale);
        for (background, radiance) in BACKGROUNDS.into_iter().zip([0.02, 0.5, 4.0, 0.02]) {
            let scene = make_square_scene(background, radiance);
            renderer.render(&scene).unwrap();
            // The upscaling filter has a radius of two internal pixels.
            assert_background_is_exact(&mut renderer, &scene, background, if scale < 1.0 { 5.0 } else { 1.0 });
        }
    }
}

#[test]
fn flat_background_is_exact_while_the_camera_moves() {
    let mut renderer = create_renderer(SIZE, SIZE);
    for background in BACKGROUNDS {
        let mut scene = make_square_scene(background, 0.02);
        renderer.render(&scene).unwrap();
        for _ in 0..8 {
            scene.camera.eye.x += 0.07;
            scene.camera.target.x += 0.07;
            renderer.draw(&scene).unwrap();
            // TAA clips the history to a 3 x 3 neighborhood.
            assert_background_is_exact(&mut renderer, &scene, background, 2.0);
        }
    }
}

#[test]
fn silhouette_pixels_blend_with_the_background_by_covered_area() {
    let scene = make_square_scene([255; 3], 0.02);
    let image = create_renderer(SIZE, SIZE).render(&scene).unwrap();
    let foreground = decode_pixel(image.at(SIZE / 2, SIZE / 2)).y;
    let edge_pixels: Vec<_> = enumerate_pixels(&image)
        .map(|(pixel, actual)| (compute_edge_distance(&scene, pixel), decode_pixel(actual).y))
        .filter(|(distance, _)| distance.abs() < 0.3)
        .collect();
    assert!(edge_pixels.len() > 30);
    let compute_error =
        |&(distance, actual): &(f32, f32)| ((1.0 - actual) / (1.0 - foreground) - (0.5 - distance)).abs();
    let mean_error = edge_pixels.iter().map(compute_error).sum::<f32>() / edge_pixels.len() as f32;
    assert!(mean_error < 0.04, "mean coverage error {mean_error}");
}

#[test]
fn flat_background_does_not_affect_exposure_or_bloom_of_surfaces() {
    let mut renderer = create_single_sample_renderer(SIZE, SIZE, ViewMode::Lit);
    let colors = BACKGROUNDS
        .map(|background| renderer.render(&make_square_scene(background, 0.02)).unwrap().at(SIZE / 2, SIZE / 2));
    assert!(colors.iter().all(|color| *color == colors[0]), "{colors:?}");
}

#[test]
fn water_in_front_of_the_background_is_post_processed() {
    let mut scene = make_square_scene([255; 3], 0.2);
    scene.blocks.clear();
    scene.water = Some(Water::at(-5.0));
    (scene.post.auto_exposure, scene.post.exposure) = (false, -20.0);
    let image = create_renderer(SIZE, SIZE).render(&scene).unwrap();
    for (pixel, actual) in enumerate_pixels(&image) {
        assert!(pixel.y >= SIZE / 2 - 1 || actual[..3] == [255; 3], "{actual:?} above the horizon at {pixel}");
        assert!(pixel.y <= SIZE / 2 + 1 || actual[..3] == [0; 3], "{actual:?} below the horizon at {pixel}");
    }
}
