//! A TIFF image's strips or tiles ("chunks"), read a window at a time.

use std::cell::Cell;
use std::sync::Arc;
use std::sync::atomic::{AtomicU8, AtomicU64, Ordering};

use glam::UVec2;
use tiff::tags::Tag;

use super::codec::{Codec, Compression};
use super::tags::Tags;
use crate::error::{Error, Result, ensure};
use crate::formats::raster::bytes::Bytes;
use crate::formats::raster::chunk_cache::ChunkRequest;
use crate::formats::raster::image::is_lossy_webp;
use crate::formats::raster::input::Resources;
use crate::formats::raster::limits::{check_decoded_size, check_grid_size, make_corrupt_file_error};
use crate::formats::raster::samples::{RowLayout, SampleType};
use crate::scene::raster::Raster;

/// A chunk up to this size that is read whole bypasses the cache, and is decoded in the thread's own buffers.
const MAX_SCRATCH_BYTES: usize = 4 << 20;
/// Readers take a larger chunk in windows of this many rows.
const LARGE_CHUNK_WINDOW_ROWS: u32 = 128;

thread_local! {
    /// Kept from chunk to chunk: the kernel would spend a fifth of the time clearing new ones.
    static SCRATCH: Cell<[Vec<u8>; 2]> = Cell::default();
}

pub struct Image {
    /// Distinguishes its chunks from those of other images in the cache.
    id: u64,
    bytes: Bytes,
    resources: Arc<Resources>,
    size: UVec2,
    chunk_size: UVec2,
    /// The layout of a decoded chunk.
    layout: RowLayout,
    /// More than one if each band has chunks of its own.
    plane_count: usize,
    /// The start and length of each chunk in the file. A sparse file gives the chunks that it omits no length.
    chunk_ranges: Vec<(u64, u64)>,
    decode_counts: Vec<AtomicU8>,
    /// `None` if chunks are not compressed.
    codec: Option<Codec>,
    /// The value of samples in an omitted chunk.
    fill_value: f32,
}

impl Image {
    pub fn from_tags(
        tags: &mut Tags,
        bytes: &Bytes,
        resources: &Arc<Resources>,
        nodata: Option<f64>,
    ) -> Result<Arc<Self>> {
        static NEXT_ID: AtomicU64 = AtomicU64::new(0);
        let size = check_grid_size(tags.read_integer(Tag::ImageWidth, 0)?, tags.read_integer(Tag::ImageLength, 0)?)?;
        let tile_offsets = tags.read_integers(Tag::TileOffsets)?;
        let (chunk_size, offsets, lengths_tag) = if tile_offsets.is_empty() {
            let row_count = tags.read_integer(Tag::RowsPerStrip, u64::MAX)?.min(size.y.into());
            (check_grid_size(size.x.into(), row_count)?, tags.read_integers(Tag::StripOffsets)?, Tag::StripByteCounts)
        } else {
            let tile_size =
                check_grid_size(tags.read_integer(Tag::TileWidth, 0)?, tags.read_integer(Tag::TileLength, 0)?)?;
            (tile_size, tile_offsets, Tag::TileByteCounts)
        };
        let sample_type =
            match (tags.read_integer(Tag::SampleFormat, 1)?, tags.read_integer(Tag::BitsPerSample, 1)? as u8) {
                // GDAL and the standard disagree on the byte order of 24 bits.
                (1 | 4, bits @ (1..=23 | 25..=32 | 64)) => SampleType::Unsigned(bits),
                (2, bits @ (8 | 16 | 32 | 64)) => SampleType::Signed(bits),
                (3, bits @ (16 | 32 | 64)) => SampleType::Float(bits),
                _ => {
                    let cause =
                        "its type of sample is not read: convert it with `gdal_translate -ot Float32 IN OUT.tif`";
                    return Err(Error::Invalid(cause.into()));
                }
            };
        let band_count = tags.read_integer(Tag::SamplesPerPixel, 1)? as usize;
        ensure!((1..=65535).contains(&band_count), "it claims {band_count} bands: export it again");
        let is_planar = tags.read_integer(Tag::PlanarConfiguration, 1)? == 2;
        let (plane_count, channel_count) = if is_planar { (band_count, 1) } else { (1, band_count) };
        let mut layout =
            RowLayout::new_interleaved(chunk_size.x, sample_type, *bytes.read_prefix(1)? == *b"M", channel_count);
        let codec = Codec::from_tags(tags, &mut layout)?;
        let chunk_ranges: Vec<_> = offsets.into_iter().zip(tags.read_integers(lengths_tag)?).collect();
        let image = Self {
            id: NEXT_ID.fetch_add(1, Ordering::Relaxed),
            bytes: bytes.clone(),
            resources: resources.clone(),
            size,
            chunk_size,
            layout,
            plane_count,
            decode_counts: chunk_ranges.iter().map(|_| AtomicU8::new(0)).collect(),
            chunk_ranges,
            codec,
            fill_value: nodata.unwrap_or(0.0) as f32,
        };
        image.check_chunks()?;
        Ok(Arc::new(image))
    }

