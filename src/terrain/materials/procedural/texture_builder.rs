//! A tiling color and height image, and the operations that generate its contents.

use glam::{FloatExt, IVec2, Vec2, Vec3};
use image::{GrayImage, RgbImage};
use rayon::prelude::*;

use crate::scene::surface::{TextureSet, encode_srgb};
use crate::terrain::materials::noise::{Random, SIZE, get_texel_position, get_wrapped_index, to_byte};

#[derive(Clone, Copy)]
pub struct Texel {
    /// Linear. Only the ratios between texels matter: the mean is set at the end.
    pub color: Vec3,
    /// In texel widths, so that its differences are slopes.
    pub height: f32,
    pub roughness: f32,
}

pub struct TextureBuilder {
    pub texels: Vec<Texel>,
}

/// Smoothstep from 0 at `from` to 1 at `to`.
pub fn smoothstep(from: f32, to: f32, x: f32) -> f32 {
    let t = ((x - from) / (to - from)).clamp(0.0, 1.0);
    t * t * (3.0 - 2.0 * t)
}

/// A dome-shaped stamp: a stone or a tree crown.
pub struct Stamp {
    pub center: Vec2,
    pub radius: f32,
    /// Height of the top above the rim.
    pub height_delta: f32,
    /// The height, color and roughness at the rim.
    pub rim: Texel,
}

impl TextureBuilder {
    pub fn new(texel: impl Fn(IVec2) -> Texel + Sync) -> Self {
        Self { texels: (0..SIZE * SIZE).into_par_iter().map(|index| texel(get_texel_position(index))).collect() }
    }

    pub fn get_height(&self, point: Vec2) -> f32 {
        self.texels[get_wrapped_index(point.x as i32, point.y as i32)].height
    }

    /// Blends `stamp` in where it is above the existing height. It is a dome clipped by random planes, which form
    /// facets. `grain` (-1..1) perturbs its height and color.
    pub fn apply_stamp(&mut self, stamp: Stamp, random: &mut Random, grain: impl Fn(IVec2) -> f32) {
        let along = random.next_direction() / stamp.radius;
        let across = along.perp() * random.next_in_range(1.0, 1.6);
        let cuts: [Vec2; 5] = std::array::from_fn(|_| random.next_direction() * random.next_in_range(0.9, 1.6));
        let tilt = random.next_direction() * 0.3;
        let radius = stamp.radius as i32 + 1;
        for y in -radius..=radius {
            for x in -radius..=radius {
                let point = stamp.center.as_ivec2() + IVec2::new(x, y);
                let offset = point.as_vec2() - stamp.center;
                let local = Vec2::new(offset.dot(along), offset.dot(across));
                let mut inside = 1.0 - local.length_squared();
                for cut in cuts {
                    inside = inside.min(1.7 * (1.0 - cut.dot(local)));
                }
                if inside <= 0.0 {
                    continue;
                }
                let grain = grain(point);
                let height =
                    stamp.rim.height + stamp.height_delta * inside.sqrt() * (1.0 + tilt.dot(local) + 0.08 * grain);
                let texel = &mut self.texels[get_wrapped_index(point.x, point.y)];
                let coverage = (height - texel.height).min(inside * stamp.radius).min(1.0);
                if coverage > 0.0 {
                    texel.color = texel.color.lerp(stamp.rim.color * (1.0 + 0.25 * grain), coverage);
                    texel.roughness = texel.roughness.lerp(stamp.rim.roughness, coverage);
                    texel.height = texel.height.lerp(height, coverage);
                }
            }
        }
    }

    /// Blends `brush` into the four texels around `point` with bilinear weights, which anti-aliases thin strokes.
    pub fn splat_bilinear(&mut self, point: Vec2, brush: Texel, opacity: f32) {
        let point = point + SIZE as f32;
        let (x, y) = (point.x as i32, point.y as i32);
        let (u, v) = (point.x - x as f32, point.y - y as f32);
        for (x, y, weight) in
            [(x, y, (1.0 - u) * (1.0 - v)), (x + 1, y, u * (1.0 - v)), (x, y + 1, (1.0 - u) * v), (x + 1, y + 1, u * v)]
        {
            let texel = &mut self.texels[get_wrapped_index(x, y)];
            let coverage = (weight * opacity).min(1.0);
            texel.color += (brush.color - texel.color) * coverage;
            texel.height += (brush.height - texel.height) * coverage;
            texel.roughness += (brush.roughness - texel.roughness) * coverage;
        }
    }

