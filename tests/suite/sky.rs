//! Atmospheric scattering, sky lighting and soft shadows, against analytic and numerical references.

use std::f64::consts::PI;

use cuesta::glam::{DVec3, Quat, Vec3, dvec3, vec3};
use cuesta::{Atmosphere, Block, Camera, Environment, FlatLight, Picture, Scene, Sun, ViewMode, Water};

use crate::harness::{create_renderer, create_single_sample_renderer, draw_and_list_passes, enumerate_pixels, get_rgb};

fn make_sun(elevation: f32, energy: f32) -> Sun {
    Sun { direction: Sun::direction_at(0.0, elevation), color: Vec3::ONE, energy }
}

fn make_camera(eye: DVec3, direction: Vec3, fov: f64) -> Camera {
    Camera { eye, target: eye + direction.as_dvec3(), fov }
}

fn make_sky(haze: f32) -> Environment {
    Environment::Sky(Atmosphere { haze, clouds: 0.0, aerial_perspective: 1.0, ..Atmosphere::default() })
}

/// Integrates the radiance in `image` into irradiance / pi on a plane perpendicular to the view direction.
fn integrate_irradiance(image: &Picture<f32>, camera: &Camera) -> DVec3 {
    let side = 2.0 * (camera.fov / 2.0).to_radians().tan() / f64::from(image.size.y);
    let weighted = enumerate_pixels(image).map(|(coord, pixel)| {
        let off_axis = (coord.as_dvec2() + 0.5 - image.size.as_dvec2() / 2.0) * side;
        get_rgb(pixel).as_dvec3() * side * side / (1.0 + off_axis.length_squared()).powi(2)
    });
    weighted.sum::<DVec3>() / PI
}

/// Extinction coefficient per metre (Rayleigh, Mie and ozone), as in docs/sky.md.
fn compute_extinction(altitude: f64, haze: f64) -> DVec3 {
    dvec3(6.2e-6, 12.8e-6, 29.4e-6) * (-altitude / 8e3).exp()
        + dvec3(26e-6, 30e-6, 36e-6) * haze * (-altitude / 1.5e3).exp()
        + dvec3(1.1e-6, 1.9e-6, 0.1e-6) * (1.0 - (altitude - 25e3).abs() / 15e3).max(0.0)
}

#[test]
fn sun_transmittance_matches_integrated_optical_depth() {
    let mut renderer = create_single_sample_renderer(64, 64, ViewMode::Lit);
    for (altitude, elevation, haze) in [
        (5.0, 90.0, 1.0),
        (5.0, 30.0, 1.0),
        (5.0, 5.0, 1.0),
        (400.0, 2.0, 1.0),
        (3e3, 0.0, 1.0),
        (20e3, 40.0, 1.0),
        (20e3, -2.5, 1.0),
        (5.0, 15.0, 8.0),
    ] {
        let sun = make_sun(elevation, 0.1);
        let camera = make_camera(DVec3::Y * altitude, sun.direction, 0.6);
        let scene = Scene { sun, camera, environment: make_sky(haze), ..Scene::default() };
        let measured = integrate_irradiance(&renderer.render_values(&scene).unwrap(), &camera) / 0.1;

        let (start, stride) = (DVec3::Y * (6360e3 + altitude), sun.direction.as_dvec3() * 20.0);
        let heights = (0..).map(|step| (start + stride * (f64::from(step) + 0.5)).length() - 6360e3);
        let optical_depth: DVec3 = heights
            .take_while(|&height| height < 100e3)
            .map(|height| 20.0 * compute_extinction(height, haze.into()))
            .sum();
        let expected = (-optical_depth).exp();
        let is_within_tolerance = (measured - expected).abs().cmple(0.015 * expected + 1e-3).all();
        assert!(is_within_tolerance, "{elevation} degrees from {altitude} m: {measured}, expected {expected}");
    }
}

#[test]
fn zenith_radiance_matches_rayleigh_single_scattering() {
    let environment = Environment::Sky(Atmosphere {
        haze: 0.0,
        clouds: 0.0,
        ground_color: Some(Vec3::ZERO),
        ..Atmosphere::default()
    });
    let scene = Scene {
        sun: make_sun(30.0, 1.0),
        camera: make_camera(DVec3::Y, Vec3::Y, 1.0),
        environment,
        ..Scene::default()
    };
    let [red, _, blue, alpha] =
        create_single_sample_renderer(1, 1, ViewMode::Lit).render_values(&scene).unwrap().at(0, 0);

    // Single scattering in a flat layer, 60 degrees from the sun, under the ozone. Further orders add a little.
    let (optical_depth, ozone) = (6.2e-3_f32 * 8.0, 1.1e-3_f32 * 15.0);
    let single_scattering =
        3.0 / 16.0 * 1.25 * ((-optical_depth).exp() - (-2.0 * optical_depth).exp()) * (-2.0 * ozone).exp();
    assert!((1.0..1.25).contains(&(red / single_scattering)), "{red}, expected {single_scattering}");
    assert!(blue > 3.0 * red && alpha == 0.0);
}

