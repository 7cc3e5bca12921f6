//! Materials and types as scene files spell them.

use std::path::PathBuf;
use std::sync::Arc;

use glam::Vec3;
use serde::{Deserialize, Serialize};

use super::{Builtin, Maps, Mask, TerrainMaterial, TerrainType, TextureSet};
use crate::scene::color::deserialize_optional_color;
use crate::scene::validation::ValidationError;

/// The files of a texture set. Those named one by one take the place of the directory's.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct TextureFiles {
    /// A directory or a `.zip` whose files are recognised by the ends of their names.
    pub folder: Option<PathBuf>,
    /// Base colour.
    pub color: Option<PathBuf>,
    /// Normals in either convention, which is told from the image itself.
    pub normal: Option<PathBuf>,
    /// Normals whose green points up the image.
    pub normal_opengl: Option<PathBuf>,
    /// Normals whose green points down the image.
    pub normal_directx: Option<PathBuf>,
    /// Roughness.
    pub roughness: Option<PathBuf>,
    /// One minus roughness.
    pub smoothness: Option<PathBuf>,
    /// Metalness.
    pub metallic: Option<PathBuf>,
    /// Height, or displacement.
    pub height: Option<PathBuf>,
    /// Ambient occlusion.
    pub occlusion: Option<PathBuf>,
    /// Occlusion, roughness and metalness in red, green and blue.
    pub arm: Option<PathBuf>,
}

impl TextureFiles {
    /// The maps that are named one by one.
    pub(crate) fn list_named_maps(&self) -> impl Iterator<Item = &PathBuf> {
        let Self {
            folder: _,
            color,
            normal,
            normal_opengl,
            normal_directx,
            roughness,
            smoothness,
            metallic,
            height,
            occlusion,
            arm,
        } = self;
        [color, normal, normal_opengl, normal_directx, roughness, smoothness, metallic, height, occlusion, arm]
            .into_iter()
            .flatten()
    }
}

#[derive(Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct MaterialDescription {
    pub name: String,
    builtin: Option<String>,
    pub maps: Option<TextureFiles>,
    #[serde(default, deserialize_with = "deserialize_optional_color")]
    color: Option<Vec3>,
    #[serde(default, deserialize_with = "deserialize_optional_color")]
    tint: Option<Vec3>,
    size: Option<f32>,
    far_size: Option<f32>,
    roughness: Option<f32>,
    metallic: Option<f32>,
    normal_strength: Option<f32>,
    occlusion_strength: Option<f32>,
    variation: Option<f32>,
    strata: Option<f32>,
    pub blades: Option<f32>,
    pub flowers: Option<f32>,
}

impl MaterialDescription {
    pub fn resolve_material(
        self,
        load: impl FnOnce(&TextureFiles) -> Result<Arc<TextureSet>, ValidationError>,
    ) -> Result<TerrainMaterial, ValidationError> {
        let builtin = |name: &str| Builtin::ALL.into_iter().find(|(other, _)| *other == name).map(|(_, kind)| kind);
        let mut material = match (&self.maps, &self.builtin) {
            (Some(_), Some(_)) => return Err(ValidationError::new("builtin", "give either `builtin` or `maps`")),
            (Some(_), None) if self.color.is_some() => {
                return Err(ValidationError::new(
                    "color",
                    "a material with `maps` has its own colour: change it with `tint`",
                ));
            }
            (Some(files), None) => TerrainMaterial::new(self.name, Maps::Textures(load(files)?)),
            (None, named) => match (builtin(named.as_ref().unwrap_or(&self.name)), named, self.color) {
                (Some(kind), _, color) => {
                    let material = TerrainMaterial::builtin(self.name, kind);
                    let tint = material.tint * color.map_or(Vec3::ONE, |color| color / kind.albedo());
                    TerrainMaterial { tint, ..material }
                }
                (None, Some(name), _) => {
                    return Err(ValidationError::from_unknown_name(
                        "builtin",
                        "material",
                        name,
                        Builtin::ALL.map(|(name, _)| name),
                    ));
                }
                (None, None, Some(color)) => TerrainMaterial::plain(self.name, color),
                (None, None, None) => {
                    return Err(ValidationError::new("name", "give this material `builtin`, `maps` or a `color`"));
                }
            },
        };
        if self.color.is_some_and(|color| color.clamp(Vec3::ZERO, Vec3::ONE) != color) {
            return Err(ValidationError::new("color", "must be linear red, green and blue, each from 0 to 1"));
        }
        material.tint *= self.tint.unwrap_or(Vec3::ONE);
        if let Some(size) = self.far_size {
            material.set_far_size(size);
        }
        for (setting, override_value) in [
            (&mut material.size, self.size),
            (&mut material.roughness, self.roughness),
            (&mut material.metallic, self.metallic),
            (&mut material.normal_strength, self.normal_strength),
            (&mut material.occlusion_strength, self.occlusion_strength),
            (&mut material.variation, self.variation),
            (&mut material.strata, self.strata),
            (&mut material.blades, self.blades),
            (&mut material.flowers, self.flowers),
        ] {
            *setting = override_value.unwrap_or(*setting);
        }
        Ok(material)
    }
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct TypeDescription {
    name: String,
    top: Option<String>,
    side: Option<String>,
    bottom: Option<String>,
    #[serde(default)]
    masks: Vec<Mask>,
    #[serde(default)]
    subtract: Vec<String>,
}

impl From<TypeDescription> for TerrainType {
    /// The top defaults to the material of the type's own name, the side to the top, and the bottom to the side.
    fn from(TypeDescription { name, top, side, bottom, masks, subtract }: TypeDescription) -> Self {
        let top = top.unwrap_or_else(|| name.clone());
        let side = side.unwrap_or_else(|| top.clone());
        Self { name, top, bottom: bottom.unwrap_or_else(|| side.clone()), side, masks, subtract }
    }
}

impl From<TerrainType> for TypeDescription {
    /// Omits the materials that have their default.
    fn from(TerrainType { name, top, side, bottom, masks, subtract }: TerrainType) -> Self {
        let bottom = (bottom != side).then_some(bottom);
        let side = (side != top).then_some(side);
        Self { top: (top != name).then_some(top), name, side, bottom, masks, subtract }
    }
}
