//! The built-in landscape: a range carved by its own rivers.
//!
//! Where uplift and river erosion balance, a bed's slope falls with a power of the area that drains through it (the
//! stream power law). So heights follow from a drainage tree by summing slopes upstream, and a better tree follows
//! from the heights. Alternating the two, on grids from coarse to fine, grows branching valleys and the ridges
//! between them (Tzathas et al., "Physically-based analytical erosion for fast terrain generation", 2024).

use std::sync::OnceLock;

use glam::{DVec2, FloatExt, IVec2, UVec2, Vec2, ivec2, vec2};
use rayon::prelude::*;

use super::tile::grid;
use super::{Heightmap, Landscape};

/// Metres across the range.
const EXTENT: f32 = 16_384.0;
/// The samples along each grid, and the rounds of erosion on it.
const STAGES: [(i32, u32); 6] = [(33, 30), (65, 20), (129, 14), (257, 8), (513, 4), (1025, 2)];
/// How fast slopes ease as the drained area grows. Rivers are measured at 0.4 to 0.6.
const CONCAVITY: f32 = 0.45;
/// The height of the rivers' mouths, in metres.
const BASE: f32 = 150.0;
const NEIGHBOURS: [IVec2; 8] =
    [ivec2(1, 0), ivec2(0, 1), ivec2(-1, 0), ivec2(0, -1), ivec2(1, 1), ivec2(-1, 1), ivec2(-1, -1), ivec2(1, -1)];

impl Landscape {
    /// A mountain range 16 km across, generated on first use and the same on every machine.
    pub fn mountains() -> Self {
        static MAP: OnceLock<Heightmap> = OnceLock::new();
        Self::new(MAP.get().cloned().unwrap_or_else(|| {
            // Generating outside the lock keeps rayon's threads from waiting on one another.
            let map = generate();
            MAP.get_or_init(|| map).clone()
        }))
    }
}

fn generate() -> Heightmap {
    let mut ground = Ground::new(STAGES[0].0, |_, at| BASE + 900.0 * (0.5 - (at - 0.5).abs().max_element()));
    for (side, rounds) in STAGES {
        if side > ground.side {
            ground = ground.doubled();
        }
        let rock = Ground::new(side, |_, at| uplift(at));
        for round in 0..rounds {
            ground.erode(&rock.heights, round + 1000 * side as u32);
        }
        ground = ground.weathered();
    }
    let (size, spacing) = (UVec2::splat(ground.side as u32), DVec2::splat(ground.cell().into()));
    Heightmap::from_slice(size, spacing, &ground.heights).expect("the size and spacing are constants")
}

/// The slope of a stream that drains one square kilometre: steep along the range, gentle in the foothills.
fn uplift(at: Vec2) -> f32 {
    let warped = at - 0.5 + 0.22 * vec2(noise(3.0 * at, 1), noise(3.0 * at, 2));
    let massif = (1.0 - (warped * vec2(1.5, 1.8)).length_squared()).max(0.0);
    let hardness = 1.0 + 0.7 * noise(7.0 * at, 3) + 0.5 * noise(31.0 * at, 4);
    (0.025 + 0.3 * massif * massif) * hardness
}

/// A square grid over the range.
struct Ground {
    side: i32,
    heights: Vec<f32>,
}

impl Ground {
    /// Asks `height` for each sample, given as a column and row and as a fraction of the range.
    fn new(side: i32, height: impl Fn(IVec2, Vec2) -> f32 + Sync) -> Self {
        let samples = (0..side * side).into_par_iter().map(|index| ivec2(index % side, index / side));
        Self { side, heights: samples.map(|at| height(at, at.as_vec2() / (side - 1) as f32)).collect() }
    }

    fn cell(&self) -> f32 {
        EXTENT / (self.side - 1) as f32
    }

    #[inline]
    fn at(&self, at: IVec2) -> f32 {
        self.heights[(at.y.clamp(0, self.side - 1) * self.side + at.x.clamp(0, self.side - 1)) as usize]
    }

    /// The grid of half the spacing. It is read through a random warp, which bends valleys off the grid's axes.
    fn doubled(&self) -> Self {
        Self::new(2 * self.side - 1, |at, _| {
            let (at, seed) = (at.as_vec2() / 2.0, self.side as u32);
            let warped = at + 1.3 * vec2(noise(0.4 * at, seed), noise(0.4 * at, seed + 1));
            bilinear(warped.floor().as_ivec2(), warped - warped.floor(), |at| self.at(at))
        })
    }

