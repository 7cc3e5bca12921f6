//! Terrain materials: six maps and their settings.

use std::sync::Arc;

use glam::{Vec3, Vec4};
use image::{GrayImage, RgbImage};

use super::linear_from_srgb;
use crate::scene::validation::{ValidationError, check_range};

/// A built-in material with procedural textures.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Builtin {
    /// Green turf.
    Grass,
    /// Lighter turf, slightly scorched.
    LightGrass,
    /// Yellow, sun-bleached turf.
    BleachedGrass,
    /// Brown soil with crumbs and small stones.
    Dirt,
    /// Ochre clay, cracked by drying.
    Clay,
    /// Fractured grey rock.
    Rock,
    /// Loose stones.
    Gravel,
    /// Rippled sand.
    Sand,
    /// Wind-packed snow.
    Snow,
    /// Clumps in a pasture, as they look from the air.
    Tussocks,
    /// Bushes on bare ground, as they look from the air.
    Scrub,
    /// Tree crowns as they look from the air.
    Forest,
}

impl Builtin {
    /// Each with its name, by which a type can use it without defining it.
    pub const ALL: [(&str, Self); 12] = [
        ("grass", Self::Grass),
        ("light-grass", Self::LightGrass),
        ("bleached-grass", Self::BleachedGrass),
        ("dirt", Self::Dirt),
        ("clay", Self::Clay),
        ("rock", Self::Rock),
        ("gravel", Self::Gravel),
        ("sand", Self::Sand),
        ("snow", Self::Snow),
        ("tussocks", Self::Tussocks),
        ("scrub", Self::Scrub),
        ("forest", Self::Forest),
    ];

    /// The mean of its base colour, in linear light.
    pub fn albedo(self) -> Vec3 {
        Vec3::from(match self {
            Self::Grass => [0.08, 0.118, 0.034],
            Self::LightGrass => [0.14, 0.165, 0.05],
            Self::BleachedGrass => [0.26, 0.225, 0.085],
            Self::Dirt => [0.14, 0.1, 0.065],
            Self::Clay => [0.27, 0.185, 0.11],
            Self::Rock => [0.2, 0.195, 0.185],
            Self::Gravel => [0.2, 0.19, 0.17],
            Self::Sand => [0.44, 0.36, 0.24],
            Self::Snow => [0.82, 0.84, 0.87],
            Self::Tussocks => [0.1, 0.135, 0.04],
            Self::Scrub => [0.22, 0.175, 0.11],
            Self::Forest => [0.03, 0.052, 0.02],
        })
    }
}

/// A material's maps. They tile, may differ in size, and any may be missing.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct TextureSet {
    /// Base colour in sRGB. White if missing.
    pub color: Option<RgbImage>,
    /// Tangent-space normals with green pointing up the image, as in OpenGL. Flat if missing.
    pub normal: Option<RgbImage>,
    /// Perceptual roughness. 1 if missing.
    pub roughness: Option<GrayImage>,
    /// Metalness. [`TerrainMaterial::metallic`] if missing.
    pub metallic: Option<GrayImage>,
    /// Height, which decides what shows first where materials blend. Level if missing.
    pub height: Option<GrayImage>,
    /// Ambient occlusion. 1 if missing.
    pub occlusion: Option<GrayImage>,
}

impl TextureSet {
    /// The longest side of any of its maps.
    pub(crate) fn get_max_dimension(&self) -> u32 {
        self.iter_map_sizes().map(|(width, height)| width.max(height)).max().unwrap_or(1)
    }

    fn iter_map_sizes(&self) -> impl Iterator<Item = (u32, u32)> {
        let colored = [&self.color, &self.normal].into_iter().flatten().map(RgbImage::dimensions);
        let grayscale = [&self.roughness, &self.metallic, &self.height, &self.occlusion];
        colored.chain(grayscale.into_iter().flatten().map(GrayImage::dimensions))
    }
}

/// Where a material's maps come from.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Maps {
    /// Generated procedurally before the first frame.
    Builtin(Builtin),
    /// The user's own.
    Textures(Arc<TextureSet>),
}

/// Maps and the settings that they are drawn with. Materials with equal maps share their storage.
#[derive(Clone, Debug, PartialEq)]
pub struct TerrainMaterial {
    /// What types call it.
    pub name: String,
    /// Its texture maps.
    pub maps: Maps,
    /// Metres per repeat.
    pub size: f32,
    /// The macro texture and its metres per repeat: a much larger second layer that adds structure at a distance. It
    /// modulates the detail layer's colour without changing its mean.
    pub far: Option<(Maps, f32)>,
    /// A linear factor on the base colour.
    pub tint: Vec3,
    /// A factor on the roughness map.
    pub roughness: f32,
    /// Metalness, where there is no map of it.
    pub metallic: f32,
    /// A factor on the normal map's slopes.
    pub normal_strength: f32,
    /// How much of the occlusion map applies.
    pub occlusion_strength: f32,
    /// How much colour and relief vary over metres and kilometres; 0 is even.
    pub variation: f32,
    /// How much colour varies in level beds, as in sedimentary rock; 0 is not at all.
    pub strata: f32,
    /// The height in metres of blades of grass that stand on it near the eye, on voxel terrain; 0 is none.
    pub blades: f32,
    /// The fraction of those blades that are white or yellow flowers, which grow in drifts.
    pub flowers: f32,
}

