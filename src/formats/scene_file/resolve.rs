//! From a document and the data that it references to a scene. Nothing here reads a file, so a save can run it to
//! see what a document would open as.

use std::mem;
use std::sync::Arc;

use super::document::{Document, HeightfieldTable};
use crate::scene::Scene;
use crate::scene::camera::Camera;
use crate::scene::landscape::Landscape;
use crate::scene::sky::Environment;
use crate::scene::surface::description::MaterialDescription;
use crate::scene::surface::{Overlay, Style, Surface, TerrainMaterial, TextureFiles, TextureSet};
use crate::scene::validation::ValidationError;

/// The data that was read for a document.
#[derive(Default)]
pub struct Assets {
    /// Before the document's origin, height scale and pixel error are applied.
    pub landscape: Option<Landscape>,
    /// The image that `surface.texture` names.
    pub drape: Option<Overlay>,
    pub texture_sets: Vec<(TextureFiles, Arc<TextureSet>)>,
}

impl Assets {
    pub fn find_texture_set(&self, files: &TextureFiles) -> Option<Arc<TextureSet>> {
        let found = self.texture_sets.iter().find(|(other, _)| other == files).map(|(_, set)| set.clone());
        found.or_else(|| (*files == TextureFiles::default()).then(Arc::default))
    }

    pub fn resolve_material(&self, description: &MaterialDescription) -> Result<TerrainMaterial, ValidationError> {
        let find_set =
            |files: &_| self.find_texture_set(files).ok_or_else(|| ValidationError::new("maps", "were not read"));
        description.clone().resolve_material(find_set)
    }
}

/// The parts of a scene that need no assets, so that their errors are reported before any are read.
pub fn resolve_without_assets(document: &Document) -> Result<Scene, ValidationError> {
    let scene = Scene {
        sun: document.sun.resolve_sun()?,
        environment: match (document.sky, document.flat) {
            (Some(_), Some(_)) => return Err(ValidationError::new("flat", "give either [sky] or [flat]")),
            (_, Some(light)) => Environment::Flat(light),
            (atmosphere, None) => Environment::Sky(atmosphere.unwrap_or_default()),
        },
        water: document.water,
        post: document.post,
        lights: document.lights.clone(),
        voxels: document.voxels.clone(),
        ..Scene::default()
    };
    scene.water.iter().try_for_each(|water| {
        water.check_values().map_err(|validation_error| validation_error.with_parent_key("water"))
    })?;
    scene.post.check_values().map_err(|validation_error| validation_error.with_parent_key("post"))?;
    if document.heightfield.is_some() == document.voxels.is_some() {
        return Err(ValidationError::new("voxels", "give either [heightfield] or [voxels]"));
    }
    scene.voxels.iter().try_for_each(|world| {
        world.check_values().map_err(|validation_error| validation_error.with_parent_key("voxels"))
    })?;
    let table = &document.surface;
    if (table.colors.is_some() || table.contour_interval.is_some()) && table.style != Some(Style::Map) {
        return Err(ValidationError::new("surface", "`colors` and `contour_interval` need style = \"map\""));
    }
    if document.voxels.is_some() && (table.style.is_some() || table.texture.is_some()) {
        return Err(ValidationError::new("surface", "a style or a draped texture needs a heightfield, not voxels"));
    }
    Ok(scene)
}

pub fn resolve_scene(document: &Document, assets: &Assets) -> Result<Scene, ValidationError> {
    let mut scene = resolve_without_assets(document)?;
    if let Some((table, landscape)) = document.heightfield.as_ref().zip(assets.landscape.as_ref()) {
        scene.landscape = Some(resolve_landscape(table, landscape)?);
    }
    scene.surface = resolve_surface(document, assets)?;
    let (specified, defaults) = (&document.camera, Camera::overlooking(&scene));
    scene.camera = Camera {
        eye: specified.eye.unwrap_or(defaults.eye),
        target: specified.target.unwrap_or(defaults.target),
        fov: specified.fov.unwrap_or(defaults.fov),
    };
    Ok(scene)
}

fn resolve_landscape(table: &HeightfieldTable, loaded: &Landscape) -> Result<Landscape, ValidationError> {
    let landscape = Landscape {
        origin: table.origin,
        height_scale: table.height_scale.unwrap_or(loaded.height_scale),
        pixel_error: table.pixel_error.unwrap_or(loaded.pixel_error),
        ..loaded.clone()
    };
    landscape.check_values().map_err(|validation_error| validation_error.with_parent_key("heightfield"))?;
    Ok(landscape)
}

fn resolve_surface(document: &Document, assets: &Assets) -> Result<Surface, ValidationError> {
    let table = &document.surface;
    let mut surface = match &assets.landscape {
        Some(landscape) => Surface::for_heightmap(&landscape.heightmap, table.style.unwrap_or_default()),
        None => Surface::default(),
    };
    if !document.types.is_empty() {
        let types = document.types.iter().cloned().map(Into::into).collect();
        surface = Surface { overlay: surface.overlay, ..Surface::new(Vec::new(), types) };
    }

    // The file's own materials come first, so that their indices are the file's. They replace a style's by name.
    let style_materials = mem::take(&mut surface.materials);
    for (index, description) in document.materials.iter().enumerate() {
        let material = assets.resolve_material(description);
        surface.materials.push(
            material.map_err(|validation_error| validation_error.with_parent_key(format_args!("materials.{index}")))?,
        );
    }
    for material in style_materials {
        if surface.materials.iter().all(|existing| existing.name != material.name) {
            surface.materials.push(material);
        }
    }

    surface.height_range = table.height_range.or(surface.height_range);
    if let Some(Overlay::Map { colors, contour_interval }) = &mut surface.overlay {
        if let Some(specified) = &table.colors {
            *colors = specified.iter().map(|color| color.0).collect();
        }
        *contour_interval = table.contour_interval.or(*contour_interval);
    }
    if table.texture.is_some() {
        surface.overlay.clone_from(&assets.drape);
    }
    Ok(surface)
}
