//! Makes and meshes the field of examples/scenes/caves.toml on the CPU: on one core, then on all.
//!
//! The layers and the region are the same. The noise library is not, so the hills stand elsewhere; the mean
//! number of triangles shows that the work is alike. This peer makes no types, seams or occlusion.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::thread;
use std::time::Instant;

use fast_surface_nets::ndshape::ConstShape3u32;
use fast_surface_nets::{SurfaceNetsBuffer, surface_nets};
use quick_noise::simd::dispatch_simd;
use quick_noise::{BatchNoise, Fbm, Grid, Simplex};

/// 32 cells, and a border so that chunks join.
const SIDE: usize = 34;
/// Chunks along x and z. There are four along y.
const ACROSS: usize = 32;

/// Fills `field`, in rows along x, then z, then y.
#[dispatch_simd(A)]
fn generate(origin: [f64; 3], hills: &mut [f32], field: &mut [f32]) {
    let [x, y, z] = origin;
    let plane = Grid::<2, A>::new(SIDE, SIDE).sample_position(x, z);
    BatchNoise::<2, Fbm, Simplex>::builder(plane.x_iter(), plane.y_iter())
        .octaves(6)
        .frequency(1.0 / 256.0)
        .fill(hills);
    let cube = Grid::<3, A>::new(SIDE, SIDE, SIDE).sample_position(x, z, y);
    let caves = BatchNoise::<3, Fbm, Simplex>::builder(cube.x_iter(), cube.y_iter(), cube.z_iter());
    caves.octaves(3).frequency(1.0 / 64.0).fill(field);
    for (level, layer) in field.chunks_mut(SIDE * SIDE).enumerate() {
        for (value, hill) in layer.iter_mut().zip(&*hills) {
            *value = f32::max(y as f32 + level as f32 - 48.0 * hill, 24.0 * (*value - 0.35));
        }
    }
}

/// Takes chunks until none is left. Returns the triangles of each that has a surface.
fn work(next: &AtomicUsize) -> Vec<usize> {
    let (mut hills, mut field) = (vec![0.0; SIDE * SIDE], vec![0.0; SIDE * SIDE * SIDE]);
    let (mut mesh, mut triangles) = (SurfaceNetsBuffer::default(), Vec::new());
    while let chunk = next.fetch_add(1, Relaxed)
        && chunk < 4 * ACROSS * ACROSS
    {
        let [x, y, z] = [chunk / 4 % ACROSS, chunk % 4, chunk / 4 / ACROSS].map(|index| 32.0 * index as f64);
        generate([x, y - 64.0, z], &mut hills, &mut field);
        if field.iter().any(|&value| (value < 0.0) != (field[0] < 0.0)) {
            let shape = ConstShape3u32::<{ SIDE as u32 }, { SIDE as u32 }, { SIDE as u32 }>;
            surface_nets(&field, &shape, [0; 3], [SIDE as u32 - 1; 3], &mut mesh);
            triangles.extend(Some(mesh.indices.len() / 3).filter(|&count| count > 0));
        }
    }
    triangles
}

fn main() {
    for threads in [1, thread::available_parallelism().map_or(1, usize::from)] {
        let (next, start) = (AtomicUsize::new(0), Instant::now());
        let triangles: Vec<usize> = thread::scope(|scope| {
            let workers: Vec<_> = (0..threads).map(|_| scope.spawn(|| work(&next))).collect();
            workers.into_iter().flat_map(|worker| worker.join().expect("a worker finishes")).collect()
        });
        let (chunks, seconds) = (triangles.len(), start.elapsed().as_secs_f64());
        let (rate, mean) = (chunks as f64 / seconds, triangles.iter().sum::<usize>() / chunks);
        println!(
            "{threads} threads: {rate:.0} surface chunks a second ({chunks} chunks of {mean} triangles on average)"
        );
    }
}
