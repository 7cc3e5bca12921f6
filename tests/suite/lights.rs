//! Forward+ light culling, against a brute-force sum over all lights.

use std::f32::consts::PI;

use cuesta::glam::{DVec3, Quat, Vec3, dvec3};
use cuesta::{Block, Camera, Environment, FlatLight, Light, MAX_LIGHTS, Scene, Spot, ViewMode, exhibit};

use crate::harness::{create_single_sample_renderer, enumerate_pixels, get_rgb};

const ALBEDO: Vec3 = Vec3::new(0.7, 0.5, 0.3);
const ROUGHNESS: f32 = 0.6;
const METALLIC: f32 = 0.25;

fn compute_reference_radiance(light: &Light, position: Vec3, normal: Vec3, eye: Vec3) -> Vec3 {
    let (l, distance) = (light.position.as_vec3() - position).normalize_and_length();
    let v = (eye - position).normalize();
    let h = (l + v).normalize();
    let (nl, nv, nh, lh) = (normal.dot(l), normal.dot(v), normal.dot(h), l.dot(h));
    if nl <= 0.0 || distance >= light.range {
        return Vec3::ZERO;
    }
    let f90 = 0.5 + 2.0 * ROUGHNESS * lh * lh;
    let diffuse = ALBEDO * (1.0 - METALLIC) / PI
        * [nl, nv].map(|c| 1.0 + (f90 - 1.0) * (1.0 - c).powi(5)).iter().product::<f32>();
    let alpha = ROUGHNESS * ROUGHNESS;
    let ggx = alpha * alpha / (PI * (nh * nh * (alpha * alpha - 1.0) + 1.0).powi(2));
    let visibility = 0.5 / ((1.0 - alpha) * 2.0 * nl * nv + alpha * (nl + nv));
    let f0 = Vec3::splat(0.04).lerp(ALBEDO, METALLIC);
    let specular = (f0 + (1.0 - f0) * (1.0 - lh).powi(5)) * ggx * visibility;

    let falloff = (1.0 - (distance / light.range).powi(4)).powi(2) / (distance * distance);
    let cone = light.spot.map_or(1.0, |Spot { direction, inner, outer }| {
        let [inner, outer] = [inner, outer].map(|angle| angle.to_radians().cos());
        ((-l.dot(direction.normalize()) - outer) / (inner - outer)).clamp(0.0, 1.0).powi(2)
    });
    (diffuse + specular) * nl * PI * light.energy * light.color * falloff * cone
}

/// Randomly rotated boxes lit only by `light_count` lights of varied range, around and behind the camera.
fn make_light_scene(light_count: usize, extent: f64, fov: f64) -> Scene {
    let mut rng = fastrand::Rng::with_seed(light_count as u64);
    let mut random_vector = move || dvec3(rng.f64(), rng.f64(), rng.f64());
    let make_block = |position, size, rotation| Block {
        rotation,
        roughness: ROUGHNESS,
        metallic: METALLIC,
        ..Block::new(position, size, ALBEDO)
    };
    let mut blocks = vec![make_block(dvec3(0.0, -0.5, 0.0), Vec3::new(60.0, 1.0, 60.0), Quat::IDENTITY)];
    blocks.extend((0..12).map(|_| {
        make_block(
            (random_vector() - 0.5) * dvec3(16.0, 2.0, 10.0),
            Vec3::splat(1.5),
            Quat::from_scaled_axis(random_vector().as_vec3()),
        )
    }));
    let make_light = |index: usize| {
        let spot = index.is_multiple_of(3).then(|| Spot {
            direction: (random_vector() - 0.5).as_vec3(),
            inner: 15.0,
            outer: 50.0,
        });
        let range = if index.is_multiple_of(200) { 40.0 } else { 0.3 + 3.0 * random_vector().x as f32 };
        let position = (random_vector() - 0.5) * dvec3(extent, 2.0, extent) + DVec3::Y * 1.2;
        Light { position, color: random_vector().as_vec3(), energy: 0.2, range, spot }
    };
    let mut scene = Scene {
        camera: Camera { eye: dvec3(1.0, 2.5, 9.0), target: DVec3::ZERO, fov },
        environment: Environment::Flat(FlatLight { ambient: Vec3::ZERO, background: Vec3::ZERO, reflections: false }),
        lights: (0..light_count).map(make_light).collect(),
        reliefs: Vec::new(),
        blocks,
        ..exhibit::scene()
    };
    scene.sun.energy = 0.0;
    scene
}

#[test]
fn light_culling_matches_brute_force_sum() {
    // The last case puts every light in the same few tiles, which would overflow a fixed-length light list.
    for (light_count, extent, fov, [width, height]) in [
        (1, 2.0, 50.0, [70, 40]),
        (33, 20.0, 50.0, [200, 130]),
        (4096, 50.0, 100.0, [130, 70]),
        (MAX_LIGHTS, 1.0, 160.0, [40, 9]),
    ] {
        let scene = make_light_scene(light_count, extent, fov);
        let mut renderer = create_single_sample_renderer(width, height, ViewMode::Lit);
        let [lit, positions, normals] = [ViewMode::Lit, ViewMode::Position, ViewMode::Normal].map(|view| {
            renderer.settings.view = view;
            renderer.render_values(&scene).unwrap()
        });
        assert!(lit.pixels.iter().any(|pixel| pixel[0] > 1e-3), "{light_count} lights illuminate no pixel");
        for (pixel, rendered) in enumerate_pixels(&lit).filter(|(_, rendered)| rendered[3] == 1.0) {
            let [position, normal] = [&positions, &normals].map(|image| get_rgb(image.at(pixel.x, pixel.y)));
            let expected: Vec3 = scene
                .lights
                .iter()
                .map(|light| compute_reference_radiance(light, position, normal, scene.camera.eye.as_vec3()))
                .sum();
            let tolerance = 1e-5 + 2e-3 * expected.max_element();
            assert!(
                get_rgb(rendered).abs_diff_eq(expected, tolerance),
                "{light_count} lights, {pixel}: {rendered:?}, expected {expected}"
            );
        }
    }
}

#[test]
fn light_count_above_limit_is_rejected() {
    let scene = Scene { lights: vec![Light::default(); MAX_LIGHTS + 1], ..exhibit::scene() };
    let error = create_single_sample_renderer(8, 8, ViewMode::Lit).render(&scene).unwrap_err().to_string();
    assert!(error.contains("the limit is 16384"), "{error}");
}
