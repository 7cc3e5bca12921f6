//! Times ray queries against parry3d's height field, on the same ground and rays, in one run.
//!
//! `cargo bench --bench rays [-- ELEVATION_FILE]`. Without a file it uses the built-in mountains.

use std::hint::black_box;
use std::time::Instant;

use cuesta::glam::{DVec3, UVec2, dvec3};
use cuesta::{Cache, Elevation, Landscape, Result};
use parry3d::query::{Ray, RayCast};
use parry3d::shape::HeightField;
use parry3d::utils::Array2;

const RAY_COUNT: usize = 100_000;
const ROUND_COUNT: usize = 5;

/// An origin and a direction, from two points on the ground.
type MakeRay<'a> = &'a dyn Fn(DVec3, DVec3) -> (DVec3, DVec3);

fn main() -> Result<()> {
    let landscape = match std::env::args().skip(1).find(|argument| !argument.starts_with("--")) {
        Some(path) => Elevation::open(&[path], &Default::default())?.landscape(&Cache::default(), &|_| ())?.0,
        None => Landscape::mountains(),
    };
    let ground = landscape.collider(UVec2::ZERO, landscape.heightmap.size())?;
    let field = HeightField::new(Array2::new(ground.rows, ground.columns, ground.heights), ground.scale);

    let ([low, high], mut rng) = (landscape.bounds(), fastrand::Rng::with_seed(1));
    let mut sample_ground_point = || loop {
        let at = low + (high - low) * dvec3(rng.f64(), 0.0, rng.f64());
        if let Some(height) = landscape.height(at.x, at.z) {
            break at.with_y(height);
        }
    };
    let pairs: Vec<_> = (0..RAY_COUNT).map(|_| (sample_ground_point(), sample_ground_point())).collect();
    let sky = high.y + 0.2 * (high.y - low.y);
    let kinds: [(&str, MakeRay); 4] = [
        ("straight down", &|a, _| (a.with_y(sky), DVec3::NEG_Y)),
        ("45 degrees down", &|a, b| (a.with_y(sky), (b - a).with_y(0.0).normalize() - DVec3::Y)),
        ("picking from the air", &|a, b| (a.with_y(sky), b - a.with_y(sky))),
        ("lines of sight, 2 m up", &|a, b| (a + 2.0 * DVec3::Y, b - a)),
    ];

    println!("{:24}{:>12}{:>12}{:>8}{:>10}", "ns per ray", "cuesta", "parry3d", "ratio", "disagree");
    for (name, make) in kinds {
        let rays: Vec<_> =
            pairs.iter().map(|&(a, b)| make(a, b)).map(|(origin, direction)| (origin, direction.normalize())).collect();
        let local: Vec<_> = rays
            .iter()
            .map(|&(origin, direction)| Ray::new((origin - ground.centre).as_vec3(), direction.as_vec3()))
            .collect();
        let (our_ns, ours) = measure_rays(&rays, |&(origin, direction)| {
            black_box(landscape.cast_ray(origin, direction, 1e9)).map(|hit| hit.distance)
        });
        let (their_ns, theirs) = measure_rays(&local, |ray| {
            black_box(field.cast_local_ray_and_get_normal(ray, 1e9, false)).map(|hit| hit.time_of_impact.into())
        });
        let mismatch_count =
            ours.iter().zip(&theirs).filter(|(a, b)| (a.unwrap_or(-9.0) - b.unwrap_or(-9.0)).abs() > 1.0).count();
        println!("{name:24}{our_ns:>12.0}{their_ns:>12.0}{:>8.1}{mismatch_count:>10}", their_ns / our_ns);
    }
    Ok(())
}

/// The best round's nanoseconds per ray, and each ray's distance.
fn measure_rays<R>(rays: &[R], cast: impl Fn(&R) -> Option<f64>) -> (f64, Vec<Option<f64>>) {
    let rounds = (0..ROUND_COUNT).map(|_| {
        let start = Instant::now();
        let distances: Vec<_> = rays.iter().map(&cast).collect();
        (1e9 * start.elapsed().as_secs_f64() / rays.len() as f64, distances)
    });
    rounds.min_by(|a, b| a.0.total_cmp(&b.0)).expect("there are rounds")
}
