//! The three-way merge of a reloaded scene with the unsaved changes to its previous version.

use toml::{Table, Value};

use super::LoadedScene;
use super::diff::{are_equal, serialize_table};
use super::settings::SceneSettings;
use crate::scene::Scene;

impl LoadedScene {
    /// This reloaded scene, with the changes that led from `previous` to `edited`. Where the scene file changed the
    /// same key, the file's value is taken. A list, such as the lights or the types, counts as one key.
    ///
    /// It fails if the result is invalid, as when an edited type names a material that the file has removed.
    pub fn merge_changes(&self, previous: &Self, edited: &Scene) -> crate::error::Result<Scene> {
        let [base, ours, theirs] = [&previous.scene, edited, &self.scene]
            .map(|scene| Value::Table(serialize_table(&SceneSettings::from_scene(scene))));
        let [old_file, new_file] = [previous, self].map(index_written_keys);
        let versions = Versions([&base, &ours, &theirs, &old_file, &new_file].map(Some));
        let merged = versions.merge_values().and_then(|merged| merged.try_into::<SceneSettings>().ok());

        let mut scene = self.scene.clone();
        // Materials that were added in code have maps, which are not settings.
        let is_new = |name| [previous, self].iter().all(|other| other.scene.surface.find_material("", name).is_err());
        scene
            .surface
            .materials
            .extend(edited.surface.materials.iter().filter(|material| is_new(&material.name)).cloned());
        merged.expect("tables of one type merge into that type").apply_to_scene(&mut scene);

        // The eye and the target go together. Their defaults follow the terrain, which is no edit of the camera.
        let camera = versions.get_child("camera");
        let is_edited_in_file = ["eye", "target"].iter().any(|key| camera.get_child(key).is_rewritten());
        let has_moved =
            (edited.camera.eye, edited.camera.target) != (previous.scene.camera.eye, previous.scene.camera.target);
        let chosen = if has_moved && !is_edited_in_file { edited.camera } else { self.scene.camera };
        (scene.camera.eye, scene.camera.target) = (chosen.eye, chosen.target);
        scene.validate()?;
        Ok(scene)
    }
}

/// The keys that are written in the scene's file, with the materials by name as in [`SceneSettings`].
fn index_written_keys(loaded: &LoadedScene) -> Value {
    let mut root: Table =
        loaded.source.as_ref().and_then(|source| source.get_file_text().parse().ok()).unwrap_or_default();
    if let Some(Value::Array(entries)) = root.remove("materials") {
        let by_name = entries.into_iter().filter_map(|entry| Some((entry.get("name")?.as_str()?.to_owned(), entry)));
        root.insert("materials".into(), Value::Table(by_name.collect()));
    }
    root.into()
}

/// One key's value in the previous, the edited and the reloaded scene, then in the old and the new file.
#[derive(Clone, Copy)]
struct Versions<'a>([Option<&'a Value>; 5]);

impl Versions<'_> {
    fn get_child(self, key: &str) -> Self {
        Self(self.0.map(|value| value?.get(key)))
    }

    /// A key that is added to the file with its default value changes the file, but not the scene.
    fn is_rewritten(self) -> bool {
        let [.., old_file, new_file] = self.0;
        are_different(old_file, new_file)
    }

    fn merge_values(self) -> Option<Value> {
        let [base, ours, theirs, ..] = self.0;
        if let [Some(Value::Table(_)), Some(Value::Table(ours)), Some(Value::Table(theirs))] = [base, ours, theirs] {
            let keys = theirs.keys().chain(ours.keys().filter(|key| !theirs.contains_key(*key)));
            let entries = keys.filter_map(|key| Some((key.clone(), self.get_child(key).merge_values()?)));
            return Some(Value::Table(entries.collect()));
        }
        if are_different(base, theirs) || self.is_rewritten() { theirs } else { ours }.cloned()
    }
}

fn are_different(first: Option<&Value>, second: Option<&Value>) -> bool {
    first.zip(second).map_or(first.is_some() != second.is_some(), |(first, second)| !are_equal(first, second))
}
