//! The camera of a scene that names none, and the warning for one under the ground.

use cuesta::glam::{DVec2, UVec2};
use cuesta::{Camera, Heightmap, Landscape, Scene, ViewMode};

use crate::harness::{create_command, create_single_sample_renderer, get_stderr};

/// The fraction of the default view's pixels that show the heightmap.
fn measure_coverage(heightmap: Heightmap) -> f64 {
    let mut scene = Scene { landscape: Some(Landscape::new(heightmap)), ..Scene::default() };
    scene.camera = Camera::overlooking(&scene);
    let image = create_single_sample_renderer(96, 54, ViewMode::Position).render_values(&scene).unwrap();
    image.pixels.iter().filter(|pixel| pixel[3] == 1.0).count() as f64 / image.pixels.len() as f64
}

#[test]
fn default_camera_frames_a_13_cm_map_as_it_does_a_large_one() {
    let [small, large] = [0.002, 2.0].map(|spacing: f32| {
        let get_height = |sample: UVec2| spacing * (4.0 + 4.0 * (sample.x as f32 / 9.0).sin());
        measure_coverage(Heightmap::from_fn(UVec2::splat(66), DVec2::splat(spacing.into()), get_height).unwrap())
    });
    assert!(large > 0.2 && (small - large).abs() < 0.02, "{small} against {large}");
}

#[test]
fn default_camera_frames_the_data_of_a_sparse_mosaic() {
    for (size, second_tile) in [([2000, 2000], [1960, 1960]), ([2000, 40], [1960, 0]), ([2000, 900], [700, 410])] {
        let get_height = |sample: UVec2| {
            let is_in_tile = |origin: UVec2| sample.wrapping_sub(origin).max_element() < 40;
            let has_data = is_in_tile(UVec2::ZERO) || is_in_tile(second_tile.into());
            if has_data { 500.0 + 100.0 * (sample.x as f32 / 5.0).sin() } else { f32::NAN }
        };
        let coverage = measure_coverage(Heightmap::from_fn(size.into(), DVec2::splat(100.0), get_height).unwrap());
        assert!(coverage > 0.15, "{coverage} of the view for {size:?} samples");
    }
}

#[test]
fn camera_under_the_ground_gets_a_warning_with_the_ground_height() {
    let directory = tempfile::tempdir().unwrap();
    std::fs::write(directory.path().join("map.asc"), "ncols 2\nnrows 2\ncellsize 10\n123 123\n123 123").unwrap();
    let voxels = "version = 1\n[voxels]\nground = 246\nview_distance = 10\n\
                  shapes = [{ centre = [0, 50, 0], radius = 9, carve = true }]";
    std::fs::write(directory.path().join("voxels.toml"), voxels).unwrap();
    for (scene, eye_height, expects_warning) in [
        ("map.asc --height-scale 2", 200, true),
        ("map.asc --height-scale 2", 250, false),
        ("voxels.toml", 200, true),
        ("voxels.toml", 50, false),
    ] {
        let arguments = format!("render {scene} --eye 0,{eye_height},0 --size 8x8 --no-taa --view normal -o a.png");
        let output = create_command(&arguments).current_dir(&directory).output().unwrap();
        let message = get_stderr(&output);
        assert!(output.status.success(), "{message}");
        assert_eq!(message.contains("under the ground") && message.contains("246"), expects_warning, "{message}");
    }
}
