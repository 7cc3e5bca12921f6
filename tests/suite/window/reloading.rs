//! The viewer reloads a scene when any of its input files changes, appears or is replaced.

use std::fs::{self, File};
use std::io::Write;
use std::path::Path;
use std::process::Command;
use std::thread::{self, sleep};
use std::time::Duration;

use cuesta::image::{ImageFormat, RgbImage};

use super::{MAP, SCENE, Viewer, create_scene_directory};

const OPTIONS: &str = "--size 64x48 --msaa 1 --no-taa";
/// Loading blocks on this map, which is a FIFO, until the test writes an image to it.
const BLOCKING_MATERIAL: &str = "materials = [{ name = 'rock', maps.color = 'fifo.png' }]";

fn create_fifo(directory: &Path) {
    assert!(Command::new("mkfifo").arg(directory.join("fifo.png")).status().unwrap().success());
}

/// Returns once a load has opened the FIFO.
fn wait_for_blocked_load(directory: &Path) -> File {
    File::options().write(true).open(directory.join("fifo.png")).unwrap()
}

fn unblock_load(mut fifo: File) {
    let mut png = std::io::Cursor::new(Vec::new());
    RgbImage::new(2, 2).write_to(&mut png, ImageFormat::Png).unwrap();
    fifo.write_all(png.get_ref()).unwrap();
}

fn write_height_scale(path: &Path, height_scale: u32) {
    fs::write(path, format!("{SCENE}heightfield.height_scale = {height_scale}")).unwrap();
}

/// Each completed load of `map.asc` logs one note that names this option.
fn count_loads(viewer: &Viewer) -> usize {
    viewer.read_log().matches("--xy-units").count()
}

#[test]
fn edit_during_the_first_load_is_loaded() {
    let directory = create_scene_directory(BLOCKING_MATERIAL);
    let path = directory.path().to_owned();
    create_fifo(&path);
    let editor = thread::spawn(move || {
        let fifo = wait_for_blocked_load(&path);
        write_height_scale(&path.join("scene.toml"), 3);
        unblock_load(fifo);
    });
    let viewer = Viewer::open(directory, &format!("scene.toml {OPTIONS}"));
    editor.join().unwrap();
    viewer.wait_for_title("height 3.00");
    viewer.quit();
}

#[test]
fn ten_saves_during_a_load_cause_one_more_load() {
    let viewer = Viewer::open(create_scene_directory(""), &format!("scene.toml {OPTIONS}"));
    create_fifo(viewer.directory.path());
    fs::write(viewer.resolve_path("scene.toml"), format!("{SCENE}{BLOCKING_MATERIAL}")).unwrap();
    let fifo = wait_for_blocked_load(viewer.directory.path());
    for height_scale in 2..12 {
        write_height_scale(&viewer.resolve_path("scene.toml"), height_scale);
        // Longer than the debounce interval, so that the saves are not coalesced.
        sleep(Duration::from_millis(400));
    }
    viewer.wait_until_idle();
    unblock_load(fifo);
    viewer.wait_for_title("height 11.00");
    viewer.wait_until_idle();
    assert_eq!(count_loads(&viewer), 2, "{}", viewer.read_log());
    viewer.quit();
}

#[test]
fn recreated_directory_is_still_watched() {
    let directory = tempfile::tempdir().unwrap();
    let (root, path) = (directory.path().join("build"), directory.path().join("build/out/scene.toml"));
    let create_files = |height_scale| {
        fs::create_dir_all(root.join("out")).unwrap();
        fs::write(root.join("out/map.asc"), MAP).unwrap();
        write_height_scale(&path, height_scale);
    };
    create_files(1);
    let viewer = Viewer::open(directory, &format!("build/out/scene.toml {OPTIONS}"));
    viewer.wait_until_idle();

    fs::remove_dir_all(&root).unwrap();
    viewer.wait_for_log("cannot read");
    create_files(2);
    viewer.wait_for_title("height 2.00");
    fs::remove_dir_all(&root).unwrap();
    create_files(3);
    viewer.wait_for_title("height 3.00");
    write_height_scale(&path, 4);
    viewer.wait_for_title("height 4.00");
    viewer.quit();
}

#[test]
fn missing_file_is_loaded_when_it_appears() {
    let viewer = Viewer::open(create_scene_directory(""), &format!("scene.toml {OPTIONS}"));
    viewer.wait_until_idle();
    fs::write(
        viewer.resolve_path("scene.toml"),
        "version = 1\n[heightfield]\nfiles = ['new/map.asc']\nheight_scale = 2",
    )
    .unwrap();
    viewer.wait_for_log("new/map.asc");
    fs::create_dir(viewer.resolve_path("new")).unwrap();
    fs::write(viewer.resolve_path("new/map.asc"), MAP).unwrap();
    viewer.wait_for_title("height 2.00");
    viewer.quit();
}

#[test]
fn new_sidecar_causes_a_reload_and_other_files_do_not() {
    let viewer = Viewer::open(create_scene_directory(""), &format!("map.asc {OPTIONS}"));
    fs::write(viewer.resolve_path("map.png"), "a rendering").unwrap();
    viewer.wait_until_idle();
    assert_eq!(count_loads(&viewer), 1);
    fs::write(viewer.resolve_path("map.asc.aux.xml"), "<PAMDataset></PAMDataset>").unwrap();
    viewer.wait_until("the reload", |viewer| (count_loads(viewer) == 2).then_some(()));
    viewer.quit();
}

#[test]
fn shown_scene_is_still_watched_after_another_fails_to_open() {
    let viewer = Viewer::open(create_scene_directory(""), &format!("scene.toml {OPTIONS}"));
    viewer.stub_file_dialog("absent.tif");
    viewer.run_xdotool("key o");
    viewer.wait_for_log("absent.tif");
    write_height_scale(&viewer.resolve_path("scene.toml"), 2);
    viewer.wait_for_title("height 2.00");
    viewer.quit();
}
