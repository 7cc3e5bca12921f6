//! Water, against the laws of Fresnel, Snell and Beer.

use cuesta::glam::{DVec3, Vec3, dvec3, vec3};
use cuesta::{Block, Camera, Environment, FlatLight, Scene, Sun, ViewMode, Water};

use crate::harness::{create_renderer, create_single_sample_renderer, get_rgb};

/// Black water at level 0 without waves, under a uniform radiance of 1 and no sun.
fn make_water_scene(eye: DVec3, fov: f64) -> Scene {
    Scene {
        camera: Camera { eye, target: DVec3::ZERO, fov },
        sun: Sun { energy: 0.0, ..Sun::default() },
        environment: Environment::Flat(FlatLight { ambient: Vec3::ONE, background: Vec3::ONE, reflections: false }),
        water: Some(Water { color: Vec3::ZERO, waves: 0.0, ..Water::at(0.0) }),
        ..Scene::default()
    }
}

fn make_white_ground(top: f64) -> Block {
    Block::new(DVec3::Y * (top - 0.5), vec3(4000.0, 1.0, 4000.0), Vec3::ONE)
}

#[test]
fn water_reflectance_matches_fresnel_equations() {
    let mut renderer = create_single_sample_renderer(1, 1, ViewMode::Lit);
    for degrees in [0.0_f64, 30.0, 50.0, 70.0, 80.0, 88.0] {
        let (sine, cosine) = degrees.to_radians().sin_cos();
        let refracted = (1.0 - (sine / 1.33).powi(2)).sqrt();
        let polarized =
            [(cosine, 1.33 * refracted), (refracted, 1.33 * cosine)].map(|(a, b)| ((a - b) / (a + b)).powi(2));
        let expected = (polarized[0] + polarized[1]) as f32 / 2.0;
        let [reflectance, .., alpha] =
            renderer.render_values(&make_water_scene(100.0 * dvec3(0.0, cosine, sine), 1.0)).unwrap().at(0, 0);
        // The shader has Schlick's approximation.
        assert!(
            (reflectance - expected).abs() < 0.01 + 0.15 * expected && alpha == 1.0,
            "{degrees}: {reflectance}, expected {expected}"
        );
    }
}

#[test]
fn water_absorption_follows_beer_lambert_law_and_is_strongest_in_red() {
    let mut renderer = create_single_sample_renderer(1, 1, ViewMode::Lit);
    let mut scene = make_water_scene(DVec3::Y * 30.0, 1.0);
    let mut render_at_depth = |depth: f32| {
        scene.blocks = vec![make_white_ground((-depth).into())];
        get_rgb(renderer.render_values(&scene).unwrap().at(0, 0))
    };
    for depth in [0.5, 2.0, 8.0] {
        // The path length is twice the depth, and the clarity is 5 m.
        let (actual, expected) = (render_at_depth(depth), 0.02 + 0.98 * (-2.0 * depth / 5.0_f32).exp());
        assert!((actual.y - expected).abs() < 0.003 && actual.x < actual.y, "{depth} m: {actual}, expected {expected}");
    }
    // Terrain above the water level is unchanged, and the shoreline is continuous.
    assert_eq!(render_at_depth(-0.05), Vec3::ONE);
    assert!(render_at_depth(0.02).abs_diff_eq(Vec3::ONE, 0.005));
}

#[test]
fn flat_terrain_at_water_level_renders_as_deep_water() {
    let mut renderer = create_renderer(40, 30);
    renderer.settings.taa = false;
    let mut scene = make_water_scene(dvec3(300.0, 700.0, 900.0), 30.0);
    let open_sea = renderer.render_values(&scene).unwrap();
    scene.blocks.push(make_white_ground(0.0));
    for (actual, expected) in renderer.render_values(&scene).unwrap().pixels.into_iter().zip(open_sea.pixels) {
        assert!(get_rgb(actual).abs_diff_eq(get_rgb(expected), 1e-3), "{actual:?}, expected {expected:?}");
    }
}

#[test]
fn sun_highlight_is_in_the_mirror_direction() {
    let mut scene = make_water_scene(dvec3(0.0, 5e3, 5e3), 40.0);
    scene.sun = Sun { direction: Sun::direction_at(0.0, 45.0), ..Sun::default() };
    scene.water = Some(Water { waves: 0.1, ..Water::at(0.0) });
    let image = create_single_sample_renderer(21, 21, ViewMode::Lit).render_values(&scene).unwrap();
    let brightest = (0..441).max_by(|&a, &b| image.pixels[a][1].total_cmp(&image.pixels[b][1]));
    assert_eq!(brightest, Some(220));
    assert!(image.at(10, 10)[1] > 100.0 * image.at(0, 10)[1]);
}

#[test]
fn ssr_reflects_geometry_at_mirrored_position() {
    let mut scene = make_water_scene(dvec3(0.0, 1.0, 100.0), 20.0);
    scene.blocks.push(Block::new(DVec3::ZERO, vec3(10.0, 16.0, 1.0), Vec3::X));
    let image = create_single_sample_renderer(64, 64, ViewMode::Lit).render_values(&scene).unwrap();
    let count_red_rows =
        |rows: std::ops::Range<u32>| rows.filter(|&y| image.at(32, y)[0] > 10.0 * image.at(32, y)[2]).count();
    // The block extends 8 m above the water, where a pixel spans 0.55 m.
    let (above, below) = (count_red_rows(0..32), count_red_rows(32..64));
    assert!((14..=15).contains(&above) && above.abs_diff(below) <= 1, "{above} {below}");
}

#[test]
fn water_is_rendered_only_in_lit_view() {
    let mut renderer = create_single_sample_renderer(16, 16, ViewMode::Lit);
    let with_water = Scene { blocks: vec![make_white_ground(-3.0)], ..make_water_scene(dvec3(0.0, 10.0, 40.0), 60.0) };
    let without_water = Scene { water: None, ..with_water.clone() };
    for view in [ViewMode::Lit, ViewMode::Albedo, ViewMode::Normal, ViewMode::Position, ViewMode::Shadows] {
        renderer.settings.view = view.clone();
        let [with_water, without_water] =
            [&with_water, &without_water].map(|scene| renderer.render_values(scene).unwrap().pixels);
        assert_eq!(with_water != without_water, view == ViewMode::Lit, "{view}");
    }
}
