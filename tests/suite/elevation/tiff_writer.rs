//! A TIFF writer for the layouts that the `tiff` crate cannot write.

use std::io::Write;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum SampleType {
    U16,
    I16,
    I32,
    F32,
    F64,
    U8,
}

#[derive(Clone, Debug)]
pub enum TagValue {
    Shorts(Vec<u16>),
    Longs(Vec<u32>),
    Doubles(Vec<f64>),
    Text(&'static str),
}

#[derive(Clone, Debug)]
pub struct Tiff {
    pub width: usize,
    pub values: Vec<f64>,
    pub kind: SampleType,
    pub big_endian: bool,
    /// Tiles of 16 x 16, or strips of 5 rows.
    pub tiled: bool,
    pub compression: u16,
    pub predictor: u16,
    /// Index of a strip or tile to omit.
    pub sparse: Option<usize>,
    /// Additional tags, which override the defaults.
    pub tags: Vec<(u16, TagValue)>,
}

impl Tiff {
    /// An uncompressed, stripped TIFF, georeferenced in metres.
    pub fn new<T: Into<f64>>(width: usize, values: impl IntoIterator<Item = T>, kind: SampleType) -> Self {
        let values = values.into_iter().map(Into::into).collect();
        let (big_endian, tiled, tags) = (false, false, Vec::new());
        Self { width, values, kind, big_endian, tiled, compression: 1, predictor: 1, sparse: None, tags }
            .with_georeference([500_000.0, 4_000_000.0], [10.0, 10.0])
    }

    pub fn with_tag(mut self, tag: u16, field: TagValue) -> Self {
        self.tags.push((tag, field));
        self
    }

    /// Takes the values as `band_count` interleaved bands, in strips.
    pub fn with_bands(self, band_count: u16, photometric: u16) -> Self {
        let (width, (bits, format)) = (self.width as u32 / u32::from(band_count), self.get_sample_format());
        let repeat = |value| TagValue::Shorts(vec![value; band_count.into()]);
        let tiff =
            self.with_tag(256, TagValue::Longs(vec![width])).with_tag(258, repeat(bits)).with_tag(339, repeat(format));
        tiff.with_tag(277, TagValue::Shorts(vec![band_count])).with_tag(262, TagValue::Shorts(vec![photometric]))
    }

    pub fn with_georeference(self, [x, y]: [f64; 2], [dx, dy]: [f64; 2]) -> Self {
        self.with_tag(33550, TagValue::Doubles(vec![dx, dy, 0.0]))
            .with_tag(33922, TagValue::Doubles(vec![0.0, 0.0, 0.0, x, y, 0.0]))
    }

    pub fn with_geo_keys(self, keys: &[(u16, u16)]) -> Self {
        let entries = keys.iter().flat_map(|&(key, value)| [key, 0, 1, value]);
        self.with_tag(34735, TagValue::Shorts([1, 1, 0, keys.len() as u16].into_iter().chain(entries).collect()))
    }

