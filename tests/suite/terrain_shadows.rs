//! A heightfield's shadow on everything else, and that of voxels far from the eye.

use cuesta::glam::{DVec2, DVec3, UVec2, Vec3, dvec3, vec3};
use cuesta::{Block, Camera, Environment, FlatLight, Heightmap, Landscape, Scene, Sun, ViewMode, VoxelWorld, Water};

use crate::harness::{create_single_sample_renderer, get_rgb};

/// The sun stands in the west, and its rays fall by this much in each metre.
const SUN_SLOPE: f64 = 0.25;

/// A map from -320 to 320 m, with a ridge 200 m high along x = -200. `compute_height` gives the rest by X.
fn create_ridge_scene(compute_height: fn(f64) -> f32) -> Scene {
    let compute_sample = |sample: UVec2| match 10.0 * f64::from(sample.x) - 320.0 {
        -220.0..=-200.0 => 200.0,
        x => compute_height(x),
    };
    let heightmap = Heightmap::from_fn(UVec2::splat(65), DVec2::splat(10.0), compute_sample).unwrap();
    Scene {
        landscape: Some(Landscape::new(heightmap)),
        sun: Sun { direction: vec3(-1.0, SUN_SLOPE as f32, 0.0).normalize(), color: Vec3::ONE, energy: 1.0 },
        environment: Environment::Flat(FlatLight { ambient: Vec3::ZERO, background: Vec3::ZERO, reflections: false }),
        ..Scene::default()
    }
}

/// The top of the ridge's shadow at `x`.
fn compute_shadow_height(x: f64) -> f64 {
    200.0 - SUN_SLOPE * (x + 200.0)
}

fn look_at(target: DVec3, offset: DVec3) -> Camera {
    Camera { eye: target + offset, target, fov: 1.0 }
}

#[test]
fn block_is_shadowed_up_to_the_height_of_the_shadow() {
    let (mut renderer, mut scene) =
        (create_single_sample_renderer(1, 1, ViewMode::Shadows), create_ridge_scene(|_| 0.0));
    // Over the map, and 180 m beyond its edge. The penumbra there is 12 m high.
    for x in [-100.0, 205.0, 500.0] {
        scene.blocks = vec![Block::new(dvec3(x + 5.0, 150.0, 0.0), vec3(10.0, 300.0, 10.0), Vec3::ONE)];
        for (offset, expected) in [(-20.0, 0.0), (-9.0, 0.0), (0.0, 0.5), (9.0, 1.0), (90.0, 1.0)] {
            scene.camera = look_at(dvec3(x, compute_shadow_height(x) + offset, 0.0), dvec3(-30.0, 0.0, 0.0));
            let visibility = renderer.render_values(&scene).unwrap().at(0, 0)[0];
            assert!((visibility - expected).abs() < 0.1, "{visibility} at x = {x}, {offset} m above the shadow");
        }
    }
}

#[test]
fn water_is_shadowed_over_the_map_and_beyond_it() {
    let (mut renderer, mut scene) = (create_single_sample_renderer(1, 1, ViewMode::Lit), create_ridge_scene(|_| 0.0));
    // The shadow ends at x = 400 on this level.
    scene.water = Some(Water { color: Vec3::ONE, waves: 0.0, ..Water::at(50.0) });
    let sunlit = 0.98 * scene.sun.direction.y;
    for (x, z, expected) in
        [(-280.0, 0.0, sunlit), (100.0, 0.0, 0.0), (350.0, 0.0, 0.0), (460.0, 0.0, sunlit), (100.0, 400.0, sunlit)]
    {
        scene.camera = look_at(dvec3(x, 50.0, z), dvec3(0.0, 100.0, 0.0));
        let radiance = get_rgb(renderer.render_values(&scene).unwrap().at(0, 0)).y;
        assert!((radiance - expected).abs() < 0.01, "{radiance} at ({x}, {z}), expected {expected}");
    }
}

#[test]
fn skirt_is_shadowed_across_a_hole() {
    // East of a hole, a plateau rises above the shadow, which ends at a height of 125 m on its wall.
    let mut scene = create_ridge_scene(|x| {
        if x >= 100.0 {
            180.0
        } else if x > -150.0 {
            f32::NAN
        } else {
            0.0
        }
    });
    let mut renderer = create_single_sample_renderer(1, 1, ViewMode::Lit);
    let mut measure_wall = |x: f64, y: f64| {
        scene.camera = look_at(dvec3(x, y, 0.0), dvec3(-30.0, 0.0, 0.0));
        get_rgb(renderer.render_values(&scene).unwrap().at(0, 0)).y
    };
    assert!(measure_wall(100.0, 105.0) < 1e-3 && measure_wall(100.0, 145.0) > 0.05);
    assert!(measure_wall(-320.0, -1.0) > 0.05, "the wall that faces the sun is lit");
}

#[test]
fn voxels_are_shadowed_out_to_the_view_distance() {
    // A slab at 100 m shadows level ground straight below it, 3 km from the eye.
    let target = dvec3(0.0, 0.0, -3000.0);
    let mut scene = Scene {
        voxels: Some(VoxelWorld { view_distance: 4000.0, hills: Vec::new(), ..VoxelWorld::default() }),
        blocks: vec![Block::new(target + DVec3::Y * 100.0, vec3(300.0, 1.0, 300.0), Vec3::ONE)],
        sun: Sun { direction: Vec3::Y, ..Sun::default() },
        ..Scene::default()
    };
    let mut renderer = create_single_sample_renderer(1, 1, ViewMode::Shadows);
    for (x, expected) in [(0.0, 0.0), (400.0, 1.0)] {
        scene.camera = Camera { eye: DVec3::Y * 60.0, target: target + DVec3::X * x, fov: 0.5 };
        assert_eq!(renderer.render_values(&scene).unwrap().at(0, 0), [expected, expected, expected, 1.0], "x = {x}");
    }
}
