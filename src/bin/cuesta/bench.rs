//! `cuesta bench`

use std::io::Write;
use std::time::Instant;

use cuesta::glam::{DQuat, DVec3, Quat};
use cuesta::{Renderer, Result, Scene, Stats};

use crate::draw_options::{DrawArgs, make_range_parser};
use crate::scene_options::{SceneArgs, get_height_scale, set_height_scale};

/// The fixed time step of the animation, independent of the actual frame rate, so that runs are reproducible.
const FRAMES_PER_SECOND: f64 = 60.0;

/// Time a scene, with no display
#[derive(clap::Args)]
pub struct Args {
    /// Print one JSON object
    #[arg(long)]
    json: bool,
    /// Frames drawn before timing starts
    #[arg(long, value_name = "N", default_value_t = 40)]
    warmup: u32,
    /// Frames timed
    #[arg(long, value_name = "N", default_value_t = 120, value_parser = clap::value_parser!(u32).range(1..=1_000_000))]
    frames: u32,
    /// Change the sun and the height scale in every frame
    #[arg(long)]
    animate: bool,
    /// Fly level, the way the camera looks; by default it drifts slowly around its target
    #[arg(long, value_name = "M_PER_S", value_parser = make_range_parser(0.0, 1e6), allow_hyphen_values = true)]
    speed: Option<f64>,
    #[command(flatten)]
    scene: SceneArgs,
    #[command(flatten)]
    draw: DrawArgs,
}

#[derive(serde::Serialize)]
struct Report {
    device: String,
    frame_ms: f64,
    frame_ms_p99: f64,
    gpu_ms: Option<f64>,
    gpu_ms_p99: Option<f64>,
    cpu_ms: f64,
    first_frame_ms: f64,
    gpu_memory_mib: u64,
    triangles: u64,
    pipelines_compiled: u64,
    #[serde(skip_serializing_if = "Option::is_none")]
    chunks_per_second: Option<f64>,
    passes: serde_json::Map<String, serde_json::Value>,
}

pub fn run_command(args: &Args) -> Result<()> {
    let launch_time = Instant::now();
    let (initial_scene, mut renderer) = crate::render::load_scene_and_renderer(&args.scene, &args.draw, None)?;
    if let Some(path) = &args.draw.capture {
        let last_frame = args.warmup.saturating_add(args.frames);
        renderer.capture(path, Some(args.draw.capture_frame.map_or(last_frame, |frame| frame.min(last_frame))))?;
    }
    renderer.draw_complete(&initial_scene)?;
    renderer.finish()?;
    let first_frame_ms = get_elapsed_ms(launch_time);
    let chunks_per_second = initial_scene
        .voxels
        .is_some()
        .then(|| measure_chunk_rate(&mut renderer, &initial_scene))
        .transpose()?
        .flatten();
    let first_frame_pipeline_count = renderer.stats().pipelines_compiled;

    let get_frame_scene = |frame: u32| args.animate_scene(&initial_scene, (f64::from(frame) + 1.0) / FRAMES_PER_SECOND);
    (0..args.warmup).try_for_each(|frame| renderer.draw(&get_frame_scene(frame)))?;
    renderer.finish()?;

    let (timing_start, mut stats, mut intervals) = (Instant::now(), Vec::new(), Vec::new());
    for frame in 0..args.frames {
        let frame_start = Instant::now();
        renderer.draw(&get_frame_scene(args.warmup.saturating_add(frame)))?;
        intervals.push(get_elapsed_ms(frame_start));
        // GPU times arrive one frame late.
        stats.extend((frame > 0).then(|| renderer.stats()));
    }
    renderer.finish()?;
    let frame_ms = get_elapsed_ms(timing_start) / f64::from(args.frames);
    stats.push(renderer.stats());

    let compute_frame_percentile =
        |value: &dyn Fn(&Stats) -> f64, quantile| compute_percentile(stats.iter().map(value).collect(), quantile);
    // A frame for which the driver returned no valid timestamps has no passes.
    let timed_stats: Vec<_> = stats.iter().filter(|stats| !stats.gpu.passes.is_empty()).collect();
    let gpu_totals =
        (!timed_stats.is_empty()).then(|| timed_stats.iter().map(|stats| stats.gpu.total_ms).collect::<Vec<_>>());
    let mut passes = serde_json::Map::new();
    for (name, _) in stats.iter().flat_map(|stats| &stats.gpu.passes) {
        let get_pass_ms =
            |stats: &Stats| stats.gpu.passes.iter().find(|pass| pass.0 == *name).map_or(0.0, |pass| pass.1);
        passes.entry(name).or_insert_with(|| {
            round_to_thousandths(stats.iter().map(get_pass_ms).sum::<f64>() / timed_stats.len() as f64).into()
        });
    }
    let report = Report {
        device: renderer.device().name.clone(),
        frame_ms: round_to_thousandths(frame_ms),
        frame_ms_p99: compute_percentile(intervals, 0.99),
        gpu_ms: gpu_totals.clone().map(|totals| compute_percentile(totals, 0.5)),
        gpu_ms_p99: gpu_totals.map(|totals| compute_percentile(totals, 0.99)),
        cpu_ms: compute_frame_percentile(&|stats| stats.cpu_ms, 0.5),
        first_frame_ms: round_to_thousandths(first_frame_ms),
        gpu_memory_mib: stats.iter().map(|stats| stats.gpu_memory_bytes.div_ceil(1 << 20)).max().unwrap_or(0),
        triangles: compute_frame_percentile(&|stats| stats.triangles as f64, 0.5) as u64,
        pipelines_compiled: renderer.stats().pipelines_compiled - first_frame_pipeline_count,
        chunks_per_second,
        passes,
    };
    let text = if args.json { serde_json::to_string(&report).ok() } else { toml::to_string(&report).ok() };
    crate::output::write_stdout(|out| writeln!(out, "{}", text.expect("a report is plain data").trim_end()))
}

