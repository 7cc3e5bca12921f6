//! Finds the keys of a scene file that are valid but have no effect on its terrain.

use super::document::Document;
use crate::scene::Scene;
use crate::scene::surface::{Mask, Overlay, Ramp, Style};
use crate::scene::validation::ValidationError;

/// A warning for each. `scene` is what `document` resolves to.
pub fn find_unused_keys(document: &Document, scene: &Scene) -> Vec<ValidationError> {
    let mut warnings = Vec::new();
    let mut warn_if = |is_unused: bool, key: &str, reason: &str| {
        warnings.extend(is_unused.then(|| ValidationError::new(key, format_args!("has no effect: {reason}"))));
    };
    let (surface, has_own_types) = (&scene.surface, !document.types.is_empty());
    let is_read_unused =
        document.heightfield.as_ref().is_some_and(|table| table.builtin.is_some() && table.read != Default::default());
    warn_if(is_read_unused, "heightfield.read", "a built-in heightfield reads no file");

    let has_texture = document.surface.texture.is_some();
    // A drape may leave part of the ground uncovered.
    let is_covered = matches!(surface.overlay, Some(Overlay::Picture(_) | Overlay::Map { .. }));
    let style_sets_types = matches!(document.surface.style, Some(Style::Temperate | Style::Arid));
    warn_if(style_sets_types && has_own_types, "surface.style", "the file's own [[types]] replace it");
    warn_if(
        document.surface.style == Some(Style::Map) && has_texture,
        "surface.style",
        "`surface.texture` replaces it",
    );
    let uses_height_range = matches!(surface.overlay, Some(Overlay::Map { .. }))
        || surface.types.iter().flat_map(|terrain_type| &terrain_type.masks).any(|mask| mask.relative_height.is_some());
    let is_range_unused = document.surface.height_range.is_some() && !uses_height_range;
    warn_if(is_range_unused, "surface.height_range", "no mask has `relative_height`, and the style is not \"map\"");
    for (key, is_specified) in [("types", has_own_types), ("materials", !document.materials.is_empty())] {
        warn_if(is_specified && is_covered, key, "`surface.texture` or a map's colors cover the ground");
    }

    for (index, (description, material)) in document.materials.iter().zip(&surface.materials).enumerate() {
        let key = format!("materials.{index}");
        let is_used =
            surface.types.iter().any(|terrain_type| terrain_type.get_material_names().contains(&&*material.name));
        warn_if(!is_used, &key, &format!("no type has `{}` as its top, side or bottom", material.name));
        for (name, value) in [("blades", description.blades), ("flowers", description.flowers)] {
            let (key, is_specified) = (format!("{key}.{name}"), value.is_some_and(|value| value > 0.0));
            match scene.voxels {
                None => warn_if(is_specified, &key, "grass is drawn only on voxels"),
                Some(_) => warn_if(is_specified && material.blades == 0.0, &key, "`blades` is 0"),
            }
        }
    }

    for (id, terrain_type) in surface.types.iter().enumerate().filter(|_| has_own_types) {
        warn_if(
            id > 0 && terrain_type.masks.is_empty(),
            &format!("types.{id}"),
            "only the first type shows without a mask",
        );
        for (index, mask) in terrain_type.masks.iter().enumerate() {
            for (key, reason) in find_unused_conditions(mask, scene) {
                warn_if(true, &format!("types.{id}.masks.{index}.{key}"), &reason);
            }
        }
    }
    warnings
}

/// The key of each condition that is constant or zero on the scene's terrain, with the reason.
fn find_unused_conditions(mask: &Mask, scene: &Scene) -> Vec<(&'static str, String)> {
    let ramps: Vec<_> = mask.list_ramps().into_iter().filter_map(|(key, ramp)| Some((key, ramp?))).collect();
    if ramps.is_empty() && mask.ragged > 0.0 {
        return vec![("ragged", "it shifts ramps, and this mask has none".into())];
    }
    let find_reason = |(key, ramp): (&'static str, Ramp)| {
        let [min, max] = get_input_range(key, scene)?;
        // The noise shifts a ramp by less than `ragged` times its width.
        let [start, end] = ramp.get_support(mask.ragged);
        match key {
            "hollow" if scene.voxels.is_some() => Some((key, "it is 0 everywhere on voxels".into())),
            "depth" if scene.voxels.is_none() => Some((key, "it is 0 everywhere on a heightfield".into())),
            _ => (max <= start || end <= min)
                .then(|| (key, format!("the mask is 0 over this terrain's whole range, {min} to {max}"))),
        }
    };
    ramps.into_iter().filter_map(find_reason).collect()
}

/// Bounds of the quantity that the ramp at `key` reads.
fn get_input_range(key: &str, scene: &Scene) -> Option<[f32; 2]> {
    let heights = match &scene.voxels {
        Some(world) => world.vertical_bounds(),
        None => scene.landscape.as_ref()?.heightmap.range()?,
    };
    let [low, high] = scene.surface.height_range.unwrap_or(heights);
    // Caves and shapes reach below a voxel world's bounds.
    let is_unbounded = scene.voxels.as_ref().is_some_and(|world| world.caves.is_some() || !world.shapes.is_empty());
    let heights = [if is_unbounded { f32::NEG_INFINITY } else { heights[0] }, heights[1]];
    Some(match key {
        "height" => heights,
        "relative_height" => heights.map(|height| (height - low) / (high - low).max(1e-6)),
        "slope" => [0.0, if scene.voxels.is_some() { 180.0 } else { 90.0 }],
        "northness" => [-1.0, 1.0],
        _ => [f32::NEG_INFINITY, f32::INFINITY],
    })
}
