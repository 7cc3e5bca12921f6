//! `--fill-nodata`: interpolates the holes that do not touch the map's border.
//!
//! One pass lists the runs of nodata in each row, and union-find groups them into holes. Each hole gets the membrane
//! surface (the solution of Laplace's equation) through its boundary, by cascadic multigrid. Memory is O(hole area).

use std::ops::Range;
use std::sync::Arc;

use glam::{UVec2, Vec2};
use rayon::prelude::*;

use super::statistics::map_windows;
use crate::error::{Result, ensure};
use crate::scene::raster::{Raster, Texel, read_window};

/// The bounding box of one hole is held in memory.
const MAX_HOLE_SAMPLES: u64 = 1 << 28;
/// Gauss-Seidel sweeps at full resolution. Each coarser level doubles them, up to the maximum.
const MIN_SWEEPS: u32 = 16;
const MAX_SWEEPS: u32 = 128;
const OVERRELAXATION: f32 = 1.6;

/// Adjacent nodata samples in one row.
#[derive(Clone)]
struct Run {
    row: u32,
    columns: Range<u32>,
}

pub fn fill_interior_holes(source: Arc<dyn Raster>) -> Result<Arc<dyn Raster>> {
    let holes = group_interior_holes(&list_nodata_runs(&*source)?, source.size());
    let filled = holes.into_par_iter().map(|hole| fill_hole(&*source, hole)).collect::<Result<Vec<_>>>()?;
    let mut runs: Vec<_> = filled.into_iter().flatten().collect();
    runs.par_sort_unstable_by_key(|(run, _)| (run.row, run.columns.start));
    Ok(Arc::new(Filled { source, runs }))
}

/// In reading order.
fn list_nodata_runs(source: &dyn Raster) -> Result<Vec<Run>> {
    let list_in_window = |origin: UVec2, size: UVec2| {
        if !source.may_have_data(origin, size) {
            return Ok((origin.y..origin.y + size.y)
                .map(|row| Run { row, columns: origin.x..origin.x + size.x })
                .collect());
        }
        let mut runs = Vec::new();
        for (row, values) in (origin.y..).zip(read_window(source, origin, size)?.chunks(size.x as usize)) {
            let mut start = origin.x;
            for span in values.chunk_by(|a, b| a.is_nan() == b.is_nan()) {
                let columns = start..start + span.len() as u32;
                start = columns.end;
                runs.extend(span[0].is_nan().then_some(Run { row, columns }));
            }
        }
        Ok(runs)
    };
    let mut runs = map_windows(source, list_in_window)?.concat();
    runs.par_sort_unstable_by_key(|run| (run.row, run.columns.start));
    runs.dedup_by(|next, run| {
        let is_continuation = (next.row, next.columns.start) == (run.row, run.columns.end);
        run.columns.end = if is_continuation { next.columns.end } else { run.columns.end };
        is_continuation
    });
    Ok(runs)
}

/// The 4-connected components of `runs` that do not touch the border, each in reading order.
fn group_interior_holes(runs: &[Run], size: UVec2) -> Vec<Vec<Run>> {
    fn find_root(parents: &mut [usize], mut index: usize) -> usize {
        while parents[index] != index {
            parents[index] = parents[parents[index]];
            index = parents[index];
        }
        index
    }
    let (mut parents, mut first_above): (Vec<usize>, usize) = ((0..runs.len()).collect(), 0);
    for (index, run) in runs.iter().enumerate() {
        while (runs[first_above].row + 1, runs[first_above].columns.end) <= (run.row, run.columns.start) {
            first_above += 1;
        }
        let overlaps = |above: &usize| runs[*above].row + 1 == run.row && runs[*above].columns.start < run.columns.end;
        for above in (first_above..index).take_while(overlaps) {
            let roots = [find_root(&mut parents, above), find_root(&mut parents, index)];
            parents[roots[0].max(roots[1])] = roots[0].min(roots[1]);
        }
    }
    let mut components = vec![Vec::new(); runs.len()];
    runs.iter().enumerate().for_each(|(index, run)| components[find_root(&mut parents, index)].push(run.clone()));
    let is_interior =
        |run: &Run| run.row > 0 && run.row + 1 < size.y && run.columns.start > 0 && run.columns.end < size.x;
    components.retain(|component| !component.is_empty() && component.iter().all(is_interior));
    components
}

