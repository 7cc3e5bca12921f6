//! Wavefront OBJ: positions in the world, normals and faces.

use std::io::{self, Write};

use glam::{DVec3, Vec3};

use super::ExportMesh;

pub fn write_obj(mesh: &ExportMesh, file: &mut dyn Write) -> io::Result<()> {
    writeln!(file, "# Terrain from cuesta, in metres\no terrain")?;
    for &position in &mesh.positions {
        // Floats print with the fewest digits that round-trip, and an f32 needs half as many as an f64.
        if mesh.origin == DVec3::ZERO {
            writeln!(file, "v {} {} {}", position.x, position.y, position.z)?;
        } else {
            let DVec3 { x, y, z } = mesh.origin + position.as_dvec3();
            writeln!(file, "v {x} {y} {z}")?;
        }
    }
    for Vec3 { x, y, z } in &mesh.normals {
        writeln!(file, "vn {x:.4} {y:.4} {z:.4}")?;
    }
    for [a, b, c] in mesh.triangles.iter().map(|triangle| triangle.map(|index| index + 1)) {
        writeln!(file, "f {a}//{a} {b}//{b} {c}//{c}")?;
    }
    Ok(())
}
