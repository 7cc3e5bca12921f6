//! Changes a scene file's values until they resolve to a given scene: the inverse of `resolve`.
//!
//! Each step resolves the values so far and writes only what still differs. The last checks the whole scene, so
//! whatever no step can write is an error and not a silent loss.

use std::collections::BTreeMap;

use glam::Vec3;
use toml::{Table, Value};

use super::diff::{are_equal, get_or_insert_table, patch_table, serialize_table};
use super::overrides::set_style;
use super::resolve::{Assets, resolve_scene};
use super::settings::{MaterialSettings, SceneSettings};
use crate::error::{Error, Result, ensure};
use crate::scene::Scene;
use crate::scene::landscape::Landscape;
use crate::scene::surface::style::{ARID, TEMPERATE};
use crate::scene::surface::{Builtin, Overlay, Style, Surface, TerrainMaterial};

pub fn describe_scene(root: &mut Table, scene: &Scene, assets: &Assets) -> Result<()> {
    let resolve_table = |root: &Table| -> Result<Scene> {
        let document = root.clone().try_into().map_err(|cause| Error::Invalid(format!("{cause}")))?;
        Ok(resolve_scene(&document, assets)?)
    };
    let resolved = resolve_table(root)?;
    ensure!(
        (scene.landscape.is_some(), scene.voxels.is_some())
            == (resolved.landscape.is_some(), resolved.voxels.is_some()),
        "`landscape` and `voxels` must hold the kind of terrain that was loaded"
    );
    if scene.surface.overlay != resolved.surface.overlay && scene.landscape.is_some() {
        describe_overlay(root, scene, &resolve_table)?;
    }

    // Twice: the default camera follows the terrain, and the default height range follows the types.
    let (target, mut resolved) = (serialize_settings(scene), resolve_table(root)?);
    for _ in 0..2 {
        let current = serialize_settings(&resolved);
        for (key, value) in &target {
            // A top-level table gets only its changed keys, so it must exist to be patched.
            if value.is_table() && current.get(key).is_some_and(|current| !are_equal(current, value)) {
                get_or_insert_table(root, key);
            }
        }
        patch_table(root, &current, &target);
        resolved = resolve_table(root)?;
    }
    // No key turns off a style's height range, so the terrain's extremes are written out.
    if let Some(range) = get_height_range(scene).filter(|&range| Some(range) != get_height_range(&resolved)) {
        let values = serialize_table(&BTreeMap::from([("height_range", range)]));
        get_or_insert_table(root, "surface").extend(values);
    }
    describe_materials(root, &scene.surface, &resolved.surface, assets);

    let resolved = resolve_table(root)?;
    let unsaved = list_differences(scene, &resolved);
    ensure!(unsaved.is_empty(), "a scene file cannot hold the changes to {}", unsaved.join(", "));
    resolved.validate()
}

fn get_height_range(scene: &Scene) -> Option<[f32; 2]> {
    scene.surface.height_range.or_else(|| scene.landscape.as_ref()?.heightmap.range())
}

/// Without the materials, which a scene file describes relative to other ones.
fn serialize_settings(scene: &Scene) -> Table {
    let mut table = serialize_table(&SceneSettings::from_scene(scene));
    table.remove("materials");
    table
}

fn describe_overlay(root: &mut Table, scene: &Scene, resolve_table: &dyn Fn(&Table) -> Result<Scene>) -> Result<()> {
    match scene.surface.overlay {
        Some(Overlay::Map { .. }) => set_style(root, Style::Map),
        None => {
            get_or_insert_table(root, "surface").remove("texture");
            if resolve_table(root)?.surface.overlay.is_some() {
                set_style(root, Style::Temperate);
            }
        }
        // An image other than the loaded one has no path.
        Some(_) => {}
    }
    Ok(())
}

fn describe_materials(root: &mut Table, surface: &Surface, resolved: &Surface, assets: &Assets) {
    let get_name = |entry: &Table| entry.get("name").and_then(Value::as_str).unwrap_or_default().to_owned();
    let written = list_material_entries(root);
    let mut entries = written.clone();
    entries.retain(|entry| surface.materials.iter().any(|material| material.name == get_name(entry)));
    for material in list_materials(surface) {
        let name = &material.name;
        let index = entries.iter().position(|entry| get_name(entry) == *name);
        let is_entry_removed = index.is_none() && written.iter().any(|entry| get_name(entry) == *name);
        if !is_entry_removed && resolved.find_material("", name).is_ok_and(|resolved| resolved == material) {
            continue;
        }
        // The entries to start from, best first: the file's own, a style's, then each source of maps.
        let style_entries = [TEMPERATE, ARID]
            .into_iter()
            .flat_map(|text| list_material_entries(&text.parse().expect("the built-in styles are valid")))
            .filter(|entry| {
                resolve_entry(entry, assets)
                    .is_some_and(|material_of_entry| resolved.materials.contains(&material_of_entry))
            })
            .filter(|entry| get_name(entry) == *name);
        let mut candidates = index
            .map(|index| entries[index].clone())
            .into_iter()
            .chain(style_entries)
            .chain(list_minimal_entries(name, assets));
        let Some(entry) = candidates.find_map(|entry| patch_material_entry(entry, &material, assets)) else { continue };
        match index {
            Some(index) => entries[index] = entry,
            None => entries.push(entry),
        }
    }
    if entries != written {
        root.insert("materials".into(), entries.into());
        root.retain(|key, value| key != "materials" || value.get(0).is_some());
    }
}

fn list_material_entries(root: &Table) -> Vec<Table> {
    root.get("materials").and_then(|entries| entries.clone().try_into().ok()).unwrap_or_default()
}