    /// Softens the steps that single-cell channels leave.
    fn weathered(&self) -> Self {
        let around = |at| NEIGHBOURS[..4].iter().map(|&step| self.at(at + step)).sum::<f32>() / 4.0;
        Self::new(self.side, |at, _| self.at(at).lerp(around(at), 0.5))
    }

    /// Moves every height part of the way to the one that balances uplift on the present drainage tree.
    fn erode(&mut self, uplift: &[f32], seed: u32) {
        let (side, cell) = (self.side, self.cell());
        let downhill = |index| self.downhill(ivec2(index % side, index / side), seed);
        let flows: Vec<Option<IVec2>> = (0..side * side).into_par_iter().map(downhill).collect();
        let receiver = |index: usize| flows[index].map(|step| (index as i32 + step.y * side + step.x) as usize);

        // Order the samples so that each comes before the one it drains into, adding up areas on the way.
        let mut donors = vec![0_u8; flows.len()];
        (0..flows.len()).filter_map(receiver).for_each(|below| donors[below] += 1);
        let mut square_km = vec![cell * cell * 1e-6; flows.len()];
        let mut order = Vec::with_capacity(flows.len());
        for spring in 0..flows.len() {
            let mut next = Some(spring);
            while let Some(index) = next.filter(|&index| donors[index] == 0) {
                donors[index] = u8::MAX;
                order.push(index);
                next = receiver(index).inspect(|&below| {
                    square_km[below] += square_km[index];
                    donors[below] -= 1;
                });
            }
        }

        let mut balanced = self.heights.clone();
        for &index in order.iter().rev() {
            let (Some(step), Some(below)) = (flows[index], receiver(index)) else { continue };
            // Loose rock will not stand steeper than its talus slope, however little water runs over it.
            let talus = 0.2 + 2.6 * uplift[index];
            let slope = (uplift[index] * square_km[index].powf(-CONCAVITY)).min(talus);
            let target = balanced[below] + slope * cell * step.as_vec2().length();
            balanced[index] = target.lerp(self.heights[index], 0.25);
        }
        self.heights = balanced;
        for at in grid(UVec2::splat(side as u32 - 2)).map(|at| at.as_ivec2() + 1) {
            let index = (at.y * side + at.x) as usize;
            if flows[index].is_none() {
                // A pit silts up.
                self.heights[index] = NEIGHBOURS.iter().map(|&step| self.at(at + step)).sum::<f32>() / 8.0;
            }
        }
    }

    /// Where water leaves a sample: usually the steepest way, with enough chance in it to avoid straight runs.
    fn downhill(&self, at: IVec2, seed: u32) -> Option<IVec2> {
        let (here, luck) = (self.at(at), hash(at, seed));
        let mut best = (0.0, None);
        if at.min_element() > 0 && at.max_element() < self.side - 1 {
            for (index, step) in NEIGHBOURS.into_iter().enumerate() {
                let run = if index < 4 { 1.0 } else { std::f32::consts::SQRT_2 };
                let pull = (here - self.at(at + step)) / run * (12 + (luck >> (4 * index) & 15)) as f32;
                if pull > best.0 {
                    best = (pull, Some(step));
                }
            }
        }
        best.1
    }
}

/// Smooth value noise, from -0.5 to 0.5.
fn noise(at: Vec2, seed: u32) -> f32 {
    let within = at - at.floor();
    let eased = within * within * (3.0 - 2.0 * within);
    bilinear(at.floor().as_ivec2(), eased, |corner| hash(corner, seed) as f32 / u32::MAX as f32 - 0.5)
}

fn bilinear(cell: IVec2, within: Vec2, value: impl Fn(IVec2) -> f32) -> f32 {
    let row = |start: IVec2| value(start).lerp(value(start + IVec2::X), within.x);
    row(cell).lerp(row(cell + IVec2::Y), within.y)
}

#[inline]
fn hash(at: IVec2, seed: u32) -> u32 {
    let mix = |bits: u32| (bits ^ bits >> 15).wrapping_mul(0x2c1b_3c6d);
    let bits = mix(mix(mix(at.x as u32 ^ seed.wrapping_mul(0x9e37_79b9)).wrapping_add(at.y as u32)));
    bits ^ bits >> 16
}
