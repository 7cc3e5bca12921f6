//! The shared 129 x 129 grid. It is only an index buffer, for vertex pulling: see `lib/grid.glsl`.

use crate::error::Result;
use crate::gpu::{AccessState, Buffer, Commands, Slice};
use crate::shaders::lib::grid::{GRID_CELLS, GRID_VERTICES};

const _: () = assert!(GRID_CELLS == crate::scene::relief::GRID_CELLS, "colliders must match what is drawn");

pub struct Grid {
    indices: Buffer<u16>,
}

impl Grid {
    pub fn new(cmd: &mut Commands) -> Result<Self> {
        let indices: Vec<u16> = (0..GRID_CELLS * GRID_CELLS).flat_map(build_cell_indices).collect();
        Ok(Self {
            indices: cmd.record_scope("upload grid", |cmd| {
                cmd.create_buffer_with_data("grid indices", &indices, AccessState::INDEX_READ)
            })?,
        })
    }

    /// The corner block of `side` by `side` cells, for a power of two up to 128.
    pub fn get_block_indices(&self, side: u32) -> Slice<u16> {
        self.indices.slice(0..(6 * side * side) as usize)
    }
}

/// Two triangles that face up, split from the cell's (+X, -Z) corner to its (-X, +Z) corner.
///
/// Cells come in Morton order. That makes every corner block a prefix, and keeps vertices in the GPU's cache.
fn build_cell_indices(morton: u32) -> [u16; 6] {
    let compact_even_bits = |bits: u32| (0..7).map(|bit| (bits >> (2 * bit) & 1) << bit).sum::<u32>();
    let north_west = compact_even_bits(morton) + compact_even_bits(morton >> 1) * GRID_VERTICES;
    let (north_east, south_west) = (north_west + 1, north_west + GRID_VERTICES);
    [north_west, south_west, north_east, north_east, south_west, south_west + 1].map(|index| index as u16)
}
