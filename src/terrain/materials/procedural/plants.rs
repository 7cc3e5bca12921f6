//! Grass from eye height, and tussocks, bushes and trees from the air.

use glam::{Vec2, Vec3, vec3};

use super::texture_builder::{Stamp, Texel, TextureBuilder, smoothstep};
use crate::terrain::materials::noise::{Noise, Random, SIZE};

/// Tufts of curved blades over dark thatch, lowest first. `dry` is the fraction of blades that are straw.
pub fn generate_grass(noise: &Noise, dry: f32, seed: i32) -> TextureBuilder {
    const TUFTS: usize = 5200;
    let (green, blue_green, straw) = (vec3(0.11, 0.19, 0.03), vec3(0.06, 0.15, 0.035), vec3(0.36, 0.3, 0.12));
    let mut builder = TextureBuilder::new(|point| Texel {
        color: vec3(0.035, 0.035, 0.015) * (1.0 + 3.0 * dry) * (1.0 + 0.5 * noise.sample_fbm(point, (5, 7), 1.0, seed)),
        height: 0.0,
        roughness: 1.0,
    });
    let mut random = Random(seed as u32 * 7919);
    for tuft in 0..TUFTS {
        let root = random.next_point() * SIZE as f32;
        let field = |octaves, salt| noise.sample_fbm(root.as_ivec2(), octaves, 0.8, seed + salt);
        let density = field((2, 4), 10);
        let layer = tuft as f32 / TUFTS as f32;
        // The top layers grow only in clumps, which is what remains visible from a few metres.
        if layer > 0.75 + 0.6 * density {
            continue;
        }
        let lean = Vec2::new(field((1, 3), 20), field((1, 3), 31));
        let hue = green.lerp(blue_green, random.next_f32());
        let dry = dry * (1.0 + field((2, 4), 40)) + 0.2 * (1.0 - layer).powi(2);
        for _ in 0..7 {
            let color = if random.next_f32() < dry { straw.lerp(hue, 0.6 * random.next_f32()) } else { hue };
            let color = color * random.next_in_range(0.7, 1.35) * (0.45 + 0.8 * layer);
            let length = random.next_in_range(9.0, 26.0) * (1.0 + 0.3 * density);
            let bend = Vec2::from_angle(random.next_in_range(-0.045, 0.045));
            let width = random.next_in_range(0.9, 1.9);
            let mut heading = (random.next_direction() + lean).normalize_or(Vec2::X);
            let mut point = root + random.next_direction() * random.next_in_range(0.0, 4.0);
            for step_index in 0..length as usize {
                let along = step_index as f32 / length;
                let brush = Texel { color: color * (0.6 + 0.7 * along), height: 2.2 * layer + along, roughness: 1.0 };
                builder.splat_bilinear(point, brush, width * (1.0 - 0.7 * along * along));
                heading = bend.rotate(heading);
                point += heading;
            }
        }
    }
    builder
}

/// A pasture from above: darker clumps and stands of rushes, and paler, drier runs between them.
pub fn generate_tussocks(noise: &Noise) -> TextureBuilder {
    TextureBuilder::new(|point| {
        let rough = smoothstep(-0.5, 0.6, noise.sample_fbm(point, (2, 4), 0.8, 50));
        let clump = noise.sample_fbm(point, (5, 7), 0.85, 51);
        let dry = smoothstep(0.0, 1.1, noise.sample_fbm(point, (3, 7), 0.95, 52));
        let tuft = smoothstep(0.2, 0.9, clump) * rough;
        let rushes = smoothstep(
            0.75,
            1.15,
            noise.sample_fbm(point, (4, 7), 0.6, 54) + 0.6 * noise.sample_fbm(point, (2, 3), 0.8, 55),
        );
        let color = Vec3::ONE.lerp(vec3(1.75, 1.3, 1.3), dry).lerp(vec3(0.5, 0.66, 0.55), tuft);
        let color = color.lerp(vec3(0.42, 0.5, 0.55), 0.8 * rushes);
        Texel {
            color: color * (1.0 + 0.2 * noise.sample_fbm(point, (6, 7), 1.0, 53)),
            height: 0.2 * clump + 0.4 * tuft + 0.7 * rushes,
            roughness: 1.0,
        }
    })
}

/// Scatters `count` crowns with radii in the given range, thinned out where the noise is low.
fn scatter_crowns(builder: &mut TextureBuilder, noise: &Noise, count: usize, radii: (f32, f32), colors: [Vec3; 2]) {
    let mut random = Random(count as u32);
    for _ in 0..count {
        let center = random.next_point() * SIZE as f32;
        if noise.sample_fbm(center.as_ivec2(), (2, 4), 0.8, 60) < random.next_in_range(-1.1, 0.5) {
            continue;
        }
        let radius = radii.0 + (radii.1 - radii.0) * random.next_f32().powi(2);
        let kind = smoothstep(
            -0.6,
            1.0,
            noise.sample_fbm(center.as_ivec2(), (2, 4), 0.8, 61) + random.next_in_range(-0.6, 0.6),
        );
        let color = colors[0].lerp(colors[1], kind) * random.next_in_range(0.7, 1.3);
        let rim = Texel { color, height: radius * random.next_in_range(0.1, 0.7), roughness: 1.0 };
        builder.apply_stamp(Stamp { center, radius, height_delta: radius, rim }, &mut random, |point| {
            2.0 * noise.sample_fbm(point, (6, 7), 1.0, 62)
        });
    }
}

pub fn generate_scrub(noise: &Noise) -> TextureBuilder {
    let mut builder = TextureBuilder::new(|point| Texel {
        color: Vec3::splat(1.0 + 0.2 * noise.sample_fbm(point, (2, 7), 0.9, 63)),
        height: 0.0,
        roughness: 1.0,
    });
    scatter_crowns(&mut builder, noise, 7000, (1.2, 4.2), [vec3(0.14, 0.22, 0.17), vec3(0.35, 0.45, 0.4)]);
    builder
}

pub fn generate_forest(noise: &Noise) -> TextureBuilder {
    let mut builder = TextureBuilder::new(|_| Texel { color: vec3(0.3, 0.3, 0.35), height: 0.0, roughness: 1.0 });
    scatter_crowns(&mut builder, noise, 11000, (3.0, 7.5), [vec3(0.7, 0.85, 0.9), vec3(1.5, 1.4, 1.0)]);
    builder
}
