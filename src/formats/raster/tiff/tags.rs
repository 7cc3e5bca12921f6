//! Typed access to the tags of one image in a TIFF file.

use std::io::BufReader;

use tiff::decoder::Decoder;
use tiff::decoder::ifd::Value;
use tiff::tags::Tag;

use crate::error::Result;
use crate::formats::raster::bytes::{Bytes, Cursor};
use crate::formats::raster::limits::make_corrupt_file_error;

/// An absent list is empty.
pub struct Tags(Decoder<BufReader<Cursor>>);

impl Tags {
    /// At the file's first image.
    pub fn from_bytes(bytes: &Bytes) -> Result<Self> {
        Decoder::new(bytes.create_reader()).map(Self).map_err(make_corrupt_file_error)
    }

    /// Moves on to the next image, and returns whether there is one.
    pub fn seek_next_image(&mut self) -> bool {
        self.0.more_images() && self.0.next_image().is_ok()
    }

    pub fn read_integers(&mut self, tag: Tag) -> Result<Vec<u64>> {
        Ok(self.0.find_tag_unsigned_vec(tag).map_err(make_corrupt_file_error)?.unwrap_or_default())
    }

    pub fn read_integer(&mut self, tag: Tag, default: u64) -> Result<u64> {
        Ok(self.read_integers(tag)?.first().copied().unwrap_or(default))
    }

    pub fn read_floats(&mut self, tag: Tag) -> Result<Vec<f64>> {
        let values = self.0.find_tag(tag).and_then(|value| value.map_or(Ok(Vec::new()), Value::into_f64_vec));
        values.map_err(make_corrupt_file_error)
    }

    pub fn read_bytes(&mut self, tag: Tag) -> Vec<u8> {
        self.0.get_tag_u8_vec(tag).unwrap_or_default()
    }

    /// Text in a legacy encoding counts as absent.
    pub fn read_text(&mut self, tag: Tag) -> Option<String> {
        self.0.get_tag_ascii_string(tag).ok()
    }
}
