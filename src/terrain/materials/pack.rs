//! Packs a texture set into layers of the material arrays.

use std::sync::LazyLock;

use glam::{Vec2, Vec4};
use image::{ImageBuffer, Pixel};
use rayon::prelude::*;

use super::noise::to_byte;
use crate::scene::surface::{TextureSet, encode_srgb, linear_from_srgb};

/// Maps a channel's byte to its linear value.
type DecodeLut = [f32; 256];

static SRGB: LazyLock<DecodeLut> = LazyLock::new(|| std::array::from_fn(|byte| linear_from_srgb(byte as u8)));
static LINEAR: LazyLock<DecodeLut> = LazyLock::new(|| std::array::from_fn(|byte| byte as f32 / 255.0));

/// One texture set as the shaders read it: see `triplanar.glsl`.
pub struct Layer {
    pub color: Vec<[u8; 4]>,
    pub normal_roughness_ao: Vec<[u8; 4]>,
    pub metallic: Option<Vec<u8>>,
    pub means: Means,
}

/// The averages of a layer's maps.
pub struct Means {
    /// Linear color and height.
    pub color: Vec4,
    /// Roughness and occlusion.
    pub normal_roughness_ao: Vec2,
    pub metallic: Option<f32>,
}

impl Layer {
    pub fn new(set: &TextureSet, side: u32) -> Self {
        let gray = |map: &Option<image::GrayImage>| map.as_ref().map(|map| resample_map::<_, 1>(map, side, false));
        let color = set.color.as_ref().map(|map| resample_map::<_, 3>(map, side, true));
        let normal = set.normal.as_ref().map(|map| resample_map::<_, 3>(map, side, false));
        let [roughness, metallic, height, occlusion] =
            [&set.roughness, &set.metallic, &set.height, &set.occlusion].map(gray);
        let get_or_default =
            |map: &Option<Vec<[u8; 1]>>, index: usize, missing| map.as_ref().map_or(missing, |map| map[index][0]);

        let texels = |index: usize| {
            let [r, g, b] = color.as_ref().map_or([255; 3], |map| map[index]);
            let [x, y, _] = normal.as_ref().map_or([128; 3], |map| map[index]);
            (
                [r, g, b, get_or_default(&height, index, 128)],
                [x, y, get_or_default(&roughness, index, 255), get_or_default(&occlusion, index, 255)],
            )
        };
        let (color, normal_roughness_ao): (Vec<_>, Vec<_>) = (0..(side * side) as usize).map(texels).unzip();
        let means = Means {
            color: Vec4::from_array([0, 1, 2, 3].map(|c| compute_mean(&color, c, if c < 3 { &SRGB } else { &LINEAR }))),
            normal_roughness_ao: Vec2::new(
                compute_mean(&normal_roughness_ao, 2, &LINEAR),
                compute_mean(&normal_roughness_ao, 3, &LINEAR),
            ),
            metallic: metallic.as_ref().map(|map| compute_mean(map, 0, &LINEAR)),
        };
        Self { color, normal_roughness_ao, metallic: metallic.map(Vec::into_flattened), means }
    }
}

fn compute_mean<const N: usize>(texels: &[[u8; N]], channel: usize, decode_lut: &DecodeLut) -> f32 {
    let mut counts = [0_u32; 256];
    for texel in texels {
        counts[texel[channel] as usize] += 1;
    }
    counts.iter().zip(decode_lut).map(|(&count, value)| count as f32 * value).sum::<f32>() / texels.len() as f32
}

/// Resamples a tiling `map` to `side` x `side` texels, filtering in linear space with wrapping. A non-square map is
/// repeated along its short side, which preserves its aspect ratio.
fn resample_map<P: Pixel<Subpixel = u8>, const N: usize>(
    map: &ImageBuffer<P, Vec<u8>>,
    side: u32,
    is_srgb: bool,
) -> Vec<[u8; N]> {
    let (width, height) = map.dimensions();
    let source = map.as_raw().as_chunks::<N>().0;
    if (width, height) == (side, side) {
        return source.to_vec();
    }
    // Box filter. At a width of one texel it is linear interpolation, so it also upsamples.
    let build_box_filters = |length: u32| -> Vec<Vec<(usize, f32)>> {
        let step = (width.max(height) as f32 / length as f32).round() * length as f32 / side as f32;
        let radius = 0.5 * step.max(1.0);
        let overlaps = |target: u32| {
            let center = (target as f32 + 0.5) * step;
            let (from, to) = (center - radius, center + radius);
            let weight = move |point: i32| (to.min(point as f32 + 1.0) - from.max(point as f32)) / (2.0 * radius);
            (from.floor() as i32..to.ceil() as i32)
                .map(|point| (point.rem_euclid(length as i32) as usize, weight(point)))
                .collect()
        };
        (0..side).map(overlaps).collect()
    };
    let (columns, rows) = (build_box_filters(width), build_box_filters(height));
    let (decode_lut, encode): (&DecodeLut, fn(f32) -> u8) =
        if is_srgb { (&SRGB, encode_srgb) } else { (&LINEAR, to_byte) };
    let texel = |index: usize| {
        let mut sum = [0.0; N];
        for &(y, weight_y) in &rows[index / side as usize] {
            for &(x, weight_x) in &columns[index % side as usize] {
                for (sum, byte) in sum.iter_mut().zip(source[y * width as usize + x]) {
                    *sum += weight_y * weight_x * decode_lut[byte as usize];
                }
            }
        }
        sum.map(encode)
    };
    (0..(side * side) as usize).into_par_iter().map(texel).collect()
}

#[cfg(test)]
mod tests {
    use image::{GrayImage, Luma, Rgb, RgbImage};

    use super::*;

    #[test]
    fn downsampling_averages_in_linear_space() {
        let checkerboard = RgbImage::from_fn(4, 4, |x, y| Rgb([255 * ((x + y) % 2) as u8; 3]));
        assert_eq!(resample_map::<_, 3>(&checkerboard, 2, true), [[188; 3]; 4]);
    }

    #[test]
    fn upsampling_wraps_at_edges() {
        let stripes = GrayImage::from_fn(2, 2, |x, _| Luma([200 * x as u8]));
        assert_eq!(resample_map::<_, 1>(&stripes, 4, false)[..4], [[50], [50], [150], [150]]);
    }

    #[test]
    fn non_square_map_is_tiled_without_stretching() {
        let wide = GrayImage::from_fn(4, 2, |_, y| Luma([9 * y as u8]));
        assert_eq!(
            resample_map::<_, 1>(&wide, 4, false).into_iter().step_by(4).collect::<Vec<_>>(),
            [[0], [9], [0], [9]]
        );
    }
}
