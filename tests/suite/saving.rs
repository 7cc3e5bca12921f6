//! Saving a scene: everything is written or the call fails, and untouched text keeps its bytes.

use std::fs;
use std::path::Path;
use std::sync::Arc;

use cuesta::glam::{DVec3, UVec2, Vec3};
use cuesta::image::{GrayImage, Rgb, RgbImage};
use cuesta::{
    Block, Builtin, Cache, Environment, FlatLight, Light, Maps, Mask, Overlay, Ramp, Scene, SceneFile, SceneSource,
    Shape, Style, TerrainMaterial, TerrainType, TextureSet, Water, exhibit,
};
use tempfile::TempDir;

const VERSION_1: &str = include_str!("../data/version-1.toml");
const HEIGHTFIELD: &str = "version = 1\nheightfield.files = ['map.asc']\n";

fn load_scene(file: SceneFile) -> (Scene, SceneSource) {
    let loaded = file.load(&Cache::default(), &|_| ()).unwrap();
    (loaded.scene, loaded.source.unwrap())
}

fn open_scene(path: &Path) -> (Scene, SceneSource) {
    load_scene(SceneFile::open(path).unwrap())
}

/// A directory with `map.asc`, and `scene.toml` with these bytes.
fn create_scene_directory(scene_bytes: impl AsRef<[u8]>) -> TempDir {
    let directory = tempfile::tempdir().unwrap();
    fs::write(directory.path().join("map.asc"), "ncols 2\nnrows 2\ncellsize 10\n1 2\n3 4").unwrap();
    fs::write(directory.path().join("scene.toml"), scene_bytes).unwrap();
    directory
}

/// Opens `scene_bytes`, applies `edit` and saves in place. Returns the saved bytes, after checking that they reopen
/// as the edited scene.
fn save_edit(scene_bytes: impl AsRef<[u8]>, edit: impl Fn(&mut Scene)) -> Vec<u8> {
    let directory = create_scene_directory(scene_bytes);
    let path = directory.path().join("scene.toml");
    let (mut scene, mut source) = open_scene(&path);
    edit(&mut scene);
    source.save(&scene, &path).unwrap();
    assert_same_scene(open_scene(&path).0, &scene);
    fs::read(path).unwrap()
}

/// Heightmaps compare by identity, the camera is rounded, and materials are in no particular order.
fn assert_same_scene(mut reopened: Scene, expected: &Scene) {
    if let Some((landscape, original)) = reopened.landscape.as_mut().zip(expected.landscape.as_ref()) {
        assert_eq!(landscape.bounds(), original.bounds());
        landscape.heightmap = original.heightmap.clone();
    }
    let (camera, original) = (&mut reopened.camera, expected.camera);
    assert!(camera.eye.abs_diff_eq(original.eye, 1e-3) && camera.target.abs_diff_eq(original.target, 1e-3));
    (camera.eye, camera.target) = (original.eye, original.target);
    let mut expected = expected.clone();
    for scene in [&mut reopened, &mut expected] {
        scene.surface.materials.sort_by(|a, b| a.name.cmp(&b.name));
    }
    assert_eq!(reopened, expected);
}

const VOXEL_EDITS: [fn(&mut Scene); 14] = [
    |scene| scene.lights = exhibit::lamps(4),
    |scene| scene.lights.clear(),
    |scene| scene.lights.insert(0, Light { range: 3.0, ..Light::default() }),
    |scene| scene.lights.iter_mut().for_each(|light| light.spot = None),
    |scene| scene.voxels.as_mut().unwrap().shapes.push(Shape::sphere(DVec3::X, 2.0)),
    |scene| drop(scene.voxels.as_mut().unwrap().shapes.drain(..1)),
    |scene| scene.voxels.as_mut().unwrap().shapes.last_mut().unwrap().centre.x = 0.1,
    |scene| scene.voxels.as_mut().unwrap().cliffs.get_or_insert_default().noise.gain = 0.3,
    |scene| scene.surface.types.push(TerrainType::new("a \"quoted\"\nname", "sand")),
    |scene| scene.surface.types[0].masks.push(Mask { slope: Some(Ramp::Step(1.0, 2.0)), ..Mask::default() }),
    |scene| scene.surface.types[0].top = "snow".into(),
    |scene| scene.surface.materials.push(TerrainMaterial { blades: 0.5, ..TerrainMaterial::plain("moss", Vec3::Y) }),
    |scene| scene.surface.materials.push(TerrainMaterial::builtin("woods", Builtin::Forest)),
    |scene| (scene.environment, scene.water) = (Environment::Flat(FlatLight::default()), None),
];

