//! The scenes that are built in as scene files, and the material preview.

use super::SceneFile;
use crate::error::{Error, Result};
use crate::scene::Scene;
use crate::scene::landscape::Cache;
use crate::scene::surface::style::{ARID, TEMPERATE};
use crate::scene::surface::{Builtin, Surface, TerrainType};
use crate::scene::validation::ValidationError;

const MOUNTAINS: &str = include_str!("../../../examples/scenes/mountains.toml");

impl SceneFile {
    /// The names of the built-in scene files.
    pub const BUILTIN: [&str; 5] = ["meadow", "mountains", "preview", "temperate", "arid"];

    /// The commented text of a built-in scene file, to start one's own from.
    pub fn builtin_text(name: &str) -> Result<String> {
        Ok(match name {
            "meadow" => include_str!("../../../examples/scenes/meadow.toml").to_owned(),
            "mountains" => MOUNTAINS.to_owned(),
            "preview" => include_str!("../../../examples/scenes/preview.toml").to_owned(),
            "temperate" => format!("{MOUNTAINS}\n{TEMPERATE}"),
            "arid" => format!("{MOUNTAINS}\n{ARID}"),
            _ => {
                return Err(Error::Invalid(
                    ValidationError::from_unknown_name("", "scene file", name, Self::BUILTIN).message,
                ));
            }
        })
    }

    /// One of [`Self::BUILTIN`].
    pub fn builtin(name: &str) -> Result<Self> {
        Self::parse(&Self::builtin_text(name)?, name)
    }
}

impl Scene {
    /// Rolling voxel hills without end.
    pub fn meadow() -> Self {
        Self::load_builtin("meadow")
    }

    /// A generated mountain range.
    pub fn mountains() -> Self {
        Self::load_builtin("mountains")
    }

    fn load_builtin(name: &str) -> Self {
        let loaded = SceneFile::builtin(name).and_then(|file| file.load(&Cache::default(), &|_| ()));
        loaded.expect("the built-in scenes are valid").scene
    }

    /// The type of this name, or else the material, on a ball, a slope and level ground, in this scene's light.
    pub fn preview(&self, name: &str) -> Result<Self> {
        let Surface { materials, types, .. } = &self.surface;
        let preview_type = match types.iter().find(|terrain_type| terrain_type.name == name) {
            Some(terrain_type) => TerrainType { masks: Vec::new(), subtract: Vec::new(), ..terrain_type.clone() },
            None if self.surface.find_material("", name).is_ok() => TerrainType::new(name, name),
            None => {
                let scene_names = types
                    .iter()
                    .map(|terrain_type| &*terrain_type.name)
                    .chain(materials.iter().map(|material| &*material.name));
                let known_names = scene_names.chain(Builtin::ALL.map(|(name, _)| name));
                return Err(Error::Invalid(
                    ValidationError::from_unknown_name("", "type or material", name, known_names).message,
                ));
            }
        };
        let surface = Surface::new(materials.clone(), vec![preview_type]);
        Ok(Self {
            surface,
            sun: self.sun,
            environment: self.environment,
            post: self.post,
            ..Self::load_builtin("preview")
        })
    }
}