#[test]
fn aerial_perspective_attenuates_contrast_by_transmittance() {
    let mut renderer = create_single_sample_renderer(1, 1, ViewMode::Lit);
    let map = cuesta::Landscape::new(cuesta::Heightmap::from_fn([2, 2].into(), [1.0, 1.0].into(), |_| 0.0).unwrap());
    let (low, high) = ([100.0, 100.0, 9e3], [20e3, 500.0, 15e3]);
    for ([eye, wall, distance], landscape, extinction_scale) in
        [(low, None, 1.0), (low, Some(&map), 1.0), (high, None, 1.0), (high, Some(&map), 0.35)]
    {
        let (eye, wall) = (DVec3::Y * eye, dvec3(0.0, wall, distance));
        let mut measure_contrast = |aerial_perspective| {
            let [white, black] = [Vec3::ONE, Vec3::ZERO].map(|albedo| Scene {
                sun: make_sun(30.0, 1.0),
                camera: Camera { eye, target: wall, fov: 0.2 },
                environment: Environment::Sky(Atmosphere { aerial_perspective, ..Atmosphere::default() }),
                blocks: vec![Block::new(wall, vec3(100.0, 100.0, 1.0), albedo)],
                landscape: landscape.cloned(),
                ..Scene::default()
            });
            let mut render_radiance = |scene| get_rgb(renderer.render_values(scene).unwrap().at(0, 0)).as_dvec3();
            render_radiance(&white) - render_radiance(&black)
        };
        let measured = measure_contrast(1.0) / measure_contrast(0.0);
        let mean: DVec3 =
            (0..1000).map(|step| compute_extinction(eye.lerp(wall, (f64::from(step) + 0.5) / 1e3).y, 1.0) / 1e3).sum();
        let expected = (-mean * extinction_scale * eye.distance(wall)).exp();
        assert!(measured.abs_diff_eq(expected, 0.015), "from {eye}: {measured}, expected {expected}");
    }
}

#[test]
fn indirect_lighting_passes_white_furnace_test() {
    let blocks = (0..12_u8).map(|index| Block {
        rotation: Quat::from_rotation_y(0.5 * f32::from(index)) * Quat::from_rotation_x(0.7),
        roughness: f32::from(index % 4) / 3.0,
        metallic: f32::from(index / 4) / 2.0,
        ..Block::new(dvec3(f64::from(index % 4) - 1.5, f64::from(index / 4) - 1.0, -4.0), Vec3::splat(0.6), Vec3::ONE)
    });
    let radiance = vec3(0.5, 1.0, 2.0);
    let mut scene = Scene {
        sun: make_sun(45.0, 0.0),
        camera: make_camera(DVec3::ZERO, -Vec3::Z, 55.0),
        blocks: blocks.collect(),
        ..Scene::default()
    };
    let mut renderer = create_single_sample_renderer(96, 72, ViewMode::Lit);
    for reflections in [true, false] {
        scene.environment = Environment::Flat(FlatLight { ambient: radiance, background: radiance, reflections });
        let image = renderer.render_values(&scene).unwrap();
        let mismatch_count =
            image.pixels.iter().filter(|&&pixel| !(get_rgb(pixel) / radiance).abs_diff_eq(Vec3::ONE, 0.005)).count();
        assert!(
            if reflections { mismatch_count == 0 } else { mismatch_count > 500 },
            "{mismatch_count} pixels differ from the background"
        );
    }
}

#[test]
fn specular_brdf_conserves_energy() {
    let mut renderer = create_single_sample_renderer(400, 400, ViewMode::Lit);
    let camera = make_camera(DVec3::Y, -Vec3::Y, 165.0);
    let environment = Environment::Flat(FlatLight { ambient: Vec3::ZERO, background: Vec3::ZERO, reflections: true });
    for (roughness, min_reflectance) in [(0.3, 0.95), (0.5, 0.85), (1.0, 0.3)] {
        let floor = Block { roughness, metallic: 1.0, ..Block::new(-DVec3::Y, vec3(40.0, 2.0, 40.0), Vec3::ONE) };
        let scene = Scene { sun: make_sun(60.0, 1.0), camera, environment, blocks: vec![floor], ..Scene::default() };
        let reflectance =
            integrate_irradiance(&renderer.render_values(&scene).unwrap(), &camera).y / 60_f64.to_radians().sin();
        assert!((min_reflectance..=1.005).contains(&reflectance), "roughness {roughness} returns {reflectance}");
    }
}

