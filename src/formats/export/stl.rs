//! Binary STL. It has only 32-bit floats and no origin field, so the mesh's origin is left out.

use std::io::{self, Write};

use super::ExportMesh;

pub fn write_stl(mesh: &ExportMesh, file: &mut dyn Write) -> io::Result<()> {
    // The header must not begin with "solid", which marks the text form.
    write!(file, "{:80}", "Terrain from cuesta, in metres")?;
    file.write_all(&u32::try_from(mesh.triangles.len()).map_err(io::Error::other)?.to_le_bytes())?;
    for &triangle in &mesh.triangles {
        let [a, b, c] = triangle.map(|index| mesh.positions[index as usize]);
        let vectors = [mesh.compute_face_normal(triangle).normalize_or_zero(), a, b, c];
        let bytes = vectors.map(|vector| vector.to_array().map(f32::to_le_bytes));
        file.write_all(bytes.as_flattened().as_flattened())?;
        file.write_all(&[0; 2])?;
    }
    Ok(())
}