#[test]
fn lights_types_shapes_and_materials_are_saved_in_every_toml_layout() {
    let inline = "version = 1\nlights = [{ range = 2 }, { range = 4 }]\ntypes = [{ name = 'grass' }]\n\
                  voxels = { cliffs = {}, shapes = [{ center = [0, 0, 0], radius = 1 }] }\nsky.haze = 2\nwater = {}";
    let nested = "version = 1\n[[lights]]\n[lights.spot]\ndirection = [0, -1, 0]\ninner = 1\nouter = 2\n\
                  [[voxels.shapes]]\ncentre = [0, 0, 0]\nradius = 1\n[[types]]\nname = 'grass'\n[[types.masks]]\n\
                  [voxels.cliffs]\nnoise.wavelength = 300\n";
    let multiline = "version = 1\n[voxels]\nshapes = [\n  { centre = [0, 0, 0], radius = 1 }, # first\n  \
                     { centre = [5, 0, 0], radius = 1 } # second\n]\n";
    for text in [VERSION_1, inline, nested, multiline] {
        for edit in VOXEL_EDITS {
            save_edit(text, edit);
        }
        let mut rng = fastrand::Rng::with_seed(7);
        for _ in 0..20 {
            // Without the edit that can leave no shape for a later one to change.
            let mut edits: Vec<_> = (0..VOXEL_EDITS.len()).filter(|&index| index != 5 && rng.bool()).collect();
            rng.shuffle(&mut edits);
            save_edit(text, |scene| edits.iter().for_each(|&index| VOXEL_EDITS[index](scene)));
        }
    }
}

#[test]
fn heightfield_surface_changes_are_saved() {
    let edits: [fn(&mut Scene); 7] = [
        |scene| scene.landscape.as_mut().unwrap().origin = DVec3::new(1.0, 2.0, 3.0),
        |scene| scene.surface.types[1].masks[0].weight = 0.25,
        |scene| scene.surface.height_range = Some([1.0, 2.0]),
        |scene| scene.surface.overlay = Some(Overlay::Map { colors: vec![Vec3::X; 2], contour_interval: Some(2.0) }),
        |scene| scene.surface.materials[0].far = None,
        |scene| scene.surface.materials[1] = TerrainMaterial::builtin("heath", Builtin::Sand),
        |scene| scene.surface.materials.push(TerrainMaterial::plain("snow", Vec3::Z)),
    ];
    for edit in edits {
        save_edit(HEIGHTFIELD, edit);
    }

    let directory = create_scene_directory(format!("{HEIGHTFIELD}surface.style = 'map'"));
    let path = directory.path().join("scene.toml");
    let (mut scene, mut source) = open_scene(&path);
    scene.surface.overlay = None;
    source.save(&scene, &path).unwrap();
    // The map's extremes, which `None` stands for.
    scene.surface.height_range = Some([1.0, 4.0]);
    assert_same_scene(open_scene(&path).0, &scene);
}

#[test]
fn tint_is_saved_for_a_color_with_a_zero_channel() {
    save_edit(VERSION_1, |scene| scene.surface.materials[1].tint = Vec3::new(0.5, 0.25, 0.125));
}

#[test]
fn save_names_what_a_scene_file_cannot_hold() {
    fn create_image() -> RgbImage {
        RgbImage::from_pixel(1, 1, Rgb([1, 2, 3]))
    }
    type Edit = fn(&mut Scene);
    let edits: [(&str, Edit); 5] = [
        ("blocks", |scene| scene.blocks.push(Block::new(DVec3::ZERO, Vec3::ONE, Vec3::ONE))),
        ("reliefs", |scene| (scene.reliefs, scene.materials) = (exhibit::scene().reliefs, exhibit::scene().materials)),
        ("heightmap", |scene| {
            scene.landscape.as_mut().unwrap().heightmap.write(UVec2::ZERO, UVec2::ONE, &[9.0]).unwrap()
        }),
        ("overlay", |scene| scene.surface.overlay = Some(Overlay::Picture(Arc::new(create_image())))),
        ("pasture", |scene| {
            let set = TextureSet { color: Some(create_image()), ..TextureSet::default() };
            scene.surface.materials[0].maps = Maps::Textures(Arc::new(set));
        }),
    ];
    for (name, edit) in edits {
        let directory = create_scene_directory(HEIGHTFIELD);
        let path = directory.path().join("scene.toml");
        let (mut scene, mut source) = open_scene(&path);
        edit(&mut scene);
        let message = source.save(&scene, &path).expect_err(name).to_string();
        assert!(message.contains(name), "{message}");
        assert_eq!(fs::read_to_string(path).unwrap(), HEIGHTFIELD);
    }
}