#[test]
fn sky_irradiance_matches_rendered_sky() {
    // The sun is just below the horizon, so the sky is the only light source and is at its least uniform.
    let mut scene = Scene {
        sun: make_sun(-1.0, 3.0),
        environment: make_sky(1.0),
        camera: make_camera(DVec3::Y * 3.0, Vec3::Y, 165.0),
        ..Scene::default()
    };
    let mut renderer = create_single_sample_renderer(128, 128, ViewMode::Lit);
    let incident = integrate_irradiance(&renderer.render_values(&scene).unwrap(), &scene.camera);

    scene.blocks.push(Block::new(DVec3::ZERO, vec3(100.0, 1.0, 100.0), Vec3::ONE));
    scene.camera.target = DVec3::ZERO;
    let reflected = get_rgb(renderer.render_values(&scene).unwrap().at(64, 64)).as_dvec3();
    assert!((reflected / incident).abs_diff_eq(DVec3::splat(1.05), 0.12), "{reflected} of {incident}");
}

#[test]
fn ground_bounce_lights_downward_faces() {
    let mut renderer = create_single_sample_renderer(1, 1, ViewMode::Lit);
    let [red_ground, black_ground] = [vec3(0.5, 0.0, 0.0), Vec3::ZERO].map(Some).map(|ground_color| {
        let scene = Scene {
            camera: make_camera(DVec3::Y, Vec3::Y, 10.0),
            environment: Environment::Sky(Atmosphere { ground_color, ..Atmosphere::default() }),
            blocks: vec![Block::new(DVec3::Y * 5.0, Vec3::ONE, Vec3::splat(0.2))],
            ..Scene::default()
        };
        get_rgb(renderer.render_values(&scene).unwrap().at(0, 0))
    });
    let gain = red_ground / black_ground;
    assert!(gain.x > 2.0 && (gain.y - 1.0).abs() < 0.01, "{gain}");
}

#[test]
fn sky_radiance_is_finite_for_all_sun_elevations_and_altitudes() {
    let mut renderer = create_single_sample_renderer(24, 24, ViewMode::Lit);
    let mut rng = fastrand::Rng::with_seed(5);
    let elevations = [-90.0, -30.0, -12.0, -6.0, -2.0, -0.27, 0.0, 0.27, 3.0, 45.0, 89.99, 90.0];
    for (index, haze) in [0.0, 1.0, 50.0].into_iter().flat_map(|haze| [haze; 24]).enumerate() {
        let altitude = [-50.0, 0.0, 1e-3, 2.0, 3e3, 20e3, 5e6][index % 7];
        let direction = rng.choice([Vec3::Y, -Vec3::Y, -Vec3::Z, Vec3::Z]).unwrap();
        let camera = make_camera(DVec3::Y * altitude, direction, 120.0);
        let glossy_block = Block {
            roughness: 0.1,
            ..Block::new(camera.eye + 9.0 * direction.as_dvec3(), Vec3::splat(4.0), Vec3::ONE)
        };
        let scene = Scene {
            sun: make_sun(elevations[index % 12], 0.01),
            camera,
            environment: Environment::Sky(Atmosphere { haze, clouds: rng.f32(), ..Atmosphere::default() }),
            water: (index % 24 >= 12).then(|| Water::at(0.0)),
            blocks: vec![glossy_block],
            ..Scene::default()
        };
        // Clamping turns NaN into the clamp's limit, which far exceeds the radiance of this sun's disc.
        let image = renderer.render_values(&scene).unwrap();
        assert!(image.pixels.as_flattened().iter().all(|value| (0.0..1e3).contains(value)), "{scene:?}");
    }
}

#[test]
fn zenith_radiance_decreases_with_sun_elevation_and_stays_positive() {
    let mut renderer = create_single_sample_renderer(1, 1, ViewMode::Lit);
    let zenith = [60.0, 20.0, 5.0, 0.0, -3.0, -6.0, -40.0].map(|elevation| {
        let scene = Scene {
            sun: make_sun(elevation, 3.0),
            environment: make_sky(1.0),
            camera: make_camera(DVec3::Y, Vec3::Y, 1.0),
            ..Scene::default()
        };
        get_rgb(renderer.render_values(&scene).unwrap().at(0, 0))
    });
    assert!(
        zenith.is_sorted_by(|a, b| a.z > b.z) && zenith.iter().all(|sky| sky.z > sky.x && sky.x > 0.0),
        "{zenith:?}"
    );
}

