//! Puts a georeferenced raster on another grid, by inverse mapping and bilinear interpolation.
//!
//! A map projection costs a hundred times more than an interpolation, so it is evaluated only at the corners of a
//! fixed lattice of cells. Inside a cell the source position is interpolated, unless that would exceed
//! `MAX_POSITION_ERROR`. The lattice does not depend on the window, and so neither does any value.

use std::sync::Arc;

use glam::{DVec2, IVec2, UVec2, Vec2};

use super::{Raster, Texel, clip_window, read_overlap, read_padded_window};
use crate::error::Result;
use crate::scene::geo::{Georeference, GridTransform};

/// Target samples along a lattice cell.
const CELL_SIZE: u32 = 32;
/// In source samples.
const MAX_POSITION_ERROR: f64 = 0.02;
/// Source samples that one thread holds at a time, unless a single cell needs more.
const MAX_WINDOW_SAMPLES: i64 = 1 << 19;
/// Fractional bits of a source position. A cell spans under 2^10 samples, so positions fit an `i32`.
const FRACTION_BITS: u32 = 20;
/// The window that readers are asked to use: large enough to amortize a read, small enough for a core's cache.
const BLOCK_SIZE: UVec2 = UVec2::new(1024, 128);

/// `source`, which lies on `source_grid`, as a raster on `target_grid`. Grids that line up are copied exactly.
pub fn resample_raster<T: Texel>(
    source: Arc<dyn Raster<T>>,
    source_grid: &Georeference,
    target_grid: &Georeference,
) -> Result<Arc<dyn Raster<T>>> {
    let (source_from_target, size) = (GridTransform::new(target_grid, source_grid)?, target_grid.size);
    Ok(match source_from_target.find_integer_offset() {
        Some(origin) => crop_raster(source, origin, size),
        None => Arc::new(Resampled { source, source_from_target, size }),
    })
}

/// The window of `size` samples from `origin`. Beyond `source` it is nodata.
pub fn crop_raster<T: Texel>(source: Arc<dyn Raster<T>>, origin: IVec2, size: UVec2) -> Arc<dyn Raster<T>> {
    if (origin, size) == (IVec2::ZERO, source.size()) { source } else { Arc::new(Cropped { source, origin, size }) }
}

struct Cropped<T> {
    source: Arc<dyn Raster<T>>,
    origin: IVec2,
    size: UVec2,
}

impl<T: Texel> Raster<T> for Cropped<T> {
    fn size(&self) -> UVec2 {
        self.size
    }

    fn block(&self) -> UVec2 {
        self.source.block().min(self.size)
    }

    fn read(&self, origin: UVec2, size: UVec2, values: &mut [T]) -> Result<()> {
        values.fill(T::NODATA);
        read_overlap(&*self.source, self.origin + origin.as_ivec2(), size, values)
    }

    fn may_have_data(&self, origin: UVec2, size: UVec2) -> bool {
        clip_window(self.source.size(), self.origin + origin.as_ivec2(), size)
            .is_some_and(|(origin, size)| self.source.may_have_data(origin, size))
    }
}

struct Resampled<T> {
    source: Arc<dyn Raster<T>>,
    source_from_target: GridTransform,
    size: UVec2,
}

/// One lattice cell that overlaps the source.
struct Cell {
    /// Its first target sample.
    origin: UVec2,
    /// The first and the last source sample that its interpolation reads.
    bounds: [IVec2; 2],
    positions: CellPositions,
}

/// Source positions relative to `Cell::bounds[0]`.
enum CellPositions {
    /// At the north-west, north-east, south-west and south-east corners, in fixed point, which is cheaper to split.
    Bilinear([IVec2; 4]),
    /// At every sample, in rows. `None` outside the source.
    Exact(Vec<Option<DVec2>>),
}

impl<T: Texel> Resampled<T> {
    fn map_cell(&self, origin: UVec2, corners: [Option<DVec2>; 4]) -> Option<Cell> {
        let transform = |offset: UVec2| self.source_from_target.transform_sample((origin + offset).as_dvec2());
        // A second-order error is largest at the middle of an edge. At the center, a saddle's two terms cancel.
        let is_linear = |start: DVec2, end: DVec2, axis: UVec2| {
            transform(axis * CELL_SIZE / 2)
                .is_some_and(|middle| middle.distance(start.midpoint(end)) < MAX_POSITION_ERROR)
        };
        if let [Some(a), Some(b), Some(c), Some(d)] = corners
            && is_linear(a, b, UVec2::X)
            && is_linear(a, c, UVec2::Y)
            // Detects a discontinuity, such as the 180th meridian, that cuts off only the last corner.
            && (a + d - b - c).length() < 4.0
        {
            let bounds = self.find_source_bounds([a, b, c, d])?;
            if (bounds[1] - bounds[0]).max_element() < 32 * CELL_SIZE as i32 {
                let corners = [a, b, c, d]
                    .map(|corner| ((corner - bounds[0].as_dvec2()) * f64::from(1 << FRACTION_BITS)).as_ivec2());
                return Some(Cell { origin, bounds, positions: CellPositions::Bilinear(corners) });
            }
        }
        let source_end = self.source.size().as_dvec2();
        let is_inside = |position: &DVec2| position.cmpgt(DVec2::NEG_ONE).all() && position.cmplt(source_end).all();
        let offsets = (0..CELL_SIZE * CELL_SIZE).map(|index| UVec2::new(index % CELL_SIZE, index / CELL_SIZE));
        let positions: Vec<_> = offsets.map(|offset| transform(offset).filter(is_inside)).collect();
        let bounds = self.find_source_bounds(positions.iter().flatten().copied())?;
        let make_relative = |position: Option<DVec2>| Some(position? - bounds[0].as_dvec2());
        Some(Cell {
            origin,
            bounds,
            positions: CellPositions::Exact(positions.into_iter().map(make_relative).collect()),
        })
    }

