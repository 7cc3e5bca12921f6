//! Voxel terrain: the SDF, meshing, type blending and streaming.

mod blending;
mod meadow;
mod meshing;
mod rendering;
mod sdf;
mod streaming;

use std::collections::HashMap;

use cuesta::glam::DVec3;
use cuesta::{Camera, Caves, Cliffs, Fractal, NoiseLayer, Places, Scene, Shape, VoxelMesh, VoxelWorld};

fn make_voxel_scene(world: VoxelWorld) -> Scene {
    Scene { voxels: Some(world), ..Scene::default() }
}

/// A world in which only `shapes` are within the view distance.
fn make_shape_world(shapes: &[Shape]) -> VoxelWorld {
    VoxelWorld { ground: -5000.0, shapes: shapes.to_vec(), view_distance: 300.0, ..VoxelWorld::default() }
}

/// A world with every layer type, at high amplitude and frequency.
fn make_rugged_world() -> VoxelWorld {
    let places = Some(Places { wavelength: 150.0, threshold: -0.2, softness: 0.4 });
    VoxelWorld {
        seed: 7,
        hills: vec![
            NoiseLayer::new(Fractal::new(120.0, 4), 25.0),
            NoiseLayer { places, ..NoiseLayer::new(Fractal::new(9.0, 1), 1.0) },
        ],
        cliffs: Some(Cliffs { noise: Fractal::new(140.0, 2), threshold: 0.0, places, ..Cliffs::default() }),
        lumps: Some(NoiseLayer { places, ..NoiseLayer::new(Fractal { squash: 2, ..Fractal::new(20.0, 1) }, 2.0) }),
        caves: Some(Caves { places, height: 15.0, rounding: 3.0, ..Caves::default() }),
        view_distance: 200.0,
        ..VoxelWorld::default()
    }
}

/// A top-down camera whose square view is `width` metres wide at `target`.
fn make_top_down_camera(target: DVec3, width: f64) -> Camera {
    Camera { eye: target + DVec3::Y * 40.0, target, fov: 2.0 * (width / 80.0).atan().to_degrees() }
}

/// Returns the endpoints of edges whose two directions have different triangle counts. Vertices are shared only if
/// position, normal and type weights are bitwise equal, so this detects both cracks and blend discontinuities.
fn find_boundary_edges(mesh: &VoxelMesh) -> Vec<DVec3> {
    let mut balance = HashMap::new();
    for (from, to) in mesh.triangles.iter().flat_map(|&[a, b, c]| [(a, b), (b, c), (c, a)]) {
        *balance.entry([from.min(to), from.max(to)]).or_insert(0) += if from < to { 1 } else { -1 };
    }
    let open = balance.into_iter().filter(|&(_, balance)| balance != 0);
    open.flat_map(|(ends, _)| ends.map(|end| mesh.vertices[end as usize].position)).collect()
}

fn iter_triangles(mesh: &VoxelMesh) -> impl Iterator<Item = [DVec3; 3]> {
    mesh.triangles.iter().map(|triangle| triangle.map(|index| mesh.vertices[index as usize].position))
}

fn sample_random_point(rng: &mut fastrand::Rng, half_extent: f64) -> DVec3 {
    (DVec3::new(rng.f64(), rng.f64(), rng.f64()) * 2.0 - 1.0) * half_extent
}
