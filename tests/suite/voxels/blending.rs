use std::cmp::Reverse;
use std::collections::{BTreeMap, HashSet};

use cuesta::glam::{DVec3, IVec3, Vec3};
use cuesta::{
    Camera, Chunk, Fractal, Mask, NoiseLayer, Patches, Picture, Scene, Shape, Surface, TerrainMaterial, TerrainType,
    ViewMode, VoxelWorld,
};

use super::{find_boundary_edges, make_shape_world, make_top_down_camera, make_voxel_scene};
use crate::harness::{create_renderer, create_single_sample_renderer, enumerate_pixels};

fn get_type_color(id: usize) -> Vec3 {
    Vec3::new((id & 1) as f32, (id >> 1 & 1) as f32, (id >> 2) as f32 / 3.0) * 0.8 + 0.1
}

/// Type `id` is named by its index, has a solid color, and uses `masks[id]`.
fn make_scene_with_types(world: VoxelWorld, masks: impl IntoIterator<Item = Mask>) -> Scene {
    let make_type = |(id, mask): (usize, Mask)| {
        let name = id.to_string();
        (
            TerrainMaterial::plain(&name, get_type_color(id)),
            TerrainType { masks: vec![mask], ..TerrainType::new(&name, &name) },
        )
    };
    let (materials, types) = masks.into_iter().enumerate().map(make_type).unzip();
    Scene {
        surface: Surface::new(materials, types),
        camera: make_top_down_camera(DVec3::ZERO, 30.0),
        ..make_voxel_scene(world)
    }
}

fn make_constant_mask(weight: f32) -> Mask {
    Mask { weight, ..Mask::default() }
}

fn make_hilly_world() -> VoxelWorld {
    VoxelWorld {
        hills: vec![NoiseLayer::new(Fractal::new(14.0, 2), 3.0)],
        view_distance: 60.0,
        ..VoxelWorld::default()
    }
}

/// 16 types in patches smaller than a cell, so that adjacent voxels have uncorrelated types.
fn make_random_type_scene(world: VoxelWorld) -> Scene {
    let patches = |seed| Some(Patches { size: 2.0, cover: 0.25, softness: 0.5, seed });
    make_scene_with_types(world, (0..16).map(|seed| Mask { patches: patches(seed), ..Mask::default() }))
}

fn assert_uniform_color(image: &Picture<f32>, expected: Vec3) {
    for (pixel, [r, g, b, a]) in enumerate_pixels(image) {
        assert!(
            a == 1.0 && Vec3::new(r, g, b).abs_diff_eq(expected, 0.01),
            "{pixel}: {r}, {g}, {b}, expected {expected}"
        );
    }
}

#[test]
fn only_weighted_type_is_visible() {
    let scene = make_scene_with_types(make_hilly_world(), (0..8).map(|id| make_constant_mask(f32::from(id == 5))));
    let mut renderer = create_single_sample_renderer(48, 48, ViewMode::Albedo);
    assert_uniform_color(&renderer.render_values(&scene).unwrap(), get_type_color(5));
    for id in [0, 5, 6, 7] {
        renderer.settings.view = ViewMode::Weight(id.to_string());
        assert_uniform_color(&renderer.render_values(&scene).unwrap(), Vec3::splat(f32::from(id == 5)));
    }
}

#[test]
fn single_type_weight_is_normalized_to_one() {
    let scene = make_scene_with_types(make_hilly_world(), [make_constant_mask(0.0), make_constant_mask(0.1)]);
    assert_uniform_color(
        &create_single_sample_renderer(48, 48, ViewMode::Weight("1".into())).render_values(&scene).unwrap(),
        Vec3::ONE,
    );
}

#[test]
fn vertex_keeps_four_largest_of_36_type_weights() {
    let (mut renderer, scene) =
        (create_renderer(1, 1), make_random_type_scene(VoxelWorld { ground: 16.0, ..make_hilly_world() }));
    let chunk = Chunk { level: 0, index: IVec3::ZERO };
    let (voxels, mesh) = (renderer.chunk_voxels(&scene, chunk).unwrap(), renderer.chunk_mesh(&scene, chunk).unwrap());

    let mut truncated = 0;
    for vertex in mesh.vertices.iter().filter(|vertex| vertex.position.min_element() >= 0.0) {
        let cell = vertex.position.as_ivec3();
        let get_index = |coord: IVec3, side: i32| ((coord.z * side + coord.y) * side + coord.x) as usize;
        let corners = (0..8).map(|i| voxels.corners[get_index(cell + (IVec3::new(i, i >> 1, i >> 2) & 1), 33)]);
        let mut totals = BTreeMap::new();
        for voxel in corners.chain([voxels.centres[get_index(cell, 32)]]) {
            for (id, weight) in voxel.types.ids.into_iter().zip(voxel.types.weights).filter(|pair| pair.1 > 0) {
                *totals.entry(id).or_insert(0) += u32::from(weight);
            }
        }
        let mut top_weights: Vec<(u16, u32)> = totals.into_iter().collect();
        top_weights.sort_by_key(|&(id, total)| (Reverse(total), id));
        truncated += usize::from(top_weights.len() > 4);
        top_weights.truncate(4);

        let sum: u32 = top_weights.iter().map(|pair| pair.1).sum();
        assert_eq!(vertex.types.weights.map(u32::from).iter().sum::<u32>(), 255);
        assert!(
            vertex.types.iter().zip(&top_weights).all(|(actual, expected)| actual.0 == expected.0),
            "{vertex:?}: {top_weights:?}"
        );
        for (id, total) in top_weights {
            // The largest weight absorbs the rounding error of the other three.
            assert!((vertex.types.weight_of(id) - total as f32 / sum as f32).abs() < 3.0 / 255.0, "{vertex:?}");
        }
    }
    assert!(truncated > 1000, "only {truncated} vertices had more than 4 candidate types");
}