#[test]
fn aerial_perspective_leaves_no_dark_fringe_at_msaa_edges() {
    let mut renderer = create_renderer(48, 48);
    renderer.settings.taa = false;
    let far = Block {
        rotation: Quat::from_rotation_z(0.3),
        ..Block::new(dvec3(0.0, 400.0, -40e3), Vec3::splat(300.0), Vec3::ZERO)
    };
    let camera = Camera { eye: DVec3::Y * 10.0, target: far.position, fov: 0.8 };
    let mut scene = Scene { camera, environment: make_sky(5.0), ..Scene::default() };
    let sky_only = renderer.render_values(&scene).unwrap();
    scene.blocks.push(far);
    let with_block = renderer.render_values(&scene).unwrap();
    assert_eq!(with_block.at(24, 24)[3], 1.0);
    for ((coord, actual), expected) in enumerate_pixels(&with_block).zip(&sky_only.pixels) {
        assert!((actual[1] / expected[1] - 1.0).abs() < 0.08, "{coord}: {actual:?}, expected {expected:?}");
    }
}

#[test]
fn atmosphere_luts_are_recomputed_only_when_inputs_change() {
    let (mut renderer, mut scene) = (create_single_sample_renderer(8, 8, ViewMode::Lit), Scene::default());
    let mut detect_lut_passes = |scene: &Scene| {
        let passes = draw_and_list_passes(&mut renderer, scene);
        ["sky/transmittance", "sky/daylight", "sky/eye dome"].map(|name| passes.iter().any(|pass| pass == name))
    };
    assert_eq!(detect_lut_passes(&scene), [true; 3]);
    scene.camera.eye.x += 500.0;
    assert_eq!(detect_lut_passes(&scene), [false; 3]);
    scene.camera.eye.y += 500.0;
    assert_eq!(detect_lut_passes(&scene), [false, false, true]);
    scene.sun = make_sun(10.0, 3.0);
    assert_eq!(detect_lut_passes(&scene), [false, true, true]);
    scene.environment = make_sky(2.0);
    assert_eq!(detect_lut_passes(&scene), [true; 3]);
}

#[test]
fn pcss_penumbra_widens_with_blocker_distance() {
    let mut renderer = create_single_sample_renderer(320, 180, ViewMode::Shadows);
    // Returns the penumbra width (10% to 90% visibility) of a roof's edge and the offset of its 50% point, in metres.
    let mut measure_penumbra = |height: f64| {
        let floor = Block::new(-DVec3::Y, vec3(400.0, 2.0, 400.0), Vec3::ONE);
        let roof = Block::new(dvec3(10.0, height, -height / 3_f64.sqrt()), vec3(20.0, 0.02, 20.0), Vec3::ONE);
        let camera =
            Camera { eye: dvec3(0.0, 0.4, 1.96), target: DVec3::ZERO, fov: 2.0 * 0.45_f64.atan().to_degrees() };
        let scene = Scene { sun: make_sun(60.0, 3.0), camera, blocks: vec![floor, roof], ..Scene::default() };
        let image = renderer.render_values(&scene).unwrap();
        // A pixel is a centimetre wide at the target.
        let columns = (110..210).map(|x| (87..93).map(|y| image.at(x, y)[0]).sum::<f32>() / 6.0);
        let (partial, lit) = (columns.clone().filter(|light| (0.1..0.9).contains(light)).count(), columns.sum::<f32>());
        (partial as f32 * 0.01, lit * 0.01 - 0.5)
    };
    let [near, far] = [0.5, 25.0].map(&mut measure_penumbra);
    // A disc of radius 0.007 goes from 10% to 90% over 1.37 radii, and the light has travelled 25 m / sin 60.
    assert!(near.0 < 0.12 && (far.0 - 1.37 * 0.007 * 28.9).abs() < 0.08, "{near:?} {far:?}");
    assert!(near.1.abs() < 0.04 && far.1.abs() < 0.04, "{near:?} {far:?}");
}

#[test]
fn clouds_are_white_by_day_and_red_after_sunset() {
    let mut renderer = create_single_sample_renderer(32, 32, ViewMode::Lit);
    let mut measure_red_blue_ratio = |elevation, clouds| {
        let environment = Environment::Sky(Atmosphere { clouds, ..Atmosphere::default() });
        let scene = Scene {
            sun: make_sun(elevation, 3.0),
            camera: make_camera(DVec3::Y, Vec3::Y, 60.0),
            environment,
            ..Scene::default()
        };
        let light = integrate_irradiance(&renderer.render_values(&scene).unwrap(), &scene.camera);
        light.x / light.z
    };
    let [clear, day, dusk] =
        [measure_red_blue_ratio(30.0, 0.0), measure_red_blue_ratio(30.0, 1.0), measure_red_blue_ratio(-1.5, 1.0)];
    assert!(clear < 0.4 && (0.7..1.0).contains(&day) && dusk > 1.5, "{clear} {day} {dusk}");
}
