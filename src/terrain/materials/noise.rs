//! Tiling simplex noise, for the procedural materials and for the texture that the mask rules sample.

use glam::{IVec2, Vec2};
use rayon::prelude::*;

/// A small deterministic PRNG (Wellons's "lowbias32" hash of a counter).
pub struct Random(pub u32);

impl Random {
    /// The generator of one cell of a lattice.
    pub fn from_cell(cell: IVec2, seed: u32) -> Self {
        Self(((cell.x + (cell.y << 10)) as u32 ^ (seed << 20)).wrapping_mul(0x2545_F491))
    }

    /// In 0..1.
    pub fn next_f32(&mut self) -> f32 {
        self.0 = self.0.wrapping_add(0x9E37_79B9);
        let x = (self.0 ^ (self.0 >> 16)).wrapping_mul(0x7FEB_352D);
        let x = (x ^ (x >> 15)).wrapping_mul(0x846C_A68B);
        (x >> 8) as f32 / (1 << 24) as f32
    }

    pub fn next_in_range(&mut self, low: f32, high: f32) -> f32 {
        low + (high - low) * self.next_f32()
    }

    pub fn next_point(&mut self) -> Vec2 {
        Vec2::new(self.next_f32(), self.next_f32())
    }

    pub fn next_direction(&mut self) -> Vec2 {
        Vec2::from_angle(std::f32::consts::TAU * self.next_f32())
    }
}

/// The side, in texels, of every image generated from the noise.
pub const SIZE: usize = 512;

/// The index of texel (`x`, `y`), with wrapping.
#[inline(always)]
pub fn get_wrapped_index(x: i32, y: i32) -> usize {
    (y as usize % SIZE) * SIZE + x as usize % SIZE
}

/// One precomputed image per octave. Seeds select shifted copies, so an octave costs one load.
pub struct Noise(Vec<Vec<f32>>);

impl Noise {
    /// Octave `n` has `2 << n` cells a side.
    pub fn new() -> Self {
        Self((0..8).into_par_iter().map(|octave| generate_simplex_octave(2 << octave)).collect())
    }

    /// fBm of octaves `first` to `last`, each with `gain` times the previous amplitude. Mostly within -1..1.
    pub fn sample_fbm(&self, point: IVec2, (first, last): (usize, usize), gain: f32, seed: i32) -> f32 {
        let (mut sum, mut power, mut amplitude) = (0.0, 0.0, 1.0);
        let (mut x, mut y) = if seed & 1 == 0 { (point.x, point.y) } else { (-point.y, point.x) };
        for octave in &self.0[first..=last] {
            (x, y) = (x + seed * 89, y + seed * 197);
            sum += amplitude * octave[get_wrapped_index(x, y)];
            power += amplitude * amplitude;
            amplitude *= gain;
        }
        sum / f32::sqrt(power)
    }

    /// The texels of `terrain_noise`: two fields, and the gradient of the second.
    pub fn build_texture(&self) -> Vec<[u8; 4]> {
        let texel = |index| {
            let point = get_texel_position(index);
            // The sums are approximately normal with this standard deviation, and the logistic function approximates
            // the normal CDF: the result is uniform, so a threshold of c covers a fraction c.
            const DEVIATION: f32 = 0.49;
            let equalize = |value: f32| 1.0 / (1.0 + (-1.702 / DEVIATION * value).exp());
            let second = |point| self.sample_fbm(point, (3, 7), 0.7, 1);
            let gradient = [IVec2::X, IVec2::Y].map(|step| 0.5 + 0.5 * (second(point + step) - second(point - step)));
            [equalize(self.sample_fbm(point, (3, 7), 0.55, 2)), equalize(second(point)), gradient[0], gradient[1]]
                .map(to_byte)
        };
        (0..SIZE * SIZE).into_par_iter().map(texel).collect()
    }
}

/// The inverse of [`get_wrapped_index`].
pub fn get_texel_position(index: usize) -> IVec2 {
    IVec2::new((index % SIZE) as i32, (index / SIZE) as i32)
}

pub fn to_byte(value: f32) -> u8 {
    (value * 255.0 + 0.5) as u8
}

/// Simplex noise on a lattice whose rows are shifted by half a cell, which tiles a square
/// (Gustavson and McEwan 2022, "Tiling Simplex Noise and Flow Noise in Two and Three Dimensions").
fn generate_simplex_octave(cells: i32) -> Vec<f32> {
    let mut random = Random(cells as u32);
    let gradients: Vec<_> = (0..cells * cells).map(|_| random.next_direction()).collect();
    let value = |index| {
        let point = (get_texel_position(index).as_vec2() + 0.37) * (cells as f32 / SIZE as f32);
        let skewed = point.x + 0.5 * point.y;
        let (column, row) = (skewed as i32, point.y as i32);
        let middle = if skewed - column as f32 > point.y - row as f32 { (column + 1, row) } else { (column, row + 1) };
        let mut sum = 0.0;
        for (column, row) in [(column, row), middle, (column + 1, row + 1)] {
            let offset = point - Vec2::new(column as f32 - 0.5 * row as f32, row as f32);
            let falloff = (0.8 - offset.length_squared()).max(0.0);
            let gradient = gradients[((row & (cells - 1)) * cells + ((column - row / 2) & (cells - 1))) as usize];
            sum += falloff * falloff * falloff * falloff * gradient.dot(offset);
        }
        10.9 * sum
    };
    (0..SIZE * SIZE).map(value).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn noise_tiles_and_is_uniformly_distributed() {
        let texels = Noise::new().build_texture();
        for channel in 0..2 {
            for fraction in [0.1, 0.3, 0.5, 0.7, 0.9] {
                let below = texels.iter().filter(|texel| f32::from(texel[channel]) < 255.0 * fraction).count();
                assert!(
                    (below as f32 / texels.len() as f32 - fraction).abs() < 0.02,
                    "{below} texels are under {fraction}"
                );
            }
            // Compares the differences across the edges with those across the middle.
            let [edge, middle] = [0, SIZE as i32 / 2].map(|line| {
                let step = |a: usize, b: usize| u32::from(texels[a][channel].abs_diff(texels[b][channel]));
                let across = |point| {
                    step(get_wrapped_index(line - 1, point), get_wrapped_index(line, point))
                        + step(get_wrapped_index(point, line - 1), get_wrapped_index(point, line))
                };
                (0..SIZE as i32).map(across).sum::<u32>()
            });
            assert!(edge < middle * 5 / 4, "{edge} against {middle}");
        }
    }
}
