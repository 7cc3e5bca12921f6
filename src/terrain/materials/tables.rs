//! Compiles a surface into the tables of `tables.glsl`, resolving names to indices.

use bytemuck::Zeroable;
use glam::{Vec2, Vec3, Vec4};

use super::arrays::TextureArrays;
use super::noise::Random;
use crate::error::Result;
use crate::scene::surface::{Maps, Overlay, Ramp, Surface, TerrainMaterial};
use crate::shaders::terrain::materials::tables::MORE_MASKS;
use crate::shaders::terrain::materials::triplanar::REPEATS_PER_PERIOD;
use crate::shaders::{self, TerrainMaps, TerrainMask, TerrainTables};

/// The minimum guaranteed `maxUniformBufferRange`.
const UNIFORM_BYTES: usize = 16 << 10;
const _: () = assert!(size_of::<TerrainTables>() <= UNIFORM_BYTES && size_of::<MaterialTable>() <= UNIFORM_BYTES);

pub type MaterialTable = [shaders::TerrainMaterial; Surface::MAX_MATERIALS];

/// The specialization constants of the rules: how many masks there are, and which use each of the steps.
#[derive(Clone, Copy, Default)]
pub struct RuleSpecialization {
    pub masks: u32,
    pub ramp_usage_bits: [u32; 6],
    pub noise_usage_bits: u32,
    pub subtract_usage_bits: u32,
    pub keep_usage_bits: u32,
}

/// The number of lowest-frequency features across the noise texture.
const FEATURES_PER_PERIOD: f32 = 16.0;

/// `surface` has been checked, `materials` are those that it uses, and `arrays` holds their maps.
pub fn compile_surface(
    surface: &Surface,
    materials: &[TerrainMaterial],
    arrays: &TextureArrays,
    [low, high]: [f32; 2],
) -> Result<(TerrainTables, MaterialTable, RuleSpecialization)> {
    let mut tables = TerrainTables::zeroed();
    tables.texels = arrays.color.get_size().x as f32;
    tables.relative_height = Vec2::new(1.0, -low) / (high - low).max(1e-6);
    let mut material_table = MaterialTable::zeroed();
    for (entry, material) in material_table.iter_mut().zip(materials) {
        *entry = compile_material(material, arrays);
    }
    for (id, kind) in surface.types.iter().enumerate() {
        let index = |name| materials.iter().position(|material| material.name == name).expect("it is in use") as u8;
        let [top, side, bottom] = kind.get_material_names().map(index);
        tables.types[id / 4][id % 4] = u32::from_le_bytes([top, side, bottom, 0]);
    }
    let specialization = compile_rules(surface, &mut tables)?;
    if let Some(Overlay::Map { colors, contour_interval }) = &surface.overlay {
        tables.ramp_steps = (colors.len() - 1) as f32;
        tables.ramp[..colors.len()].copy_from_slice(colors);
        tables.contour_interval = contour_interval.unwrap_or_else(|| choose_contour_interval(high - low));
    }
    Ok((tables, material_table, specialization))
}

/// 1, 2 or 5 times a power of ten, for 20 to 50 contours.
fn choose_contour_interval(relief: f32) -> f32 {
    let min_interval = relief.max(1e-3) / 50.0;
    let decade = 10f32.powf(min_interval.log10().floor());
    [1.0, 2.0, 5.0].map(|step| step * decade).into_iter().find(|&step| step >= min_interval).unwrap_or(10.0 * decade)
}

/// Fixed-point frequency, in periods per 2^32 metres: see `compute_noise_phase`.
fn to_fixed_point_frequency(period_metres: f32) -> u32 {
    (2f64.powi(32) / f64::from(period_metres)).round() as u32
}