impl Args {
    /// `initial_scene` with the camera and animation advanced by `seconds`.
    fn animate_scene(&self, initial_scene: &Scene, seconds: f64) -> Scene {
        let mut scene = initial_scene.clone();
        let camera = &mut scene.camera;
        match self.speed {
            Some(speed) => {
                let displacement = DVec3::Y.cross(camera.axes()[0]) * speed * seconds;
                (camera.eye, camera.target) = (camera.eye + displacement, camera.target + displacement);
            }
            None => {
                camera.eye =
                    camera.target + DQuat::from_rotation_y(0.005 * seconds.sin()) * (camera.eye - camera.target)
            }
        }
        if self.animate {
            let oscillation = (2.0 * seconds).sin();
            scene.sun.direction = Quat::from_rotation_y(0.05 * oscillation as f32) * scene.sun.direction;
            get_height_scale(initial_scene)
                .inspect(|scale| set_height_scale(&mut scene, scale * (1.0 + 0.05 * oscillation)));
        }
        scene
    }
}

/// Regenerates the first view's voxel chunks with all shaders compiled, and returns the chunks per second.
fn measure_chunk_rate(renderer: &mut Renderer, scene: &Scene) -> Result<Option<f64>> {
    renderer.draw(&Scene { voxels: None, ..scene.clone() })?;
    renderer.finish()?;
    renderer.draw_complete(scene)?;
    Ok(renderer.stats().chunks_per_second.map(f64::round))
}

fn get_elapsed_ms(start_time: Instant) -> f64 {
    1e3 * start_time.elapsed().as_secs_f64()
}

fn round_to_thousandths(ms: f64) -> f64 {
    (ms * 1e3).round() / 1e3
}

/// The nearest-rank percentile of `values`. `quantile` is in (0, 1].
fn compute_percentile(mut values: Vec<f64>, quantile: f64) -> f64 {
    values.sort_by(f64::total_cmp);
    round_to_thousandths(values[(quantile * values.len() as f64).ceil() as usize - 1])
}