#[test]
fn untouched_text_keeps_its_bytes_in_every_encoding() {
    let create_text = |fov: &str| {
        format!(
            "# Montée\r\nversion = 1\ncamera . fov = {fov} # élevé\r\nvoxels.seed = 0x10\r\n\
             camera.eye = [ 1e1,2 , 3.00 ]\r\n\r\n[sun]\r\n\t'energy'=2 # été"
        )
    };
    let encoders: [fn(&str) -> Vec<u8>; 5] = [
        |text| text.into(),
        |text| format!("\u{feff}{text}").into(),
        |text| text.chars().map(|character| character as u8).collect(),
        |text| format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect(),
        |text| format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_be_bytes).collect(),
    ];
    for encode in encoders {
        let original = encode(&create_text("45"));
        assert_eq!(save_edit(&original, |_| ()), original);
        assert_eq!(save_edit(&original, |scene| scene.camera.fov = 70.5), encode(&create_text("70.5")));
    }
}

#[test]
fn new_lines_use_the_line_ending_of_the_file() {
    let saved = save_edit("version = 1\r\n[voxels] # flat\r\n", |scene| {
        (scene.voxels.as_mut().unwrap().seed, scene.water) = (3, Some(Water::at(2.0)));
    });
    let text = String::from_utf8(saved).unwrap();
    assert!(text.starts_with("version = 1\r\n[voxels] # flat\r\nseed = 3\r\n\r\n[water]\r\nlevel = 2.0\r\n"), "{text}");
    assert_eq!(text.matches('\n').count(), text.matches("\r\n").count());
}

#[test]
fn changing_one_tint_channel_keeps_the_text_of_the_others() {
    let text =
        "version = 1\n[voxels]\n[[materials]]\nname = 'rock'\ncolor = [0.12, 0.11, 0.098]\ntint = [1, 0.7, 0.3]\n";
    let saved = save_edit(text, |scene| scene.surface.materials[0].tint.x *= 0.5);
    assert_eq!(String::from_utf8(saved).unwrap(), text.replace("[1, ", "[0.5, "));
}

#[test]
fn style_option_keeps_the_surface_table_and_its_comments() {
    let table = "\n# Cover.\n[surface] # Mine.\nstyle = 'map' # Chart.\ntexture = 'air.png' # Summer.\n\
                 height_range = [0, 9] # Tuned.\ncontour_interval = 2 # Dense.\n";
    for style in [Style::Map, Style::Arid] {
        let directory = create_scene_directory(format!("{HEIGHTFIELD}{table}"));
        let path = directory.path().join("scene.toml");
        let mut file = SceneFile::open(&path).unwrap();
        file.style = Some(style);
        let (scene, mut source) = load_scene(file);
        source.save(&scene, &path).unwrap();

        let saved = fs::read_to_string(&path).unwrap();
        let kept = table.lines().filter(|line| style == Style::Map || !line.starts_with("style"));
        assert!(kept.chain(["# Chart."]).all(|line| saved.contains(line)), "{saved}");
        assert_eq!(scene.surface.height_range, Some([0.0, 9.0]));
        assert_same_scene(open_scene(&path).0, &scene);
    }
}

#[cfg(target_os = "linux")]
#[test]
fn non_utf8_path_is_an_error_unless_it_can_be_relative() {
    use std::os::unix::ffi::OsStrExt;
    let directory = create_scene_directory("");
    let subdirectory = directory.path().join(std::ffi::OsStr::from_bytes(b"mont\xe9e"));
    fs::create_dir(&subdirectory).unwrap();
    fs::rename(directory.path().join("map.asc"), subdirectory.join("map.asc")).unwrap();
    let (scene, mut source) = load_scene(SceneFile::for_elevation(&[subdirectory.join("map.asc")]));

    let outside = directory.path().join("outside.toml");
    assert!(source.save(&scene, &outside).unwrap_err().to_string().contains("UTF-8"));
    assert!(!outside.exists());
    source.save(&scene, subdirectory.join("inside.toml")).unwrap();
    assert_same_scene(open_scene(&subdirectory.join("inside.toml")).0, &scene);
}

