use cuesta::glam::DVec3;
use cuesta::{Camera, Fractal, NoiseLayer, Renderer, Scene, ViewMode, VoxelMesh, VoxelWorld};

use super::{find_boundary_edges, iter_triangles, make_rugged_world, make_voxel_scene};
use crate::harness::{create_command, create_single_sample_renderer, get_stderr};

fn make_east_facing_camera(eye: DVec3) -> Camera {
    Camera { eye, target: eye + DVec3::new(1.0, -0.5, 0.0), fov: 60.0 }
}

/// Asserts that `mesh` has no boundary edge within `radius` of `eye`.
fn assert_watertight(mesh: &VoxelMesh, eye: DVec3, radius: f64) {
    let holes: Vec<_> = find_boundary_edges(mesh).into_iter().filter(|end| end.distance(eye) < radius).collect();
    assert!(
        mesh.triangles.len() > 100 && holes.is_empty(),
        "{} boundary edges, the first at {:?}",
        holes.len() / 2,
        holes.first()
    );
}

#[test]
fn lod_seams_are_watertight_in_every_frame_of_a_transition() {
    let mut scene =
        make_voxel_scene(VoxelWorld { view_distance: 260.0, frame_budget_ms: 400.0, ..make_rugged_world() });
    let mut renderer = create_single_sample_renderer(32, 32, ViewMode::Lod);
    let (mut last, mut change_count, mut pending_frame_count) = (VoxelMesh::default(), 0, 0);
    for _ in 0..2000 {
        scene.camera = make_east_facing_camera(
            DVec3::new(-30.0, 20.0, -20.0) + f64::from(change_count) * DVec3::new(17.0, 0.0, 11.0),
        );
        renderer.draw(&scene).unwrap();
        let mesh = renderer.drawn_voxel_mesh().unwrap();
        if mesh == last {
            pending_frame_count += 1;
            continue;
        }
        assert_watertight(&mesh, DVec3::ZERO, 190.0);
        (last, change_count) = (mesh, change_count + 1);
        if change_count == 4 {
            return assert!(pending_frame_count > 0, "no frame was drawn while chunks were pending");
        }
    }
    panic!("the levels changed only {change_count} times");
}

#[test]
fn projected_cell_size_does_not_exceed_cell_pixels() {
    let world = VoxelWorld { ground: 0.5, view_distance: 500.0, cell_pixels: 1.0, ..VoxelWorld::default() };
    let scene = Scene { camera: make_east_facing_camera(DVec3::new(3.9, 2.0, -3.9)), ..make_voxel_scene(world) };
    let mut renderer = create_single_sample_renderer(64, 64, ViewMode::Lod);
    renderer.draw_complete(&scene).unwrap();

    let focal_length = 32.0 / 30_f64.to_radians().tan();
    let mesh = renderer.drawn_voxel_mesh().unwrap();
    let widths = iter_triangles(&mesh)
        .map(|[a, b, c]| (a.distance(b).min(b.distance(c)).min(c.distance(a)), a.distance(scene.camera.eye)));
    let max_cell_pixels = widths
        .filter(|&(cell, _)| cell >= 2.0)
        .map(|(cell, distance)| cell * focal_length / distance)
        .fold(0.0, f64::max);
    assert!((0.5..=1.0).contains(&max_cell_pixels), "{max_cell_pixels} pixels");
    assert_watertight(&mesh, scene.camera.eye, 480.0);
}

#[test]
fn narrow_field_of_view_refines_only_chunks_in_view() {
    let world = VoxelWorld { ground: 0.5, view_distance: 1000.0, ..VoxelWorld::default() };
    let (eye, mut scene) = (DVec3::new(3.9, 2.0, -3.9), make_voxel_scene(world));
    let mut renderer = create_single_sample_renderer(64, 36, ViewMode::Lod);
    let mut render_mesh = |direction: DVec3, fov: f64| {
        scene.camera = Camera { eye, target: eye + direction, fov };
        renderer.draw_complete(&scene).unwrap();
        renderer.drawn_voxel_mesh().unwrap()
    };
    let wide_triangle_count = render_mesh(DVec3::X, 60.0).triangles.len();

    let focal_length = 18.0 / 0.5_f64.to_radians().tan();
    for direction in [DVec3::X, DVec3::new(-0.6, 0.0, 0.8)] {
        let mesh = render_mesh(direction, 1.0);
        let triangle_count = mesh.triangles.len();
        assert!(triangle_count < 3 * wide_triangle_count, "{triangle_count} triangles, against {wide_triangle_count}");
        assert_watertight(&mesh, eye, 980.0);

        let cells_in_view = iter_triangles(&mesh)
            .filter(|[a, ..]| (a - eye).angle_between(direction) < 1_f64.to_radians())
            .map(|[a, b, c]| (a.distance(b).min(b.distance(c)).min(c.distance(a)), a.distance(eye)));
        let max_cell_pixels = cells_in_view
            .filter(|&(cell_size, _)| cell_size >= 2.0)
            .map(|(cell_size, distance)| cell_size * focal_length / distance)
            .fold(0.0, f64::max);
        assert!((4.0..=8.0).contains(&max_cell_pixels), "cells in view are up to {max_cell_pixels} pixels wide");
    }
}

