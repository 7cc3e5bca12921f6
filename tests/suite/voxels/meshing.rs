use std::f64::consts::PI;

use cuesta::glam::{DVec3, Vec3};
use cuesta::{Chunk, Shape, VoxelMesh, VoxelWorld};

use super::{find_boundary_edges, iter_triangles, make_rugged_world, make_shape_world, make_voxel_scene};
use crate::harness::create_renderer;

/// Positive if the triangles face outward.
fn compute_signed_volume(mesh: &VoxelMesh) -> f64 {
    iter_triangles(mesh).map(|[a, b, c]| a.dot(b.cross(c)) / 6.0).sum()
}

/// Cells of 1 m sample this SDF only at ±0.5, so only coarser LODs detect clamping to ±1.
#[test]
fn flat_ground_height_is_exact_at_every_lod() {
    let (mut renderer, scene) =
        (create_renderer(1, 1), make_voxel_scene(VoxelWorld { ground: 9.5, ..VoxelWorld::default() }));
    for level in 0..6 {
        let mesh = renderer.chunk_mesh(&scene, Chunk::containing(level, DVec3::new(-1.0, 9.5, 1.0))).unwrap();
        assert_eq!((mesh.vertices.len(), mesh.triangles.len()), (33 * 33, 2 * 32 * 32));
        for vertex in &mesh.vertices {
            assert_eq!((vertex.position.y, vertex.normal, vertex.sky), (9.5, Vec3::Y, 1.0), "level {level}");
        }
    }
}

#[test]
fn surfaces_through_lattice_points_are_watertight_with_unit_normals() {
    let mut renderer = create_renderer(1, 1);
    for offset in [0.0, 1e-6, -1e-6] {
        let center = DVec3::splat(offset);
        // 24² + 32² = 40², so the sphere meets the lattice off its axes too.
        let solids = [Shape::sphere(center, 40.0), Shape::cuboid(center, Vec3::new(96.0, 16.0, 32.0))];
        let scene = make_voxel_scene(VoxelWorld {
            ground: offset as f32,
            ..make_shape_world(&[solids[0], solids[1], Shape::sphere(center, 8.0).carved()])
        });
        for level in 0..5 {
            let mesh = renderer
                .voxel_region_mesh(&scene, [DVec3::new(-56.0, -16.0, -48.0), DVec3::splat(48.0)], level)
                .unwrap();
            assert_eq!(find_boundary_edges(&mesh), [], "level {level}, offset by {offset}");
            assert!(compute_signed_volume(&mesh) > 0.0);
            let world = scene.voxels.as_ref().unwrap();
            for vertex in
                mesh.vertices.iter().filter(|vertex| vertex.position.y > 1.0 && vertex.position.length() < 44.0)
            {
                let distance_delta =
                    world.distance(vertex.position + 0.1 * vertex.normal.as_dvec3()) - world.distance(vertex.position);
                assert!(
                    vertex.normal.is_normalized() && distance_delta > 0.0,
                    "level {level}: {vertex:?} has an inward normal"
                );
            }
        }
    }
}

#[test]
fn sphere_mesh_matches_analytic_radius_normals_and_volume() {
    let scene = make_voxel_scene(make_shape_world(&[Shape::sphere(DVec3::splat(0.3), 20.0)]));
    let mesh = create_renderer(1, 1).voxel_region_mesh(&scene, [DVec3::splat(-30.0), DVec3::splat(30.0)], 0).unwrap();
    for vertex in &mesh.vertices {
        let outward = vertex.position - 0.3;
        assert!(
            (outward.length() - 20.0).abs() < 0.01 && vertex.normal.abs_diff_eq(outward.normalize().as_vec3(), 0.003),
            "{vertex:?}"
        );
    }
    assert!((compute_signed_volume(&mesh) / (4.0 / 3.0 * PI * 8000.0) - 1.0).abs() < 0.003);
}

#[test]
fn region_mesh_is_watertight_and_deterministic() {
    let region = [DVec3::new(-40.5, -50.0, -40.0), DVec3::new(40.0, 70.0, 40.2)];
    let [first, second] = [(); 2]
        .map(|()| create_renderer(1, 1).voxel_region_mesh(&make_voxel_scene(make_rugged_world()), region, 0).unwrap());
    assert_eq!(find_boundary_edges(&first), []);
    assert!(first.triangles.len() > 30_000 && first == second);
}

#[test]
fn mesh_is_unchanged_1000_km_from_origin() {
    let mut renderer = create_renderer(1, 1);
    let [near, far] = [DVec3::ZERO, DVec3::new(1e6, 0.0, -1e6)].map(|shift| {
        let scene = make_voxel_scene(make_shape_world(&[Shape::sphere(shift + 16.375, 11.3)]));
        let mut mesh = renderer.chunk_mesh(&scene, Chunk::containing(0, shift)).unwrap();
        mesh.vertices.iter_mut().for_each(|vertex| vertex.position -= shift);
        mesh
    });
    assert!(!near.triangles.is_empty() && near == far);
}

#[test]
fn subtracted_box_coplanar_with_ground_leaves_an_opening() {
    let pit = Shape::cuboid(DVec3::new(16.0, -4.0, 16.0), Vec3::splat(8.0)).carved();
    let scene = make_voxel_scene(VoxelWorld { shapes: vec![pit], ..VoxelWorld::default() });
    let mesh = create_renderer(1, 1).chunk_mesh(&scene, Chunk::containing(0, DVec3::ZERO)).unwrap();
    let is_above_pit = |point: DVec3| (point - pit.centre).with_y(0.0).abs().max_element() < 3.0;
    assert!(!mesh.vertices.is_empty() && !mesh.vertices.iter().any(|vertex| is_above_pit(vertex.position)));
}

#[test]
fn ambient_occlusion_is_partial_in_a_pit_and_full_in_a_cave() {
    let [pit, cave] = [DVec3::new(-30.0, -3.0, 0.0), DVec3::new(30.0, -25.0, 0.0)];
    let scene = make_voxel_scene(VoxelWorld {
        shapes: [pit, cave].map(|coord| Shape::sphere(coord, 6.0).carved()).into(),
        ..VoxelWorld::default()
    });
    let mut renderer = create_renderer(1, 1);
    let [pit, cave] = [pit, cave].map(|center| {
        let floor = center - 6.0 * DVec3::Y;
        let mesh = renderer.chunk_mesh(&scene, Chunk::containing(0, floor)).unwrap();
        mesh.vertices.iter().find(|vertex| vertex.position.distance(floor) < 1.0).unwrap().sky
    });
    assert!((0.1..0.6).contains(&pit) && cave < 0.03, "{pit} in the pit, {cave} in the cave");
}