impl TerrainMaterial {
    /// A material with neutral settings, which repeats every two metres.
    pub fn new(name: impl Into<String>, maps: Maps) -> Self {
        Self {
            name: name.into(),
            maps,
            size: 2.0,
            far: None,
            tint: Vec3::ONE,
            roughness: 1.0,
            metallic: 0.0,
            normal_strength: 1.0,
            occlusion_strength: 1.0,
            variation: 0.3,
            strata: 0.0,
            blades: 0.0,
            flowers: 0.0,
        }
    }

    /// A built-in material with the settings that suit it.
    pub fn builtin(name: impl Into<String>, kind: Builtin) -> Self {
        use Builtin::*;
        // Aerial textures are macro layers, over an ordinary detail material for close views.
        let (near, size, far, variation, strata) = match kind {
            Grass | LightGrass | BleachedGrass => (kind, 1.7, Some((Tussocks, 37.0)), 0.6, 0.0),
            Dirt => (kind, 2.1, None, 0.7, 0.0),
            Clay => (kind, 2.3, None, 0.6, 0.2),
            Rock => (kind, 5.3, Some((Rock, 83.0)), 0.6, 0.3),
            Gravel => (kind, 1.9, None, 0.6, 0.0),
            Sand => (kind, 2.3, None, 0.3, 0.0),
            Snow => (kind, 4.1, None, 0.1, 0.0),
            Tussocks => (Grass, 1.7, Some((kind, 190.0)), 0.7, 0.0),
            Scrub => (Dirt, 2.1, Some((kind, 410.0)), 0.6, 0.0),
            Forest => (Grass, 1.7, Some((kind, 430.0)), 0.8, 0.0),
        };
        let far = far.map(|(kind, size)| (Maps::Builtin(kind), size));
        Self {
            size,
            far,
            tint: kind.albedo() / near.albedo(),
            variation,
            strata,
            blades: if matches!(kind, Grass | LightGrass | BleachedGrass) { 0.24 } else { 0.0 },
            ..Self::new(name, Maps::Builtin(near))
        }
    }

    /// One even, matt colour, given in linear light.
    pub fn plain(name: impl Into<String>, color: Vec3) -> Self {
        Self { tint: color, variation: 0.0, ..Self::new(name, Maps::Textures(Arc::default())) }
    }

    /// Its average colour in linear light, tint included.
    pub fn mean_color(&self) -> Vec3 {
        let mean = match &self.maps {
            Maps::Builtin(kind) => kind.albedo(),
            Maps::Textures(set) => set.color.as_ref().map_or(Vec3::ONE, |map| {
                let sample =
                    map.pixels().step_by((map.len() >> 14) | 1).map(|texel| Vec3::from(texel.0.map(linear_from_srgb)));
                let sum: Vec4 = sample.map(|color| color.extend(1.0)).sum();
                sum.truncate() / sum.w
            }),
        };
        (mean * self.tint).min(Vec3::ONE)
    }

    /// Sets the far layer's metres per repeat. 0 removes the layer, and a new one has the material's own maps.
    pub(crate) fn set_far_size(&mut self, size: f32) {
        let maps = self.far.take().map_or_else(|| self.maps.clone(), |(maps, _)| maps);
        self.far = (size != 0.0).then_some((maps, size));
    }

    pub(crate) fn check_values(&self) -> Result<(), ValidationError> {
        for maps in std::iter::once(&self.maps).chain(self.far.as_ref().map(|(maps, _)| maps)) {
            if matches!(maps, Maps::Textures(set) if set.iter_map_sizes().any(|(width, height)| width.min(height) == 0))
            {
                return Err(ValidationError::new("maps", "one of them has no pixels"));
            }
        }
        check_range("size", self.size, 0.02..=1e5)?;
        self.far.as_ref().map_or(Ok(()), |(_, size)| check_range("far_size", *size, 0.02..=1e5))?;
        self.tint.to_array().into_iter().try_for_each(|channel| check_range("tint", channel, 0.0..=16.0))?;
        check_range("roughness", self.roughness, 0.0..=16.0)?;
        check_range("metallic", self.metallic, 0.0..=1.0)?;
        check_range("normal_strength", self.normal_strength, 0.0..=16.0)?;
        check_range("occlusion_strength", self.occlusion_strength, 0.0..=4.0)?;
        check_range("variation", self.variation, 0.0..=4.0)?;
        check_range("blades", self.blades, 0.0..=1.0)?;
        check_range("flowers", self.flowers, 0.0..=1.0)?;
        check_range("strata", self.strata, 0.0..=4.0)
    }
}
