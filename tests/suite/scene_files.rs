//! Scene files: parsing, validation errors and saving.

use std::fs;

use cuesta::glam::{DVec2, DVec3, UVec2, Vec3};
use cuesta::image::{Rgb, RgbImage};
use cuesta::{
    Builtin, Cache, Environment, Heightmap, LoadedScene, Maps, Overlay, Patches, Ramp, Result, Scene, SceneFile, Shape,
    Style, Surface, ToneMapper,
};

use crate::harness::{create_command, get_stderr};

const VERSION_1: &str = include_str!("../data/version-1.toml");

fn load_scene_file(file: Result<SceneFile>) -> Result<LoadedScene> {
    file?.load(&Cache::default(), &|_| ())
}

fn parse_scene_text(text: &str) -> Scene {
    load_scene_file(SceneFile::parse(text, "test.toml")).unwrap().scene
}

#[test]
fn version_1_file_remains_compatible() {
    let Scene { camera, sun, water, post, lights, voxels, surface, .. } = parse_scene_text(VERSION_1);
    assert_eq!((camera.eye, camera.fov), (DVec3::new(10.0, 20.0, 30.0), 45.0));
    assert!(sun.direction.abs_diff_eq(Vec3::new(0.75_f32.sqrt(), 0.5, 0.0), 1e-6));
    assert_eq!((water.unwrap().level, post.tone_mapper, lights[0].range), (-3.0, ToneMapper::PbrNeutral, 15.0));
    assert_eq!(voxels.unwrap().shapes[1], Shape::sphere(DVec3::new(0.0, 5.0, 4.0), 3.0).carved());

    let basalt = &surface.materials[0];
    assert_eq!((&basalt.maps, basalt.size, &basalt.far), (&Maps::Builtin(Builtin::Rock), 4.0, &None));
    assert_eq!(surface.mean_colors().unwrap()[1], [Vec3::X, Vec3::X, Builtin::Dirt.albedo()]);
    let [grass, spots] = &surface.types[..] else { panic!("two types") };
    assert_eq!([&grass.top, &grass.side, &grass.bottom], ["grass", "basalt", "basalt"]);
    assert_eq!(grass.masks[1].slope, Some(Ramp::Band(5.0, 10.0, 20.0, 30.0)));
    assert_eq!(spots.masks[0].patches, Some(Patches { size: 5.0, cover: 0.2, softness: 0.1, seed: 3 }));
}

#[test]
fn validation_error_includes_line_key_and_hint() {
    for (valid, invalid, key, hint) in [
        ("fov = 45", "fow = 45", "camera.fow", "did you mean `fov`?"),
        ("[water]", "[watter]", "watter", "did you mean `water`?"),
        ("side = \"basalt\"", "side = \"Basalte\"", "types.0.side", "did you mean `basalt`?"),
        ("[\"spots\"]", "[\"spot\"]", "types.0.subtract.0", "did you mean `spots`?"),
        ("builtin = \"rock\"", "builtin = \"rok\"", "materials.0.builtin", "did you mean `rock`?"),
        ("\"pbr-neutral\"", "\"pbr_neutral\"", "post.tone_mapper", "did you mean `pbr-neutral`?"),
        ("cover = 0.2", "covers = 0.2", "types.1.masks.0.patches.covers", "did you mean `cover`?"),
        ("cover = 0.2", "cover = 20", "types.1.masks.0.patches.cover", "from 0 to 1"),
        ("height = [0, 2]", "height = [2, 2]", "types.1.masks.0.height", "two different numbers"),
        ("height = [0, 2]", "height = [0, 1, 2]", "types.1.masks.0.height", "two different numbers"),
        ("size = 4\n", "size = nan\n", "materials.0.size", "not NaN"),
        ("size = 4\n", "size = \"4\"\n", "materials.0.size", "expected a number"),
        ("name = \"paint\"", "name = \"basalt\"", "materials.1.name", "defined twice"),
        ("builtin = \"rock\"", "maps = { color = \"none.png\" }", "materials.0.maps", "none.png: cannot read"),
        ("amplitude = 12", "amplitude = inf", "voxels.hills.0.amplitude", "must be"),
        ("level = -3", "level = 1e30", "water.level", "must be"),
        ("haze = 2", "haze = -1", "sky.haze", "must be"),
        ("range = 15", "range = 0", "lights.0.range", "must be"),
        ("elevation = 30", "elevation = 300", "sun.elevation", "from -90 to 90"),
        ("version = 1\n", "version = 2\nnew_key = 1\n", "version", "update cuesta"),
    ] {
        let line = 1 + VERSION_1[..VERSION_1.find(valid).unwrap()].matches('\n').count();
        let result = load_scene_file(SceneFile::parse(&VERSION_1.replace(valid, invalid), "my.toml"));
        let message = result.err().unwrap_or_else(|| panic!("{invalid} was accepted")).to_string();
        assert!(message.starts_with(&format!("my.toml: line {line}: {key}: ")) && message.contains(hint), "{message}");
    }
}

