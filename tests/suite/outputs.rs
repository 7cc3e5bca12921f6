//! Output files: no writer replaces an input, and a failed write changes nothing.

use std::fs;
use std::path::Path;

use cuesta::glam::UVec2;
use cuesta::image::{GrayImage, Rgb, RgbImage};
use cuesta::{Cache, Picture, SceneFile};
use tempfile::TempDir;

use crate::harness::{create_command, get_stderr};

/// `scene.toml` references `dem.png`, `drape.png`, `rough.png` and the texture set in `set`.
fn create_scene_directory() -> TempDir {
    let directory = tempfile::tempdir().unwrap();
    fs::create_dir(directory.path().join("set")).unwrap();
    GrayImage::from_fn(8, 8, |x, y| [(x * y) as u8].into()).save(directory.path().join("dem.png")).unwrap();
    for name in ["drape.png", "rough.png", "set/a_color.png", "set/a_roughness.png"] {
        RgbImage::from_pixel(4, 4, Rgb([9, 8, 7])).save(directory.path().join(name)).unwrap();
    }
    let text = "version = 1
        heightfield.files = ['dem.png']
        surface.texture = 'drape.png'
        materials = [{ name = 'rock', maps = { folder = 'set', roughness = 'rough.png' } }]";
    fs::write(directory.path().join("scene.toml"), text).unwrap();
    directory
}

/// Asserts that the command exits with 1 and `expected_message`, and does not change or create `output_name`.
fn assert_output_rejected(directory: &Path, arguments: &str, output_name: &str, expected_message: &str) {
    let before = fs::read(directory.join(output_name)).ok();
    let output = create_command(&format!("{arguments} {output_name}")).current_dir(directory).output().unwrap();
    let message = get_stderr(&output);
    assert!(output.status.code() == Some(1) && message.contains(expected_message), "{output_name}: {message}");
    assert_eq!(fs::read(directory.join(output_name)).ok(), before, "{output_name}");
}

#[test]
fn render_rejects_inputs_that_an_option_or_another_map_overrides() {
    let directory = create_scene_directory();
    let arguments = "render scene.toml --size 8x8 --no-taa --style map -o";
    for name in ["drape.png", "rough.png", "set/a_roughness.png", "set/a_normal.png"] {
        assert_output_rejected(directory.path(), arguments, name, "write to another");
    }
    fs::remove_file(directory.path().join("drape.png")).unwrap();
    assert_output_rejected(directory.path(), arguments, "drape.png", "write to another");
}

#[test]
fn outputs_may_share_a_stem_or_a_directory_with_inputs() {
    let directory = create_scene_directory();
    for arguments in ["export scene.toml -o dem.obj", "render scene.toml --size 8x8 --no-taa -o set/view.png"] {
        for _ in 0..2 {
            let output = create_command(arguments).current_dir(&directory).output().unwrap();
            assert!(output.status.success(), "{}", get_stderr(&output));
        }
    }
}

#[cfg(unix)]
#[test]
fn every_command_rejects_links_to_inputs() {
    let directory = create_scene_directory();
    let input = directory.path().join("dem.png");
    for (arguments, extension) in [
        ("render scene.toml --size 8x8 --no-taa -o", "png"),
        ("export scene.toml -o", "obj"),
        ("render scene.toml --size 8x8 -o view.png --capture", "rdc"),
        ("bench scene.toml --size 8x8 --warmup 0 --frames 1 --capture", "rdc"),
    ] {
        for create_link in [fs::hard_link, std::os::unix::fs::symlink] {
            let name = format!("link.{extension}");
            create_link(input.clone(), directory.path().join(&name)).unwrap();
            assert_output_rejected(directory.path(), arguments, &name, "write to another");
            fs::remove_file(directory.path().join(name)).unwrap();
        }
    }
}