fn fill_hole(source: &dyn Raster, hole: Vec<Run>) -> Result<Vec<(Run, Box<[f32]>)>> {
    let origin = hole.iter().fold(UVec2::MAX, |min, run| min.min(UVec2::new(run.columns.start, run.row))) - 1;
    let end = hole.iter().fold(UVec2::ZERO, |max, run| max.max(UVec2::new(run.columns.end, run.row + 1))) + 1;
    let size = end - origin;
    ensure!(
        size.as_u64vec2().element_product() <= MAX_HOLE_SAMPLES,
        "--fill-nodata: a hole spans {} x {} samples, past the limit of 16384 x 16384",
        size.x,
        size.y
    );
    let mut values = read_window(source, origin, size)?;
    solve_membrane(&mut values, size, MIN_SWEEPS);
    let get_values = |run: &Run| {
        let start = (run.row - origin.y) as usize * size.x as usize + (run.columns.start - origin.x) as usize;
        values[start..][..run.columns.len()].into()
    };
    Ok(hole.iter().map(|run| (run.clone(), get_values(run))).collect())
}

/// Replaces every NaN in `values`, of which at least one is a number.
fn solve_membrane(values: &mut [f32], size: UVec2, sweep_count: u32) {
    let unknown: Vec<u32> = (0..).zip(&*values).filter(|(_, value)| value.is_nan()).map(|(index, _)| index).collect();
    if unknown.is_empty() || values.len() == 1 {
        return;
    }
    let coarse_size = (size + 1) / 2;
    let get_corners = |values: &[f32], size: UVec2, first: UVec2| {
        [UVec2::ZERO, UVec2::X, UVec2::Y, UVec2::ONE]
            .map(|offset| values[(first + offset).min(size - 1).dot(UVec2::new(1, size.x)) as usize])
    };
    let average_known = |index: u32| {
        let corners = get_corners(values, size, 2 * UVec2::new(index % coarse_size.x, index / coarse_size.x));
        let known = corners.into_iter().filter(|value| !value.is_nan());
        known.clone().sum::<f32>() / known.count() as f32
    };
    let mut coarse: Vec<f32> = (0..coarse_size.element_product()).map(average_known).collect();
    solve_membrane(&mut coarse, coarse_size, (2 * sweep_count).min(MAX_SWEEPS));
    for &index in &unknown {
        let position = (0.5 * UVec2::new(index % size.x, index / size.x).as_vec2() - 0.25).max(Vec2::ZERO);
        let corners = get_corners(&coarse, coarse_size, position.as_uvec2());
        values[index as usize] = f32::interpolate_bilinear(corners, position.fract());
    }

    let width = size.x as usize;
    for _ in 0..sweep_count {
        for &index in &unknown {
            let (x, y, index) = (index % size.x, index / size.x, index as usize);
            // A sample on the window's border is its own missing neighbor.
            let (west, east) = (index - usize::from(x > 0), index + usize::from(x + 1 < size.x));
            let (north, south) = (index - width * usize::from(y > 0), index + width * usize::from(y + 1 < size.y));
            let residual: f32 =
                [west, east, north, south].map(|neighbor| values[neighbor] - values[index]).iter().sum();
            values[index] += 0.25 * OVERRELAXATION * residual;
        }
    }
}

struct Filled {
    source: Arc<dyn Raster>,
    /// In reading order, each with its heights.
    runs: Vec<(Run, Box<[f32]>)>,
}

impl Filled {
    fn find_runs(&self, origin: UVec2, size: UVec2) -> impl Iterator<Item = &(Run, Box<[f32]>)> {
        (origin.y..origin.y + size.y).flat_map(move |row| {
            let first = self.runs.partition_point(|(run, _)| (run.row, run.columns.end) <= (row, origin.x));
            self.runs[first..]
                .iter()
                .take_while(move |(run, _)| run.row == row && run.columns.start < origin.x + size.x)
        })
    }
}

impl Raster for Filled {
    fn size(&self) -> UVec2 {
        self.source.size()
    }

    fn block(&self) -> UVec2 {
        self.source.block()
    }

    fn read(&self, origin: UVec2, size: UVec2, heights: &mut [f32]) -> Result<()> {
        self.source.read(origin, size, heights)?;
        for (Run { row, columns }, values) in self.find_runs(origin, size) {
            let (start, end) = (columns.start.max(origin.x), columns.end.min(origin.x + size.x));
            let values = &values[(start - columns.start) as usize..(end - columns.start) as usize];
            let offset = (row - origin.y) as usize * size.x as usize + (start - origin.x) as usize;
            heights[offset..][..values.len()].copy_from_slice(values);
        }
        Ok(())
    }

    fn may_have_data(&self, origin: UVec2, size: UVec2) -> bool {
        self.source.may_have_data(origin, size) || self.find_runs(origin, size).next().is_some()
    }
}