#[test]
fn structurally_invalid_file_is_rejected() {
    let format_voxel_scene = |rest: &str| format!("version = 1\n[voxels]\n{rest}");
    for (text, hint) in [
        (String::new(), "version = 1"),
        ("version = 1".into(), "either [heightfield] or [voxels]"),
        (format_voxel_scene("[heightfield]\nbuiltin = 'mountains'"), "either [heightfield] or [voxels]"),
        (format_voxel_scene("seed = = 1"), "line 3"),
        (format_voxel_scene("[surface]\ntexture = \"C:\\Users\\a.png\""), "single quotes"),
        (format_voxel_scene("[surface]\nstyle = 'map'"), "needs a heightfield"),
        (format_voxel_scene("[types]\nname = 'grass'"), "double brackets"),
        (format_voxel_scene("[[types]]\nname = 'grass'\nsubtract = ['grass']"), "in a circle"),
        (
            format_voxel_scene(&format!(
                "[[types]]\nname = 'grass'\nmasks = [{}]",
                "{},".repeat(Surface::MAX_MASKS + 1)
            )),
            "masks, and the limit is",
        ),
    ] {
        let message = load_scene_file(SceneFile::parse(&text, "my.toml")).err().unwrap().to_string();
        assert!(message.starts_with("my.toml: ") && message.contains(hint), "{message}");
    }
}

#[test]
fn bom_crlf_and_utf16_files_parse_identically() {
    let directory = tempfile::tempdir().unwrap();
    let text = format!("\u{feff}{}", VERSION_1.replace('\n', "\r\n"));
    for bytes in [text.as_bytes().to_vec(), text.encode_utf16().flat_map(u16::to_le_bytes).collect()] {
        let path = directory.path().join("scene.toml");
        fs::write(&path, bytes).unwrap();
        assert_eq!(load_scene_file(SceneFile::open(path)).unwrap().scene, parse_scene_text(VERSION_1));
    }
}

#[test]
fn paths_are_relative_to_scene_file_and_listed_as_inputs() {
    let directory = tempfile::tempdir().unwrap();
    let [path, grid, image_path] =
        ["scene.toml", "data/hill.asc", "data/air.png"].map(|name| directory.path().join(name));
    fs::create_dir(directory.path().join("data")).unwrap();
    fs::write(&grid, "ncols 2\nnrows 2\nxllcorner 500000\nyllcorner 0\ncellsize 10\n1 2\n3 4\n").unwrap();
    let orthophoto = RgbImage::from_pixel(3, 2, Rgb([9, 8, 7]));
    orthophoto.save(&image_path).unwrap();
    let text =
        "version = 1\nsurface.texture = 'data\\air.png'\n[heightfield]\nfiles = ['data/hill.asc']\nheight_scale = 2";
    fs::write(&path, text).unwrap();

    let loaded = load_scene_file(SceneFile::open(&path)).unwrap();
    assert_eq!(loaded.scene.landscape.unwrap().height(0.0, 0.0), Some(5.0));
    assert_eq!(loaded.scene.surface.overlay, Some(Overlay::Picture(orthophoto.into())));
    assert_eq!(loaded.files, [path, grid, image_path]);
}