#[cfg(unix)]
#[test]
fn symlinked_input_is_saved_under_the_name_of_the_link() {
    let directory = create_scene_directory("");
    let [blob, link, path] = ["blob", "dem.png", "scene.toml"].map(|name| directory.path().join(name));
    GrayImage::from_fn(4, 4, |x, y| [(x * y) as u8].into())
        .save_with_format(&blob, cuesta::image::ImageFormat::Png)
        .unwrap();
    std::os::unix::fs::symlink(blob, &link).unwrap();
    fs::write(directory.path().join("dem.pgw"), "7\n0\n0\n-7\n500000\n4000000\n").unwrap();
    let (scene, mut source) = load_scene(SceneFile::for_elevation(&[link]));
    source.save(&scene, &path).unwrap();
    assert_same_scene(open_scene(&path).0, &scene);
}

#[cfg(unix)]
#[test]
fn scene_saved_through_a_symlink_opens_under_both_names() {
    let (directory, other_directory) = (create_scene_directory(HEIGHTFIELD), tempfile::tempdir().unwrap());
    let (link, target) = (directory.path().join("link.toml"), other_directory.path().join("target.toml"));
    fs::write(&target, "").unwrap();
    std::os::unix::fs::symlink(&target, &link).unwrap();
    let (scene, mut source) = open_scene(&directory.path().join("scene.toml"));
    source.save(&scene, &link).unwrap();
    assert!(link.is_symlink());
    for path in [link, target] {
        assert_same_scene(open_scene(&path).0, &scene);
    }
}

/// Applies `edit` to the scene of `old_text`, and merges it with the scene of `new_text`.
fn merge_edit(old_text: &str, new_text: &str, edit: impl Fn(&mut Scene)) -> cuesta::Result<Scene> {
    let [previous, reloaded] = [old_text, new_text]
        .map(|text| SceneFile::parse(text, "my.toml").unwrap().load(&Cache::default(), &|_| ()).unwrap());
    let mut edited = previous.scene.clone();
    edit(&mut edited);
    reloaded.merge_changes(&previous, &edited)
}

#[test]
fn merge_keeps_every_kind_of_unsaved_change() {
    let new_text = VERSION_1.replace("tone_mapper", "bloom = 0.5\ntone_mapper");
    for edit in VOXEL_EDITS {
        let mut expected = load_scene(SceneFile::parse(&new_text, "my.toml").unwrap()).0;
        edit(&mut expected);
        assert_eq!(merge_edit(VERSION_1, &new_text, edit).unwrap(), expected);
    }
}

#[test]
fn merge_takes_from_the_file_only_the_keys_that_it_changed() {
    let new_text = VERSION_1
        .replace("azimuth = 90", "azimuth = 180")
        .replace("haze = 2", "haze = 2\nclouds = 0.35") // The default.
        .replace("size = 4\n", "size = 6\n")
        .replace("[water]\nlevel = -3", "");
    let edit = |scene: &mut Scene| {
        scene.sun.direction = cuesta::Sun::direction_at(10.0, 60.0);
        scene.environment = Environment::Sky(cuesta::Atmosphere { haze: 7.0, clouds: 0.9, ..Default::default() });
        (scene.surface.materials[0].size, scene.surface.materials[0].roughness) = (9.0, 0.25);
        scene.surface.set_material(TerrainMaterial { size: 11.0, ..TerrainMaterial::builtin("dirt", Builtin::Dirt) });
        (scene.water, scene.camera.eye.x) = (Some(Water::at(5.0)), 0.123456789);
    };
    let merged = merge_edit(VERSION_1, &new_text, edit).unwrap();
    assert!(merged.sun.direction.abs_diff_eq(Vec3::new(0.0, 0.75_f32.sqrt(), 0.5), 1e-6), "{}", merged.sun.direction);
    assert_eq!(merged.environment, Environment::Sky(cuesta::Atmosphere { haze: 7.0, ..Default::default() }));
    let materials = &merged.surface.materials;
    assert_eq!((materials[0].size, materials[0].roughness, materials[2].size), (6.0, 0.25, 11.0));
    assert_eq!((merged.water, merged.camera.eye.x), (None, 0.123456789));
}

#[test]
fn merge_fails_if_an_edited_type_loses_its_material() {
    let (voxels, material) = ("version = 1\nvoxels = {}\n", "materials = [{ name = 'paint', color = [1, 0, 0] }]");
    let result =
        merge_edit(&format!("{voxels}{material}"), voxels, |scene| scene.surface.types[0].top = "paint".into());
    assert!(result.unwrap_err().to_string().contains("unknown material `paint`"));
}
