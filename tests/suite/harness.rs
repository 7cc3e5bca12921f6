//! Shared test helpers. Every renderer enables validation: any validation message, or a missing driver, fails the test.

use std::process::{Command, Output};

use cuesta::glam::{UVec2, Vec3};
use cuesta::{DeviceOptions, Picture, Renderer, Scene, Settings, ViewMode};

/// Creates a renderer with the default MSAA and TAA.
pub fn create_renderer(width: u32, height: u32) -> Renderer {
    let settings = Settings { size: UVec2::new(width, height), ..Settings::default() };
    Renderer::new(&DeviceOptions { validate: true, ..DeviceOptions::default() }, settings).unwrap()
}

/// Creates a renderer without MSAA or TAA, which takes one sample at each pixel's center.
pub fn create_single_sample_renderer(width: u32, height: u32, view: ViewMode) -> Renderer {
    let mut renderer = create_renderer(width, height);
    renderer.settings = Settings { msaa: 1, taa: false, view, ..renderer.settings.clone() };
    renderer
}

/// Iterates over the pixels of `image` with their coordinates, in row-major order.
pub fn enumerate_pixels<T: Copy>(image: &Picture<T>) -> impl Iterator<Item = (UVec2, [T; 4])> {
    (0..).zip(&image.pixels).map(|(index, &pixel)| (UVec2::new(index % image.size.x, index / image.size.x), pixel))
}

pub fn get_rgb([red, green, blue, _]: [f32; 4]) -> Vec3 {
    Vec3::new(red, green, blue)
}

/// Draws one frame, and returns the labels of its passes.
pub fn draw_and_list_passes(renderer: &mut Renderer, scene: &Scene) -> Vec<String> {
    renderer.draw(scene).unwrap();
    renderer.finish().unwrap();
    renderer.stats().gpu.passes.into_iter().map(|(name, _)| name).collect()
}

/// Creates a command for the `cuesta` binary. `arguments` is split at whitespace.
pub fn create_command(arguments: &str) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_cuesta"));
    command.args(arguments.split_whitespace());
    command
}

pub fn get_stderr(output: &Output) -> String {
    String::from_utf8_lossy(&output.stderr).into_owned()
}
