//! An image draped over a heightmap: reprojected into position, mipmapped and tiled as the heights are.

mod placement;
mod tile;

use std::convert::identity;
use std::path::PathBuf;
use std::sync::{Arc, Mutex};
use std::{fmt, iter};

use glam::{DAffine2, DVec2, IVec2, UVec2};
use image::RgbImage;

use self::placement::Placement;
use self::tile::DrapeTile;
pub use self::tile::{DrapeTexel, premultiply_alpha};
use super::Heightmap;
use super::cache::Cache;
use super::pyramid::{Layout, TileId};
use super::pyramid_tile::PyramidTile;
use super::tile::{TILE, iter_grid};
use super::tile_store::TileStore;
use crate::error::{Error, Result};
use crate::scene::geo::Georeference;
use crate::scene::raster::{Raster, resample_raster};

/// An image of any size to drape over a landscape. Where it has no data, the landscape's own surface shows.
///
/// If both have a georeference, the image is reprojected into position; otherwise it spans the map. Clones share
/// their data.
#[derive(Clone)]
pub struct Drape(Arc<DrapeState>);

struct DrapeState {
    source: DrapeSource,
    /// The tiles for the heightmap that it was last prepared for.
    pyramid: Mutex<Option<Arc<DrapePyramid>>>,
}

pub type DrapeRaster = Arc<dyn Raster<DrapeTexel>>;

/// An opened image file.
pub struct DrapeSource {
    pub raster: DrapeRaster,
    pub georeference: Option<Georeference>,
    pub crs_origin: CrsOrigin,
    /// The image, then its sidecar files. Empty for an image in memory.
    pub paths: Vec<PathBuf>,
    /// As the `key` of [`Heightmap::cached`].
    pub cache_key: String,
    pub notes: Vec<String>,
}

/// Where the CRS of an image's georeference comes from. Unless it is declared, only its unit is a guess.
pub enum CrsOrigin {
    Declared,
    Missing,
    /// With the cause.
    Unreadable(String),
}

impl DrapeSource {
    /// An image with no CRS takes that of the map's file, unless only one of them is in degrees.
    fn resolve_georeference(&self, map: &Heightmap) -> Result<Option<Georeference>> {
        let Some((image_grid, map_grid)) = self.georeference.as_ref().zip(map.get_georeference()) else {
            return Ok(None);
        };
        let map_crs = &map_grid.get_file_grid().crs;
        match &self.crs_origin {
            CrsOrigin::Unreadable(cause) if !map_crs.is_local() => Err(Error::Invalid(format!(
                "its coordinate system is unknown ({cause}): convert it with `gdalwarp -t_srs EPSG:4326 IN OUT.tif`"
            ))),
            CrsOrigin::Declared => Ok(Some(image_grid.clone())),
            _ if map_crs.is_local() || map_crs.is_geographic() == image_grid.crs.is_geographic() => {
                Ok(Some(Georeference { crs: map_crs.clone(), ..image_grid.clone() }))
            }
            _ => Ok(Some(image_grid.clone())),
        }
    }
}

/// A drape on the grid of one heightmap.
pub struct DrapePyramid {
    /// Texels are its cells, so it has one more sample than `size` each way.
    layout: Layout,
    /// Texels on level 0.
    pub size: UVec2,
    /// From (column, row) of the heightmap to texel centers on level 0: a scale and an offset on each axis.
    pub texel_from_sample: DAffine2,
    /// Whether it hides the whole map.
    pub is_opaque: bool,
    map_grid: (UVec2, Option<Georeference>),
    store: TileStore<DrapeTile>,
    /// The mip levels above the one that fills a single tile, down to one texel.
    mip_tail: Vec<Arc<DrapeTile>>,
}

impl Drape {
    pub(crate) fn from_source(source: DrapeSource) -> Self {
        Self(Arc::new(DrapeState { source, pyramid: Mutex::default() }))
    }

    pub(crate) fn from_image(image: Arc<RgbImage>) -> Self {
        Self::from_source(DrapeSource {
            raster: Arc::new(ImageRaster(image)),
            georeference: None,
            crs_origin: CrsOrigin::Missing,
            paths: Vec::new(),
            cache_key: String::new(),
            notes: Vec::new(),
        })
    }

