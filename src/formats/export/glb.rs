//! Binary glTF 2.0: one node, one mesh and one fully rough material.

use std::io::{self, Write};

use bytemuck::cast_slice;
use glam::Vec3;
use image::codecs::jpeg::JpegEncoder;
use serde_json::{Value, json};

use super::{BakedColor, ExportMesh};

// OpenGL's constants, which glTF reuses.
const UNSIGNED_INT: u32 = 5125;
const FLOAT: u32 = 5126;
const LINEAR: u32 = 9729;
const LINEAR_MIPMAP_LINEAR: u32 = 9987;
const CLAMP_TO_EDGE: u32 = 33071;
const ARRAY_BUFFER: u32 = 34962;
const ELEMENT_ARRAY_BUFFER: u32 = 34963;

const JPEG_QUALITY: u8 = 95;

const _: () = assert!(cfg!(target_endian = "little"), "glTF is little-endian, and arrays are written as they are");

/// The binary chunk, as slices that are written one after another, and the JSON that describes them.
#[derive(Default)]
struct BinaryChunk<'a> {
    parts: Vec<&'a [u8]>,
    len: usize,
    views: Vec<Value>,
    accessors: Vec<Value>,
}

impl<'a> BinaryChunk<'a> {
    /// Only the last view may have a length that is not a multiple of four.
    fn add_buffer_view(&mut self, bytes: &'a [u8]) -> usize {
        self.views.push(json!({ "buffer": 0, "byteOffset": self.len, "byteLength": bytes.len() }));
        self.parts.push(bytes);
        self.len += bytes.len();
        self.views.len() - 1
    }

    fn add_accessor<T: bytemuck::Pod>(&mut self, values: &'a [T]) -> usize {
        let (accessor_type, component, target) = match size_of::<T>() / 4 {
            1 => ("SCALAR", UNSIGNED_INT, ELEMENT_ARRAY_BUFFER),
            2 => ("VEC2", FLOAT, ARRAY_BUFFER),
            _ => ("VEC3", FLOAT, ARRAY_BUFFER),
        };
        let view = self.add_buffer_view(cast_slice(values));
        self.views[view]["target"] = target.into();
        self.accessors.push(
            json!({ "bufferView": view, "componentType": component, "type": accessor_type, "count": values.len() }),
        );
        self.accessors.len() - 1
    }
}

pub fn write_glb(mesh: &ExportMesh, file: &mut dyn Write) -> io::Result<()> {
    let (mut jpeg, mut binary) = (Vec::new(), BinaryChunk::default());
    let positions = binary.add_accessor(&mesh.positions);
    binary.accessors[positions]["min"] = json!(mesh.positions.iter().copied().fold(Vec3::INFINITY, Vec3::min));
    binary.accessors[positions]["max"] = json!(mesh.positions.iter().copied().fold(Vec3::NEG_INFINITY, Vec3::max));
    let mut attributes = json!({ "POSITION": positions, "NORMAL": binary.add_accessor(&mesh.normals) });
    let indices = binary.add_accessor(mesh.triangles.as_flattened());
    let mut material = json!({ "metallicFactor": 0, "roughnessFactor": 1 });
    let mut root = json!({
        "asset": { "version": "2.0", "generator": concat!("cuesta ", env!("CARGO_PKG_VERSION")) },
        "scene": 0,
        "scenes": [{ "nodes": [0] }],
        "nodes": [{ "name": "terrain", "mesh": 0, "translation": mesh.origin }],
    });
    match &mesh.color {
        None => {}
        Some(BakedColor::Vertices(colors)) => attributes["COLOR_0"] = binary.add_accessor(colors).into(),
        Some(BakedColor::Texture(image, uvs)) => {
            JpegEncoder::new_with_quality(&mut jpeg, JPEG_QUALITY).encode_image(&**image).map_err(io::Error::other)?;
            attributes["TEXCOORD_0"] = binary.add_accessor(uvs).into();
            material["baseColorTexture"] = json!({ "index": 0 });
            root["images"] = json!([{ "bufferView": binary.add_buffer_view(&jpeg), "mimeType": "image/jpeg" }]);
            root["textures"] = json!([{ "source": 0, "sampler": 0 }]);
            root["samplers"] = json!([
                { "magFilter": LINEAR, "minFilter": LINEAR_MIPMAP_LINEAR, "wrapS": CLAMP_TO_EDGE, "wrapT": CLAMP_TO_EDGE }
            ]);
        }
    }
    root["meshes"] = json!([{ "primitives": [{ "attributes": attributes, "indices": indices, "material": 0 }] }]);
    root["materials"] = json!([{ "name": "ground", "pbrMetallicRoughness": material }]);
    root["buffers"] = json!([{ "byteLength": binary.len }]);
    (root["bufferViews"], root["accessors"]) = (binary.views.into(), binary.accessors.into());

    // Each chunk is padded to four bytes: the JSON with spaces, the binary with zeros.
    let mut text = serde_json::to_vec(&root)?;
    text.resize(text.len().next_multiple_of(4), b' ');
    let padded_length = binary.len.next_multiple_of(4);
    let encode_u32 = |len: usize| {
        u32::try_from(len).map(u32::to_le_bytes).map_err(|_| io::Error::other("the size of a .glb is limited to 4 GiB"))
    };
    let total_length = 12 + 8 + text.len() + 8 + padded_length;
    file.write_all(
        [*b"glTF", encode_u32(2)?, encode_u32(total_length)?, encode_u32(text.len())?, *b"JSON"].as_flattened(),
    )?;
    file.write_all(&text)?;
    file.write_all([encode_u32(padded_length)?, *b"BIN\0"].as_flattened())?;
    binary.parts.iter().try_for_each(|part| file.write_all(part))?;
    file.write_all(&[0; 3][..padded_length - binary.len])
}