/// The surface's own materials, then the built-in ones that its types use.
fn list_materials(surface: &Surface) -> Vec<TerrainMaterial> {
    let used = surface.collect_used_materials().unwrap_or_default();
    let builtins = used.into_iter().filter(|used| surface.materials.iter().all(|material| material.name != used.name));
    surface.materials.iter().cloned().chain(builtins).collect()
}

/// An entry for each source of maps that a scene file can name.
fn list_minimal_entries(name: &str, assets: &Assets) -> Vec<Table> {
    let builtins = Builtin::ALL.map(|(builtin, _)| ("builtin", builtin.into()));
    let sets = assets.texture_sets.iter().map(|(files, _)| ("maps", serialize_table(files).into()));
    // Under a built-in material's name, `color` alone would tint that one.
    let plain = [("color", Value::from(vec![1; 3])), ("maps", Table::new().into())];
    let name_entry = ("name".to_owned(), Value::from(name));
    let with_source = |(key, value): (&str, Value)| Table::from_iter([name_entry.clone(), (key.to_owned(), value)]);
    let sources = builtins.into_iter().chain(sets).chain(plain).map(with_source);
    std::iter::once(Table::from_iter([name_entry.clone()])).chain(sources).collect()
}

fn resolve_entry(entry: &Table, assets: &Assets) -> Option<TerrainMaterial> {
    assets.resolve_material(&entry.clone().try_into().ok()?).ok()
}

/// `entry` with the settings of `material`, or `None` if it has other maps.
fn patch_material_entry(mut entry: Table, material: &TerrainMaterial, assets: &Assets) -> Option<Table> {
    let resolve_base_tint = |entry: &Table| {
        let untinted = entry.iter().filter(|(key, _)| *key != "tint").map(|(key, value)| (key.clone(), value.clone()));
        Some(resolve_entry(&untinted.collect(), assets)?.tint)
    };
    // No factor raises a channel of `color` from zero.
    if (resolve_base_tint(&entry)?.cmpeq(Vec3::ZERO) & material.tint.cmpne(Vec3::ZERO)).any() {
        entry.insert("color".into(), vec![1; 3].into());
    }
    let base_tint = resolve_base_tint(&entry)?;
    let [old, new] = [&resolve_entry(&entry, assets)?, material].map(|material| {
        let tint =
            Vec3::from([0, 1, 2].map(|channel| find_shortest_factor(base_tint[channel], material.tint[channel])));
        let mut settings = MaterialSettings::from_material(material);
        settings.tint = tint;
        serialize_table(&settings)
    });
    patch_table(&mut entry, &old, &new);
    resolve_entry(&entry, assets).is_some_and(|resolved| is_same_material(&resolved, material)).then_some(entry)
}

/// The factor with the fewest digits that takes `base` to `product`: 0.7, where a division gives 0.70000005.
fn find_shortest_factor(base: f32, product: f32) -> f32 {
    if base == 0.0 {
        return 1.0;
    }
    let quotient = product / base;
    let mut rounded = (0..9).filter_map(|precision| format!("{quotient:.precision$e}").parse().ok());
    rounded.find(|factor: &f32| base * factor == product).unwrap_or(quotient)
}

/// A tint is saved as a factor, which may not reproduce its last bit.
fn is_same_material(first: &TerrainMaterial, second: &TerrainMaterial) -> bool {
    first.tint.abs_diff_eq(second.tint, 1e-5) && *first == TerrainMaterial { tint: first.tint, ..second.clone() }
}

/// The fields of `scene` that `resolved` does not reproduce. The patterns are exhaustive, so that a new field must be
/// added here.
fn list_differences(scene: &Scene, resolved: &Scene) -> Vec<String> {
    let Scene {
        camera: _,
        sun: _,
        environment,
        lights,
        materials,
        reliefs,
        blocks,
        landscape,
        voxels,
        surface,
        water,
        post,
    } = scene;
    let Surface { materials: _, types, height_range: _, overlay } = surface;
    let get_heightmap = |landscape: &Landscape| landscape.heightmap.clone();
    let has_same_heights = landscape.as_ref().map(get_heightmap) == resolved.landscape.as_ref().map(get_heightmap);
    let [rounded, resolved_rounded] = [scene, resolved].map(serialize_settings);
    let fields = [
        ("camera", rounded["camera"] == resolved_rounded["camera"]),
        ("sun", rounded["sun"] == resolved_rounded["sun"]),
        ("environment", *environment == resolved.environment),
        ("lights", *lights == resolved.lights),
        ("materials", *materials == resolved.materials),
        ("reliefs", *reliefs == resolved.reliefs),
        ("blocks", *blocks == resolved.blocks),
        ("landscape.heightmap", has_same_heights),
        ("landscape", !has_same_heights || *landscape == resolved.landscape),
        ("voxels", *voxels == resolved.voxels),
        ("surface.types", *types == resolved.surface.types),
        ("surface.height_range", get_height_range(scene) == get_height_range(resolved)),
        ("surface.overlay", *overlay == resolved.surface.overlay),
        ("water", *water == resolved.water),
        ("post", *post == resolved.post),
    ];
    let is_reproduced = |material: &TerrainMaterial| {
        resolved.surface.find_material("", &material.name).is_ok_and(|other| is_same_material(&other, material))
    };
    let changed_materials = list_materials(surface).into_iter().filter(|material| !is_reproduced(material));
    let changed_fields = fields.into_iter().filter(|(_, is_equal)| !is_equal).map(|(name, _)| format!("`{name}`"));
    changed_fields
        .chain(changed_materials.map(|material| format!("the maps of material `{}`", material.name)))
        .collect()
}
