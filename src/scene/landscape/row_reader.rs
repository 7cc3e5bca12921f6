//! Reads a raster from north to south, in parallel and along its blocks so that nothing is decoded twice.

use glam::{UVec2, uvec2};
use rayon::prelude::*;

use crate::error::Result;
use crate::scene::raster::{Raster, Texel};

/// Taller blocks are read in parts, to bound memory.
const MAX_WINDOW_ROWS: u32 = 1024;

/// A sliding range of whole rows.
pub struct RowReader<'a, T> {
    raster: &'a dyn Raster<T>,
    /// The size of one read.
    window_size: UVec2,
    /// Rows of windows, each with its first row of texels. A window with no data is empty.
    window_rows: Vec<(u32, Vec<Vec<T>>)>,
    /// Buffers of rows that were passed: reusing them spares the kernel clearing fresh pages.
    free_buffers: Vec<Vec<T>>,
    next_row: u32,
}

impl<'a, T: Texel> RowReader<'a, T> {
    pub fn new(raster: &'a dyn Raster<T>) -> Self {
        let (size, block) = (raster.size(), raster.block().clamp(UVec2::ONE, raster.size()));
        let window_size = match block {
            UVec2 { x, y: ..16 } if x == 1 || x == size.x => uvec2(size.x, 8_u32.next_multiple_of(block.y)),
            _ => uvec2(512_u32.next_multiple_of(block.x), block.y.min(MAX_WINDOW_ROWS)),
        };
        Self { raster, window_size, window_rows: Vec::new(), free_buffers: Vec::new(), next_row: 0 }
    }

    /// Loads `row_count` rows from `first_row`, and drops those before it.
    pub fn load_rows(&mut self, first_row: u32, row_count: u32) -> Result<()> {
        let (raster, size, window_size) = (self.raster, self.raster.size(), self.window_size);
        let passed = self.window_rows.extract_if(.., |(top, _)| *top + window_size.y <= first_row);
        self.free_buffers.extend(passed.flat_map(|(_, windows)| windows));
        let loaded_count = self.window_rows.len();
        while self.next_row < (first_row + row_count).min(size.y) {
            let buffers = (0..size.x.div_ceil(window_size.x)).map(|_| self.free_buffers.pop().unwrap_or_default());
            self.window_rows.push((self.next_row, buffers.collect()));
            self.next_row += window_size.y;
        }
        self.window_rows[loaded_count..].par_iter_mut().try_for_each(|(top, windows)| {
            windows.par_iter_mut().enumerate().try_for_each(|(column, texels)| {
                let origin = uvec2(column as u32 * window_size.x, *top);
                let extent = window_size.min(size - origin);
                if !raster.may_have_data(origin, extent) {
                    texels.clear();
                    return Ok(());
                }
                texels.resize(extent.x as usize * extent.y as usize, T::NODATA);
                raster.read(origin, extent, texels)
            })
        })
    }

    /// Whether any loaded window has data in the `width` columns from `origin`.
    pub fn has_data(&self, origin: UVec2, width: u32) -> bool {
        let last_x = (origin.x + width).min(self.raster.size().x) - 1;
        let columns = (origin.x / self.window_size.x) as usize..=(last_x / self.window_size.x) as usize;
        self.window_rows.iter().flat_map(|(_, windows)| &windows[columns.clone()]).any(|texels| !texels.is_empty())
    }

    /// Fills `row` with the texels from `origin` eastward. Beyond the raster it repeats the last one.
    pub fn copy_row(&self, origin: UVec2, row: &mut [T]) {
        let (size, window_size) = (self.raster.size(), self.window_size);
        let (y, end) = (origin.y.min(size.y - 1), (origin.x + row.len() as u32).min(size.x));
        let (top, windows) = &self.window_rows[((y - self.window_rows[0].0) / window_size.y) as usize];
        let mut x = origin.x;
        while x < end {
            let (window, left) = (&windows[(x / window_size.x) as usize], x / window_size.x * window_size.x);
            let width = window_size.x.min(size.x - left);
            let run = &mut row[(x - origin.x) as usize..(end.min(left + width) - origin.x) as usize];
            match window.is_empty() {
                true => run.fill(T::NODATA),
                false => run.copy_from_slice(&window[((y - top) * width + x - left) as usize..][..run.len()]),
            }
            x += run.len() as u32;
        }
        let (inside, beyond) = row.split_at_mut((end - origin.x) as usize);
        beyond.fill(inside[inside.len() - 1]);
    }
}
