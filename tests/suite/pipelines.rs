//! Pipelines depend on the scene and the settings, and not on the camera.

use cuesta::glam::{DVec2, DVec3, UVec2, Vec3, dvec3};
use cuesta::{Block, Camera, Heightmap, Landscape, Light, Scene, Style, Surface, ViewMode, VoxelWorld, exhibit};

use crate::harness::{create_renderer, draw_and_list_passes};

/// Starts looking at the sky from `start_height`, then descends toward the origin while turning. Returns every pass
/// that ran after the first frame and not in it.
fn assert_camera_motion_compiles_nothing(mut scene: Scene, start_height: f64, end_height: f64) -> Vec<String> {
    let mut renderer = create_renderer(48, 32);
    scene.camera = Camera { eye: DVec3::Y * start_height, target: DVec3::Y * 2.0 * start_height, fov: 50.0 };
    let first_passes = draw_and_list_passes(&mut renderer, &scene);
    let (compiled_count, mut later_passes) = (renderer.stats().pipelines_compiled, Vec::new());
    assert!(compiled_count > 0);
    for step in 0..=16 {
        let height = start_height * (end_height / start_height).powf(f64::from(step) / 16.0);
        let eye = dvec3(0.0, height, 3.0 * height);
        scene.camera = Camera { eye, target: eye * dvec3(0.0, 0.0, f64::from(step % 2) * 0.5), fov: 50.0 };
        renderer.draw_complete(&scene).unwrap();
        renderer.finish().unwrap();
        later_passes.extend(renderer.stats().gpu.passes.into_iter().map(|(name, _)| name));
    }
    assert_eq!(renderer.stats().pipelines_compiled, compiled_count);
    later_passes.retain(|name| !first_passes.contains(name));
    later_passes
}

#[test]
fn flight_over_heightfield_with_meshes_and_lights_compiles_nothing() {
    let compute_height = |sample: UVec2| -1.0 - ((sample.x as f32 / 9.0).sin() * (sample.y as f32 / 7.0).cos()).abs();
    let heightmap = Heightmap::from_fn(UVec2::splat(257), DVec2::splat(30.0), compute_height).unwrap();
    let surface = Surface::for_heightmap(&heightmap, Style::Temperate);
    let scene = Scene { landscape: Some(Landscape::new(heightmap)), surface, ..exhibit::scene() };
    let passes = assert_camera_motion_compiles_nothing(scene, 2000.0, 2.0);
    for name in ["light culling", "shadows", "heightfield albedo bake"] {
        assert!(passes.iter().any(|pass| pass == name), "{name} is not in {passes:?}");
    }
}

#[test]
fn flight_down_to_voxel_grass_compiles_nothing() {
    let voxels = Some(VoxelWorld { view_distance: 60.0, memory_mib: 16, ..VoxelWorld::default() });
    let lights = vec![Light { position: DVec3::Y, ..exhibit::lamps(1)[0] }];
    let mut scene =
        Scene { voxels, lights, blocks: vec![Block::new(DVec3::Y, Vec3::ONE, Vec3::ONE)], ..Scene::default() };
    scene.surface = Scene::meadow().surface;
    let passes = assert_camera_motion_compiles_nothing(scene, 1000.0, 1.5);
    for name in ["light culling", "shadows", "voxel culling"] {
        assert!(passes.iter().any(|pass| pass == name), "{name} is not in {passes:?}");
    }
}

#[test]
fn least_recently_used_variants_are_destroyed() {
    let (mut renderer, mut scene) = (create_renderer(8, 8), Scene::default());
    scene.blocks.push(Block::new(DVec3::Y * 1e6, Vec3::ONE, Vec3::ONE));
    let mut count_compiled = |view: &ViewMode, msaa: u32, taa: bool, light_count: usize| {
        let count_before = renderer.stats().pipelines_compiled;
        (renderer.settings.view, renderer.settings.msaa, renderer.settings.taa) = (view.clone(), msaa, taa);
        scene.lights = exhibit::lamps(light_count);
        renderer.draw(&scene).unwrap();
        renderer.stats().pipelines_compiled - count_before
    };
    assert!(count_compiled(&ViewMode::Lit, 1, false, 0) > 0);
    assert!(count_compiled(&ViewMode::Albedo, 1, false, 0) > 0);
    assert_eq!(count_compiled(&ViewMode::Lit, 1, false, 0), 0);
    for view in ViewMode::ALL.iter().filter(|view| **view != ViewMode::Lit) {
        for (msaa, taa) in [(1, false), (1, true), (4, false), (4, true)] {
            (0..2).for_each(|light_count| _ = count_compiled(view, msaa, taa, light_count));
        }
    }
    assert!(count_compiled(&ViewMode::Lit, 1, false, 0) > 0);
}