    /// Detects a truncated file or a corrupt header before any sample is read.
    fn check_chunks(&self) -> Result<()> {
        let count = self.chunk_ranges.len();
        let expected = self.get_chunk_counts().as_usizevec2().element_product() * self.plane_count;
        ensure!(count == expected, "it lists {count} strips or tiles where {expected} are needed: export it again");
        let pixel_bytes = (self.layout.channel_count * self.layout.sample_type.get_bit_count()).div_ceil(8) as u64;
        if self.codec.is_some() {
            check_decoded_size(self.chunk_size, pixel_bytes, u64::MAX)?;
        }
        for (index, &(start, length)) in self.chunk_ranges.iter().enumerate().filter(|(_, range)| range.1 > 0) {
            let row_count = self.get_row_count(index);
            match self.codec.as_ref().map(|codec| &codec.compression) {
                None => self.bytes.check_range(start, self.layout.row_stride as u64 * u64::from(row_count))?,
                // These store a constant chunk of any size in a few bytes.
                Some(Compression::Lerc(_) | Compression::WebP) => self.bytes.check_range(start, length)?,
                Some(_) => {
                    self.bytes.check_range(start, length)?;
                    check_decoded_size(self.chunk_size.with_y(row_count), pixel_bytes, length)?;
                }
            }
        }
        Ok(())
    }

    pub fn get_sample_type(&self) -> SampleType {
        self.layout.sample_type
    }

    /// Whether the codec converts YCbCr to RGB.
    pub fn converts_to_rgb(&self) -> bool {
        matches!(self.codec, Some(Codec { compression: Compression::Jpeg { is_ycbcr: true, .. }, .. }))
    }

    pub fn is_lossy(&self) -> Result<bool> {
        match (self.codec.as_ref().map(|codec| &codec.compression), self.chunk_ranges.iter().find(|range| range.1 > 0))
        {
            (Some(Compression::WebP), Some(&(start, length))) => {
                is_lossy_webp(&self.bytes.select_range(start, length)?)
            }
            (compression, _) => Ok(matches!(compression, Some(Compression::Jpeg { .. }))),
        }
    }

    pub fn open_bands(self: &Arc<Self>) -> Vec<Arc<dyn Raster>> {
        let open_band = |band: usize| -> Arc<dyn Raster> {
            let (plane, channel) = if self.plane_count > 1 { (band, 0) } else { (0, band) };
            Arc::new(Band { image: self.clone(), plane, layout: RowLayout { channel, ..self.layout } })
        };
        (0..self.plane_count * self.layout.channel_count).map(open_band).collect()
    }

    /// Chunks across and down.
    fn get_chunk_counts(&self) -> UVec2 {
        (self.size + self.chunk_size - 1) / self.chunk_size
    }

    /// The rows of a chunk that lie in the image.
    fn get_row_count(&self, index: usize) -> u32 {
        let counts = self.get_chunk_counts().as_usizevec2();
        self.chunk_size.y.min(self.size.y - (index / counts.x % counts.y) as u32 * self.chunk_size.y)
    }

    fn get_chunk_bytes(&self) -> usize {
        self.layout.row_stride * self.chunk_size.y as usize
    }