#[test]
fn printed_builtin_scenes_round_trip() {
    for name in SceneFile::BUILTIN {
        let output = create_command(&format!("scene {name}")).output().unwrap();
        assert!(output.status.success(), "{}", get_stderr(&output));
        assert_eq!(
            parse_scene_text(&String::from_utf8(output.stdout).unwrap()),
            load_scene_file(SceneFile::builtin(name)).unwrap().scene
        );
    }
    assert!(Scene::meadow().surface.types.len() >= 6);
}

#[test]
fn documentation_examples_parse() {
    let manual = include_str!("../../docs/scene-files.md");
    for example in manual.split("```toml").skip(1).filter_map(|rest| rest.split("```").next()) {
        let header = if example.contains("version") { "" } else { "version = 1" };
        SceneFile::parse(&format!("{header}{example}"), "example.toml").unwrap();
    }
}

#[test]
fn auto_style_distinguishes_canyon_from_mountain() {
    let make_surface = |sign: f32| {
        let get_height = move |coord: UVec2| 1000.0 + sign * 20.0 * (40.0 - (coord.x as f32 - 50.0).abs()).max(0.0);
        Surface::for_heightmap(
            &Heightmap::from_fn(UVec2::splat(140), DVec2::splat(30.0), get_height).unwrap(),
            Style::Auto,
        )
    };
    assert!(make_surface(1.0).type_id("forest").is_ok());
    assert!(make_surface(-1.0).type_id("red-rock").is_ok());
}

#[test]
fn save_rewrites_only_changed_settings() {
    let text = VERSION_1.replace("fov = 45", "fov = 45 # Narrow.");
    let LoadedScene { scene: mut changed, source, .. } = load_scene_file(SceneFile::parse(&text, "my.toml")).unwrap();
    let source = source.unwrap();
    assert_eq!(source.text(&changed, "my.toml").unwrap(), text);

    changed.camera.fov = 70.5;
    assert_eq!(source.text(&changed, "my.toml").unwrap(), text.replace("fov = 45", "fov = 70.5"));
    (changed.water, changed.post.bloom, changed.sun.energy) = (None, 0.1, 2.0);
    changed.voxels.as_mut().unwrap().cell_pixels = 5.0;
    changed.surface.materials[0].size = 0.3;
    changed.surface.materials[1].tint = Vec3::new(0.5, 0.0, 0.0);
    assert_eq!(parse_scene_text(&source.text(&changed, "my.toml").unwrap()), changed);
}

#[test]
fn saved_heightfield_keeps_read_options_and_rebases_paths() {
    let directory = tempfile::tempdir().unwrap();
    let [grid, first, second] = ["hill.pgm", "first.toml", "other/second.toml"].map(|name| directory.path().join(name));
    fs::create_dir(directory.path().join("other")).unwrap();
    fs::write(&grid, b"P5 2 2 255 \x00\x10\x20\xff").unwrap();
    let mut file = SceneFile::for_elevation(&[&grid]);
    (file.read.spacing, file.read.height_range, file.style) = (Some([3.0, 4.0]), Some([0.0, 9.0]), Some(Style::Arid));
    let mut loaded = load_scene_file(Ok(file)).unwrap();
    loaded.scene.landscape.as_mut().unwrap().height_scale = 2.0;
    loaded.scene.surface.materials[0].tint *= 0.5;
    let colors = loaded.scene.surface.mean_colors().unwrap();

    for path in [&first, &second] {
        loaded.source.unwrap().save(&loaded.scene, path).unwrap();
        loaded = load_scene_file(SceneFile::open(path)).unwrap();
        let [low, high] = loaded.scene.landscape.as_ref().unwrap().bounds();
        assert_eq!(high - low, DVec3::new(3.0, 18.0, 4.0));
        assert_eq!(loaded.scene.surface.mean_colors().unwrap(), colors);
    }
    assert!(fs::read_to_string(first).unwrap().contains("files = [\"hill.pgm\"]"));
}

