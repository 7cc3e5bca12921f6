//! Culling, shadows and grass.

use cuesta::glam::{DVec3, Vec3};
use cuesta::{
    Camera, Fractal, NoiseLayer, Scene, Shape, Sun, Surface, TerrainMaterial, TerrainType, ViewMode, VoxelWorld,
};

use super::{make_top_down_camera, make_voxel_scene};
use crate::harness::{create_renderer, create_single_sample_renderer, enumerate_pixels};

fn make_solid_color_scene(world: VoxelWorld, blades: f32) -> Scene {
    let material = TerrainMaterial { blades, ..TerrainMaterial::plain("turf", Vec3::splat(0.2)) };
    Scene { surface: Surface::new(vec![material], vec![TerrainType::new("turf", "turf")]), ..make_voxel_scene(world) }
}

/// From a height of 1 m, most quads are subpixel, and small-primitive culling removes most of those.
#[test]
fn small_primitive_culling_leaves_no_sample_uncovered() {
    let hills = vec![NoiseLayer::new(Fractal::new(7.0, 1), 0.2)];
    let world = VoxelWorld { hills, view_distance: 150.0, cell_pixels: 0.5, ..VoxelWorld::default() };
    let camera = Camera { eye: DVec3::Y, target: DVec3::new(30.0, -1.0, 17.0), fov: 6.0 };
    let scene = Scene { camera, ..make_solid_color_scene(world, 0.0) };
    let mut renderer = create_single_sample_renderer(96, 48, ViewMode::Albedo);
    for msaa in [1, 4] {
        renderer.settings.msaa = msaa;
        for (pixel, [red, ..]) in
            enumerate_pixels(&renderer.render_values(&scene).unwrap()).filter(|(pixel, _)| pixel.y > 2)
        {
            assert!((red - 0.2).abs() < 0.002, "{pixel} with {msaa} samples: {red}");
        }
    }
}

#[test]
fn image_is_unchanged_1000_km_from_origin() {
    let mut renderer = create_single_sample_renderer(64, 64, ViewMode::Normal);
    let [near, far] = [DVec3::ZERO, DVec3::new(1_000_448.0, 0.0, -1_000_448.0)].map(|shift| {
        let shapes = vec![Shape::sphere(shift + 1.375, 5.3)];
        let camera = Camera { eye: shift + DVec3::new(0.3125, 3.0, 14.0625), target: shift, fov: 50.0 };
        let world = VoxelWorld { shapes, view_distance: 60.0, ..VoxelWorld::default() };
        renderer.render_values(&Scene { camera, ..make_solid_color_scene(world, 0.0) }).unwrap().pixels
    });
    assert!(near.iter().any(|normal| normal[2] > 0.9) && near == far);
}

#[test]
fn wall_shadow_matches_its_height_and_cave_is_fully_shadowed() {
    let wall = Shape::cuboid(DVec3::new(-4.0, 0.0, 0.0), Vec3::new(8.0, 21.0, 90.0));
    let cave = Shape::sphere(DVec3::new(40.0, -15.0, 0.0), 9.0).carved();
    let world = VoxelWorld { ground: 0.5, shapes: vec![wall, cave], view_distance: 90.0, ..VoxelWorld::default() };
    let mut scene =
        Scene { camera: make_top_down_camera(DVec3::new(8.0, 0.5, 0.0), 16.0), ..make_solid_color_scene(world, 0.0) };
    scene.sun.direction = Sun::direction_at(270.0, 45.0);
    let mut renderer = create_single_sample_renderer(64, 64, ViewMode::Shadows);
    for (pixel, [sun, ..]) in enumerate_pixels(&renderer.render_values(&scene).unwrap()) {
        // The wall is 10 m high; meshing with 1 m cells rounds its top edge.
        match (pixel.x as f32 + 0.5) / 4.0 {
            1.0..9.0 => assert!(sun < 0.01, "{pixel}: {sun}"),
            10.5.. => assert!(sun > 0.99, "{pixel}: {sun}"),
            _ => {}
        }
    }
    for direction in [DVec3::new(1.0, -1.0, 0.1), DVec3::new(-1.0, -1.0, 0.1)] {
        scene.camera = Camera { eye: cave.centre, target: cave.centre + direction, fov: 100.0 };
        assert!(renderer.render_values(&scene).unwrap().pixels.iter().all(|pixel| pixel[0] < 0.01 && pixel[3] == 1.0));
    }
}

#[test]
fn grass_blades_have_requested_height_and_are_deterministic() {
    // With a level camera near the ground, the horizon is at the image center.
    let camera = Camera { eye: DVec3::new(0.0, 0.52, 0.0), target: DVec3::new(9.0, 0.52, 3.0), fov: 20.0 };
    let make_grass_scene = |blades, eye_offset| {
        let world = VoxelWorld { ground: 0.5, view_distance: 60.0, ..VoxelWorld::default() };
        let camera =
            Camera { eye: camera.eye + eye_offset * DVec3::Y, target: camera.target + eye_offset * DVec3::Y, ..camera };
        Scene { camera, ..make_solid_color_scene(world, blades) }
    };
    let mut single_sample_renderer = create_single_sample_renderer(96, 96, ViewMode::Lit);
    let mut count_pixels_above_horizon = |scene: &Scene| {
        enumerate_pixels(&single_sample_renderer.render_values(scene).unwrap())
            .filter(|(pixel, value)| pixel.y < 47 && value[3] == 1.0)
            .count()
    };
    assert_eq!(count_pixels_above_horizon(&make_grass_scene(0.0, 0.1)), 0);
    assert!(count_pixels_above_horizon(&make_grass_scene(0.2, 0.1)) > 500);
    assert_eq!(count_pixels_above_horizon(&make_grass_scene(0.2, 0.8)), 0);

    let [first, second] = [(); 2].map(|()| create_renderer(64, 64).render(&make_grass_scene(0.2, 0.5)).unwrap().pixels);
    assert!(first == second);
}
