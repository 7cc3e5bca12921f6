//! Rows of binary numbers: the common layout of RAW, HGT, PGM, decoded images and TIFF chunks.

use std::sync::Arc;

use exr::prelude::f16;
use glam::UVec2;

use super::buffer_pool::BufferPool;
use super::bytes::Bytes;
use crate::error::Result;
use crate::scene::raster::Raster;

/// The type of one stored number.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum SampleType {
    /// Unsigned, of any width up to 32 bits or of 64. Odd widths are packed high bit first, and rows start on a byte.
    Unsigned(u8),
    /// Two's complement, of 8, 16, 32 or 64 bits.
    Signed(u8),
    /// IEEE 754, of 16, 32 or 64 bits.
    Float(u8),
}

impl SampleType {
    pub fn get_bit_count(self) -> usize {
        let (Self::Unsigned(bits) | Self::Signed(bits) | Self::Float(bits)) = self;
        bits.into()
    }

    /// The largest integer, or 1.
    pub fn get_full_scale(self) -> f64 {
        match self {
            Self::Unsigned(bits) => f64::from(bits).exp2() - 1.0,
            Self::Signed(bits) => f64::from(bits - 1).exp2() - 1.0,
            Self::Float(_) => 1.0,
        }
    }
}

/// Where one channel's numbers are in rows of interleaved pixels.
#[derive(Clone, Copy)]
pub struct RowLayout {
    pub width: u32,
    pub sample_type: SampleType,
    pub is_big_endian: bool,
    pub channel_count: usize,
    pub channel: usize,
    /// Bytes from one row to the next.
    pub row_stride: usize,
}

impl RowLayout {
    /// Packed rows with one channel.
    pub fn new(width: u32, sample_type: SampleType, is_big_endian: bool) -> Self {
        Self::new_interleaved(width, sample_type, is_big_endian, 1)
    }

    /// The first channel of packed rows.
    pub fn new_interleaved(width: u32, sample_type: SampleType, is_big_endian: bool, channel_count: usize) -> Self {
        let row_stride = (width as usize * channel_count * sample_type.get_bit_count()).div_ceil(8);
        Self { width, sample_type, is_big_endian, channel_count, channel: 0, row_stride }
    }

    fn get_pixel_bits(&self) -> usize {
        self.channel_count * self.sample_type.get_bit_count()
    }

    /// Converts a window (origin and size) of the rows stored at `start`. Rows of `output` are `pitch` apart.
    pub fn read_window(
        &self,
        bytes: &Bytes,
        start: u64,
        window: [UVec2; 2],
        output: &mut [f32],
        pitch: usize,
    ) -> Result<()> {
        let ([origin, size], row_stride) = (window, self.row_stride);
        let first_bit = origin.x as usize * self.get_pixel_bits();
        let used_bytes = (first_bit % 8 + size.x as usize * self.get_pixel_bits()).div_ceil(8);
        // A system call costs as much as copying a few kilobytes, so short gaps between rows are read as well.
        let batch_size = if row_stride - used_bytes <= 4096 { ((1 << 18) / row_stride).max(1) } else { 1 };
        let mut scratch = Vec::new();
        for first_row in (0..size.y as usize).step_by(batch_size) {
            let row_count = batch_size.min(size.y as usize - first_row);
            let offset = (u64::from(origin.y) + first_row as u64) * row_stride as u64 + first_bit as u64 / 8;
            let rows = bytes.read_range(start + offset, (row_count - 1) * row_stride + used_bytes, &mut scratch)?;
            self.convert_rows(
                rows,
                first_bit % 8,
                size.with_y(row_count as u32),
                &mut output[first_row * pitch..],
                pitch,
            );
        }
        Ok(())
    }

    /// Converts `size` samples that start `first_bit` bits into `rows`.
    pub fn convert_rows(&self, rows: &[u8], first_bit: usize, size: UVec2, output: &mut [f32], pitch: usize) {
        for (row, output) in rows.chunks(self.row_stride).zip(output.chunks_mut(pitch)).take(size.y as usize) {
            self.convert_row(row, first_bit, &mut output[..size.x as usize]);
        }
    }