#[test]
fn save_does_not_overwrite_user_types_or_external_edits() {
    let directory = tempfile::tempdir().unwrap();
    let path = directory.path().join("own.toml");
    fs::write(directory.path().join("map.asc"), "ncols 2\nnrows 2\ncellsize 10\n1 2\n3 4").unwrap();
    fs::write(&path, "version = 1\nheightfield.files = ['map.asc']\n[[types]]\nname = 'sand'\n").unwrap();
    let mut styled = SceneFile::open(&path).unwrap();
    styled.style = Some(Style::Map);
    let styled = load_scene_file(Ok(styled)).unwrap();
    assert!(styled.source.unwrap().save(&styled.scene, &path).unwrap_err().to_string().contains("erase its types"));

    let LoadedScene { scene, source: Some(mut source), .. } = load_scene_file(SceneFile::open(&path)).unwrap() else {
        panic!()
    };
    source.save(&scene, &path).unwrap();
    source.save(&scene, &path).unwrap();
    let edited = fs::read_to_string(&path).unwrap() + "half a thought";
    fs::write(&path, &edited).unwrap();
    assert!(source.save(&scene, &path).unwrap_err().to_string().contains("edited since"));
    assert_eq!(fs::read_to_string(&path).unwrap(), edited);
}

#[test]
fn fixed_length_lists_reject_extra_values() {
    let heightfield = "version = 1\n[heightfield]\nbuiltin = 'mountains'\norigin = [0, 0, 0]\n\
                       read = { spacing = [1, 2], raw_size = [3, 4] }";
    for (text, valid, invalid, key) in [
        (VERSION_1, "[10, 20, 30]", "[1, 20, 3, 4, 5]", "camera.eye"),
        (VERSION_1, "[1, 0.9, 0.8]", "[1, 0.9, 0.8, 1]", "sun.color"),
        (VERSION_1, "[0, -1, 0]", "[0, -1, 0, 0]", "lights.0.spot.direction"),
        (VERSION_1, "[8, 8, 8]", "[8, 8, 8, 8]", "voxels.shapes.0.size"),
        (VERSION_1, "[-10, 10]", "[-10, 10, 20]", "surface.height_range"),
        (heightfield, "[0, 0, 0]", "[0, 0, 0, 0]", "heightfield.origin"),
        (heightfield, "[1, 2]", "[1, 2, 3]", "heightfield.read.spacing"),
        (heightfield, "[3, 4]", "[3, 4, 5]", "heightfield.read.raw_size"),
    ] {
        let line = 1 + text[..text.find(valid).unwrap()].matches('\n').count();
        let message = SceneFile::parse(&text.replace(valid, invalid), "my.toml").err().expect(invalid).to_string();
        assert!(message.starts_with(&format!("my.toml: line {line}: {key}: ")), "{message}");
    }
}

#[test]
fn spacing_may_be_one_number() {
    for (value, expected) in [("10", [10.0, 10.0]), ("0.5", [0.5, 0.5]), ("[2, 3.5]", [2.0, 3.5])] {
        let file = SceneFile::parse(&format!("version = 1\nheightfield.read.spacing = {value}"), "my.toml").unwrap();
        assert_eq!(file.read.spacing, Some(expected));
    }
}

#[test]
fn every_color_key_takes_hexadecimal_srgb() {
    let shared = "version = 1
        heightfield.builtin = 'mountains'
        sun.color = HEX
        water.color = HEX
        lights = [{ color = HEX }]
        surface = { style = 'map', colors = [HEX, [0, 0, 1]] }
        materials = [{ name = 'a', color = HEX }, { name = 'b', builtin = 'rock', tint = HEX }]\n";
    let parse_scene = |rest: &str| parse_scene_text(&format!("{shared}{rest}").replace("HEX", "'#Ff8000'"));
    let (flat, sky) =
        (parse_scene("flat = { ambient = HEX, background = HEX }"), parse_scene("sky.ground_color = HEX"));
    let (Environment::Flat(light), Environment::Sky(atmosphere)) = (flat.environment, sky.environment) else {
        panic!()
    };
    let Some(Overlay::Map { colors, .. }) = &sky.surface.overlay else { panic!() };
    let (materials, water) = (&sky.surface.materials, sky.water.unwrap());
    let of_lights = [sky.sun.color, sky.lights[0].color, light.ambient, light.background];
    let of_surfaces = [water.color, atmosphere.ground_color.unwrap(), colors[0], materials[0].tint, materials[1].tint];
    for color in of_lights.into_iter().chain(of_surfaces) {
        // IEC 61966-2-1 decodes 128 / 255 to 0.21586.
        assert!(color.abs_diff_eq(Vec3::new(1.0, 0.21586, 0.0), 1e-5), "{color}");
    }
    for invalid in ["#ff80", "ff8000", "#+f8000", "#ff800g", "#ff80é", "red"] {
        let error = SceneFile::parse(&format!("version = 1\nsun.color = '{invalid}'"), "my.toml").err().unwrap();
        assert!(error.to_string().contains("line 2: sun.color: ") && error.to_string().contains("#rrggbb"), "{error}");
    }
}