    /// The source samples around `positions`, with one to spare for rounding. `None` if they have no data.
    fn find_source_bounds(&self, positions: impl IntoIterator<Item = DVec2>) -> Option<[IVec2; 2]> {
        let extend = |[min, max]: [DVec2; 2], position: DVec2| [min.min(position), max.max(position)];
        let [min, max] = positions.into_iter().fold([DVec2::INFINITY, DVec2::NEG_INFINITY], extend);
        let limit = DVec2::splat(1e9);
        let [first, last] = [min.floor() - 1.0, max.floor() + 2.0].map(|bound| bound.clamp(-limit, limit).as_ivec2());
        let (origin, size) = clip_window(self.source.size(), first, (last - first + 1).max(IVec2::ZERO).as_uvec2())?;
        self.source.may_have_data(origin, size).then_some([first, last])
    }

    /// Fills the part of `values`, the window of `size` samples from `origin`, that `cells` cover.
    fn resample_cells(&self, cells: &[Cell], origin: UVec2, size: UVec2, values: &mut [T]) -> Result<()> {
        let join = |[min, max]: [IVec2; 2], [first, last]: [IVec2; 2]| [min.min(first), max.max(last)];
        let Some([first, last]) = cells.iter().map(|cell| cell.bounds).reduce(join) else { return Ok(()) };
        let source_size = last - first + 1;
        if cells.len() > 1 && source_size.as_i64vec2().element_product() > MAX_WINDOW_SAMPLES {
            let (west, east) = cells.split_at(cells.len() / 2);
            return [west, east].into_iter().try_for_each(|half| self.resample_cells(half, origin, size, values));
        }
        let (source, pitch) =
            (read_padded_window(&*self.source, first, source_size.as_uvec2())?, source_size.x as usize);
        for cell in cells {
            let offset = (cell.bounds[0] - first).as_usizevec2();
            let source = &source[offset.y * pitch + offset.x..];
            let interpolate = |sample: IVec2, fraction: Vec2| {
                let texels = &source[sample.y as usize * pitch + sample.x as usize..][..pitch + 2];
                let corners = [texels[0], texels[1], texels[pitch], texels[pitch + 1]];
                T::interpolate_bilinear(corners, fraction)
            };
            let interpolate_fixed = |position: IVec2| {
                let fraction = (position & ((1 << FRACTION_BITS) - 1)).as_vec2() / (1 << FRACTION_BITS) as f32;
                interpolate(position >> FRACTION_BITS, fraction)
            };
            let interpolate_exact = |position: DVec2| interpolate(position.as_ivec2(), position.fract().as_vec2());
            let (min, max) = (cell.origin.max(origin), (cell.origin + CELL_SIZE).min(origin + size));
            for y in min.y..max.y {
                let row_start = (y - origin.y) as usize * size.x as usize + (min.x - origin.x) as usize;
                let row =
                    values[row_start..][..(max.x - min.x) as usize].iter_mut().zip((min.x - cell.origin.x) as i32..);
                match &cell.positions {
                    CellPositions::Bilinear([a, b, c, d]) => {
                        let row_index = (y - cell.origin.y) as i32;
                        let start = a + (c - a) / CELL_SIZE as i32 * row_index;
                        let step = (b + (d - b) / CELL_SIZE as i32 * row_index - start) / CELL_SIZE as i32;
                        row.for_each(|(value, x)| *value = interpolate_fixed(start + x * step));
                    }
                    CellPositions::Exact(positions) => {
                        let positions = &positions[((y - cell.origin.y) * CELL_SIZE) as usize..];
                        row.for_each(|(value, x)| *value = positions[x as usize].map_or(T::NODATA, interpolate_exact));
                    }
                }
            }
        }
        Ok(())
    }
}

impl<T: Texel> Raster<T> for Resampled<T> {
    fn size(&self) -> UVec2 {
        self.size
    }

    fn block(&self) -> UVec2 {
        BLOCK_SIZE.min(self.size)
    }

    fn read(&self, origin: UVec2, size: UVec2, values: &mut [T]) -> Result<()> {
        values.fill(T::NODATA);
        let (first, last) = (origin / CELL_SIZE, (origin + size - 1) / CELL_SIZE);
        let transform_column = |x: u32| -> Vec<Option<DVec2>> {
            let nodes = (first.y..=last.y + 1).map(|y| (UVec2::new(x, y) * CELL_SIZE).as_dvec2());
            nodes.map(|node| self.source_from_target.transform_sample(node)).collect()
        };
        // In columns, so that halving the list halves a wide window.
        let (mut cells, mut west) = (Vec::new(), transform_column(first.x));
        for x in first.x..=last.x {
            let east = transform_column(x + 1);
            for (index, y) in (first.y..=last.y).enumerate() {
                let corners = [west[index], east[index], west[index + 1], east[index + 1]];
                cells.extend(self.map_cell(UVec2::new(x, y) * CELL_SIZE, corners));
            }
            west = east;
        }
        self.resample_cells(&cells, origin, size, values)
    }

    fn may_have_data(&self, origin: UVec2, size: UVec2) -> bool {
        let corners = [UVec2::ZERO, size.with_y(0), size.with_x(0), size];
        let corners = corners.map(|corner| self.source_from_target.transform_sample((origin + corner).as_dvec2()));
        let [Some(a), Some(b), Some(c), Some(d)] = corners else { return true };
        // The window's edges may curve beyond its corners.
        let margin = 0.25 * a.distance(d).max(b.distance(c));
        self.find_source_bounds([a, b, c, d].into_iter().flat_map(|corner| [corner - margin, corner + margin]))
            .is_some()
    }
}
