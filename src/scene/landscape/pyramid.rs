//! The tiles of every level: how they are numbered, and how they are made in one pass over a raster.

use std::sync::Arc;

use glam::{UVec2, uvec2};
use rayon::prelude::*;

use super::pyramid_tile::PyramidTile;
use super::row_reader::RowReader;
use super::tile::{TILE, iter_grid};
use crate::error::Result;
use crate::scene::raster::Raster;

/// Identifies a tile of the pyramid.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct TileId {
    /// 0 is full resolution; each level up keeps every second sample.
    pub level: u32,
    /// Column and row among that level's tiles.
    pub coordinates: UVec2,
}

impl TileId {
    /// The tile on `level` whose cells include the one south-east of a full-resolution sample.
    #[inline]
    pub fn from_sample(level: u32, sample: UVec2) -> Self {
        Self { level, coordinates: (sample >> level) / TILE }
    }

    /// The full-resolution sample at the north-west corner.
    #[inline]
    pub fn get_origin(self) -> UVec2 {
        (self.coordinates * TILE) << self.level
    }

    /// The tile one level up.
    pub fn get_parent(self) -> Self {
        Self { level: self.level + 1, coordinates: self.coordinates / 2 }
    }
}

/// The level sizes and tile numbering of a pyramid.
#[derive(Clone, Debug, PartialEq)]
pub struct Layout {
    /// Full-resolution samples each way.
    pub size: UVec2,
    /// For each level, the index of its first tile and its tiles each way.
    levels: Vec<(usize, UVec2)>,
}

impl Layout {
    pub(super) fn new(size: UVec2) -> Self {
        let mut levels = vec![(0, (size - 2) / TILE + 1)];
        while let Some(&(first, tiles)) = levels.last().filter(|(_, tiles)| *tiles != UVec2::ONE) {
            levels.push((first + tiles.element_product() as usize, (tiles + 1) / 2));
        }
        Self { size, levels }
    }

    /// The level on which one tile covers the map.
    #[inline]
    pub fn get_top_level(&self) -> u32 {
        self.levels.len() as u32 - 1
    }

    /// Tiles each way on a level.
    pub fn get_level_tile_counts(&self, level: u32) -> UVec2 {
        self.levels[level as usize].1
    }

    /// Samples each way on a level. The last may stand beyond the map, with the height of the map's edge.
    pub fn get_level_size(&self, level: u32) -> UVec2 {
        ((self.size - 2) >> level) + 2
    }

    /// Tiles on all levels together.
    pub fn get_tile_count(&self) -> usize {
        self.levels[self.get_top_level() as usize].0 + 1
    }

    /// A tile's number, from 0 to [`Self::get_tile_count`].
    #[inline]
    pub fn get_tile_index(&self, id: TileId) -> usize {
        let (first, tiles) = self.levels[id.level as usize];
        first + (id.coordinates.y * tiles.x + id.coordinates.x) as usize
    }

    /// The tiles of a level that hold any of its samples from `first` to `last`.
    pub fn iter_overlapping_tiles(
        &self,
        level: u32,
        first: UVec2,
        last: UVec2,
    ) -> impl Iterator<Item = TileId> + use<> {
        let end = self.get_level_tile_counts(level) - 1;
        let (from, to) = ((first.saturating_sub(UVec2::ONE) / TILE).min(end), (last / TILE).min(end));
        iter_grid(to - from + 1).map(move |at| TileId { level, coordinates: from + at })
    }

