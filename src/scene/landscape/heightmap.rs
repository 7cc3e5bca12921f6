//! A grid of heights of any size, as a pyramid of tiles in memory or in a cache file.

use std::borrow::Cow;
use std::fmt;
use std::sync::Arc;

use glam::{DVec2, IVec2, UVec2};
use rayon::prelude::*;

use super::cache::Cache;
use super::pyramid::{Layout, TileId};
use super::pyramid_tile::PyramidTile;
use super::tile::{Node, TILE, TILE_DEPTH, Tile, iter_grid};
use super::tile_store::TileStore;
use crate::error::{Result, ensure};
use crate::scene::geo::Georeference;
use crate::scene::raster::{Raster, check_spacing, check_window};

/// Heights in metres on a regular grid. Row 0 is north, and NaN is a nodata sample.
///
/// Each cell is two triangles that share the diagonal from its north-east to its south-west corner. A triangle with
/// a nodata sample at any corner is a hole. Clones share their data, and are equal until one is written to.
#[derive(Clone)]
pub struct Heightmap {
    pyramid: Arc<Pyramid>,
    spacing: DVec2,
    /// Metres per stored unit: the scale of a file without one is known only once it has been read.
    metres_per_unit: f32,
    georeference: Option<Arc<Georeference>>,
}

#[derive(Clone)]
struct Pyramid {
    layout: Layout,
    store: TileStore<Tile>,
    root: Node,
}

impl Heightmap {
    /// The maximum number of samples in one map: 65,537 x 65,537, or as many in another shape.
    pub const MAX_SAMPLES: u64 = 65_537 * 65_537;
    /// The maximum number of samples along one side.
    pub const MAX_SIDE: u32 = 131_073;

    /// Asks `height` for each column and row. `spacing` is the metres between columns and between rows.
    pub fn from_fn(size: UVec2, spacing: DVec2, height: impl Fn(UVec2) -> f32 + Send + Sync) -> Result<Self> {
        Self::from_raster(&FunctionRaster { size, height }, spacing)
    }

    /// Copies `heights`, which are in rows from north to south.
    pub fn from_slice(size: UVec2, spacing: DVec2, heights: &[f32]) -> Result<Self> {
        check_window(size, UVec2::ZERO, size, heights)?;
        Self::from_fn(size, spacing, |at| heights[at.y as usize * size.x as usize + at.x as usize])
    }

    /// Reads a whole raster into memory, at under 6 bytes a sample.
    pub fn from_raster(raster: &dyn Raster, spacing: DVec2) -> Result<Self> {
        let in_memory = Cache { max_samples_in_memory: u64::MAX, ..Cache::default() };
        Self::cached(raster, spacing, &in_memory, "", &|_| ())
    }

    /// Reads a raster into memory if it is small, and otherwise into `cache`, unless it is already there.
    ///
    /// `key` must differ whenever the raster's heights do. Its first line names the source: the cache keeps only the
    /// newest of the keys that share it. `progress` is told the fraction read, from 0 to 1.
    pub fn cached(
        raster: &dyn Raster,
        spacing: DVec2,
        cache: &Cache,
        key: &str,
        progress: &dyn Fn(f64),
    ) -> Result<Self> {
        let size @ UVec2 { x, y } = raster.size();
        let samples = size.as_u64vec2().element_product();
        ensure!(size.min_element() >= 2, "a heightmap needs at least 2 x 2 samples, but this has {x} x {y}");
        ensure!(
            size.max_element() <= Self::MAX_SIDE && samples <= Self::MAX_SAMPLES,
            "{x} x {y} samples is past the limit of 65537 x 65537 in all and {} a side: crop or resample the map",
            Self::MAX_SIDE
        );
        check_spacing(spacing)?;
        let layout = Layout::new(size);
        let store = TileStore::<Tile>::build(&layout, raster, cache, key, progress)?;
        let root = store.get_tile(layout.get_tile_count() - 1)?.get_node(TILE_DEPTH, UVec2::ZERO);
        Ok(Self {
            pyramid: Arc::new(Pyramid { layout, store, root }),
            spacing,
            metres_per_unit: 1.0,
            georeference: None,
        })
    }

    /// Where the samples lie on the planet, if the map was read from a file that says.
    pub fn get_georeference(&self) -> Option<&Georeference> {
        self.georeference.as_deref()
    }

    pub(crate) fn with_georeference(self, georeference: Option<Georeference>) -> Self {
        Self { georeference: georeference.map(Arc::new), ..self }
    }

    /// Columns and rows.
    #[inline]
    pub fn size(&self) -> UVec2 {
        self.pyramid.layout.size
    }

    /// Metres between columns and between rows.
    #[inline]
    pub fn spacing(&self) -> DVec2 {
        self.spacing
    }

    /// Metres from the first column to the last, and from the first row to the last.
    pub fn extent(&self) -> DVec2 {
        (self.size() - 1).as_dvec2() * self.spacing
    }

    /// The lowest and the highest height, or `None` if every sample is a nodata sample.
    pub fn range(&self) -> Option<[f32; 2]> {
        let root = self.get_root_node();
        (!root.is_empty()).then_some([root.min * self.metres_per_unit, root.max * self.metres_per_unit])
    }

    /// The height at a column and row, or `None` at a nodata sample or outside the map.
    pub fn sample(&self, at: UVec2) -> Option<f32> {
        let cell = at.cmplt(self.size()).all().then(|| at.min(self.size() - 2))?;
        let id = TileId::from_sample(0, cell);
        let local = at - id.get_origin();
        let height = self.get_tile_or_log(id)?.heights[local.y as usize][local.x as usize];
        (!height.is_nan()).then_some(height * self.metres_per_unit)
    }

