//! A rendered RGBA image.

use glam::UVec2;

/// Red, green, blue and alpha: sRGB bytes, or a view's values as floats.
#[derive(Clone, Debug, PartialEq)]
pub struct Picture<T> {
    /// Width and height.
    pub size: UVec2,
    /// Row by row, from the top left.
    pub pixels: Vec<[T; 4]>,
}

impl<T: Copy> Picture<T> {
    /// The pixel in column `x` of row `y`.
    pub fn at(&self, x: u32, y: u32) -> [T; 4] {
        assert!(x < self.size.x, "column {x} is outside {}", self.size);
        self.pixels[y as usize * self.size.x as usize + x as usize]
    }
}