    /// The image file, then the sidecar files that were read with it.
    pub fn get_source_paths(&self) -> &[PathBuf] {
        &self.0.source.paths
    }

    /// Reprojects and tiles the image for `heightmap`, in memory or in `cache`.
    /// `progress` is told the fraction that is done. It fails if the image lies outside the map.
    ///
    /// Without this call, the first frame that draws the drape does the same with [`Cache::default`].
    pub fn prepare_tiles(&self, heightmap: &Heightmap, cache: &Cache, progress: &dyn Fn(f64)) -> Result<()> {
        self.get_pyramid(heightmap, cache, progress, identity).map(drop)
    }

    /// What is inferred about the image when it is draped over `heightmap`, for the user to see.
    pub fn list_notes(&self, heightmap: &Heightmap) -> Vec<String> {
        let DrapeSource { raster, georeference, notes, .. } = &self.0.source;
        let file_size = heightmap.get_georeference().map_or(heightmap.size(), |grid| grid.get_file_grid().size);
        let image_size = raster.size().as_dvec2();
        // An image may have square pixels on the ground, or in the file's grid.
        let has_aspect = |size: DVec2| (image_size.x / image_size.y * size.y / size.x - 1.0).abs() < 0.05;
        let cause = match (georeference, heightmap.get_georeference()) {
            (Some(_), None) => Some("the elevation file has no georeference"),
            (None, _) if !has_aspect(heightmap.extent()) && !has_aspect(file_size.as_dvec2()) => {
                Some("the texture has another aspect ratio than the map, and no georeference")
            }
            _ => None,
        };
        let note = cause.map(|cause| format!("{cause}, so the texture is stretched over the map"));
        notes.iter().cloned().chain(note).collect()
    }

    /// `wrap_raster` lets the caller make the reads cancellable.
    pub(crate) fn get_pyramid(
        &self,
        map: &Heightmap,
        cache: &Cache,
        progress: &dyn Fn(f64),
        wrap_raster: impl FnOnce(DrapeRaster) -> DrapeRaster,
    ) -> Result<Arc<DrapePyramid>> {
        let lock = || self.0.pyramid.lock().expect("nothing panics while holding it");
        if let Some(pyramid) = lock().as_ref().filter(|pyramid| pyramid.is_built_for(map)) {
            return Ok(pyramid.clone());
        }
        let source = &self.0.source;
        let pyramid =
            DrapePyramid::build(source, wrap_raster(source.raster.clone()), map, cache, progress).map_err(|error| {
                match source.paths.first() {
                    Some(path) => error.in_file(path),
                    None => error,
                }
            })?;
        Ok(lock().insert(Arc::new(pyramid)).clone())
    }
}

impl DrapePyramid {
    fn build(
        source: &DrapeSource,
        raster: DrapeRaster,
        map: &Heightmap,
        cache: &Cache,
        progress: &dyn Fn(f64),
    ) -> Result<Self> {
        let georeference = source.resolve_georeference(map)?;
        let make_overlap_error = || {
            let describe = |grid: &Georeference| {
                let position = grid.compute_longitude_latitude(grid.get_center());
                let angles = position.map(|DVec2 { x, y }| format!("latitude {y:.4}, longitude {x:.4}"));
                angles.unwrap_or_else(|| grid.describe(grid.get_center()))
            };
            Error::Invalid(match georeference.as_ref().zip(map.get_georeference()) {
                Some((image, map)) => format!(
                    "the image has no data that overlaps the map: its center is at {}, and the map's at {}",
                    describe(image),
                    describe(map)
                ),
                None => "every pixel of the image is transparent or nodata".into(),
            })
        };
        let placement = Placement::find(source.raster.size(), georeference.as_ref(), map)?;
        let Placement { image_grid, drape_grid, texel_from_sample } = placement.ok_or_else(make_overlap_error)?;
        let (raster, size) = (resample_raster(raster, &image_grid, &drape_grid)?, drape_grid.size);

        let layout = Layout::new(size + 1);
        // Each map has its own file of one image. An image in memory has no key, so its tiles stay there too.
        let key = format!("{drape_grid:?} {}", source.cache_key);
        let max_samples_in_memory = if source.paths.is_empty() { u64::MAX } else { cache.max_samples_in_memory };
        let store = TileStore::<DrapeTile>::build(
            &layout,
            &*raster,
            &Cache { max_samples_in_memory, ..cache.clone() },
            &key,
            progress,
        )?;
        let top_tile: Arc<DrapeTile> = store.get_tile(layout.get_tile_count() - 1)?.into_owned();
        if Arc::ptr_eq(&top_tile, DrapeTile::get_empty()) {
            return Err(make_overlap_error());
        }

        let [first, last] =
            [UVec2::ZERO, map.size() - 1].map(|sample| texel_from_sample.transform_point2(sample.as_dvec2()));
        let spans_map = first.min_element() > -0.51 && last.cmplt(size.as_dvec2() - 0.49).all();
        let is_opaque = spans_map && top_tile.get_texels().iter().all(|texel| texel[3] == 255);
        let map_grid = (map.size(), map.get_georeference().cloned());
        let halve_tile = |tile: &Arc<DrapeTile>| {
            Some(DrapeTile::create_with(|coarser| coarser.merge_children([Some(tile), None, None, None])).0)
        };
        let mip_tail = iter::successors(Some(top_tile), halve_tile).skip(1).take(TILE.ilog2() as usize).collect();
        Ok(Self { layout, size, texel_from_sample, is_opaque, map_grid, store, mip_tail })
    }