    /// Builds the maps, with `albedo` as the mean color. Normals and ambient occlusion are derived from the height;
    /// occlusion from the slopes to texels up to `radius` away.
    pub fn bake_texture_set(self, albedo: Vec3, radius: i32) -> TextureSet {
        let count = self.texels.len() as f32;
        let mean = self.texels.chunks(SIZE).map(|row| row.iter().map(|texel| texel.color).sum::<Vec3>()).sum::<Vec3>();
        let gain = albedo / (mean / count);
        let (low, high) = self.texels.iter().fold((f32::MAX, f32::MIN), |(l, h), t| (l.min(t.height), h.max(t.height)));

        let bake = |(index, texel): (usize, &Texel)| {
            let IVec2 { x, y } = get_texel_position(index);
            let height_delta = |dx, dy| self.texels[get_wrapped_index(x + dx, y + dy)].height - texel.height;
            let normal =
                Vec3::new(height_delta(-1, 0) - height_delta(1, 0), height_delta(0, 1) - height_delta(0, -1), 2.0)
                    .normalize();
            let mut occlusion = 0.0;
            for (dx, dy) in [(radius, 0), (0, radius), (radius / 3, radius / 3), (radius / 3, -radius / 3)] {
                // Opposite sides are summed, so that a constant slope causes no occlusion.
                occlusion +=
                    ((height_delta(dx, dy) + height_delta(-dx, -dy)) / (dx.abs() + dy.abs()) as f32).clamp(0.0, 1.5);
            }
            let rest = [texel.roughness, (texel.height - low) / (high - low), 1.0 / (1.0 + 0.35 * occlusion)];
            [
                (texel.color * gain).to_array().map(encode_srgb),
                (normal * 0.5 + 0.5).to_array().map(to_byte),
                rest.map(to_byte),
            ]
        };
        let baked: Vec<[[u8; 3]; 3]> = self.texels.par_iter().enumerate().map(bake).collect();
        let side = SIZE as u32;
        let rgb = |map: usize| {
            RgbImage::from_raw(side, side, baked.iter().map(|t| t[map]).collect::<Vec<_>>().into_flattened())
        };
        let gray = |map: usize| GrayImage::from_raw(side, side, baked.iter().map(|t| t[2][map]).collect());
        TextureSet {
            color: rgb(0),
            normal: rgb(1),
            roughness: gray(0),
            metallic: None,
            height: gray(1),
            occlusion: gray(2),
        }
    }
}

/// A tiling Voronoi diagram (Worley 1996), whose cells each carry a tilted plane and a random number.
pub struct VoronoiGrid {
    count: IVec2,
    sites: Vec<Site>,
}

#[derive(Clone, Copy)]
struct Site {
    position: Vec2,
    tilt: Vec2,
    cell_value: f32,
}

/// A sample of a [`VoronoiGrid`]. Lengths are in cells.
pub struct VoronoiSample {
    /// Zero on a border between cells.
    pub inside: f32,
    /// Height of the cell's plane, blended into its neighbor's at the border.
    pub height: f32,
    /// The cell's random value, -1..1.
    pub cell_value: f32,
}

impl VoronoiGrid {
    pub fn new(columns: i32, rows: i32, seed: u32) -> Self {
        let count = IVec2::new(columns, rows);
        // A border of repeated cells avoids wrapping in the lookup.
        let site = |cell: IVec2| {
            let mut random = Random::from_cell(cell.rem_euclid(count), seed);
            Site {
                position: cell.as_vec2() + random.next_point(),
                tilt: random.next_point() * 2.0 - 1.0,
                cell_value: random.next_in_range(-1.0, 1.0),
            }
        };
        Self {
            count,
            sites: (-1..=rows).flat_map(|y| (-1..=columns).map(move |x| IVec2::new(x, y))).map(site).collect(),
        }
    }

    /// `point` is in texels, and `bevel` in cells.
    pub fn sample_cell(&self, point: Vec2, bevel: f32) -> VoronoiSample {
        let uv = point / SIZE as f32 + 4.0;
        let point = (uv - uv.as_ivec2().as_vec2()) * self.count.as_vec2();
        let pitch = self.count.x as usize + 2;
        let corner = point.y as usize * pitch + point.x as usize;
        let (mut first, mut second) = ((f32::MAX, 0), (f32::MAX, 0));
        for index in [0, 1, 2, pitch, pitch + 1, pitch + 2, 2 * pitch, 2 * pitch + 1, 2 * pitch + 2] {
            let found = (self.sites[corner + index].position.distance_squared(point), corner + index);
            if found.0 < first.0 {
                (first, second) = (found, first);
            } else if found.0 < second.0 {
                second = found;
            }
        }
        let (own, other) = (self.sites[first.1], self.sites[second.1]);
        let inside = 0.5 * (second.0 - first.0) / own.position.distance(other.position);
        let plane = |site: Site| site.tilt.dot(point - site.position) + 0.3 * site.cell_value;
        VoronoiSample {
            inside,
            height: plane(other).lerp(plane(own), smoothstep(-bevel, bevel, inside)),
            cell_value: own.cell_value,
        }
    }
}
