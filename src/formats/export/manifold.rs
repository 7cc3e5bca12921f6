//! Splits the non-manifold vertices of a closed mesh, so that exactly two triangles share each edge.
//!
//! Surface nets give a cell one vertex even if two sheets cross it. That renders correctly, but slicers reject it.

use glam::DVec3;

use crate::scene::voxel::{VoxelMesh, VoxelVertex};

/// The fraction by which a split vertex moves toward the centroid of its fan's neighbors.
const CENTROID_WEIGHT: f64 = 1.0 / 32.0;

pub fn split_non_manifold_vertices(VoxelMesh { vertices, triangles }: &mut VoxelMesh) {
    let mut stars = vec![Vec::new(); vertices.len()];
    for (index, triangle) in triangles.iter().enumerate() {
        (0..3).for_each(|corner| stars[triangle[corner] as usize].push((index, corner)));
    }
    for (vertex, star) in stars.into_iter().enumerate() {
        let get_opposite_edge =
            |&(index, corner): &(usize, usize)| [1, 2].map(|step| triangles[index][(corner + step) % 3]);
        let fans = group_into_fans(star, get_opposite_edge);
        if fans.len() < 2 {
            continue;
        }
        let shared = vertices[vertex];
        for (fan_index, fan) in fans.iter().enumerate() {
            let get_neighbor =
                |&(index, corner): &(usize, usize)| vertices[triangles[index][(corner + 1) % 3] as usize];
            let centroid = fan.iter().map(|entry| get_neighbor(entry).position).sum::<DVec3>() / fan.len() as f64;
            let split_vertex = VoxelVertex { position: shared.position.lerp(centroid, CENTROID_WEIGHT), ..shared };
            if fan_index == 0 {
                vertices[vertex] = split_vertex;
            } else {
                fan.iter().for_each(|&(index, corner)| triangles[index][corner] = vertices.len() as u32);
                vertices.push(split_vertex);
            }
        }
    }
}

/// Groups a vertex's triangles into closed fans that visit no neighbor twice. Triangles in no closed fan are omitted.
fn group_into_fans<T>(mut star: Vec<T>, get_opposite_edge: impl Fn(&T) -> [u32; 2]) -> Vec<Vec<T>> {
    let (mut fans, mut path) = (Vec::new(), Vec::new());
    while !star.is_empty() {
        let is_adjacent =
            |next: &T| path.last().is_none_or(|last| get_opposite_edge(last)[1] == get_opposite_edge(next)[0]);
        let Some(next) = star.iter().position(is_adjacent).map(|index| star.swap_remove(index)) else {
            path.clear();
            continue;
        };
        let [_, end] = get_opposite_edge(&next);
        path.push(next);
        if let Some(start) = path.iter().position(|entry| get_opposite_edge(entry)[0] == end) {
            fans.push(path.split_off(start));
        }
    }
    fans
}
