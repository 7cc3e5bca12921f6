//! TIFF's compression schemes and predictors (TIFF 6.0 sections 9, 13 and 14; Adobe Technical Note 3).

use tiff::tags::Tag;

use super::image_codecs::{CodecResult, decode_jpeg, decode_lerc, decode_webp};
use super::lzw;
use super::tags::Tags;
use crate::error::{Error, Result, ensure};
use crate::formats::raster::samples::{RowLayout, SampleType};

/// libtiff's tag: the LERC version, and the compression applied on top of it.
const LERC_PARAMETERS: u16 = 50674;
const YCBCR_PHOTOMETRIC: u64 = 6;

pub enum Compression {
    Lzw,
    Deflate,
    Zstd,
    PackBits,
    /// With the tables that all chunks share.
    Jpeg {
        tables: Vec<u8>,
        is_ycbcr: bool,
    },
    WebP,
    /// With the compression of its blobs.
    Lerc(Option<Box<Self>>),
}

#[derive(PartialEq)]
enum Predictor {
    None,
    /// Each sample is stored as its difference from the one to its left.
    Horizontal,
    /// A row's floats are split into planes of bytes, highest first, and those bytes are stored as differences.
    Float,
}

pub struct Codec {
    pub compression: Compression,
    predictor: Predictor,
}

impl Codec {
    /// The image's codec, if it has one. `layout` becomes that of the decoded samples.
    pub fn from_tags(tags: &mut Tags, layout: &mut RowLayout) -> Result<Option<Self>> {
        let has_bytes = layout.sample_type == SampleType::Unsigned(8);
        let compression = match tags.read_integer(Tag::Compression, 1)? {
            1 => return Ok(None),
            5 => Compression::Lzw,
            8 | 32946 => Compression::Deflate,
            50000 => Compression::Zstd,
            32773 => Compression::PackBits,
            7 if has_bytes => Compression::Jpeg {
                tables: tags.read_bytes(Tag::JPEGTables),
                is_ycbcr: layout.channel_count == 3
                    && tags.read_integer(Tag::PhotometricInterpretation, 1)? == YCBCR_PHOTOMETRIC,
            },
            50001 if has_bytes => Compression::WebP,
            34887 => Compression::Lerc(match tags.read_integers(Tag::from_u16_exhaustive(LERC_PARAMETERS))?.get(1) {
                Some(1) => Some(Box::new(Compression::Deflate)),
                Some(2) => Some(Box::new(Compression::Zstd)),
                _ => None,
            }),
            other => {
                let name = match other {
                    7 => "12-bit JPEG".into(),
                    34925 => "LZMA".into(),
                    _ => format!("method {other}"),
                };
                let hint = "convert it with `gdal_translate -co COMPRESS=DEFLATE IN OUT.tif`";
                return Err(Error::Invalid(format!("its compression ({name}) is not read: {hint}")));
            }
        };
        let predictor = match (&compression, tags.read_integer(Tag::Predictor, 1)?) {
            (Compression::Lzw | Compression::Deflate | Compression::Zstd, 2) => Predictor::Horizontal,
            (Compression::Lzw | Compression::Deflate | Compression::Zstd, 3) => Predictor::Float,
            _ => Predictor::None,
        };
        let bits = layout.sample_type.get_bit_count();
        ensure!(
            predictor == Predictor::None || [8, 16, 32, 64].contains(&bits),
            "it has a predictor on samples of {bits} bits, which TIFF does not define: export it again"
        );
        if predictor == Predictor::Float {
            layout.is_big_endian = false;
        }
        Ok(Some(Self { compression, predictor }))
    }