#[test]
fn scene_save_rejects_inputs_and_sidecars() {
    let directory = create_scene_directory();
    fs::write(directory.path().join("dem.pgw"), "10\n0\n0\n-10\n500000\n4000000\n").unwrap();
    let [dem, drape] = ["dem.png", "drape.png"].map(|name| directory.path().join(name));
    let mut from_options = SceneFile::for_elevation(&[dem]);
    from_options.texture = Some(drape);
    for file in [from_options, SceneFile::open(directory.path().join("scene.toml")).unwrap()] {
        let loaded = file.load(&Cache::default(), &|_| ()).unwrap();
        let mut source = loaded.source.unwrap();
        for name in ["dem.png", "drape.png", "dem.pgw", "dem.prj", "dem.png.aux.xml"] {
            let path = directory.path().join(name);
            let before = fs::read(&path).ok();
            let error = source.save(&loaded.scene, &path).expect_err(name).to_string();
            assert!(error.contains("write to another"), "{error}");
            assert_eq!(fs::read(&path).ok(), before);
        }
        source.save(&loaded.scene, directory.path().join("dem.toml")).unwrap();
    }
}

#[test]
fn read_only_output_is_not_replaced() {
    let directory = create_scene_directory();
    let path = directory.path().join("locked.png");
    fs::write(&path, "old").unwrap();
    let mut permissions = path.metadata().unwrap().permissions();
    permissions.set_readonly(true);
    fs::set_permissions(&path, permissions).unwrap();

    assert!(Picture { size: UVec2::ONE, pixels: vec![[0_u8; 4]] }.save(&path).is_err());
    assert_output_rejected(directory.path(), "render exhibit --size 8x8 -o", "locked.png", "read-only");
}

#[test]
fn missing_output_directory_is_reported_before_the_input_is_read() {
    let directory = tempfile::tempdir().unwrap();
    fs::write(directory.path().join("empty.tif"), "").unwrap();
    for (arguments, name) in [
        ("render empty.tif -o", "missing/a.png"),
        ("export empty.tif -o", "missing/a.obj"),
        ("bench empty.tif --capture", "missing/a.rdc"),
    ] {
        assert_output_rejected(directory.path(), arguments, name, &format!("{name}: cannot write"));
    }
}

#[cfg(unix)]
#[test]
fn interrupted_export_removes_its_temporary_file() {
    use std::os::unix::process::ExitStatusExt;
    use std::process::Command;

    let directory = tempfile::tempdir().unwrap();
    let mut rng = fastrand::Rng::with_seed(1);
    // 2.4 million triangles: writing them as text takes long enough to be interrupted.
    GrayImage::from_fn(1100, 1100, |_, _| [rng.u8(..)].into()).save(directory.path().join("dem.png")).unwrap();
    fs::write(directory.path().join("out.obj"), "old").unwrap();
    let list_sizes = || -> Vec<u64> {
        let entries = fs::read_dir(&directory).unwrap().flatten();
        let temporary = entries.filter(|entry| entry.path().extension().is_some_and(|extension| extension == "part"));
        temporary.filter_map(|entry| Some(entry.metadata().ok()?.len())).collect()
    };
    for (signal_name, signal_number) in [("INT", 2), ("TERM", 15)] {
        let mut child =
            create_command("export dem.png --max-error 0 -o out.obj").current_dir(&directory).spawn().unwrap();
        while list_sizes().iter().all(|&size| size == 0) {
            assert_eq!(child.try_wait().unwrap(), None, "the export ended before it wrote anything");
            std::thread::sleep(std::time::Duration::from_millis(2));
        }
        let kill = format!("kill -{signal_name} {}", child.id());
        assert!(Command::new("sh").args(["-c", &kill]).status().unwrap().success());
        let status = child.wait().unwrap();
        assert!(list_sizes().is_empty(), "SIG{signal_name} left a temporary file");
        assert_eq!(status.signal(), Some(signal_number));
        assert_eq!(fs::read(directory.path().join("out.obj")).unwrap(), b"old");
    }
}
