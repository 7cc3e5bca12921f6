//! Terrain as a triangle mesh, and the files that other programs read it from.

mod blocks;
mod decimate;
mod default_error;
mod delaunay;
mod glb;
mod grid;
mod heightfield;
mod manifold;
mod obj;
mod simplify;
mod stl;
mod voxels;

use std::io::{self, Write};
use std::path::Path;
use std::sync::Arc;

use glam::{DVec3, Vec2, Vec3};
use image::RgbImage;

pub use heightfield::Simplification;

use crate::error::{Error, Result, ensure};

/// A mesh to be written to a file, in metres.
///
/// ```no_run
/// use cuesta::glam::{DVec2, UVec2};
/// use cuesta::{ExportMesh, Heightmap, Landscape, Simplification};
///
/// let waves = Heightmap::from_fn(UVec2::splat(257), DVec2::ONE, |at| 5.0 * (at.x as f32 / 9.0).sin())?;
/// let mesh = ExportMesh::from_landscape(&Landscape::new(waves), &Simplification::within(0.1))?;
/// mesh.save("waves.obj")?;
/// # Ok::<(), cuesta::Error>(())
/// ```
#[derive(Clone, Debug, Default, PartialEq)]
pub struct ExportMesh {
    /// The world position that `positions` are relative to, so that they stay precise far from the world's origin.
    pub origin: DVec3,
    /// The vertices.
    pub positions: Vec<Vec3>,
    /// A unit normal for each.
    pub normals: Vec<Vec3>,
    /// Indices of vertices, anticlockwise as seen from outside.
    pub triangles: Vec<[u32; 3]>,
    /// Only `.glb` files carry it.
    pub color: Option<BakedColor>,
}

/// A mesh's base colour, with no lighting in it.
#[derive(Clone, Debug, PartialEq)]
pub enum BakedColor {
    /// A linear colour for each vertex.
    Vertices(Vec<Vec3>),
    /// An sRGB image, and each vertex's UV, from (0, 0) at its top left to (1, 1).
    Texture(Arc<RgbImage>, Vec<Vec2>),
}

/// The kinds of file that a mesh can be saved as.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum MeshFormat {
    /// Binary glTF 2.0, with normals and colour.
    Glb,
    /// Wavefront OBJ, with normals.
    Obj,
    /// Binary STL, for printing.
    Stl,
}

impl MeshFormat {
    /// The format that a file's extension denotes.
    pub fn of(path: &Path) -> Result<Self> {
        match &*path.extension().unwrap_or_default().to_string_lossy().to_lowercase() {
            "glb" => Ok(Self::Glb),
            "obj" => Ok(Self::Obj),
            "stl" => Ok(Self::Stl),
            _ => Err(Error::file(path, "unknown mesh format: end the name in .glb, .obj or .stl")),
        }
    }
}

impl ExportMesh {
    /// Writes the format that the extension names. An existing file is replaced atomically.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<()> {
        let path = path.as_ref();
        let write: fn(&Self, &mut dyn Write) -> io::Result<()> = match MeshFormat::of(path)? {
            MeshFormat::Glb => glb::write_glb,
            MeshFormat::Obj => obj::write_obj,
            MeshFormat::Stl => stl::write_stl,
        };
        self.validate_mesh().map_err(|cause| Error::file(path, cause))?;
        super::write_atomically(path, |file| write(self, file))
    }

    /// Rotates the mesh so that Z is up and Y is north, as slicers and CAD programs expect.
    pub fn turn_z_up(&mut self) {
        self.origin = DVec3::new(self.origin.x, -self.origin.z, self.origin.y);
        for vector in self.positions.iter_mut().chain(&mut self.normals) {
            *vector = Vec3::new(vector.x, -vector.z, vector.y);
        }
    }

    /// A triangle's normal, with a length of twice its area.
    fn compute_face_normal(&self, triangle: [u32; 3]) -> Vec3 {
        let [a, b, c] = triangle.map(|index| self.positions[index as usize]);
        (b - a).cross(c - a)
    }

    fn validate_mesh(&self) -> Result<()> {
        let vertex_count = self.positions.len();
        let colors = match &self.color {
            None => vertex_count,
            Some(BakedColor::Vertices(colors)) => colors.len(),
            Some(BakedColor::Texture(_, uvs)) => uvs.len(),
        };
        ensure!(!self.triangles.is_empty(), "there is no ground to export: choose a region that the surface crosses");
        ensure!(
            self.normals.len() == vertex_count && colors == vertex_count,
            "the mesh needs one normal and colour for each vertex"
        );
        check_indices(&self.triangles, vertex_count)?;
        ensure!(
            self.origin.is_finite() && self.positions.iter().chain(&self.normals).all(|vector| vector.is_finite()),
            "a position or a normal of the mesh is not finite"
        );
        Ok(())
    }
}

fn check_indices(triangles: &[[u32; 3]], vertex_count: usize) -> Result<()> {
    let is_vertex = |&index: &u32| (index as usize) < vertex_count;
    ensure!(
        triangles.as_flattened().iter().all(is_vertex),
        "a triangle has a vertex index that is out of range for {vertex_count} vertices"
    );
    Ok(())
}