    pub fn get_level_count(&self) -> u32 {
        self.layout.get_top_level() + 1 + self.mip_tail.len() as u32
    }

    /// Columns and rows of tiles.
    pub fn get_tile_counts(&self, level: u32) -> UVec2 {
        self.layout.get_level_tile_counts(level.min(self.layout.get_top_level()))
    }

    /// Tiles are numbered in rows, level by level from the finest.
    pub fn get_tile_index(&self, id: TileId) -> usize {
        let level = id.level.min(self.layout.get_top_level());
        self.layout.get_tile_index(TileId { level, ..id }) + (id.level - level) as usize
    }

    pub fn is_built_for(&self, map: &Heightmap) -> bool {
        (self.map_grid.0, self.map_grid.1.as_ref()) == (map.size(), map.get_georeference())
    }

    pub fn is_in_memory(&self) -> bool {
        matches!(self.store, TileStore::Memory(_))
    }

    /// A window of one mip level, in rows. Outside the level it repeats the nearest texel.
    pub fn read_level(&self, level: u32, origin: IVec2, size: UVec2) -> Result<Vec<DrapeTexel>> {
        let (level_size, mut texels) =
            (self.layout.get_level_size(level) - 1, vec![[0; 4]; size.element_product() as usize]);
        let Some(index) = level.checked_sub(self.layout.get_top_level() + 1) else {
            self.store.read_window(&self.layout, level, level_size, origin, size, &mut texels)?;
            return Ok(texels);
        };
        let tile = self.mip_tail[index as usize].get_texels();
        for (texel, offset) in texels.iter_mut().zip(iter_grid(size)) {
            let position = (origin + offset.as_ivec2()).max(IVec2::ZERO).as_uvec2().min(level_size - 1);
            *texel = tile[(position.y * TILE + position.x) as usize];
        }
        Ok(texels)
    }
}

impl PartialEq for Drape {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }
}

impl fmt::Debug for Drape {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "Drape({} pixels from {:?})", self.0.source.raster.size(), self.0.source.paths)
    }
}

struct ImageRaster(Arc<RgbImage>);

impl Raster<DrapeTexel> for ImageRaster {
    fn size(&self) -> UVec2 {
        self.0.dimensions().into()
    }

    fn block(&self) -> UVec2 {
        UVec2::ONE
    }

    fn read(&self, origin: UVec2, size: UVec2, texels: &mut [DrapeTexel]) -> Result<()> {
        let rows = self.0.as_chunks::<3>().0.chunks(self.0.width() as usize).skip(origin.y as usize);
        for (row, pixels) in texels.chunks_mut(size.x as usize).zip(rows) {
            let pixels = &pixels[origin.x as usize..];
            row.iter_mut().zip(pixels).for_each(|(texel, &[red, green, blue])| *texel = [red, green, blue, 255]);
        }
        Ok(())
    }
}