    fn convert_row(&self, row: &[u8], first_bit: usize, out: &mut [f32]) {
        macro_rules! convert_as {
            ($word:ty, $to_f32:expr) => {
                if self.is_big_endian {
                    self.convert_words(row, out, |word| $to_f32(<$word>::from_be_bytes(word)))
                } else {
                    self.convert_words(row, out, |word| $to_f32(<$word>::from_le_bytes(word)))
                }
            };
        }
        match self.sample_type {
            SampleType::Unsigned(8) => convert_as!(u8, f32::from),
            SampleType::Unsigned(16) => convert_as!(u16, f32::from),
            SampleType::Unsigned(32) => convert_as!(u32, |value| value as f32),
            SampleType::Unsigned(64) => convert_as!(u64, |value| value as f32),
            SampleType::Signed(8) => convert_as!(i8, f32::from),
            SampleType::Signed(16) => convert_as!(i16, f32::from),
            SampleType::Signed(32) => convert_as!(i32, |value| value as f32),
            SampleType::Signed(_) => convert_as!(i64, |value| value as f32),
            SampleType::Float(16) => convert_as!(f16, f32::from),
            SampleType::Float(32) => convert_as!(f32, f32::from),
            SampleType::Float(_) => convert_as!(f64, |value| value as f32),
            SampleType::Unsigned(_) => {
                let bits = self.sample_type.get_bit_count();
                for (x, value) in out.iter_mut().enumerate() {
                    let start = first_bit + (x * self.channel_count + self.channel) * bits;
                    let digits = (start..start + bits).map(|bit| u32::from(row[bit / 8] >> (7 - bit % 8) & 1));
                    *value = digits.fold(0, |number, digit| number << 1 | digit) as f32;
                }
            }
        }
    }

    fn convert_words<const N: usize>(&self, row: &[u8], out: &mut [f32], to_f32: impl Fn([u8; N]) -> f32) {
        let words = row.as_chunks::<N>().0;
        // With a constant stride the loop is vectorized.
        match self.channel_count {
            1 => out.iter_mut().zip(words).for_each(|(value, &word)| *value = to_f32(word)),
            count => {
                let pixels = words.chunks_exact(count);
                out.iter_mut().zip(pixels).for_each(|(value, pixel)| *value = to_f32(pixel[self.channel]));
            }
        }
    }
}

/// A whole grid of `height` rows, stored from `start`.
pub fn open_rows(bytes: &Bytes, start: u64, layout: RowLayout, height: u32) -> Result<Arc<dyn Raster>> {
    let last_row_bytes = (layout.width as usize * layout.get_pixel_bits()).div_ceil(8) as u64;
    bytes.check_range(
        start,
        (layout.row_stride as u64).saturating_mul(u64::from(height - 1)).saturating_add(last_row_bytes),
    )?;
    Ok(Arc::new(Rows { bytes: bytes.clone(), start, layout, height }))
}

/// A grid that was parsed from text or decoded whole, moved into the buffer pool.
pub fn store_values(values: Vec<f32>, size: UVec2, buffers: &BufferPool) -> Result<Arc<dyn Raster>> {
    let layout = RowLayout::new(size.x, SampleType::Float(32), cfg!(target_endian = "big"));
    open_rows(&buffers.store_buffer(values)?, 0, layout, size.y)
}

struct Rows {
    bytes: Bytes,
    start: u64,
    layout: RowLayout,
    height: u32,
}

impl Raster for Rows {
    fn size(&self) -> UVec2 {
        UVec2::new(self.layout.width, self.height)
    }

    fn block(&self) -> UVec2 {
        UVec2::ONE
    }

    fn read(&self, origin: UVec2, size: UVec2, values: &mut [f32]) -> Result<()> {
        self.layout.read_window(&self.bytes, self.start, [origin, size], values, size.x as usize)
    }
}
