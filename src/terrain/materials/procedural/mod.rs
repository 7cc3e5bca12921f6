//! Procedural textures of the built-in materials, generated on the CPU.
//!
//! Blades and stones are scattered one by one, which writes each texel a few times, where a shader would have to gather
//! every blade that might cover it. No texture has features near its period, which would make tiling visible.

mod ground;
mod plants;
mod rock;
mod texture_builder;

use super::noise::Noise;
use crate::scene::surface::{Builtin, TextureSet};

pub fn generate_texture_set(kind: Builtin, noise: &Noise) -> TextureSet {
    let (builder, occlusion_radius) = match kind {
        Builtin::Grass => (plants::generate_grass(noise, 0.05, 1), 4),
        Builtin::LightGrass => (plants::generate_grass(noise, 0.2, 2), 4),
        Builtin::BleachedGrass => (plants::generate_grass(noise, 0.7, 3), 4),
        Builtin::Dirt => (ground::generate_dirt(noise), 6),
        Builtin::Clay => (ground::generate_clay(noise), 6),
        Builtin::Rock => (rock::generate_rock(noise), 9),
        Builtin::Gravel => (ground::generate_gravel(noise), 7),
        Builtin::Sand => (ground::generate_sand(noise), 9),
        Builtin::Snow => (ground::generate_snow(noise), 9),
        Builtin::Tussocks => (plants::generate_tussocks(noise), 6),
        Builtin::Scrub => (plants::generate_scrub(noise), 4),
        Builtin::Forest => (plants::generate_forest(noise), 6),
    };
    builder.bake_texture_set(kind.albedo(), occlusion_radius)
}
