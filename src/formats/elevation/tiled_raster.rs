//! Rasters at integer offsets, as one raster.

use std::sync::Arc;

use glam::{I64Vec2, IVec2, UVec2};

use crate::error::{Error, Result};
use crate::formats::raster::limits::check_grid_size;
use crate::scene::landscape::tile::iter_grid;
use crate::scene::raster::{Raster, clip_window, merge_overlap, read_overlap};

/// Samples along a bucket of the spatial index.
const BUCKET_SIZE: u32 = 512;
/// Tiles start anywhere, so their own blocks do not line up with any window.
const BLOCK_SIZE: UVec2 = UVec2::new(1024, 128);

/// A raster, and the column and row of its first sample.
pub type Layer = (IVec2, Arc<dyn Raster>);

/// The raster that spans all `layers`, and the position of its first sample. Where layers overlap the first with a
/// height wins; between them is nodata.
pub fn combine_layers(mut layers: Vec<Layer>) -> Result<Layer> {
    if layers.len() == 1 {
        return Ok(layers.remove(0));
    }
    let min = layers.iter().fold(IVec2::MAX, |min, (offset, _)| min.min(*offset));
    let max = layers
        .iter()
        .fold(I64Vec2::MIN, |max, (offset, raster)| max.max(offset.as_i64vec2() + raster.size().as_i64vec2()));
    let span = (max - min.as_i64vec2()).as_u64vec2();
    let size =
        check_grid_size(span.x, span.y).map_err(|cause| Error::Invalid(format!("with the other tiles, {cause}")))?;
    let bucket_counts = (size - 1) / BUCKET_SIZE + 1;
    let mut tiled = TiledRaster { size, layers, buckets: vec![Vec::new(); bucket_counts.element_product() as usize] };
    for index in 0..tiled.layers.len() {
        tiled.layers[index].0 -= min;
        let (offset, raster) = &tiled.layers[index];
        for bucket in list_buckets(size, offset.as_uvec2(), raster.size()) {
            tiled.buckets[bucket].push(index);
        }
    }
    Ok((min, Arc::new(tiled)))
}

fn list_buckets(grid_size: UVec2, origin: UVec2, size: UVec2) -> impl Iterator<Item = usize> {
    let (first, last) = (origin / BUCKET_SIZE, (origin + size - 1) / BUCKET_SIZE);
    iter_grid(last - first + 1)
        .map(move |offset| (first + offset).dot(UVec2::new(1, grid_size.x.div_ceil(BUCKET_SIZE))) as usize)
}

struct TiledRaster {
    size: UVec2,
    layers: Vec<Layer>,
    /// For each bucket, in rows, the indices of the layers that overlap it.
    buckets: Vec<Vec<usize>>,
}

impl TiledRaster {
    /// In order, each layer that may have data in a window, with the window's origin in that layer.
    fn find_layers(&self, origin: UVec2, size: UVec2) -> impl Iterator<Item = (IVec2, &dyn Raster)> {
        let mut indices: Vec<usize> =
            list_buckets(self.size, origin, size).flat_map(|bucket| &self.buckets[bucket]).copied().collect();
        indices.sort_unstable();
        indices.dedup();
        indices.into_iter().filter_map(move |index| {
            let (offset, raster) = &self.layers[index];
            let local_origin = origin.as_ivec2() - offset;
            let (overlap_origin, overlap_size) = clip_window(raster.size(), local_origin, size)?;
            raster.may_have_data(overlap_origin, overlap_size).then_some((local_origin, &**raster))
        })
    }
}

impl Raster for TiledRaster {
    fn size(&self) -> UVec2 {
        self.size
    }

    fn block(&self) -> UVec2 {
        BLOCK_SIZE.min(self.size)
    }

    fn read(&self, origin: UVec2, size: UVec2, heights: &mut [f32]) -> Result<()> {
        heights.fill(f32::NAN);
        let fill_gaps = |row: &mut [f32], layer_row: &[f32]| {
            row.iter_mut()
                .zip(layer_row)
                .for_each(|(height, &layer_height)| *height = if height.is_nan() { layer_height } else { *height });
        };
        self.find_layers(origin, size).enumerate().try_for_each(|(rank, (local_origin, raster))| match rank {
            0 => read_overlap(raster, local_origin, size, heights),
            _ => merge_overlap(raster, local_origin, size, heights, fill_gaps),
        })
    }

    fn may_have_data(&self, origin: UVec2, size: UVec2) -> bool {
        self.find_layers(origin, size).next().is_some()
    }
}