    /// Decodes a chunk into `decoded`. `scratch` receives its compressed bytes.
    fn decode_chunk(&self, codec: &Codec, index: usize, scratch: &mut Vec<u8>, decoded: &mut Vec<u8>) -> Result<()> {
        let (start, length) = self.chunk_ranges[index];
        if decoded.len() != self.get_chunk_bytes() {
            *decoded = vec![0; self.get_chunk_bytes()];
        }
        let stored = self.bytes.read_range(start, length as usize, scratch)?;
        let result = codec.decode_chunk(stored, &self.layout, self.get_row_count(index) as usize, decoded);
        result.map_err(|cause| make_corrupt_file_error(format_args!("strip or tile {index}: {cause}")))
    }

    fn get_cached_chunk(&self, codec: &Codec, index: usize, is_last_read: bool) -> Result<Bytes> {
        let request = ChunkRequest {
            key: (self.id, index),
            decoded_bytes: self.get_chunk_bytes(),
            row_bytes: self.get_chunk_bytes() * self.get_chunk_counts().x as usize * self.plane_count.min(4),
            is_last_read,
            decode_count: &self.decode_counts[index],
        };
        self.resources.chunks.get_chunk(&request, &self.resources.buffers, || {
            let mut decoded = Vec::new();
            self.decode_chunk(codec, index, &mut Vec::new(), &mut decoded).map(|()| decoded)
        })
    }
}

struct Band {
    image: Arc<Image>,
    plane: usize,
    layout: RowLayout,
}

impl Band {
    /// Reads a window (origin and size) of one chunk into rows that are `pitch` apart. `is_last_read` is set if it
    /// includes the chunk's last sample.
    fn read_chunk(
        &self,
        index: usize,
        window: [UVec2; 2],
        is_last_read: bool,
        output: &mut [f32],
        pitch: usize,
    ) -> Result<()> {
        let image = &*self.image;
        let is_whole = is_last_read && window[0] == UVec2::ZERO;
        let is_read_once = is_whole && self.layout.channel_count == 1 && image.get_chunk_bytes() <= MAX_SCRATCH_BYTES;
        match (image.chunk_ranges[index], &image.codec) {
            ((_, 0), _) => {
                let size = window[1].as_usizevec2();
                output.chunks_mut(pitch).take(size.y).for_each(|row| row[..size.x].fill(image.fill_value));
                Ok(())
            }
            ((start, _), None) => self.layout.read_window(&image.bytes, start, window, output, pitch),
            (_, Some(codec)) if is_read_once && !image.resources.chunks.contains_chunk((image.id, index)) => {
                let [mut scratch, mut decoded] = SCRATCH.take();
                image.decode_chunk(codec, index, &mut scratch, &mut decoded)?;
                self.layout.convert_rows(&decoded, 0, window[1], output, pitch);
                SCRATCH.set([scratch, decoded]);
                Ok(())
            }
            (_, Some(codec)) => {
                self.layout.read_window(&image.get_cached_chunk(codec, index, is_last_read)?, 0, window, output, pitch)
            }
        }
    }
}

impl Raster for Band {
    fn size(&self) -> UVec2 {
        self.image.size
    }

    fn block(&self) -> UVec2 {
        let Image { size, chunk_size, .. } = *self.image;
        // A large chunk is read in place or from the cache. Side by side, several are still decoded in parallel.
        match self.image.get_chunk_bytes() > MAX_SCRATCH_BYTES {
            true if chunk_size.x >= size.x => UVec2::ONE,
            true => chunk_size.with_y(LARGE_CHUNK_WINDOW_ROWS).min(size),
            false => chunk_size.min(size),
        }
    }

    fn read(&self, origin: UVec2, size: UVec2, values: &mut [f32]) -> Result<()> {
        let (chunk_size, counts) = (self.image.chunk_size, self.image.get_chunk_counts().as_usizevec2());
        let (first, last, pitch) = (origin / chunk_size, (origin + size - 1) / chunk_size, size.x as usize);
        for y in first.y..=last.y {
            for x in first.x..=last.x {
                let corner = UVec2::new(x, y) * chunk_size;
                let end = (corner + chunk_size).min(self.image.size);
                let (min, max) = (origin.max(corner), (origin + size).min(end));
                let index = (self.plane * counts.y + y as usize) * counts.x + x as usize;
                let output = &mut values[(min.y - origin.y) as usize * pitch + (min.x - origin.x) as usize..];
                self.read_chunk(index, [min - corner, max - min], max == end, output, pitch)?;
            }
        }
        Ok(())
    }
}