#[test]
fn type_weights_match_across_edges_and_chunk_borders() {
    let region = [DVec3::splat(-20.0), DVec3::splat(20.0)];
    let mesh = create_renderer(1, 1).voxel_region_mesh(&make_random_type_scene(make_hilly_world()), region, 0).unwrap();
    assert_eq!(find_boundary_edges(&mesh), []);
    let collect_types = |triangle: &[u32; 3]| {
        triangle
            .iter()
            .flat_map(|&corner| mesh.vertices[corner as usize].types.iter())
            .map(|pair| pair.0)
            .collect::<HashSet<_>>()
    };
    assert!(
        mesh.triangles.iter().any(|triangle| collect_types(triangle).len() > 8),
        "no triangle has more than 8 types"
    );
}

/// Four chunks meet at the image center, and a cell is 50 pixels wide.
#[test]
fn blend_of_sixteen_types_is_continuous() {
    const SIDE: usize = 200;
    let flat = VoxelWorld { ground: 0.5, view_distance: 60.0, ..VoxelWorld::default() };
    let scene =
        Scene { camera: make_top_down_camera(DVec3::new(0.01, 0.5, 0.02), 4.0), ..make_random_type_scene(flat) };
    let mut renderer = create_single_sample_renderer(SIDE as u32, SIDE as u32, ViewMode::Albedo);
    let find_max_step = |image: &Picture<f32>| {
        let step =
            |a: usize, b: usize| (0..3).map(|c| (image.pixels[a][c] - image.pixels[b][c]).abs()).fold(0.0, f32::max);
        let inner = (0..SIDE * (SIDE - 1)).filter(|get_index| get_index % SIDE < SIDE - 1);
        inner.map(|get_index| step(get_index, get_index + 1).max(step(get_index, get_index + SIDE))).fold(0.0, f32::max)
    };
    let step = find_max_step(&renderer.render_values(&scene).unwrap());
    assert!((0.002..0.05).contains(&step), "the albedo steps by {step}");

    let mut sums = vec![0.0; SIDE * SIDE];
    for id in 0..16 {
        renderer.settings.view = ViewMode::Weight(id.to_string());
        let weights = renderer.render_values(&scene).unwrap();
        assert!(find_max_step(&weights) <= 1.0 / 49.0, "type {id} steps by {}", find_max_step(&weights));
        sums.iter_mut().zip(&weights.pixels).for_each(|(sum, pixel)| *sum += pixel[0]);
    }
    assert!(sums.iter().all(|sum| (sum - 1.0).abs() < 0.002));
}

#[test]
fn sphere_uses_top_side_and_bottom_materials() {
    let materials = [("red", Vec3::X), ("green", Vec3::Y), ("blue", Vec3::Z)]
        .map(|(name, color)| TerrainMaterial::plain(name, color));
    let terrain_type = TerrainType { top: "red".into(), bottom: "blue".into(), ..TerrainType::new("ball", "green") };
    let mut scene = Scene {
        surface: Surface::new(materials.into(), vec![terrain_type]),
        ..make_voxel_scene(make_shape_world(&[Shape::sphere(DVec3::ZERO, 12.0)]))
    };
    let mut renderer = create_single_sample_renderer(32, 32, ViewMode::Albedo);
    // The views from the side span the equator.
    for (side, color) in
        [(DVec3::Y, Vec3::X), (DVec3::X, Vec3::Y), (DVec3::new(-0.7, 0.0, 0.7), Vec3::Y), (DVec3::NEG_Y, Vec3::Z)]
    {
        scene.camera = Camera { eye: 40.0 * side, target: DVec3::ZERO, fov: 12.0 };
        assert_uniform_color(&renderer.render_values(&scene).unwrap(), color);
    }
}
