use cuesta::glam::{DVec3, Vec3};
use cuesta::{Camera, Chunk, Fractal, NoiseLayer, Scene, Shape, ViewMode, VoxelWorld};

use super::{make_rugged_world, make_shape_world, make_voxel_scene, sample_random_point};
use crate::harness::{create_renderer, create_single_sample_renderer, enumerate_pixels};

/// The CPU evaluates in f64, so this also checks GPU precision far from the origin.
#[test]
fn gpu_sdf_matches_cpu_near_and_far_from_origin() {
    let (mut renderer, mut rng) = (create_renderer(1, 1), fastrand::Rng::with_seed(1));
    for center in [DVec3::ZERO, DVec3::new(1e6, 0.0, -1e6), DVec3::new(-9e7, 0.0, 9e7)] {
        let shapes =
            vec![Shape::sphere(center + 20.3, 15.0), Shape::cuboid(center - 7.7, Vec3::new(30.0, 9.0, 50.0)).carved()];
        let world = VoxelWorld { shapes, ..make_rugged_world() };
        let points: Vec<_> = (0..3000).map(|_| center + sample_random_point(&mut rng, 70.0)).collect();
        for (point, voxel) in points.iter().zip(renderer.voxels_at(&make_voxel_scene(world.clone()), &points).unwrap())
        {
            let expected = world.distance(*point);
            assert!(
                (f64::from(voxel.distance) - expected).abs() < 0.002,
                "{point}: {}, expected {expected}",
                voxel.distance
            );
        }
    }
}

#[test]
fn ray_casts_match_analytic_shape_intersections() {
    let center = DVec3::new(1e6, 30.0, 5.0);
    let world =
        make_shape_world(&[Shape::sphere(center, 10.0), Shape::cuboid(center, Vec3::new(30.0, 4.0, 4.0)).carved()]);

    let hit = world.cast_ray(center + DVec3::new(0.0, 6.0, 500.0), DVec3::NEG_Z * 3.0, 1000.0).unwrap();
    assert!((hit.distance - 492.0).abs() < 1e-3 && hit.normal.abs_diff_eq(DVec3::new(0.0, 0.6, 0.8), 1e-3), "{hit:?}");
    assert_eq!(world.cast_ray(center + DVec3::new(0.0, 6.0, 500.0), DVec3::NEG_Z, 490.0), None);
    assert_eq!(world.cast_ray(center - 50.0 * DVec3::X, DVec3::X, f64::INFINITY), None, "through the tunnel");
    let ceiling = world.cast_ray(center, DVec3::Y, 100.0).unwrap();
    assert!((ceiling.distance - 2.0).abs() < 0.002 && ceiling.normal.y < -0.999, "{ceiling:?}");
    assert!((world.height_at(center.x, center.z).unwrap() - 40.0).abs() < 1e-3);
    assert_eq!(world.cast_ray(center, DVec3::ZERO, 1.0), None);
    assert_eq!(world.cast_ray(DVec3::NAN, DVec3::X, 1.0), None);
}

/// Ray marching uses the same distance bounds as the streamer's empty-chunk test.
#[test]
fn ray_cast_matches_fixed_step_ray_march() {
    let (world, mut rng) = (make_rugged_world(), fastrand::Rng::with_seed(2));
    for _ in 0..100 {
        let (origin, direction) = (sample_random_point(&mut rng, 60.0), sample_random_point(&mut rng, 1.0).normalize());
        let is_solid = |step: &u32| world.distance(origin + 0.25 * f64::from(*step) * direction) <= 0.0;
        let expected = (0..=512).find(|step| is_solid(step) != is_solid(&0));
        let actual = world.cast_ray(origin, direction, 128.0).map(|hit| (hit.distance / 0.25).ceil() as u32);
        assert_eq!(actual, expected, "from {origin} along {direction}");
    }
}

#[test]
fn rendered_positions_match_ray_casts() {
    let world = VoxelWorld {
        hills: vec![NoiseLayer::new(Fractal::new(90.0, 2), 12.0)],
        view_distance: 60.0,
        ..VoxelWorld::default()
    };
    let camera = Camera { eye: DVec3::new(3.0, 30.0, 9.0), target: DVec3::ZERO, fov: 50.0 };
    let image = create_single_sample_renderer(24, 24, ViewMode::Position)
        .render_values(&Scene { camera, ..make_voxel_scene(world.clone()) })
        .unwrap();
    for (pixel, [x, y, z, _]) in enumerate_pixels(&image) {
        let hit = world.cast_ray(camera.eye, camera.ray(pixel.as_dvec2() + 0.5, image.size), 100.0).unwrap();
        assert!(
            hit.position.distance(Vec3::new(x, y, z).into()) < 0.06,
            "{pixel}: {x}, {y}, {z}, expected {}",
            hit.position
        );
    }
}

#[test]
fn vertical_bounds_contain_all_layers_and_additive_shapes() {
    let (mut world, mut rng) =
        (VoxelWorld { ground: 200.0, caves: None, ..make_rugged_world() }, fastrand::Rng::with_seed(4));
    let [low, high] = world.vertical_bounds().map(f64::from);
    for point in (0..500).map(|_| sample_random_point(&mut rng, 1000.0)) {
        assert!(world.distance(point.with_y(low)) < 0.0 && world.distance(point.with_y(high)) > 0.0);
    }
    world.shapes = vec![Shape::sphere(DVec3::Y * 900.0, 5.0), Shape::sphere(DVec3::Y * 2000.0, 5.0).carved()];
    assert!((world.vertical_bounds()[1] - 905.0).abs() < 0.01);
}

#[test]
fn invalid_worlds_and_queries_return_specific_errors() {
    let make_hilly_world =
        |noise, amplitude| VoxelWorld { hills: vec![NoiseLayer::new(noise, amplitude)], ..VoxelWorld::default() };
    for (world, key) in [
        (make_hilly_world(Fractal::new(f32::NAN, 1), 1.0), "hills.0.noise.wavelength"),
        (make_hilly_world(Fractal::new(10.0, 12), 1.0), "hills.0.noise.octaves"),
        (make_hilly_world(Fractal::new(10.0, 1), f32::INFINITY), "hills.0.amplitude"),
        (make_shape_world(&[Shape::sphere(DVec3::ZERO, 0.0)]), "shapes.0"),
        (make_shape_world(&[Shape::sphere(DVec3::ZERO, 1.0); 65]), "shapes"),
        (VoxelWorld { view_distance: 0.0, ..VoxelWorld::default() }, "view_distance"),
    ] {
        let message = world.validate().unwrap_err().to_string();
        assert!(message.starts_with(&format!("{key}:")), "{message}");
    }

    let (mut renderer, flat) = (create_renderer(1, 1), make_voxel_scene(VoxelWorld::default()));
    for (error, expected) in [
        (renderer.voxels_at(&Scene::default(), &[]).unwrap_err(), "no voxel world"),
        (renderer.voxels_at(&flat, &[DVec3::NAN]).unwrap_err(), "outside the voxel world"),
        (renderer.chunk_mesh(&flat, Chunk::containing(99, DVec3::ZERO)).unwrap_err(), "no level 99"),
        (renderer.voxel_region_mesh(&flat, [DVec3::ZERO, DVec3::X], 0).unwrap_err(), "at least one cell"),
        (renderer.voxel_region_mesh(&flat, [DVec3::ZERO, DVec3::splat(1e7)], 0).unwrap_err(), "make it smaller"),
    ] {
        assert!(error.to_string().contains(expected), "{error}");
    }
}
