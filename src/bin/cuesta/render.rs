//! `cuesta render`

use std::path::{Path, PathBuf};

use cuesta::{Renderer, Result};

use crate::draw_options::{DrawArgs, has_extension, make_path_parser};
use crate::scene_options::{SceneArgs, warn_if_camera_underground};

/// Draw a scene to a file, with no display
#[derive(clap::Args)]
pub struct Args {
    /// A .png, or an .exr for the view's values as floats
    #[arg(short, long, value_name = "FILE", value_parser = make_path_parser(&["png", "exr"]))]
    output: PathBuf,
    #[command(flatten)]
    scene: SceneArgs,
    #[command(flatten)]
    draw: DrawArgs,
}

pub fn run_command(args: &Args) -> Result<()> {
    let (scene, mut renderer) = load_scene_and_renderer(&args.scene, &args.draw, Some(&args.output))?;
    if let Some(path) = &args.draw.capture {
        renderer.capture(path, args.draw.capture_frame)?;
    }
    if has_extension(&args.output, "exr") {
        renderer.render_values(&scene)?.save(&args.output)?;
    } else {
        renderer.render(&scene)?.save(&args.output)?;
    }
    // `--capture-frame` may name a frame after the one at which the image converged.
    while renderer.is_capture_pending() {
        renderer.draw(&scene)?;
    }
    Ok(())
}

/// Loads the scene on a second thread while the renderer is created.
pub fn load_scene_and_renderer(
    scene: &SceneArgs,
    draw: &DrawArgs,
    output: Option<&Path>,
) -> Result<(cuesta::Scene, Renderer)> {
    let outputs: Vec<_> = output.into_iter().chain(draw.capture.as_deref()).collect();
    std::thread::scope(|threads| {
        let scene = threads.spawn(|| scene.load_scene(&outputs));
        let renderer = Renderer::new(&draw.to_device_options(), draw.to_settings());
        let scene = scene.join().expect("loading does not panic")?;
        DrawArgs::check_view(&draw.to_settings().view, &scene)?;
        warn_if_camera_underground(&scene);
        Ok((scene, renderer?))
    })
}
