//! Terrain materials, types and masks, shared by heightfields and voxels.

pub(crate) mod description;
mod mask;
mod material;
pub mod srgb;
pub(crate) mod style;

use std::sync::Arc;

use glam::Vec3;
use image::RgbImage;

use crate::scene::landscape::drape::Drape;
use crate::scene::validation::{ValidationError, check_range};
pub use description::TextureFiles;
pub use mask::{Mask, Patches, Ramp};
pub use material::{Builtin, Maps, TerrainMaterial, TextureSet};
pub(crate) use srgb::{encode_srgb, linear_from_srgb};
pub use style::Style;

use crate::error::Result;

/// The ground's materials and types.
#[derive(Clone, Debug, PartialEq)]
pub struct Surface {
    /// Materials beyond the built-in ones, or in place of those with the same name.
    pub materials: Vec<TerrainMaterial>,
    /// A type's ID is its index. Type 0 also covers the ground that no mask reaches.
    pub types: Vec<TerrainType>,
    /// The elevations, in metres, at which relative height is 0 and 1. By default the terrain's own extremes.
    pub height_range: Option<[f32; 2]>,
    /// Shown on a heightfield in place of the materials.
    pub overlay: Option<Overlay>,
}

/// A kind of ground: three materials, and where it is found.
#[derive(Clone, Debug, PartialEq)]
pub struct TerrainType {
    /// What scene files and the `weight:TYPE` view call it.
    pub name: String,
    /// The name of the material on ground that faces up.
    pub top: String,
    /// The name of the material on walls.
    pub side: String,
    /// The name of the material on ceilings.
    pub bottom: String,
    /// Its weight is their sum, at most 1.
    pub masks: Vec<Mask>,
    /// Names of the types whose weights are subtracted from this one's, down to zero.
    pub subtract: Vec<String>,
}

/// A colour source that replaces a heightfield's materials.
#[derive(Clone, Debug, PartialEq)]
pub enum Overlay {
    /// An sRGB image stretched over the whole map, with north at its top.
    Picture(Arc<RgbImage>),
    /// An image file of any size, at the position that its georeference gives.
    Drape(Drape),
    /// Colours by elevation, and contour lines.
    Map {
        /// Two to eight linear colours, evenly spaced over [`Surface::height_range`].
        colors: Vec<Vec3>,
        /// Metres between contours, every fifth of them bold; 0 draws none. By default a round number that suits the
        /// range.
        contour_interval: Option<f32>,
    },
}

impl TerrainType {
    /// A type with one material on all sides, and no mask yet.
    pub fn new(name: impl Into<String>, material: &str) -> Self {
        let [top, side, bottom] = [material; 3].map(str::to_owned);
        Self { name: name.into(), top, side, bottom, masks: Vec::new(), subtract: Vec::new() }
    }

    pub(crate) fn get_material_names(&self) -> [&str; 3] {
        [&self.top, &self.side, &self.bottom]
    }
}

impl Default for Surface {
    /// Grass, with rock on walls and ceilings.
    fn default() -> Self {
        Self::new(vec![], vec![TerrainType { top: "grass".into(), ..TerrainType::new("ground", "rock") }])
    }
}

impl Surface {
    /// The maximum number of types in a surface.
    pub const MAX_TYPES: usize = 256;
    /// The maximum number of materials that its types may use.
    pub const MAX_MATERIALS: usize = 128;
    /// The maximum number of masks, over all types.
    pub const MAX_MASKS: usize = 64;
    /// The maximum number of types that are subtracted from others.
    pub const MAX_SUBTRACTED: usize = 8;

    /// A surface over the terrain's own range of heights, with no overlay.
    pub fn new(materials: Vec<TerrainMaterial>, types: Vec<TerrainType>) -> Self {
        Self { materials, types, height_range: None, overlay: None }
    }

    /// The ID of the type with this name. The error suggests the nearest one.
    pub fn type_id(&self, name: &str) -> Result<u16> {
        Ok(self
            .find_type("type", name)
            .map_err(|validation_error| crate::error::Error::Invalid(validation_error.message))? as u16)
    }

    /// For each type, the average linear colours of its top, side and bottom.
    pub fn mean_colors(&self) -> Result<Vec<[Vec3; 3]>> {
        let color = |name| Ok::<_, ValidationError>(self.find_material("types", name)?.mean_color());
        self.types.iter().map(|kind| Ok([color(&kind.top)?, color(&kind.side)?, color(&kind.bottom)?])).collect()
    }

    /// The materials that the types use, each once, built-in ones included.
    pub fn list_used_materials(&self) -> Result<Vec<TerrainMaterial>> {
        Ok(self.collect_used_materials()?)
    }

    /// Replaces the material of the same name, or adds this one if there is none or it is a built-in one.
    pub fn set_material(&mut self, material: TerrainMaterial) {
        match self.materials.iter_mut().find(|defined_material| defined_material.name == material.name) {
            Some(defined_material) => *defined_material = material,
            None => self.materials.push(material),
        }
    }

    /// Rejects unknown names, out-of-range values and tables over the limits.
    pub fn validate(&self) -> Result<()> {
        Ok(self.check_values()?)
    }

    pub(crate) fn find_type(&self, key: &str, name: &str) -> Result<usize, ValidationError> {
        let names = self.types.iter().map(|kind| kind.name.as_str());
        names
            .clone()
            .position(|other| other == name)
            .ok_or_else(|| ValidationError::from_unknown_name(key, "type", name, names))
    }

