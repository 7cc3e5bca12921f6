//! The texels and tiles of a drape, and their mipmap filter.

use std::sync::{Arc, LazyLock};

use bytemuck::{Pod, Zeroable};
use glam::Vec2;

use crate::scene::landscape::pyramid_tile::PyramidTile;
use crate::scene::landscape::tile::TILE;
use crate::scene::raster::{Texel, select_nearest};
use crate::scene::surface::srgb::{encode_srgb, linear_from_srgb};

const SIDE: usize = TILE as usize;

/// Red, green, blue and alpha. Color is premultiplied in linear space and then encoded as sRGB, so that the GPU's
/// filtering leaves no dark fringe around transparent areas.
pub type DrapeTexel = [u8; 4];

static LINEAR_FROM_SRGB: LazyLock<[f32; 256]> =
    LazyLock::new(|| std::array::from_fn(|byte| linear_from_srgb(byte as u8)));

/// Converts sRGB color with straight alpha.
#[inline]
pub fn premultiply_alpha([red, green, blue, alpha]: [u8; 4]) -> DrapeTexel {
    match alpha {
        255 => [red, green, blue, alpha],
        0 => DrapeTexel::NODATA,
        _ => {
            let scale = |byte: u8| encode_srgb(LINEAR_FROM_SRGB[usize::from(byte)] * f32::from(alpha) / 255.0);
            [scale(red), scale(green), scale(blue), alpha]
        }
    }
}

impl Texel for DrapeTexel {
    const NODATA: Self = [0; 4];

    #[inline]
    fn interpolate_bilinear(corners: [Self; 4], fraction: Vec2) -> Self {
        // Encoded values do not blend correctly across a change in alpha.
        if corners.iter().any(|corner| corner[3] != corners[0][3]) {
            return select_nearest(corners, fraction);
        }
        // Four channels in the 16-bit lanes of one word, with 8-bit weights.
        const LANES: u64 = 0x00ff_00ff_00ff_00ff;
        let [a, b, c, d] =
            corners.map(|corner| u64::from(u32::from_le_bytes(corner))).map(|word| (word | word << 24) & LANES);
        let lerp = |from: u64, to: u64, fraction: f32| {
            let weight = u64::from((fraction * 256.0 + 0.5) as u16);
            ((from * (256 - weight) + to * weight + 0x0080_0080_0080_0080) >> 8) & LANES
        };
        let lanes = lerp(lerp(a, b, fraction.x), lerp(c, d, fraction.x), fraction.y);
        ((lanes | lanes >> 24) as u32).to_le_bytes()
    }
}

/// One square of one mip level.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct DrapeTile([[DrapeTexel; SIDE]; SIDE]);

impl PyramidTile for DrapeTile {
    type Texel = DrapeTexel;
    const TEXELS_PER_SIDE: u32 = TILE;

    fn get_texels(&self) -> &[DrapeTexel] {
        self.0.as_flattened()
    }

    fn get_texels_mut(&mut self) -> &mut [DrapeTexel] {
        self.0.as_flattened_mut()
    }

    /// A 2 x 2 box filter in linear space. Alpha rounds down, so a texel is opaque only if all below it are.
    fn merge_children(&mut self, children: [Option<&Self>; 4]) {
        const HALF: usize = SIDE / 2;
        let linear_from_srgb = &*LINEAR_FROM_SRGB;
        let average = |texels: [DrapeTexel; 4]| {
            let color = |channel: usize| {
                encode_srgb(
                    0.25 * texels.map(|texel| linear_from_srgb[usize::from(texel[channel])]).iter().sum::<f32>(),
                )
            };
            let alpha_sum: u32 = texels.iter().map(|texel| u32::from(texel[3])).sum();
            [color(0), color(1), color(2), (alpha_sum / 4) as u8]
        };
        for y in 0..SIDE {
            let Some(west) = children[y / HALF * 2] else {
                self.0[y] = self.0[y - 1];
                continue;
            };
            let row = &mut self.0[y];
            for (child, start) in [(Some(west), 0), (children[y / HALF * 2 + 1], HALF)] {
                let Some(Self(child)) = child else {
                    let last = row[HALF - 1];
                    row[HALF..].fill(last);
                    continue;
                };
                let [north, south] = [0, 1].map(|offset| child[2 * (y % HALF) + offset].as_chunks::<2>().0);
                for ((texel, &[a, b]), &[c, d]) in row[start..].iter_mut().zip(north).zip(south) {
                    *texel = average([a, b, c, d]);
                }
            }
        }
    }

    fn is_empty(&self) -> bool {
        self.get_texels().iter().all(|texel| texel[3] == 0)
    }

    fn get_empty() -> &'static Arc<Self> {
        static EMPTY: LazyLock<Arc<DrapeTile>> = LazyLock::new(|| Arc::new(DrapeTile::zeroed()));
        &EMPTY
    }
}
