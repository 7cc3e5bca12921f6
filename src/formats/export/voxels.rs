//! Converts a voxel mesh to an export mesh.

use glam::{DVec3, Vec3};

use super::{BakedColor, ExportMesh, check_indices, manifold};
use crate::error::Result;
use crate::scene::surface::Surface;
use crate::scene::voxel::{VoxelMesh, VoxelVertex};

/// Metres. Meshes near the world's origin keep their world coordinates, which an f32 holds to half a millimetre.
const ORIGIN_STEP: f64 = 8192.0;

/// The triplanar weights of the planes normal to X, Y and Z, from the expression that the shaders use. They sum to 1.
fn compute_plane_weights(normal: Vec3) -> Vec3 {
    let (max, max_cosine) = (f32::max, normal.abs().max_element());
    let weights = normal.abs().map(|cosine| include!("../../../shaders/terrain/materials/plane_weight.glsl"));
    weights / weights.element_sum()
}

impl ExportMesh {
    /// Colours each vertex with the mean colours of its types' materials, and splits non-manifold vertices.
    pub fn from_voxels(mut mesh: VoxelMesh, surface: &Surface) -> Result<Self> {
        check_indices(&mesh.triangles, mesh.vertices.len())?;
        manifold::split_non_manifold_vertices(&mut mesh);
        let palette = surface.mean_colors()?;
        let compute_color = |vertex: &VoxelVertex| {
            let (top_weight, face_index) =
                (compute_plane_weights(vertex.normal).y, if vertex.normal.y > 0.0 { 0 } else { 2 });
            let get_weighted_color = |(id, weight): (u16, f32)| {
                palette.get(usize::from(id)).map(|colors| weight * colors[1].lerp(colors[face_index], top_weight))
            };
            vertex.types.iter().filter_map(get_weighted_color).sum::<Vec3>().clamp(Vec3::ZERO, Vec3::ONE)
        };
        let origin =
            mesh.vertices.first().map_or(DVec3::ZERO, |first| (first.position / ORIGIN_STEP).round() * ORIGIN_STEP);
        Ok(Self {
            origin,
            positions: mesh.vertices.iter().map(|vertex| (vertex.position - origin).as_vec3()).collect(),
            normals: mesh.vertices.iter().map(|vertex| vertex.normal).collect(),
            color: Some(BakedColor::Vertices(mesh.vertices.iter().map(compute_color).collect())),
            triangles: mesh.triangles,
        })
    }
}