#[test]
fn keys_without_effect_get_a_warning_with_their_line() {
    let (voxels, heightfield) = ("voxels.ground = 5", "heightfield.builtin = 'mountains'");
    let format_mask = |condition: &str| format!("types = [{{ name = 'rock', masks = [{{ {condition} }}] }}]");
    let format_material = |setting: &str| format!("materials = [{{ name = 'rock', {setting} }}]");
    for (terrain, line, key) in [
        (voxels, format_mask("hollow = [0, 1]"), "types.0.masks.0.hollow"),
        (voxels, format_mask("height = [50, 60]"), "types.0.masks.0.height"),
        (heightfield, format_mask("depth = [1, 2]"), "types.0.masks.0.depth"),
        (heightfield, format_mask("height = [9000, 9100]"), "types.0.masks.0.height"),
        (heightfield, format_mask("relative_height = [50, 60]"), "types.0.masks.0.relative_height"),
        (heightfield, format_mask("slope = [100, 120, 130, 140]"), "types.0.masks.0.slope"),
        (heightfield, format_mask("ragged = 1"), "types.0.masks.0.ragged"),
        (heightfield, format_material("blades = 0.3"), "materials.0.blades"),
        (voxels, format_material("flowers = 0.3"), "materials.0.flowers"),
        (voxels, "materials = [{ name = 'unused', color = [1, 0, 0] }]".into(), "materials.0"),
        (voxels, "types = [{ name = 'rock' }, { name = 'sand' }]".into(), "types.1"),
        (voxels, "surface.height_range = [0, 1]".into(), "surface.height_range"),
        (heightfield, "heightfield.read.nodata = 0".into(), "heightfield.read"),
        (heightfield, format!("surface.style = 'arid'\n{}", format_mask("")), "surface.style"),
    ] {
        let notes =
            load_scene_file(SceneFile::parse(&format!("version = 1\n{terrain}\n{line}"), "my.toml")).unwrap().notes;
        assert!(notes.len() == 1 && notes[0].starts_with(&format!("my.toml: line 3: {key}: ")), "{key}: {notes:?}");
    }
    for name in SceneFile::BUILTIN {
        assert_eq!(load_scene_file(SceneFile::builtin(name)).unwrap().notes, [""; 0]);
    }
}

#[test]
fn cancelled_load_stops_reading_and_leaves_no_cache_file() {
    let directory = tempfile::tempdir().unwrap();
    let path = directory.path().join("map.r16");
    fs::write(&path, vec![0; 2 * 1025 * 1025]).unwrap();
    for max_samples_in_memory in [0, u64::MAX] {
        let cache = Cache { folder: directory.path().join("cache"), max_samples_in_memory, ..Cache::default() };
        let file = SceneFile::for_elevation(&[&path]);
        let (token, last_fraction) = (file.cancellation.clone(), std::cell::Cell::new(0.0));
        let result = file.load(&cache, &|fraction| {
            last_fraction.set(fraction);
            if fraction >= 0.25 {
                token.cancel();
            }
        });
        assert!(matches!(result, Err(cuesta::Error::Cancelled)));
        assert!((0.25..0.75).contains(&last_fraction.get()), "{last_fraction:?}");
        assert_eq!(fs::read_dir(&cache.folder).unwrap().count(), 0);
    }
}
