//! Times what only the library exposes, at 1920 x 1080 with the default anti-aliasing.
//!
//! `cargo bench --bench library`

use std::hint::black_box;
use std::time::Instant;

use cuesta::glam::{UVec2, Vec2, dvec3};
use cuesta::{
    Builtin, Cache, Camera, Mask, Ramp, Relief, Renderer, Result, Scene, SceneFile, Surface, TerrainMaterial,
    TerrainType, exhibit,
};

const RUN_COUNT: u32 = 21;

fn main() -> Result<()> {
    let mut renderer = Renderer::new(&Default::default(), Default::default())?;
    println!("| On {} | Median ms, until the GPU is done |\n|---|--:|", renderer.device().name);

    let mut scene = create_relief_scene();
    print_median_time("1,000 reliefs, a frame", |_| draw_frame(&mut renderer, &scene))?;
    print_median_time("1,000 reliefs, a frame with their height scale moving", |run| {
        exhibit::set_height_scale(&mut scene, 0.5 + 0.01 * run as f32);
        draw_frame(&mut renderer, &scene)
    })?;

    let mut scene = Scene::mountains();
    print_median_time("Mountains, a frame", |_| draw_frame(&mut renderer, &scene))?;
    print_median_time("Mountains, a frame at a new size", |run| {
        renderer.settings.size.x = 1920 + RUN_COUNT - 1 - run;
        draw_frame(&mut renderer, &scene)
    })?;
    print_median_time("Mountains, a frame after rewriting 64 x 64 samples", |run| {
        let map = &mut scene.landscape.as_mut().expect("it is a heightfield").heightmap;
        map.write(UVec2::splat(100 + run), UVec2::splat(64), &[900.0; 64 * 64])?;
        draw_frame(&mut renderer, &scene)
    })?;
    let landscape = scene.landscape.clone().expect("it is a heightfield");
    print_median_time("A million height queries", |_| {
        let get_coordinate =
            |index: u32, step: f64| ((f64::from(index) * step).fract() - 0.5) * landscape.heightmap.extent().x;
        black_box(
            (0..1_000_000)
                .flat_map(|index| landscape.height(get_coordinate(index, 0.7549), get_coordinate(index, 0.5698)))
                .sum::<f64>(),
        );
        Ok(())
    })?;
    scene.surface = create_banded_surface(64);
    print_median_time("Mountains in 64 materials, a frame", |_| draw_frame(&mut renderer, &scene))?;

    for name in ["mountains", "meadow"] {
        print_median_time(&format!("Reloading the scene file of `{name}`, to its first frame"), |_| {
            draw_frame(&mut renderer, &SceneFile::builtin(name)?.load(&Cache::default(), &|_| ())?.scene)
        })?;
    }
    Ok(())
}

fn draw_frame(renderer: &mut Renderer, scene: &Scene) -> Result<()> {
    renderer.draw_complete(scene)?;
    renderer.finish()
}

fn print_median_time(name: &str, mut work: impl FnMut(u32) -> Result<()>) -> Result<()> {
    let mut times = Vec::new();
    for run in 0..RUN_COUNT {
        let start = Instant::now();
        work(run)?;
        times.push(start.elapsed());
    }
    times.sort();
    println!("| {name} | {:.2} |", 1e3 * times[times.len() / 2].as_secs_f64());
    Ok(())
}

/// Forty by twenty-five of the exhibit's relief, all in view.
fn create_relief_scene() -> Scene {
    let get_position = |index: u32| dvec3(3.0 * f64::from(index % 40) - 58.5, 0.0, 3.0 * f64::from(index / 40) - 36.0);
    Scene {
        reliefs: (0..1000).map(|index| Relief::new(get_position(index), Vec2::splat(2.8), 0)).collect(),
        blocks: Vec::new(),
        camera: Camera { eye: dvec3(0.0, 70.0, 90.0), target: dvec3(0.0, 0.0, 8.0), fov: 50.0 },
        ..exhibit::scene()
    }
}

/// Types in bands of height, each with a material of its own on top and another on its sides.
fn create_banded_surface(materials: usize) -> Surface {
    let material =
        |index: usize| TerrainMaterial::builtin(index.to_string(), Builtin::ALL[index % Builtin::ALL.len()].1);
    let band = |index: usize| {
        let [a, b, c, d] = [-0.5, 0.5, 0.51, 1.5].map(|step| (index as f32 + step) / (materials / 2) as f32);
        TerrainType {
            top: (2 * index + 1).to_string(),
            masks: vec![Mask { relative_height: Some(Ramp::Band(a, b, c, d)), ..Mask::default() }],
            ..TerrainType::new(format!("band {index}"), &(2 * index).to_string())
        }
    };
    Surface::new((0..materials).map(material).collect(), (0..materials / 2).map(band).collect())
}
