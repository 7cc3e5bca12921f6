//! The exhibit's reliefs share one material. This example gives the right relief its own copy and edits that.

use cuesta::glam::{UVec2, Vec3};
use cuesta::{DeviceOptions, ReliefMaterial, Renderer, Result, Settings, exhibit, srgb};

fn main() -> Result<()> {
    let mut scene = exhibit::scene();
    // The copy shares the height map, so nothing more is uploaded.
    let desert = ReliefMaterial { height_scale: 1.6, low_color: srgb(0.6, 0.4, 0.2), ..scene.materials[0].clone() };
    scene.materials.push(desert);
    scene.reliefs[1].material = 1;
    scene.reliefs[1].tint = Vec3::ONE;

    let settings = Settings { size: UVec2::new(640, 360), ..Settings::default() };
    Renderer::new(&DeviceOptions::default(), settings)?.render(&scene)?.save("duplicated-material.png")
}