    /// Makes a tile above level 0 from the tiles that `child` finds one level down.
    pub(super) fn build_parent_tile<'a, T: PyramidTile>(&self, id: TileId, child: impl Fn(TileId) -> &'a T) -> Arc<T> {
        let children = [uvec2(0, 0), uvec2(1, 0), uvec2(0, 1), uvec2(1, 1)].map(|corner| {
            let id = TileId { level: id.level - 1, coordinates: 2 * id.coordinates + corner };
            id.coordinates.cmplt(self.get_level_tile_counts(id.level)).all().then(|| child(id))
        });
        if children.iter().flatten().all(|child| std::ptr::eq(*child, &**T::get_empty())) {
            return T::get_empty().clone();
        }
        T::create_with(|tile| tile.merge_children(children)).0
    }

    /// An upper bound on the number of tiles that are not empty, without reading the raster.
    pub(super) fn count_occupied_tiles<T: PyramidTile>(&self, raster: &dyn Raster<T::Texel>) -> usize {
        let may_have_data = |id: &TileId| {
            raster
                .may_have_data(id.get_origin(), (raster.size() - id.get_origin()).min(UVec2::splat(T::TEXELS_PER_SIDE)))
        };
        let leaves: Vec<_> =
            iter_grid(self.get_level_tile_counts(0)).map(|at| TileId { level: 0, coordinates: at }).collect();
        let mut is_occupied = vec![false; self.get_tile_count()];
        for leaf in leaves.into_par_iter().filter(may_have_data).collect::<Vec<_>>() {
            (0..=self.get_top_level()).for_each(|level| {
                is_occupied[self.get_tile_index(TileId { level, coordinates: leaf.coordinates >> level })] = true
            });
        }
        is_occupied.into_iter().filter(|&is_occupied| is_occupied).count()
    }

    /// Reads the raster once, north to south, and passes every tile to `store_tile`. Only a few tile rows are in
    /// memory.
    pub(super) fn build_tiles<T: PyramidTile>(
        &self,
        raster: &dyn Raster<T::Texel>,
        progress: &dyn Fn(f64),
        store_tile: &(dyn Fn(usize, &Arc<T>) -> Result<()> + Sync),
    ) -> Result<()> {
        let make_row = |level, row, make: &(dyn Fn(TileId) -> Arc<T> + Sync)| {
            let ids = (0..self.get_level_tile_counts(level).x)
                .into_par_iter()
                .map(|x| TileId { level, coordinates: uvec2(x, row) });
            let stored_tiles = ids
                .map(|id| (id, make(id)))
                .map(|(id, tile)| store_tile(self.get_tile_index(id), &tile).map(|()| tile));
            stored_tiles.collect::<Result<Vec<_>>>()
        };
        let mut reader = RowReader::new(raster);
        // For each level, the tiles of up to two rows whose parents are not yet made.
        let mut pending_tiles = vec![Vec::new(); self.levels.len()];
        for leaf_row in 0..self.get_level_tile_counts(0).y {
            progress(f64::from(leaf_row) / f64::from(self.get_level_tile_counts(0).y));
            reader.load_rows(leaf_row * TILE, T::TEXELS_PER_SIDE)?;
            pending_tiles[0].extend(make_row(0, leaf_row, &|id| create_leaf(&reader, id.get_origin()))?);
            for level in 0..self.get_top_level() {
                let (row, tiles) = (leaf_row >> level, self.get_level_tile_counts(level));
                if row % 2 == 0 && row + 1 < tiles.y {
                    break;
                }
                let child_tiles = std::mem::take(&mut pending_tiles[level as usize]);
                let child = |id: TileId| &*child_tiles[(id.coordinates.y % 2 * tiles.x + id.coordinates.x) as usize];
                pending_tiles[level as usize + 1]
                    .extend(make_row(level + 1, row / 2, &|id| self.build_parent_tile(id, child))?);
            }
        }
        progress(1.0);
        Ok(())
    }
}

/// The full-resolution tile that starts at `origin`. Beyond the raster it repeats the last texel.
fn create_leaf<T: PyramidTile>(reader: &RowReader<T::Texel>, origin: UVec2) -> Arc<T> {
    if !reader.has_data(origin, T::TEXELS_PER_SIDE) {
        return T::get_empty().clone();
    }
    let (tile, ()) = T::create_with(|tile| {
        let rows = tile.get_texels_mut().chunks_mut(T::TEXELS_PER_SIDE as usize);
        (origin.y..).zip(rows).for_each(|(y, row)| reader.copy_row(origin.with_y(y), row));
        tile.complete_leaf();
    });
    if tile.is_empty() { T::get_empty().clone() } else { tile }
}
