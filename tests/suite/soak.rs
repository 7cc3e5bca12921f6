//! Soak test: camera motion, teleports, resizes, and changes of settings and scene. `tools/trials/soak` runs it in
//! full.

use cuesta::glam::{DVec2, DVec3, UVec2};
use cuesta::{
    Camera, Error, Fractal, Heightmap, Landscape, NoiseLayer, Picture, Post, Renderer, Scene, Settings, Sun, ViewMode,
    VoxelWorld, Water, exhibit,
};
use fastrand::Rng;

use crate::harness::create_renderer;

const ROUND_COUNT: u32 = 10;

/// Returns each scene with its teleport range in metres.
fn make_scenes() -> [(Scene, f64); 3] {
    let get_height = |coord: UVec2| 60.0 * (coord.x as f32 / 37.0).sin() * (coord.y as f32 / 53.0).cos();
    let landscape = Landscape::new(Heightmap::from_fn(UVec2::splat(600), DVec2::splat(5.0), get_height).unwrap());
    let hills = vec![NoiseLayer::new(Fractal::new(60.0, 2), 8.0)];
    let world = VoxelWorld { hills, view_distance: 100.0, memory_mib: 16, ..VoxelWorld::default() };
    let make_scene_at_height = |y| Scene {
        camera: Camera { eye: DVec3::new(0.0, y, 40.0), target: DVec3::ZERO, fov: 60.0 },
        ..Scene::default()
    };
    [
        (exhibit::scene(), 10.0),
        (Scene { landscape: Some(landscape), ..make_scene_at_height(90.0) }, 2000.0),
        (Scene { voxels: Some(world), ..make_scene_at_height(25.0) }, 50_000.0),
    ]
}

fn apply_random_change(rng: &mut Rng, scene: &mut Scene, teleport_range: f64, settings: &mut Settings) {
    let mut translation = DVec3::X * 0.3;
    match rng.u32(..100) {
        0..3 => translation = DVec3::new(rng.f64() - 0.5, 0.0, rng.f64() - 0.5) * teleport_range - scene.camera.target,
        3..6 => settings.size = UVec2::new(rng.u32(..80), rng.u32(..50)),
        6 => settings.msaa = 5 - settings.msaa,
        7 => settings.taa ^= true,
        8 => settings.scale = 0.5 + 1.5 * rng.f32(),
        9 => settings.view = rng.choice(ViewMode::ALL).unwrap(),
        10 => settings.view = ViewMode::Lit,
        11 => settings.freeze_culling = rng.u8(..4) == 0,
        12 => scene.sun.direction = Sun::direction_at(360.0 * rng.f32(), 100.0 * rng.f32() - 10.0),
        13 => scene.lights = exhibit::lamps(rng.usize(..100)),
        14 => scene.water = scene.water.xor(Some(Water::at(-1.0))),
        15 => scene.post = if rng.bool() { Post::OFF } else { Post::default() },
        16 => scene.landscape.iter_mut().for_each(|landscape| landscape.height_scale = 1.4 * rng.f64()),
        17 => exhibit::set_height_scale(scene, 2.0 * rng.f32()),
        _ => {}
    }
    (scene.camera.eye, scene.camera.target) = (scene.camera.eye + translation, scene.camera.target + translation);
}

/// Retries `action` after the out-of-memory errors that the fault-injection driver of `tools/trials` produces.
fn retry_on_out_of_memory<T>(mut action: impl FnMut() -> cuesta::Result<T>) -> T {
    let is_expected = |error: &Error| matches!(error, Error::OutOfMemory) && std::env::var_os("TRIAL_FAIL").is_some();
    (0..3)
        .map(|_| action())
        .find(|result| !result.as_ref().is_err_and(is_expected))
        .expect("out of memory in 3 attempts")
        .unwrap()
}

fn render_scenes(renderer: &mut Renderer, scenes: &[(Scene, f64)]) -> Vec<Picture<u8>> {
    renderer.settings = Settings { size: UVec2::new(48, 27), taa: false, ..Settings::default() };
    scenes.iter().map(|(scene, _)| retry_on_out_of_memory(|| renderer.render(scene))).collect()
}

/// Draws `frames` randomly changed frames, then asserts that each scene still renders as in `baseline`. Returns the GPU
/// memory in use, in MiB.
fn run_round(
    renderer: &mut Renderer,
    scenes: &[(Scene, f64)],
    baseline: &[Picture<u8>],
    frames: u32,
    seed: u32,
) -> u64 {
    let (mut rng, mut current) = (Rng::with_seed(seed.into()), scenes[0].clone());
    renderer.settings.taa = true;
    for frame in 0..frames {
        if frame % 50 == 0 {
            current = scenes[(frame / 50 + seed) as usize % scenes.len()].clone();
        }
        apply_random_change(&mut rng, &mut current.0, current.1, &mut renderer.settings);
        retry_on_out_of_memory(|| renderer.draw(&current.0));
    }
    for (index, (actual, baseline)) in render_scenes(renderer, scenes).iter().zip(baseline).enumerate() {
        let pairs = actual.pixels.as_flattened().iter().zip(baseline.pixels.as_flattened());
        let max_difference = pairs.map(|(a, b)| a.abs_diff(*b)).max().unwrap();
        assert!(max_difference <= 1, "after round {seed}, scene {index} differs by {max_difference}");
    }
    renderer.stats().gpu_memory_bytes >> 20
}

#[test]
fn short_soak_does_not_change_rendered_images() {
    let (mut renderer, scenes) = (create_renderer(1, 1), make_scenes());
    let baseline = render_scenes(&mut renderer, &scenes);
    run_round(&mut renderer, &scenes, &baseline, 150, 0);
}

#[test]
#[ignore = "takes minutes, and must have the process to itself"]
fn ten_thousand_frames_do_not_leak_memory() {
    let read_resident_mib = || {
        let status = std::fs::read_to_string("/proc/self/status").unwrap();
        status.split("VmRSS:").nth(1).unwrap().split_whitespace().next().unwrap().parse::<u64>().unwrap() >> 10
    };
    let (mut renderer, scenes) = (create_renderer(1, 1), make_scenes());
    let baseline = render_scenes(&mut renderer, &scenes);
    // Pipelines are compiled on first use, so memory grows with each new combination of settings. The second half
    // repeats the seeds of the first.
    let seeds = (0..ROUND_COUNT).map(|round| round % (ROUND_COUNT / 2));
    let memory_mib = seeds
        .map(|seed| [run_round(&mut renderer, &scenes, &baseline, 10_000 / ROUND_COUNT, seed), read_resident_mib()]);
    let memory_mib: Vec<_> =
        memory_mib.inspect(|[gpu, process]| println!("GPU {gpu} MiB, process {process} MiB")).collect();
    let (early, late) = memory_mib.split_at(memory_mib.len() / 2);
    for (kind, name) in ["GPU", "process"].into_iter().enumerate() {
        let get_peak = |rounds: &[[u64; 2]]| rounds.iter().map(|round| round[kind]).max().unwrap();
        assert!(get_peak(late) <= get_peak(early) * 21 / 20, "{name} memory grows");
    }
}