    /// Replaces the `size` samples from `origin` with `heights`, which are in rows.
    ///
    /// Queries see the change at once, and the renderer in its next frame. Only the tiles touched are remade.
    /// A map that is streamed from the cache cannot be written to.
    pub fn write(&mut self, origin: UVec2, size: UVec2, heights: &[f32]) -> Result<()> {
        check_window(self.size(), origin, size, heights)?;
        ensure!(self.is_in_memory(), "this map is streamed from the cache: to rewrite it, load it with `from_raster`");
        if heights.is_empty() {
            return Ok(());
        }
        let (unit, last) = (self.metres_per_unit, origin + size - 1);
        let Pyramid { layout, store: TileStore::Memory(tiles), root } = Arc::make_mut(&mut self.pyramid) else {
            unreachable!("checked above")
        };
        let mut changed: Vec<_> = layout.iter_overlapping_tiles(0, origin, last).collect();
        for level in 0..=layout.get_top_level() {
            let rebuild_tile = |&id: &TileId| match level {
                0 => {
                    let mut copy = tiles[layout.get_tile_index(id)].clone();
                    let tile = Arc::make_mut(&mut copy);
                    for local in iter_grid(UVec2::splat(TILE + 1)) {
                        let at = (id.get_origin() + local).min(layout.size - 1);
                        if at.cmpge(origin).all() && at.cmple(last).all() {
                            let index = (at.y - origin.y) as usize * size.x as usize + (at.x - origin.x) as usize;
                            tile.heights[local.y as usize][local.x as usize] = heights[index] / unit;
                        }
                    }
                    tile.complete_leaf();
                    copy
                }
                _ => layout.build_parent_tile(id, |child| &*tiles[layout.get_tile_index(child)]),
            };
            let rebuilt_tiles: Vec<_> = changed.par_iter().map(rebuild_tile).collect();
            changed.iter().zip(rebuilt_tiles).for_each(|(&id, tile)| tiles[layout.get_tile_index(id)] = tile);
            changed = changed.iter().map(|id| id.get_parent()).collect();
            changed.sort_by_key(|id| (id.coordinates.y, id.coordinates.x));
            changed.dedup();
        }
        *root = tiles[tiles.len() - 1].get_node(TILE_DEPTH, UVec2::ZERO);
        Ok(())
    }

    /// The same samples with another spacing, and with `unit` metres to each unit that was read.
    pub(crate) fn with_scale(self, spacing: DVec2, unit: f32) -> Result<Self> {
        check_spacing(spacing)?;
        Ok(Self { spacing, metres_per_unit: unit, ..self })
    }

    /// Metres per unit of the heights in tiles and nodes.
    #[inline]
    pub(crate) fn get_metres_per_unit(&self) -> f32 {
        self.metres_per_unit
    }

    #[inline]
    pub(crate) fn get_layout(&self) -> &Layout {
        &self.pyramid.layout
    }

    /// The node that covers the whole map.
    #[inline]
    pub(crate) fn get_root_node(&self) -> Node {
        self.pyramid.root
    }

    pub(crate) fn is_in_memory(&self) -> bool {
        matches!(self.pyramid.store, TileStore::Memory(_))
    }

    #[inline]
    pub(crate) fn get_tile(&self, id: TileId) -> Result<Cow<'_, Arc<Tile>>> {
        self.pyramid.store.get_tile(self.get_layout().get_tile_index(id))
    }

    /// For infallible queries: a corrupt cache tile reads as a hole, and the error is logged.
    #[inline]
    pub(crate) fn get_tile_or_log(&self, id: TileId) -> Option<Cow<'_, Arc<Tile>>> {
        match &self.pyramid.store {
            TileStore::Memory(tiles) => Some(Cow::Borrowed(&tiles[self.get_layout().get_tile_index(id)])),
            TileStore::File(_) => self.get_tile(id).inspect_err(|error| log::error!("{error}")).ok(),
        }
    }

    /// Fills `heights` with a window of one level, in stored units. Outside the map it repeats the nearest sample.
    pub(crate) fn read_level(&self, level: u32, origin: IVec2, size: UVec2, heights: &mut [f32]) -> Result<()> {
        let level_size = self.get_layout().get_level_size(level);
        self.pyramid.store.read_window(self.get_layout(), level, level_size, origin, size, heights)
    }
}

impl Raster for Heightmap {
    fn size(&self) -> UVec2 {
        self.size()
    }

    fn block(&self) -> UVec2 {
        UVec2::splat(TILE)
    }

    fn read(&self, origin: UVec2, size: UVec2, heights: &mut [f32]) -> Result<()> {
        check_window(self.size(), origin, size, heights)?;
        self.read_level(0, origin.as_ivec2(), size, heights)?;
        heights.iter_mut().for_each(|height| *height *= self.metres_per_unit);
        Ok(())
    }
}

impl PartialEq for Heightmap {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.pyramid, &other.pyramid)
            && (self.spacing, self.metres_per_unit) == (other.spacing, other.metres_per_unit)
    }
}

impl fmt::Debug for Heightmap {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_struct("Heightmap").field("size", &self.size()).field("spacing", &self.spacing).finish_non_exhaustive()
    }
}

/// A raster that computes its heights.
struct FunctionRaster<F> {
    size: UVec2,
    height: F,
}

impl<F: Fn(UVec2) -> f32 + Send + Sync> Raster for FunctionRaster<F> {
    fn size(&self) -> UVec2 {
        self.size
    }

    fn block(&self) -> UVec2 {
        UVec2::ONE
    }

    fn read(&self, origin: UVec2, size: UVec2, heights: &mut [f32]) -> Result<()> {
        heights.iter_mut().zip(iter_grid(size)).for_each(|(height, at)| *height = (self.height)(origin + at));
        Ok(())
    }
}