/// Draws real-time frames until streaming converges, and returns the drawn mesh.
fn stream_until_converged(renderer: &mut Renderer, scene: &Scene) -> VoxelMesh {
    renderer.draw(scene).unwrap();
    while !renderer.is_settled() {
        renderer.draw(scene).unwrap();
    }
    renderer.drawn_voxel_mesh().unwrap()
}

#[test]
fn full_pool_reduces_lod_without_cracks() {
    let mut renderer = create_single_sample_renderer(32, 32, ViewMode::Lod);
    let mut count_triangles = |memory_mib, view_distance, eye| {
        let world = VoxelWorld { memory_mib, view_distance, frame_budget_ms: 400.0, ..make_rugged_world() };
        let mesh = stream_until_converged(
            &mut renderer,
            &Scene { camera: make_east_facing_camera(eye), ..make_voxel_scene(world) },
        );
        assert_watertight(&mesh, eye, f64::from(view_distance) - 20.0);
        mesh.triangles.len()
    };
    let start_eye = DVec3::Y * 20.0;
    let [.., constrained_count] = [5000.0, 60.0, 0.0].map(|x| count_triangles(2, 150.0, start_eye.with_x(x)));
    let recovered_count = count_triangles(2, 21.0, start_eye);
    assert!(constrained_count * 2 < count_triangles(256, 150.0, start_eye));
    assert_eq!(
        recovered_count,
        count_triangles(256, 21.0, start_eye),
        "the LOD bias persists after pool memory was freed"
    );
}

#[test]
fn offline_lod_is_independent_of_pool_contents() {
    // The pool holds one view of flat terrain, but not two.
    let world = VoxelWorld { ground: 0.5, view_distance: 80.0, memory_mib: 2, ..VoxelWorld::default() };
    let make_scene_at =
        |x| Scene { camera: make_east_facing_camera(DVec3::new(x, 2.0, 0.0)), ..make_voxel_scene(world.clone()) };
    let mut renderer = create_single_sample_renderer(8, 8, ViewMode::Lod);
    let render_mesh = |renderer: &mut Renderer| {
        renderer.render(&make_scene_at(0.0)).unwrap();
        renderer.drawn_voxel_mesh().unwrap()
    };
    let expected = render_mesh(&mut renderer);
    assert!(iter_triangles(&expected).all(|[a, b, _]| a.distance(b) < 1.5), "one view does not fit");
    stream_until_converged(&mut renderer, &make_scene_at(4096.0));
    assert!(render_mesh(&mut renderer) == expected);
}

#[test]
fn full_pool_produces_a_warning() {
    let directory = tempfile::tempdir().unwrap();
    let text = "version = 1\n[voxels]\nmemory_mib = 1\nview_distance = 300\n";
    std::fs::write(directory.path().join("cramped.toml"), text).unwrap();
    let output = create_command("render cramped.toml --size 32x32 --no-taa --view lod -o out.png")
        .current_dir(&directory)
        .output()
        .unwrap();
    assert!(
        output.status.success() && get_stderr(&output).contains("raise voxels.memory_mib"),
        "{}",
        get_stderr(&output)
    );
}

#[test]
fn render_is_independent_of_camera_history() {
    let world = VoxelWorld {
        hills: vec![NoiseLayer::new(Fractal::new(90.0, 3), 15.0)],
        view_distance: 150.0,
        ..VoxelWorld::default()
    };
    let make_scene_at =
        |x| Scene { camera: make_east_facing_camera(DVec3::new(x, 20.0, 0.0)), ..make_voxel_scene(world.clone()) };
    let mut moved_renderer = create_single_sample_renderer(64, 48, ViewMode::Normal);
    moved_renderer.draw_complete(&make_scene_at(-70.0)).unwrap();
    moved_renderer.draw(&make_scene_at(-30.0)).unwrap();
    let expected = create_single_sample_renderer(64, 48, ViewMode::Normal).render_values(&make_scene_at(0.0)).unwrap();
    assert!(moved_renderer.render_values(&make_scene_at(0.0)).unwrap().pixels == expected.pixels);
}