    /// Decodes at least the first `row_count` rows of a chunk. `bytes` can hold the whole chunk.
    pub fn decode_chunk(
        &self,
        stored: &[u8],
        layout: &RowLayout,
        row_count: usize,
        bytes: &mut [u8],
    ) -> CodecResult<()> {
        if self.compression.decompress_chunk(stored, layout, bytes)? < row_count * layout.row_stride {
            return Err("it ends early".into());
        }
        let mut planes = Vec::new();
        for row in bytes.chunks_exact_mut(layout.row_stride).take(row_count) {
            macro_rules! undo_predictor {
                ($word:ty) => {{
                    let words = row.as_chunks_mut().0;
                    match (&self.predictor, layout.is_big_endian) {
                        (Predictor::None, _) => {}
                        (Predictor::Horizontal, true) => compute_prefix_sums(words, layout.channel_count, |a, b| {
                            <$word>::from_be_bytes(a).wrapping_add(<$word>::from_be_bytes(b)).to_be_bytes()
                        }),
                        (Predictor::Horizontal, false) => compute_prefix_sums(words, layout.channel_count, |a, b| {
                            <$word>::from_le_bytes(a).wrapping_add(<$word>::from_le_bytes(b)).to_le_bytes()
                        }),
                        (Predictor::Float, _) => undo_float_predictor(words, layout.channel_count, &mut planes),
                    }
                }};
            }
            match layout.sample_type.get_bit_count() {
                16 => undo_predictor!(u16),
                32 => undo_predictor!(u32),
                64 => undo_predictor!(u64),
                _ => undo_predictor!(u8),
            }
        }
        Ok(())
    }
}

impl Compression {
    /// Fills as much of `output` as the chunk can, and returns the number of bytes.
    fn decompress_chunk(&self, stored: &[u8], layout: &RowLayout, output: &mut [u8]) -> CodecResult<usize> {
        match self {
            Self::Deflate => Ok(libdeflater::Decompressor::new().zlib_decompress(stored, output)?),
            Self::Zstd => Ok(zstd::bulk::decompress_to_buffer(stored, output)?),
            Self::Lzw => Ok(lzw::decode_lzw(stored, output).ok_or("an LZW code is undefined")?),
            Self::PackBits => Ok(unpack_bits(stored, output)),
            Self::Jpeg { tables, is_ycbcr } => decode_jpeg(stored, tables, *is_ycbcr, layout, output),
            Self::WebP => decode_webp(stored, layout, output),
            Self::Lerc(None) => decode_lerc(stored, layout, output),
            Self::Lerc(Some(outer)) => {
                // A blob that does not compress holds the samples, a mask and a header.
                let mut blob = vec![0; output.len() + output.len() / 2 + 4096];
                let length = outer.decompress_chunk(stored, layout, &mut blob)?;
                decode_lerc(&blob[..length], layout, output)
            }
        }
    }
}

fn unpack_bits(mut stored: &[u8], out: &mut [u8]) -> usize {
    let mut written = 0;
    while let [header, rest @ ..] = stored {
        let (count, remaining) = (usize::from((*header as i8).unsigned_abs()) + 1, out.len() - written);
        let run = &mut out[written..][..count.min(remaining)];
        stored = match (*header as i8, rest) {
            (-128, _) => {
                stored = rest;
                continue;
            }
            (..0, [byte, rest @ ..]) => {
                run.fill(*byte);
                rest
            }
            (0.., _) if rest.len() >= count => {
                run.copy_from_slice(&rest[..run.len()]);
                &rest[count..]
            }
            _ => break,
        };
        written += run.len();
    }
    written
}

/// Turns differences into a running sum, for each of `channel_count` interleaved channels.
fn compute_prefix_sums<T: Copy>(values: &mut [T], channel_count: usize, add: impl Fn(T, T) -> T) {
    if let (1, [first, rest @ ..]) = (channel_count, &mut *values) {
        // Separate from the general case so that the sum stays in a register.
        let mut sum = *first;
        for value in rest {
            sum = add(sum, *value);
            *value = sum;
        }
    } else {
        for index in channel_count..values.len() {
            values[index] = add(values[index - channel_count], values[index]);
        }
    }
}

/// Undoes the floating-point predictor, leaving little-endian floats.
fn undo_float_predictor<const N: usize>(floats: &mut [[u8; N]], channel_count: usize, planes: &mut Vec<u8>) {
    planes.clear();
    planes.extend_from_slice(floats.as_flattened());
    compute_prefix_sums(planes, channel_count, u8::wrapping_add);
    let count = floats.len();
    let planes: [&[u8]; N] = std::array::from_fn(|byte| &planes[(N - 1 - byte) * count..][..count]);
    for (index, float) in floats.iter_mut().enumerate() {
        *float = std::array::from_fn(|byte| planes[byte][index]);
    }
}
