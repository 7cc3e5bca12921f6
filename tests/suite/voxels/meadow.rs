//! The built-in meadow against its description.

use std::ops::Range;

use cuesta::glam::{DVec2, DVec3};
use cuesta::{Renderer, Scene};

use crate::harness::create_renderer;

/// A sample of the top surface.
struct SurfaceSample {
    height: f64,
    /// Normalized to the masks' height range, from 0 to 1.
    relative_height: f64,
    /// Degrees.
    slope: f64,
    /// Weights of base, light and bleached grass.
    grass_weights: [f32; 3],
}

/// Takes `side` x `side` samples of the square kilometre whose minimum corner is `corner`.
fn sample_surface(renderer: &mut Renderer, scene: &Scene, corner: DVec2, side: u32) -> Vec<SurfaceSample> {
    let world = scene.voxels.as_ref().unwrap();
    let hit = |index: u32| {
        let position = corner + DVec2::new((index % side).into(), (index / side).into()) * 1000.0 / f64::from(side);
        world.cast_ray(DVec3::new(position.x, 700.0, position.y), DVec3::NEG_Y, 1000.0).unwrap()
    };
    let hits: Vec<_> = (0..side * side).map(hit).collect();
    let voxels = renderer.voxels_at(scene, &hits.iter().map(|hit| hit.position).collect::<Vec<_>>()).unwrap();
    let [low, high] = scene.surface.height_range.unwrap().map(f64::from);
    let id = |name| scene.surface.types.iter().position(|kind| kind.name == name).unwrap() as u16;
    let ids = ["grass", "light-grass", "bleached-grass"].map(id);
    let samples = hits.iter().zip(voxels).map(|(hit, voxel)| SurfaceSample {
        height: hit.position.y,
        relative_height: (hit.position.y - low) / (high - low),
        slope: hit.normal.y.min(1.0).acos().to_degrees(),
        grass_weights: ids.map(|id| voxel.types.weight_of(id)),
    });
    samples.collect()
}

#[test]
fn grass_types_follow_height_and_slope_masks() {
    let (mut renderer, scene) = (create_renderer(1, 1), Scene::meadow());
    let corners = [DVec2::ZERO, DVec2::splat(-1000.0), DVec2::new(3000.0, -2000.0), DVec2::splat(1e6)];
    let mut samples: Vec<_> =
        corners.into_iter().flat_map(|corner| sample_surface(&mut renderer, &scene, corner, 40)).collect();
    samples.retain(|sample| sample.grass_weights.iter().sum::<f32>() > 0.95);
    let select_weights = |heights: &Range<f64>, slopes: &Range<f64>| {
        let selected =
            samples.iter().filter(|sample| heights.contains(&sample.relative_height) && slopes.contains(&sample.slope));
        let selected: Vec<_> = selected.map(|sample| sample.grass_weights).collect();
        assert!(selected.len() > 20, "too few samples with height in {heights:?} and slope in {slopes:?}");
        selected
    };
    let compute_mean_weight = |grass: usize, heights, slopes| {
        let selected = select_weights(heights, slopes);
        selected.iter().map(|grass_weights| grass_weights[grass]).sum::<f32>() / selected.len() as f32
    };
    let (lowlands, midlands, highlands, upper) = (&(-9.0..0.2), &(0.35..0.55), &(0.75..9.0), &(0.5..9.0));
    let (level, gentle, steep) = (&(0.0..6.0), &(12.0..18.0), &(24.0..90.0));

    // The base grass weight decreases with height and increases with slope.
    let by_height = [lowlands, midlands, highlands].map(|heights| compute_mean_weight(0, heights, level));
    assert!(by_height[0] > 0.95 && (0.2..0.8).contains(&by_height[1]) && by_height[2] < 0.1, "{by_height:?}");
    let by_slope = [level, gentle, steep].map(|slopes| compute_mean_weight(0, upper, slopes));
    assert!(by_slope[0] + 0.1 < by_slope[1] && by_slope[1] + 0.1 < by_slope[2], "{by_slope:?}");

    // Light and bleached grass appear only on high, level terrain.
    for grass in [1, 2] {
        assert!(compute_mean_weight(grass, highlands, level) > 0.15);
        assert!(
            compute_mean_weight(grass, lowlands, &(0.0..90.0)) < 0.01
                && compute_mean_weight(grass, upper, steep) < 0.01
        );
    }

    // Bleached grass forms patches. Its weight can exceed 0.5 only if it is subtracted from the other types.
    let highlands = select_weights(highlands, level);
    let compute_fraction = |weights: Range<f32>| {
        highlands.iter().filter(|grass_weights| weights.contains(&grass_weights[2])).count() as f32
            / highlands.len() as f32
    };
    assert!(
        compute_fraction(0.0..0.05) > 0.3 && compute_fraction(0.9..2.0) > 0.05,
        "{} bare, {} full",
        compute_fraction(0.0..0.05),
        compute_fraction(0.9..2.0)
    );
}

#[test]
fn every_square_kilometre_has_all_grass_types_and_bounded_heights() {
    let (mut renderer, scene, mut rng) = (create_renderer(1, 1), Scene::meadow(), fastrand::Rng::with_seed(3));
    for _ in 0..24 {
        let corner = (DVec2::new(rng.f64(), rng.f64()) - 0.5) * 2e6;
        let samples = sample_surface(&mut renderer, &scene, corner, 20);
        assert!(samples.iter().all(|sample| (-200.0..600.0).contains(&sample.height)));
        for grass in 0..3 {
            assert!(
                samples.iter().any(|sample| sample.grass_weights[grass] > 0.4),
                "no sample of grass {grass} at {corner}"
            );
        }
    }
}

#[test]
fn default_camera_is_at_eye_height_near_overhangs_and_caves() {
    let Scene { camera, voxels: Some(world), .. } = Scene::meadow() else {
        panic!("the meadow must have a voxel world")
    };
    let eye_height = camera.eye.y - world.height_at(camera.eye.x, camera.eye.z).unwrap();
    assert!((1.5..1.9).contains(&eye_height), "{eye_height} m");

    // Counts columns with empty space below solid terrain, with and without caves.
    let count_covered_columns = |world: &cuesta::VoxelWorld| {
        let is_covered = |index: &i32| {
            let position = camera.eye + 20.0 * DVec3::new((index % 60 - 30).into(), 0.0, (index / 60 - 30).into());
            let top = world.height_at(position.x, position.z).unwrap();
            world.cast_ray(position.with_y(top - 0.5), DVec3::NEG_Y, 80.0).is_some()
        };
        (0..3600).filter(is_covered).count()
    };
    let (total_count, overhang_count) =
        (count_covered_columns(&world), count_covered_columns(&cuesta::VoxelWorld { caves: None, ..world.clone() }));
    assert!(
        overhang_count > 0 && total_count > overhang_count + 10,
        "{overhang_count} under overhangs, {total_count} in all"
    );
}
