//! The viewer loses neither unsaved changes nor input files.

use std::fs;

use super::{MAP, SCENE, Viewer, create_scene_directory};

const ARGUMENTS: &str = "scene.toml --size 64x48 --msaa 1 --no-taa";

#[test]
fn unsaved_change_survives_a_reload_unless_the_file_changes_its_key() {
    let viewer = Viewer::open(create_scene_directory(""), ARGUMENTS);
    viewer.expect_title("key plus", "height 1.10");
    fs::write(viewer.resolve_path("scene.toml"), format!("{SCENE}camera.eye = [7, 80, 9]")).unwrap();
    viewer.wait_until("the reload", |viewer| (viewer.query_eye("key 1") == [7.0, 80.0, 9.0]).then_some(()));
    viewer.expect_title("key plus", "height 1.20");

    fs::write(viewer.resolve_path("scene.toml"), format!("{SCENE}heightfield.height_scale = 1")).unwrap();
    viewer.wait_for_title("height 1.00");
    viewer.quit();
}

#[test]
fn escape_with_unsaved_changes_prompts_to_save() {
    let viewer = Viewer::open(create_scene_directory(""), &format!("{ARGUMENTS} --lights 4"));
    viewer.expect_title("key plus", "height 1.10");
    viewer.run_xdotool("key Escape");
    viewer.wait_until_idle();
    viewer.expect_title("key Escape key plus", "height 1.20");

    let other_directory = tempfile::tempdir().unwrap();
    let saved_path = other_directory.path().join("saved.toml");
    viewer.stub_file_dialog(saved_path.to_str().unwrap());
    viewer.expect_exit("key Escape key Return");
    let saved = fs::read_to_string(saved_path).unwrap();
    assert!(saved.contains("height_scale = 1.2") && saved.matches("[[lights]]").count() == 4, "{saved}");
}

#[test]
fn opening_another_scene_with_unsaved_changes_prompts_to_save() {
    let viewer = Viewer::open(create_scene_directory(""), ARGUMENTS);
    viewer.expect_title("key plus", "height 1.10");
    viewer.stub_file_dialog("map.asc");
    viewer.run_xdotool("key o");
    viewer.wait_until_idle();
    assert!(viewer.run_xdotool("getwindowname WINDOW").contains("scene.toml"));
    viewer.expect_title("key d", "map.asc (lit, 1x MSAA, TAA off, height 1.00");
    viewer.quit();
}

#[test]
fn escape_closes_a_dropdown_and_not_the_window() {
    let viewer = Viewer::open(tempfile::tempdir().unwrap(), "exhibit --size 640x600 --scale 0.5 --msaa 1 --no-taa");
    let click = |position: &str| {
        for input in [&format!("mousemove {position}"), "click 1"] {
            viewer.run_xdotool(input);
            viewer.wait_until_idle();
        }
    };
    let (dropdown, second_item) = ("80 369", "80 414");
    click(dropdown);
    click(second_item);
    viewer.wait_for_title("(albedo,");
    click(dropdown);
    viewer.run_xdotool("key Escape");
    viewer.wait_until_idle();
    viewer.expect_title("key v", "(normal,");
    viewer.quit();
}

#[test]
fn saving_the_scene_over_an_input_is_rejected() {
    let viewer = Viewer::open(create_scene_directory(""), "map.asc --size 64x48 --msaa 1 --no-taa");
    viewer.stub_file_dialog("map.asc");
    viewer.run_xdotool("key n");
    viewer.wait_for_log("map.asc");
    assert_eq!(fs::read_to_string(viewer.resolve_path("map.asc")).unwrap(), MAP);
    assert!(viewer.read_log().contains("write to another"), "{}", viewer.read_log());
    viewer.quit();
}

#[test]
fn screenshot_skips_the_name_of_a_missing_input() {
    let directory = create_scene_directory("surface.texture = 'cuesta-1.png'");
    let viewer = Viewer::open(directory, &format!("{ARGUMENTS} --style map"));
    viewer.run_xdotool("key p");
    viewer.wait_for_log("saved cuesta-");
    assert!(viewer.resolve_path("cuesta-2.png").exists() && !viewer.resolve_path("cuesta-1.png").exists());
    viewer.quit();
}
