//! The texture arrays: every set of maps that a surface uses, stored once.

use glam::UVec2;
use rayon::prelude::*;

use super::get_shader_read_state;
use super::noise::{Noise, SIZE};
use super::pack::{Layer, Means};
use super::procedural::generate_texture_set;
use crate::error::Result;
use crate::gpu::{Commands, Format, Image, ImageDesc, Region};
use crate::scene::surface::{Maps, TerrainMaterial};

/// Larger maps are reduced to this: 43 MiB a layer.
const MAX_SIDE: u32 = 2048;
/// And further, until all layers fit in this many texels: about 340 MiB with their mips.
const MAX_TEXELS: u32 = 8 * MAX_SIDE * MAX_SIDE;

pub struct TextureArrays {
    pub color: Image,
    pub normal_roughness_ao: Image,
    pub metallic: Image,
    /// What each layer holds.
    layers: Vec<(Maps, Means)>,
}

/// The detail and macro maps of all `materials`, deduplicated.
pub fn list_distinct_maps(materials: &[TerrainMaterial]) -> Vec<&Maps> {
    let mut distinct = Vec::new();
    for material in materials {
        for maps in std::iter::once(&material.maps).chain(material.far.as_ref().map(|(maps, _)| maps)) {
            if !distinct.contains(&maps) {
                distinct.push(maps);
            }
        }
    }
    distinct
}

impl TextureArrays {
    pub fn new(cmd: &mut Commands, maps: &[&Maps], noise: &Noise) -> Result<Self> {
        let get_source_size = |maps: &&Maps| match maps {
            Maps::Builtin(_) => SIZE as u32,
            Maps::Textures(set) => set.get_max_dimension(),
        };
        let max_side = 1 << (MAX_TEXELS / maps.len().max(1) as u32).isqrt().ilog2();
        let side = maps.iter().map(get_source_size).max().unwrap_or(1).min(MAX_SIDE).next_power_of_two().min(max_side);
        let pack = |maps: &&Maps| match maps {
            Maps::Builtin(kind) => Layer::new(&generate_texture_set(*kind, noise), side),
            Maps::Textures(set) => Layer::new(set, side),
        };
        let layers: Vec<_> = maps.par_iter().map(pack).collect();

        let color =
            upload_array(cmd, "material color", Format::R8G8B8A8_SRGB, side, layers.iter().map(|l| &l.color[..]))?;
        let normal_roughness_ao = upload_array(
            cmd,
            "material normal roughness ao",
            Format::R8G8B8A8_UNORM,
            side,
            layers.iter().map(|l| &l.normal_roughness_ao[..]),
        )?;
        let metallic = upload_array(
            cmd,
            "material metallic",
            Format::R8_UNORM,
            side,
            layers.iter().filter_map(|l| l.metallic.as_deref()),
        )?;
        let layers = maps.iter().zip(layers).map(|(&maps, layer)| (maps.clone(), layer.means)).collect();
        Ok(Self { color, normal_roughness_ao, metallic, layers })
    }

    pub fn contains_maps(&self, maps: &[&Maps]) -> bool {
        maps.iter().all(|maps| self.layers.iter().any(|(stored, _)| stored == *maps))
    }

    pub fn find_layer(&self, maps: &Maps) -> (usize, &Means) {
        let index = self.layers.iter().position(|(stored, _)| stored == maps).expect("the arrays hold these maps");
        (index, &self.layers[index].1)
    }

    pub fn find_metallic_layer(&self, maps: &Maps) -> Option<usize> {
        let (index, means) = self.find_layer(maps);
        means.metallic.map(|_| self.layers[..index].iter().filter(|(_, means)| means.metallic.is_some()).count())
    }
}

/// An array with mips. With no layers it is one texel that no shader reads: a binding needs an image.
fn upload_array<'a, T: bytemuck::Pod>(
    cmd: &mut Commands,
    name: &str,
    format: Format,
    side: u32,
    layers: impl Iterator<Item = &'a [T]> + Clone,
) -> Result<Image> {
    let count = layers.clone().count() as u32;
    let size = UVec2::splat(if count == 0 { 1 } else { side });
    let image =
        Image::new(&cmd.device, name, ImageDesc::new(format, size).with_array_layers(count.max(1)).with_mip_chain())?;
    for (layer, texels) in (0..).zip(layers) {
        cmd.write_image(&image, Region { layer, ..Region::from_image(&image) }, texels)?;
    }
    cmd.generate_mips(&image, get_shader_read_state());
    Ok(image)
}
