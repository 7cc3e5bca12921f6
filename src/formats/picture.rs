//! Writes rendered images as PNG and OpenEXR.

use std::path::Path;

use exr::prelude::{Encoding, Image, Layer, LayerAttributes, SpecificChannels, Vec2, WritableImage};
use glam::UVec2;
use image::ExtendedColorType;
use image::codecs::png::PngEncoder;

use super::write_atomically;
use crate::error::Result;
use crate::picture::Picture;

impl Picture<u8> {
    /// Writes a PNG. An existing file is replaced atomically.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<()> {
        let rgb: Vec<u8> = self.pixels.iter().flat_map(|&[red, green, blue, _]| [red, green, blue]).collect();
        let UVec2 { x, y } = self.size;
        write_atomically(path.as_ref(), |file| {
            image::ImageEncoder::write_image(PngEncoder::new(file), &rgb, x, y, ExtendedColorType::Rgb8)
        })
    }
}

impl Picture<f32> {
    /// Writes an OpenEXR file of 32-bit channels. An existing file is replaced atomically.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<()> {
        let channels =
            SpecificChannels::rgba(|Vec2(x, y): Vec2<usize>| <(f32, f32, f32, f32)>::from(self.at(x as u32, y as u32)));
        let size = (self.size.x as usize, self.size.y as usize);
        let image = Image::from_layer(Layer::new(size, LayerAttributes::default(), Encoding::SMALL_LOSSLESS, channels));
        write_atomically(path.as_ref(), |file| image.write().to_buffered(file))
    }
}
