//! Loose and soft ground: dirt, clay, gravel, sand and snow.

use std::f32::consts::TAU;

use glam::{IVec2, Vec2, Vec3, vec3};

use super::texture_builder::{Stamp, Texel, TextureBuilder, VoronoiGrid, smoothstep};
use crate::terrain::materials::noise::{Noise, Random, SIZE};

/// White noise, -1..1: single grains.
pub fn sample_white_noise(point: IVec2, seed: u32) -> f32 {
    Random::from_cell(point & (SIZE as i32 - 1), seed).next_in_range(-1.0, 1.0)
}

/// Scatters `count` half-buried stones with radii in `radii`, strongly biased toward small ones.
fn scatter_stones(builder: &mut TextureBuilder, noise: &Noise, count: usize, radii: (f32, f32), colors: [Vec3; 2]) {
    let mut random = Random(count as u32);
    for _ in 0..count {
        let center = random.next_point() * SIZE as f32;
        let radius = radii.0 * (radii.1 / radii.0).powf(random.next_f32().powi(3));
        let color = colors[0].lerp(colors[1], random.next_f32()) * 2f32.powf(random.next_in_range(-0.6, 0.5));
        let rim = Texel { color, height: builder.get_height(center).min(4.0) - 0.1 * radius, roughness: 0.8 };
        let height_delta = radius * random.next_in_range(0.4, 0.75);
        builder.apply_stamp(Stamp { center, radius, height_delta, rim }, &mut random, |point| {
            noise.sample_fbm(point, (5, 7), 1.0, 70)
        });
    }
}

pub fn generate_dirt(noise: &Noise) -> TextureBuilder {
    let soil = vec3(0.14, 0.095, 0.06);
    let mut builder = TextureBuilder::new(|point| {
        let clods = noise.sample_fbm(point, (2, 7), 0.66, 71);
        let damp = noise.sample_fbm(point, (2, 6), 0.9, 72);
        let color = soil * (1.0 + 0.2 * clods + 0.16 * damp + 0.18 * sample_white_noise(point, 1));
        Texel { color, height: 3.2 * clods + 0.2 * sample_white_noise(point, 2), roughness: 0.97 }
    });
    scatter_stones(&mut builder, noise, 4000, (1.3, 5.0), [soil, soil * 1.25]);
    scatter_stones(&mut builder, noise, 650, (1.5, 10.0), [vec3(0.2, 0.15, 0.1), vec3(0.22, 0.2, 0.17)]);
    builder
}

pub fn generate_clay(noise: &Noise) -> TextureBuilder {
    let (plates, flakes) = (VoronoiGrid::new(13, 13, 1), VoronoiGrid::new(31, 31, 2));
    let ochre = vec3(0.27, 0.17, 0.095);
    let mut builder = TextureBuilder::new(|point| {
        let warped = point.as_vec2()
            + 3.5 * Vec2::new(noise.sample_fbm(point, (3, 6), 0.55, 73), noise.sample_fbm(point, (3, 6), 0.55, 74));
        let (plate, flake) = (plates.sample_cell(warped, 0.05), flakes.sample_cell(warped, 0.1));
        let dryness = smoothstep(-0.7, 0.6, noise.sample_fbm(point, (1, 4), 0.8, 75));
        let crack = (smoothstep(0.015 + 0.04 * dryness, 0.0, plate.inside) * dryness)
            .max(0.45 * smoothstep(0.06, 0.0, flake.inside) * dryness * dryness);
        let lumps = noise.sample_fbm(point, (2, 7), 0.62, 76);
        let pale = smoothstep(-0.6, 1.2, noise.sample_fbm(point, (2, 7), 0.85, 77) + 0.25 * plate.cell_value);
        let color = ochre.lerp(vec3(0.34, 0.25, 0.16), pale)
            * (1.0 - 0.65 * crack)
            * (1.0 + 0.08 * sample_white_noise(point, 3));
        Texel {
            color,
            height: 2.2 * lumps + (1.6 * plate.height + 0.5 * flake.height) * dryness - 2.0 * crack,
            roughness: 0.9,
        }
    });
    scatter_stones(&mut builder, noise, 700, (1.2, 5.0), [ochre, vec3(0.3, 0.26, 0.21)]);
    builder
}

pub fn generate_gravel(noise: &Noise) -> TextureBuilder {
    let colors = [vec3(0.25, 0.2, 0.15), vec3(0.24, 0.24, 0.235)];
    let mut builder = TextureBuilder::new(|point| Texel {
        color: vec3(0.12, 0.1, 0.075) * (1.0 + 0.4 * sample_white_noise(point, 4)),
        height: noise.sample_fbm(point, (3, 7), 0.8, 78),
        roughness: 1.0,
    });
    scatter_stones(&mut builder, noise, 7000, (2.2, 7.0), colors);
    scatter_stones(&mut builder, noise, 1100, (5.0, 20.0), colors);
    builder
}

/// Wind ripples, -1..1: an asymmetric wave with `count` periods per tile. Phase noise makes them fork.
fn sample_ripples(noise: &Noise, point: IVec2, count: IVec2, seed: i32) -> f32 {
    let phase = TAU * point.dot(count) as f32 / SIZE as f32 + 3.0 * noise.sample_fbm(point, (1, 3), 0.35, seed);
    (phase + 0.5 * phase.sin()).sin()
}

pub fn generate_sand(noise: &Noise) -> TextureBuilder {
    let mut builder = TextureBuilder::new(|point| {
        let ripple = sample_ripples(noise, point, IVec2::new(19, 7), 80)
            * smoothstep(-1.8, 0.5, noise.sample_fbm(point, (1, 3), 0.7, 81));
        let brightness =
            1.0 + 0.04 * ripple + 0.04 * noise.sample_fbm(point, (2, 7), 1.0, 82) + 0.14 * sample_white_noise(point, 5);
        let height =
            1.1 * ripple + 1.6 * noise.sample_fbm(point, (2, 6), 0.5, 83) + 0.12 * sample_white_noise(point, 6);
        Texel { color: vec3(0.45, 0.36, 0.23) * brightness, height, roughness: 0.92 }
    });
    scatter_stones(&mut builder, noise, 220, (0.9, 2.6), [vec3(0.25, 0.2, 0.15), vec3(0.5, 0.45, 0.36)]);
    builder
}

pub fn generate_snow(noise: &Noise) -> TextureBuilder {
    TextureBuilder::new(|point| {
        // Terraced noise, stretched along the wind direction.
        let drift = noise.sample_fbm(IVec2::new(point.x, 2 * point.y + point.x), (1, 5), 0.5, 84);
        let terraces =
            drift + 0.06 * (14.0 * drift).sin() * smoothstep(-0.5, 0.5, noise.sample_fbm(point, (1, 3), 0.7, 85));
        let crust = noise.sample_fbm(point, (4, 7), 0.7, 86);
        Texel {
            color: Vec3::splat(1.0 + 0.015 * terraces + 0.025 * sample_white_noise(point, 7)),
            height: 3.2 * terraces + 0.25 * crust + 0.08 * sample_white_noise(point, 8),
            roughness: 0.7 + 0.12 * sample_white_noise(point, 9),
        }
    })
}