fn compile_material(material: &TerrainMaterial, arrays: &TextureArrays) -> shaders::TerrainMaterial {
    let maps = |maps: &Maps, size: f32| {
        let ((layer, means), frequency) =
            (arrays.find_layer(maps), to_fixed_point_frequency(size * REPEATS_PER_PERIOD));
        TerrainMaps {
            frequency,
            per_metre: frequency as f32 * REPEATS_PER_PERIOD / 2f32.powi(32),
            layer: layer as f32,
            mean_height: means.color.w,
            inverse_mean_color: means.color.truncate().max(Vec3::splat(1e-6)).recip(),
            mean_occlusion: means.normal_roughness_ao.y,
        }
    };
    let (means, none) =
        (arrays.find_layer(&material.maps).1, TerrainMaps { mean_occlusion: 1.0, ..Zeroable::zeroed() });
    shaders::TerrainMaterial {
        near: maps(&material.maps, material.size),
        far: material.far.as_ref().map_or(none, |(far, size)| maps(far, *size)),
        color: means.color.truncate() * material.tint,
        mean_roughness: means.normal_roughness_ao.x,
        roughness: material.roughness,
        metallic: means.metallic.unwrap_or(material.metallic),
        variation: material.variation,
        strata: material.strata,
        normal_strength: material.normal_strength,
        occlusion_strength: material.occlusion_strength,
        metallic_layer: arrays.find_metallic_layer(&material.maps).map_or(-1.0, |layer| layer as f32),
        blades: material.blades,
        flowers: material.flowers,
        padding: Vec3::ZERO,
    }
}

fn compile_rules(surface: &Surface, tables: &mut TerrainTables) -> Result<RuleSpecialization> {
    let (subtracted, mut specialization) = (surface.list_subtracted_types(), RuleSpecialization::default());
    let make_lane_mask = |names: &[String]| {
        let is_named = |lane: usize| subtracted.get(lane).is_some_and(|kept| names.iter().any(|name| name == kept));
        [0, 4].map(|first| Vec4::from_array(std::array::from_fn(|lane| f32::from(is_named(first + lane)))))
    };
    for id in surface.sort_types_topologically()? {
        let kind = &surface.types[id];
        for (index, mask) in kind.masks.iter().enumerate() {
            let ramps = [mask.height, mask.relative_height, mask.slope, mask.hollow, mask.northness, mask.depth];
            let patches = mask.patches.unwrap_or_default();
            tables.masks[specialization.masks as usize] = TerrainMask {
                ramps: ramps.map(pack_trapezoid),
                subtract: make_lane_mask(&kind.subtract),
                keep: make_lane_mask(std::slice::from_ref(&kind.name)),
                noise_offset: Random(patches.seed).next_point(),
                noise_frequency: mask
                    .patches
                    .map_or(0, |patches| to_fixed_point_frequency(patches.size * FEATURES_PER_PERIOD)),
                noise_coverage: patches.cover,
                noise_sharpness: patches.softness.recip(),
                edge_noise_scale: mask.ragged,
                weight: mask.weight,
                ends_type: if index + 1 == kind.masks.len() { id as u32 } else { MORE_MASKS },
            };
            let bit = |is_used: bool| u32::from(is_used) << (specialization.masks % 32);
            specialization.ramp_usage_bits =
                std::array::from_fn(|ramp| specialization.ramp_usage_bits[ramp] | bit(ramps[ramp].is_some()));
            specialization.noise_usage_bits |= bit(mask.patches.is_some());
            specialization.subtract_usage_bits |= bit(!kind.subtract.is_empty());
            specialization.keep_usage_bits |= bit(subtracted.iter().any(|name| *name == kind.name));
            specialization.masks += 1;
        }
    }
    Ok(specialization)
}

/// Scale and bias of the rising edge, then of the falling one. An absent edge evaluates far above 1, so that edge noise
/// cannot affect it.
fn pack_trapezoid(ramp: Option<Ramp>) -> Vec4 {
    const OPEN: Vec2 = Vec2::new(0.0, 1e4);
    let edge = |none: f32, full: f32| Vec2::new(1.0, -none) / (full - none);
    Vec4::from(match ramp {
        None => (OPEN, OPEN),
        Some(Ramp::Step(none, full)) => (edge(none, full), OPEN),
        Some(Ramp::Band(a, b, c, d)) => (edge(a, b), edge(d, c)),
    })
}
