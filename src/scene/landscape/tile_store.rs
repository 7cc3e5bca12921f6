//! The tiles of a pyramid, in memory or in a cache file.

use std::borrow::Cow;
use std::sync::{Arc, OnceLock};

use glam::{IVec2, UVec2, uvec2};

use super::cache::Cache;
use super::pyramid::{Layout, TileId};
use super::pyramid_tile::PyramidTile;
use super::tile::TILE;
use super::tile_file::TileFile;
use crate::error::Result;
use crate::scene::raster::Raster;

#[derive(Clone)]
pub enum TileStore<T> {
    Memory(Vec<Arc<T>>),
    File(Arc<TileFile<T>>),
}

/// Along one axis, a part of a window that lies in one tile.
struct Run {
    tile_index: u32,
    tile_offset: usize,
    window_offset: usize,
    length: usize,
}

impl<T: PyramidTile> TileStore<T> {
    /// Tiles `raster` in memory if it is small, and otherwise in `cache`, unless `key` is already there.
    pub fn build(
        layout: &Layout,
        raster: &dyn Raster<T::Texel>,
        cache: &Cache,
        key: &str,
        progress: &dyn Fn(f64),
    ) -> Result<Self> {
        if raster.size().as_u64vec2().element_product() > cache.max_samples_in_memory {
            return Ok(Self::File(Arc::new(cache.open_tile_file(key, layout, raster, progress)?)));
        }
        let tiles = vec![OnceLock::new(); layout.get_tile_count()];
        layout.build_tiles(raster, progress, &|index, tile: &Arc<T>| {
            tiles[index].get_or_init(|| tile.clone());
            Ok(())
        })?;
        Ok(Self::Memory(tiles.into_iter().filter_map(OnceLock::into_inner).collect()))
    }

    #[inline]
    pub fn get_tile(&self, index: usize) -> Result<Cow<'_, Arc<T>>> {
        match self {
            Self::Memory(tiles) => Ok(Cow::Borrowed(&tiles[index])),
            Self::File(file) => file.get_tile(index).map(Cow::Owned),
        }
    }

    /// Fills `texels` with a window of a level that has `level_size` texels. Outside it repeats the nearest one.
    pub fn read_window(
        &self,
        layout: &Layout,
        level: u32,
        level_size: UVec2,
        origin: IVec2,
        size: UVec2,
        texels: &mut [T::Texel],
    ) -> Result<()> {
        let list_runs = |axis: usize| {
            let (mut runs, mut window_offset) = (Vec::new(), 0);
            while window_offset < size[axis] {
                let requested = origin[axis] + window_offset as i32;
                let texel = requested.clamp(0, level_size[axis] as i32 - 1) as u32;
                let tile_index = (texel / TILE).min(layout.get_level_tile_counts(level)[axis] - 1);
                let available = (tile_index * TILE + T::TEXELS_PER_SIDE).min(level_size[axis]) - texel;
                let length = if requested < 0 { 1 } else { available.min(size[axis] - window_offset) };
                let tile_offset = (texel - tile_index * TILE) as usize;
                runs.push(Run {
                    tile_index,
                    tile_offset,
                    window_offset: window_offset as usize,
                    length: length as usize,
                });
                window_offset += length;
            }
            runs
        };
        let column_runs = list_runs(0);
        for rows in list_runs(1) {
            for columns in &column_runs {
                let id = TileId { level, coordinates: uvec2(columns.tile_index, rows.tile_index) };
                let tile = self.get_tile(layout.get_tile_index(id))?;
                let sources = tile.get_texels().chunks(T::TEXELS_PER_SIDE as usize).skip(rows.tile_offset);
                let destinations = texels.chunks_mut(size.x as usize).skip(rows.window_offset);
                for (destination, source) in destinations.zip(sources).take(rows.length) {
                    destination[columns.window_offset..][..columns.length]
                        .copy_from_slice(&source[columns.tile_offset..][..columns.length]);
                }
            }
        }
        Ok(())
    }
}