    pub fn to_bytes(&self) -> Vec<u8> {
        let (width, height) = (self.width, self.values.len() / self.width);
        let (chunk_width, chunk_height) = if self.tiled { (16, 16) } else { (width, 5) };
        let mut file = if self.big_endian { b"MM\0*....".to_vec() } else { b"II*\0....".to_vec() };
        let (mut offsets, mut lengths) = (Vec::new(), Vec::new());
        for top in (0..height).step_by(chunk_height) {
            for left in (0..width).step_by(chunk_width) {
                let value = |x, y| if x < width && y < height { self.values[y * width + x] } else { 0.0 };
                let rows = top..if self.tiled { top + chunk_height } else { height.min(top + chunk_height) };
                let rows = rows.flat_map(|y| self.encode_row((left..left + chunk_width).map(|x| value(x, y))));
                let chunk =
                    if self.sparse == Some(offsets.len()) { Vec::new() } else { self.compress_chunk(rows.collect()) };
                offsets.push(if chunk.is_empty() { 0 } else { file.len() as u32 });
                lengths.push(chunk.len() as u32);
                file.extend(chunk);
            }
        }
        let (bits, format) = self.get_sample_format();
        let make_long = |value: usize| TagValue::Longs(vec![value as u32]);
        let mut tags = std::collections::BTreeMap::from([(256, make_long(width)), (257, make_long(height))]);
        let shorts = [(258, bits), (259, self.compression), (262, 1), (317, self.predictor), (339, format)];
        tags.extend(shorts.map(|(tag, value)| (tag, TagValue::Shorts(vec![value]))));
        if self.tiled {
            tags.extend([
                (322, make_long(16)),
                (323, make_long(16)),
                (324, TagValue::Longs(offsets)),
                (325, TagValue::Longs(lengths)),
            ]);
        } else {
            tags.extend([
                (278, make_long(chunk_height)),
                (273, TagValue::Longs(offsets)),
                (279, TagValue::Longs(lengths)),
            ]);
        }
        tags.extend(self.tags.clone());

        let mut directory = self.encode_word(tags.len() as u64, 2);
        for (tag, field) in tags {
            let (kind, size, words): (u64, usize, Vec<u64>) = match field {
                TagValue::Text(text) => (2, 1, text.bytes().chain([0]).map(u64::from).collect()),
                TagValue::Shorts(values) => (3, 2, values.into_iter().map(u64::from).collect()),
                TagValue::Longs(values) => (4, 4, values.into_iter().map(u64::from).collect()),
                TagValue::Doubles(values) => (12, 8, values.into_iter().map(f64::to_bits).collect()),
            };
            let mut value: Vec<u8> = words.iter().flat_map(|&word| self.encode_word(word, size)).collect();
            if value.len() > 4 {
                let offset = self.encode_word(file.len() as u64, 4);
                file.extend(std::mem::replace(&mut value, offset));
            }
            value.resize(4, 0);
            directory.extend(
                [
                    self.encode_word(tag.into(), 2),
                    self.encode_word(kind, 2),
                    self.encode_word(words.len() as u64, 4),
                    value,
                ]
                .concat(),
            );
        }
        let offset = self.encode_word(file.len() as u64, 4);
        file[4..8].copy_from_slice(&offset);
        [file, directory, vec![0; 4]].concat()
    }

    /// BitsPerSample and SampleFormat.
    fn get_sample_format(&self) -> (u16, u16) {
        [(16, 1), (16, 2), (32, 2), (32, 3), (64, 3), (8, 1)][self.kind as usize]
    }

    fn encode_word(&self, value: u64, size: usize) -> Vec<u8> {
        if self.big_endian { value.to_be_bytes()[8 - size..].to_vec() } else { value.to_le_bytes()[..size].to_vec() }
    }

    fn encode_row(&self, values: impl Iterator<Item = f64>) -> Vec<u8> {
        let size = usize::from(self.get_sample_format().0 / 8);
        let bits = |value: f64| match self.kind {
            SampleType::F32 => (value as f32).to_bits().into(),
            SampleType::F64 => value.to_bits(),
            _ => value as i64 as u64,
        };
        let compute_differences = |words: Vec<u64>| -> Vec<u64> {
            words.iter().zip([0].iter().chain(&words)).map(|(word, left)| word.wrapping_sub(*left)).collect()
        };
        let words: Vec<u64> = values.map(bits).collect();
        if self.predictor == 3 {
            let planes = (0..size).rev().flat_map(|byte| words.iter().map(move |word| word >> (8 * byte) & 255));
            return compute_differences(planes.collect()).into_iter().map(|byte| byte as u8).collect();
        }
        let words = if self.predictor == 2 { compute_differences(words) } else { words };
        words.into_iter().flat_map(|word| self.encode_word(word, size)).collect()
    }

    fn compress_chunk(&self, bytes: Vec<u8>) -> Vec<u8> {
        match self.compression {
            5 => weezl::encode::Encoder::with_tiff_size_switch(weezl::BitOrder::Msb, 8).encode(&bytes).unwrap(),
            8 => {
                let mut encoder = flate2::write::ZlibEncoder::new(Vec::new(), Default::default());
                encoder.write_all(&bytes).unwrap();
                encoder.finish().unwrap()
            }
            32773 => {
                let encode_packbits_run = |run: &[u8]| match run {
                    [a, b] if a == b => vec![255, *a],
                    _ => [&[run.len() as u8 - 1], run].concat(),
                };
                bytes.chunks(2).flat_map(encode_packbits_run).collect()
            }
            50000 => zstd::encode_all(&bytes[..], 1).unwrap(),
            _ => bytes,
        }
    }
}
