//! Rock: blocks, slabs and chips, each broken along its own plane, under stains and lichen.

use glam::{IVec2, Vec2, vec3};

use super::ground::sample_white_noise;
use super::texture_builder::{Texel, TextureBuilder, VoronoiGrid, smoothstep};
use crate::terrain::materials::noise::Noise;

pub fn generate_rock(noise: &Noise) -> TextureBuilder {
    let (blocks, slabs, chips) = (VoronoiGrid::new(5, 7, 3), VoronoiGrid::new(9, 23, 4), VoronoiGrid::new(37, 49, 5));
    TextureBuilder::new(|point| {
        let warp = Vec2::new(noise.sample_fbm(point, (1, 6), 0.52, 90), noise.sample_fbm(point, (1, 6), 0.52, 91));
        let warped = point.as_vec2() + 9.0 * warp;
        // Each break is offset within the larger piece, so that it stops at that piece's edge.
        let block = blocks.sample_cell(warped, 0.07);
        let slab = slabs.sample_cell(warped + 40.0 * block.cell_value, 0.14);
        let chip = chips.sample_cell(warped + 20.0 * slab.cell_value, 0.2);
        let broken = smoothstep(-0.6, 0.6, noise.sample_fbm(point, (2, 4), 0.7, 92) + 0.4 * slab.cell_value);
        // Few joints are open. Dark lines that closed into cells would look like dried mud.
        let open = smoothstep(0.35, 1.0, noise.sample_fbm(point, (2, 5), 0.7, 93));
        let crack = smoothstep(0.015, 0.0, block.inside) * open;
        let rough = noise.sample_fbm(point, (3, 7), 0.7, 94);
        let pits = smoothstep(0.6, 1.2, noise.sample_fbm(point, (5, 7), 0.9, 89) + 0.4 * broken);
        let facets = 13.0 * block.height + 6.0 * slab.height + 2.8 * chip.height * (0.3 + broken);
        let height = facets + 1.7 * rough - 0.9 * pits - 1.5 * crack;

        let rust = smoothstep(0.0, 1.1, noise.sample_fbm(point, (2, 7), 0.8, 95) + 0.25 * slab.cell_value);
        let streak = noise.sample_fbm(IVec2::new(4 * point.x, point.y), (1, 5), 0.8, 96);
        let crust =
            smoothstep(0.1, 0.55, noise.sample_fbm(point, (2, 7), 0.85, 88) + 0.2 * slab.cell_value + 0.3 * streak);
        let lichen = smoothstep(
            0.8,
            0.95,
            noise.sample_fbm(point, (4, 7), 0.8, 97) + 0.5 * noise.sample_fbm(point, (2, 3), 0.8, 98),
        );
        let brightness = 1.0
            + 0.05 * block.cell_value
            + 0.1 * slab.cell_value
            + 0.14 * chip.cell_value * broken
            + 0.12 * streak
            + 0.2 * noise.sample_fbm(point, (5, 7), 1.1, 99)
            + 0.16 * sample_white_noise(point, 10);
        let stone = vec3(0.22, 0.215, 0.205).lerp(vec3(0.235, 0.208, 0.17), rust);
        let color =
            (stone.lerp(vec3(0.125, 0.128, 0.122), 0.7 * crust) * brightness).lerp(vec3(0.34, 0.35, 0.3), 0.7 * lichen);
        Texel { color: color * (1.0 - 0.4 * crack - 0.25 * pits), height, roughness: 0.9 + 0.06 * rough }
    })
}
