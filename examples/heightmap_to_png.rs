//! Draws an elevation file, or with no argument a generated island, to `heightmap.png`.

use cuesta::glam::{DVec2, UVec2};
use cuesta::{
    Cache, Camera, DeviceOptions, Heightmap, Landscape, Renderer, Result, Scene, SceneFile, Settings, Style, Surface,
    Water,
};

fn main() -> Result<()> {
    let scene = match std::env::args_os().nth(1) {
        Some(path) => SceneFile::for_elevation(&[path]).load(&Cache::default(), &|_| {})?.scene,
        None => create_island_scene()?,
    };
    let settings = Settings { size: UVec2::new(640, 360), ..Settings::default() };
    Renderer::new(&DeviceOptions::default(), settings)?.render(&scene)?.save("heightmap.png")
}

fn create_island_scene() -> Result<Scene> {
    let heightmap = Heightmap::from_fn(UVec2::splat(257), DVec2::splat(10.0), |sample| {
        let offset = sample.as_vec2() / 128.0 - 1.0;
        let ridges = 1.0 + 0.15 * (9.0 * offset.to_angle()).sin() * offset.length();
        600.0 * (-4.0 * offset.length_squared()).exp() * ridges - 60.0
    })?;
    let mut scene = Scene {
        surface: Surface::for_heightmap(&heightmap, Style::Auto),
        landscape: Some(Landscape::new(heightmap)),
        water: Some(Water::at(0.0)),
        ..Scene::default()
    };
    scene.camera = Camera::overlooking(&scene);
    Ok(scene)
}
