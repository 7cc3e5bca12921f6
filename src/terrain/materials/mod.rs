//! The GPU's copy of a [`Surface`], shared by heightfields and voxels: texture arrays, noise and tables.

mod arrays;
mod noise;
mod pack;
mod procedural;
mod tables;

use arrays::{TextureArrays, list_distinct_maps};
use std::sync::atomic::{AtomicU64, Ordering};

use glam::{UVec2, Vec3};
use noise::Noise;
use tables::RuleSpecialization;

use crate::error::Result;
use crate::gpu::{AccessState, Buffer, Commands, Format, Image, ImageDesc, Region, Sampler};
use crate::scene::surface::{Overlay, Surface};
use crate::shaders::terrain::materials as glsl;
use crate::shaders::{TerrainMaterial, TerrainTables};

pub struct Materials {
    /// Changes whenever the rules' output may change: voxels must then be regenerated.
    pub rules_revision: u64,
    /// Whether any material in use has blades of grass.
    pub has_blades: bool,
    /// The pixel footprint, in metres, beyond which detail maps are not sampled.
    pub detail_maps_footprint: f32,
    /// The mean color of the first type, unless an overlay hides it.
    pub first_color: Option<Vec3>,
    surface: Surface,
    heights: [f32; 2],
    tables: Buffer<TerrainTables>,
    material_table: Buffer<TerrainMaterial>,
    specialization: RuleSpecialization,
    arrays: TextureArrays,
    noise: Image,
}

impl Materials {
    /// Brings `slot` up to date with the surface, redoing only what changed. `terrain_heights` are the
    /// terrain's own extremes, for a surface that sets no range.
    pub fn update_slot<'a>(
        slot: &'a mut Option<Self>,
        cmd: &mut Commands,
        surface: &Surface,
        terrain_heights: [f32; 2],
    ) -> Result<&'a Self> {
        let heights = surface.height_range.unwrap_or(terrain_heights);
        if slot.as_ref().is_none_or(|old| old.surface != *surface || old.heights != heights) {
            surface.validate()?;
            let materials = cmd.record_scope("materials", |cmd| Self::new(cmd, surface, heights, slot.take()))?;
            *slot = Some(materials);
        }
        Ok(slot.as_ref().expect("it was just filled"))
    }

    /// Reuses the resources of `old` that are still valid.
    fn new(cmd: &mut Commands, surface: &Surface, heights: [f32; 2], old: Option<Self>) -> Result<Self> {
        let materials = surface.collect_used_materials()?;
        let maps = list_distinct_maps(&materials);
        let (rules_revision, arrays, noise) = match old {
            Some(old) => (
                if old.surface.types == surface.types && old.heights == heights {
                    old.rules_revision
                } else {
                    allocate_revision()
                },
                if old.arrays.contains_maps(&maps) {
                    old.arrays
                } else {
                    TextureArrays::new(cmd, &maps, &Noise::new())?
                },
                old.noise,
            ),
            None => {
                let (noise, size) = (Noise::new(), UVec2::splat(noise::SIZE as u32));
                let texture =
                    upload_with_mips(cmd, "terrain noise", Format::R8G8B8A8_UNORM, size, &noise.build_texture())?;
                (allocate_revision(), TextureArrays::new(cmd, &maps, &noise)?, texture)
            }
        };
        let (tables, material_table, specialization) = tables::compile_surface(surface, &materials, &arrays, heights)?;
        let tables = cmd.create_buffer_with_data("terrain tables", &[tables], get_shader_read_state())?;
        let first = material_table[0];
        let material_table =
            cmd.create_buffer_with_data("terrain materials", &material_table, get_shader_read_state())?;
        let max_size = materials.iter().map(|material| material.size).fold(0.0, f32::max);
        let has_blades = materials.iter().any(|material| material.blades > 0.0);
        Ok(Self {
            rules_revision,
            has_blades,
            first_color: surface.overlay.is_none().then_some(first.color.min(Vec3::ONE)),
            detail_maps_footprint: max_size / glsl::triplanar::MIN_REPEAT_PIXELS,
            surface: surface.clone(),
            heights,
            tables,
            material_table,
            specialization,
            arrays,
            noise,
        })
    }

    pub fn get_type_count(&self) -> usize {
        self.surface.types.len()
    }

    /// What `tables.glsl`, and so `rules.glsl`, reads.
    pub fn bind_tables(&self) -> glsl::tables::Bindings {
        let [height, relative_height, slope, curvature, northness, depth] = self.specialization.ramp_usage_bits;
        glsl::tables::Bindings {
            terrain_materials: self.material_table.as_slice(),
            terrain_tables: self.tables.as_slice(),
            terrain_noise: self.noise.as_sampled(Sampler::LinearRepeat),
            mask_count: self.specialization.masks,
            masks_by_height: height,
            masks_by_relative_height: relative_height,
            masks_by_slope: slope,
            masks_by_curvature: curvature,
            masks_by_northness: northness,
            masks_by_depth: depth,
            masks_with_noise: self.specialization.noise_usage_bits,
            masks_that_subtract: self.specialization.subtract_usage_bits,
            masks_that_keep: self.specialization.keep_usage_bits,
        }
    }

    /// What `triplanar.glsl` adds.
    pub fn bind_triplanar(&self) -> glsl::triplanar::Bindings {
        glsl::triplanar::Bindings {
            terrain_color: self.arrays.color.as_sampled(Sampler::LinearRepeat),
            terrain_normal_roughness_ao: self.arrays.normal_roughness_ao.as_sampled(Sampler::LinearRepeat),
            terrain_metallic: self.arrays.metallic.as_sampled(Sampler::LinearRepeat),
            detail_maps: true,
        }
    }

    /// The same, for ground beyond [`detail_maps_footprint`](Self::detail_maps_footprint).
    pub fn bind_triplanar_without_detail(&self) -> glsl::triplanar::Bindings {
        glsl::triplanar::Bindings { detail_maps: false, ..self.bind_triplanar() }
    }

    /// What `overlay.glsl` adds.
    pub fn bind_overlay(&self) -> glsl::overlay::Bindings {
        glsl::overlay::Bindings { is_map_style: matches!(self.surface.overlay, Some(Overlay::Map { .. })) }
    }
}

/// Returns a process-wide unique revision, even if a failure has dropped earlier materials.
fn allocate_revision() -> u64 {
    static NEXT: AtomicU64 = AtomicU64::new(0);
    NEXT.fetch_add(1, Ordering::Relaxed)
}

fn get_shader_read_state() -> AccessState {
    AccessState::VERTEX_READ | AccessState::FRAGMENT_READ | AccessState::COMPUTE_READ
}

fn upload_with_mips(cmd: &mut Commands, name: &str, format: Format, size: UVec2, texels: &[[u8; 4]]) -> Result<Image> {
    let image = Image::new(&cmd.device, name, ImageDesc::new(format, size).with_mip_chain())?;
    cmd.write_image(&image, Region::from_image(&image), texels)?;
    cmd.generate_mips(&image, get_shader_read_state());
    Ok(image)
}
