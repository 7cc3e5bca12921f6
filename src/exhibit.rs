//! The exhibit: two copies of one relief on a plinth in a gallery. It uses only the public API.

use glam::{DVec3, UVec2, Vec2, Vec3};

use crate::{Block, Camera, Environment, FlatLight, Light, Post, Relief, ReliefMap, ReliefMaterial, Scene, Sun, srgb};

/// The gallery with its eight lights. Both reliefs use material 0.
pub fn scene() -> Scene {
    let map = ReliefMap::from_fn(UVec2::splat(256), compute_relief_height).expect("the heights are clamped");
    let relief = |x| Relief { cull_margin: Some(2.0), ..Relief::new(DVec3::new(x, 0.68, -2.0), Vec2::splat(2.8), 0) };
    Scene {
        camera: Camera { eye: DVec3::new(5.4, 4.4, 8.8), target: DVec3::new(0.0, 1.5, -5.0), fov: 35.0 },
        sun: Sun { direction: Vec3::new(-0.62, 0.55, 0.56), color: srgb(1.0, 0.95, 0.86), energy: 1.6 },
        environment: Environment::Flat(FlatLight {
            background: srgb(0.05, 0.06, 0.08),
            ambient: 0.25 * srgb(0.6, 0.7, 0.9),
            reflections: false,
        }),
        post: Post::OFF,
        lights: lamps(8),
        materials: vec![ReliefMaterial::new(map)],
        reliefs: vec![relief(-1.55), Relief { tint: srgb(0.45, 0.7, 1.0), ..relief(1.55) }],
        blocks: create_gallery_blocks(),
        ..Scene::default()
    }
}

/// Sets the height scale of every material, clamped to the 0 to 2 that the reliefs' culling margin allows for.
pub fn set_height_scale(scene: &mut Scene, height_scale: f32) {
    scene.materials.iter_mut().for_each(|material| material.height_scale = height_scale.clamp(0.0, 2.0));
}

/// Lights on a golden-angle spiral around the plinth. More than eight are each smaller and dimmer.
pub fn lamps(count: usize) -> Vec<Light> {
    let colors = [srgb(1.0, 0.7, 0.4), srgb(0.4, 0.65, 1.0), srgb(1.0, 0.9, 0.8)];
    let (range, energy) = if count <= 8 { (4.0, 1.0) } else { (1.5, f32::min(0.5, 32.0 / count as f32)) };
    let create_light = |index: usize| {
        let i = index as f64;
        let (radius, (sine, cosine)) = (9.0 * ((i + 0.5) / count as f64).sqrt(), (2.399963 * i).sin_cos());
        let position =
            DVec3::new(radius * cosine, 0.6 + 1.6 * (0.618034 * i + 0.9).fract(), -2.0 + 0.6 * radius * sine);
        Light { position, color: colors[index % 3], energy, range, spot: None }
    };
    (0..count).map(create_light).collect()
}

/// Two ridged hills that fall to nothing at the border.
fn compute_relief_height(uv: Vec2) -> f32 {
    let Vec2 { x: u, y: v } = 2.0 * uv - 1.0;
    let near_hill = (-8.0 * (u + 0.26).powi(2) - 6.0 * (v - 0.15).powi(2)).exp();
    let far_hill = (-12.0 * (u - 0.35).powi(2) - 9.0 * (v + 0.32).powi(2)).exp();
    let ridges = 0.8 + 0.12 * (18.0 * u + 9.0 * v).sin() + 0.06 * (39.0 * u - 32.0 * v).sin();
    let border = ((u.abs().max(v.abs()) - 0.64) / 0.32).clamp(0.0, 1.0);
    let fade = 1.0 - border * border * (3.0 - 2.0 * border);
    ((0.06 + (0.8 * near_hill + 0.6 * far_hill) * ridges) * fade).clamp(0.0, 1.0)
}

fn create_gallery_blocks() -> Vec<Block> {
    let block = |size: [f32; 3], center: [f64; 3], (albedo, roughness, metallic)| Block {
        roughness,
        metallic,
        ..Block::new(center.into(), size.into(), albedo)
    };
    let (brass, stone) = ((srgb(0.48, 0.32, 0.16), 0.3, 0.75), (srgb(0.62, 0.6, 0.56), 0.7, 0.0));
    let plinth = block([6.3, 0.28, 3.2], [0.0, 0.51, -2.0], (srgb(0.1, 0.13, 0.17), 0.28, 0.5));
    let foot = block([5.7, 0.37, 2.6], [0.0, 0.185, -2.0], (srgb(0.16, 0.16, 0.17), 0.6, 0.0));
    let floor = block([40.0, 0.2, 30.0], [0.0, -0.1, 0.0], (srgb(0.3, 0.31, 0.33), 0.45, 0.0));
    let wall = block([40.0, 12.0, 0.4], [0.0, 6.0, -9.2], (srgb(0.42, 0.4, 0.38), 0.85, 0.0));

    let mut blocks = vec![plinth, foot, floor, wall];
    blocks.extend([-3.13, 3.13].map(|x| block([0.035, 0.05, 3.2], [x, 0.67, -2.0], brass)));
    blocks.extend([-3.58, -0.42].map(|z| block([6.3, 0.05, 0.035], [0.0, 0.67, z], brass)));
    blocks.extend((0..7).map(|i| block([0.6, 12.0, 0.6], [-15.0 + 4.0 * f64::from(i), 6.0, -8.0], stone)));
    blocks
}