    /// The surface's own material of this name, or else the built-in one.
    pub(crate) fn find_material(&self, key: &str, name: &str) -> Result<TerrainMaterial, ValidationError> {
        let defined_material = self.materials.iter().find(|material| material.name == name).cloned();
        let builtin = Builtin::ALL.iter().find(|(other, _)| *other == name);
        defined_material.or_else(|| builtin.map(|&(_, kind)| TerrainMaterial::builtin(name, kind))).ok_or_else(|| {
            let names = self.materials.iter().map(|material| material.name.as_str());
            ValidationError::from_unknown_name(key, "material", name, names.chain(Builtin::ALL.map(|(name, _)| name)))
        })
    }

    /// The materials that types use, each once.
    pub(crate) fn collect_used_materials(&self) -> Result<Vec<TerrainMaterial>, ValidationError> {
        let mut used: Vec<TerrainMaterial> = Vec::new();
        for (id, kind) in self.types.iter().enumerate() {
            for (key, name) in ["top", "side", "bottom"].into_iter().zip(kind.get_material_names()) {
                if used.iter().all(|material| material.name != name) {
                    used.push(self.find_material(&format!("types.{id}.{key}"), name)?);
                }
            }
        }
        check_count_limit("materials", "materials in use", used.len(), Self::MAX_MATERIALS)?;
        Ok(used)
    }

    /// Type IDs in topological order: each after those that are subtracted from it.
    pub(crate) fn sort_types_topologically(&self) -> Result<Vec<usize>, ValidationError> {
        let mut order = Vec::new();
        let mut pending_ids: Vec<_> = (0..self.types.len()).collect();
        while let Some(&first_pending_id) = pending_ids.first() {
            let is_done = |name: &String| order.iter().any(|&id: &usize| self.types[id].name == *name);
            let Some(next) = pending_ids.iter().position(|&id| self.types[id].subtract.iter().all(is_done)) else {
                let message = "these types are subtracted from each other in a circle: take one out";
                return Err(ValidationError::new(format_args!("types.{first_pending_id}.subtract"), message));
            };
            order.push(pending_ids.remove(next));
        }
        Ok(order)
    }

    /// The names of the types that are subtracted from any other.
    pub(crate) fn list_subtracted_types(&self) -> Vec<&str> {
        let is_subtracted = |name: &&String| self.types.iter().any(|kind| kind.subtract.contains(name));
        self.types.iter().map(|kind| &kind.name).filter(is_subtracted).map(String::as_str).collect()
    }

    pub(crate) fn check_values(&self) -> Result<(), ValidationError> {
        if self.types.is_empty() {
            return Err(ValidationError::new("types", "there must be at least one type"));
        }
        check_count_limit("types", "types", self.types.len(), Self::MAX_TYPES)?;
        check_count_limit("types", "masks", self.types.iter().map(|kind| kind.masks.len()).sum(), Self::MAX_MASKS)?;
        check_count_limit(
            "types",
            "types subtracted from others",
            self.list_subtracted_types().len(),
            Self::MAX_SUBTRACTED,
        )?;
        check_unique_names("materials", self.materials.iter().map(|material| &material.name).collect())?;
        check_unique_names("types", self.types.iter().map(|kind| &kind.name).collect())?;
        for (index, material) in self.materials.iter().enumerate() {
            material
                .check_values()
                .map_err(|validation_error| validation_error.with_parent_key(format_args!("materials.{index}")))?;
        }
        for (id, kind) in self.types.iter().enumerate() {
            for (index, mask) in kind.masks.iter().enumerate() {
                mask.check_values().map_err(|validation_error| {
                    validation_error.with_parent_key(format_args!("types.{id}.masks.{index}"))
                })?;
            }
            for (index, name) in kind.subtract.iter().enumerate() {
                self.find_type(&format!("types.{id}.subtract.{index}"), name)?;
            }
        }
        self.collect_used_materials()?;
        self.sort_types_topologically()?;
        if self.height_range.is_some_and(|[low, high]| !(1e-6..1e9).contains(&(high - low))) {
            return Err(ValidationError::new("surface.height_range", "must be [low, high], with low below high"));
        }
        self.overlay.as_ref().map_or(Ok(()), Overlay::check_values)
    }
}

impl Overlay {
    /// The image, if it is one. Each call for a image returns a drape with tiles of its own.
    pub(crate) fn to_drape(&self) -> Option<Drape> {
        match self {
            Self::Picture(image) => Some(Drape::from_image(image.clone())),
            Self::Drape(drape) => Some(drape.clone()),
            Self::Map { .. } => None,
        }
    }

    fn check_values(&self) -> Result<(), ValidationError> {
        match self {
            Self::Picture(picture) if picture.is_empty() => {
                Err(ValidationError::new("surface.texture", "has no pixels"))
            }
            Self::Picture(_) | Self::Drape(_) => Ok(()),
            Self::Map { colors, contour_interval } => {
                check_range("surface.contour_interval", contour_interval.unwrap_or(0.0), 0.0..=1e6)?;
                if !(2..=8).contains(&colors.len()) {
                    return Err(ValidationError::new("surface.colors", "must hold two to eight colours"));
                }
                colors
                    .iter()
                    .flat_map(Vec3::to_array)
                    .try_for_each(|value| check_range("surface.colors", value, 0.0..=1.0))
            }
        }
    }
}

fn check_count_limit(key: &str, what: &str, count: usize, limit: usize) -> Result<(), ValidationError> {
    if count <= limit {
        return Ok(());
    }
    Err(ValidationError::new(key, format_args!("there are {count} {what}, and the limit is {limit}")))
}

fn check_unique_names(key: &str, names: Vec<&String>) -> Result<(), ValidationError> {
    match (0..names.len()).find(|&index| names[..index].contains(&names[index])) {
        Some(index) => Err(ValidationError::new(
            format_args!("{key}.{index}.name"),
            format_args!("`{}` is defined twice: rename one", names[index]),
        )),
        None => Ok(()),
    }
}
