//! The command line: outputs, exit codes and error messages.

use std::fs;
use std::process::Command;

use crate::harness::{create_command, get_stderr};

/// Runs `command` in an empty directory. Asserts that it exits with `status`, reports `expected_message` and writes no
/// output.
fn assert_rejected(command: &mut Command, status: i32, expected_message: &str) {
    let directory = tempfile::tempdir().unwrap();
    let output = command.current_dir(&directory).output().unwrap();
    let message = get_stderr(&output);
    assert!(
        output.status.code() == Some(status) && message.contains(expected_message),
        "{command:?}: {}, {message}",
        output.status
    );
    assert!(output.stdout.is_empty() && fs::read_dir(&directory).unwrap().next().is_none(), "{command:?}");
}

#[test]
fn invalid_option_values_exit_with_2() {
    for option in [
        "--size 0x0",
        "--size 640",
        "--size -4x4",
        "--scale NaN",
        "--scale 3",
        "--msaa 3",
        "--view nothing",
        "--eye 1,2",
        "--eye nan,0,0",
        "--fov 0",
        "--fov 180",
        "--height-scale -1",
        "--height-scale inf",
        "--cull-margin -1",
        "--lights 16385",
        "--sun 0,91",
        "--pixel-error nan",
        "--water nan",
        "--capture a.png",
        "--spacing 1e9",
        "--height-range 0,1e9",
        "--style lush",
    ] {
        assert_rejected(
            &mut create_command(&format!("render exhibit -o a.png {option}")),
            2,
            option.split(' ').next().unwrap(),
        );
    }
    assert_rejected(&mut create_command("render exhibit -o a.jpg"), 2, ".png or .exr");
    assert_rejected(&mut create_command("bench exhibit --frames 0"), 2, "--frames");
}

#[test]
fn runtime_errors_exit_with_1_and_include_a_hint() {
    let render = |options: &str| create_command(&format!("render exhibit -o a.png {options}"));
    assert_rejected(&mut render("--eye 1,1,1 --target 1,1,1"), 1, "must differ from the eye");
    assert_rejected(&mut render("--eye 1e300,0,0"), 1, "of the origin");
    assert_rejected(&mut render("--size 100000x9"), 1, "lower --size");
    assert_rejected(&mut render("--view weight:nonsense"), 1, "nonsense");
    assert_rejected(&mut render("--device nonesuch"), 1, "choose from 0 (");
    assert_rejected(
        render("").env("VK_DRIVER_FILES", "none.json").env("VK_ICD_FILENAMES", "none.json"),
        1,
        "mesa-vulkan-drivers",
    );
    assert_rejected(create_command("exhibit").env_remove("DISPLAY").env_remove("WAYLAND_DISPLAY"), 1, "cuesta render");
    assert_rejected(&mut create_command("render exhibt -o a.png"), 1, "exhibit");
    assert_rejected(&mut create_command("render missing.tif -o a.png"), 1, "missing.tif");
    assert_rejected(
        &mut create_command("render exhibit --size 8x8 -o nowhere/a.png"),
        1,
        "nowhere/a.png: cannot write",
    );
}

#[test]
fn unsupported_msaa_error_lists_supported_counts() {
    let mut renderer = crate::harness::create_renderer(8, 8);
    let supported = renderer.device().msaa.clone();
    renderer.settings.msaa = [2, 8, 16].into_iter().find(|count| !supported.contains(count)).unwrap();
    let error = renderer.render(&cuesta::exhibit::scene()).unwrap_err().to_string();
    assert!(error.contains(&format!("choose --msaa from {supported:?}")), "{error}");
}

#[test]
fn render_does_not_overwrite_its_input() {
    let directory = tempfile::tempdir().unwrap();
    let path = directory.path().join("map.png");
    cuesta::image::GrayImage::from_fn(8, 8, |x, y| [(x * y) as u8].into()).save(&path).unwrap();
    let before = fs::read(&path).unwrap();
    let output = create_command("render map.png -o ./map.png --size 8x8").current_dir(&directory).output().unwrap();
    assert!(
        output.status.code() == Some(1) && get_stderr(&output).contains("write to another"),
        "{}",
        get_stderr(&output)
    );
    assert_eq!(fs::read(&path).unwrap(), before);
}

#[test]
fn top_down_view_is_north_up_and_exr_stores_positions() {
    let directory = tempfile::tempdir().unwrap();
    let arguments =
        "render exhibit -o a.exr --view position --size 4x4 --eye -4,10,8 --target -4,0,8 --fov 90 --validate";
    assert!(create_command(arguments).current_dir(&directory).status().unwrap().success());
    let image = exr::prelude::read_first_flat_layer_from_file(directory.path().join("a.exr")).unwrap();
    // Channels are sorted: A, B, G, R.
    let get_pixel = |index| {
        image
            .layer_data
            .channel_data
            .list
            .iter()
            .map(|channel| channel.sample_data.value_by_flat_index(index).to_f32())
            .collect::<Vec<_>>()
    };
    assert!(
        get_pixel(0).iter().zip([1.0, 0.5, 0.0, -11.5]).all(|(actual, expected)| (actual - expected).abs() < 0.02),
        "{:?}",
        get_pixel(0)
    );
    assert_eq!(get_pixel(15)[0], 0.0, "the floor ends at z = 15");
}

#[test]
fn bench_reports_all_metrics_and_passes() {
    let output = create_command("bench exhibit --json --animate --size 64x36 --warmup 1 --frames 3 --validate")
        .output()
        .unwrap();
    let report: serde_json::Value =
        serde_json::from_slice(&output.stdout).unwrap_or_else(|_| panic!("{}", get_stderr(&output)));
    for key in ["frame_ms", "gpu_ms", "gpu_ms_p99", "cpu_ms", "first_frame_ms", "gpu_memory_mib"] {
        assert!(report[key].as_f64().unwrap() > 0.0, "{key}");
    }
    for pass in ["light culling", "shadows", "forward", "resolve", "motion vectors", "taa", "tonemap"] {
        assert!(report["passes"][pass].is_number(), "{pass}");
    }
    assert_eq!(report["triangles"].as_u64().unwrap() / (2 * 128 * 128), 2);
    assert_eq!(report["pipelines_compiled"], 0);
    let device_list = String::from_utf8(create_command("devices").output().unwrap().stdout).unwrap();
    assert!(device_list.starts_with(&format!("0  {}", report["device"].as_str().unwrap())), "{device_list}");
}

#[test]
fn unused_options_produce_warnings() {
    let directory = tempfile::tempdir().unwrap();
    let arguments = "render exhibit -o a.png --size 1x1 --no-taa --pixel-error 3 --spacing 2 --height-scale 1";
    let output = create_command(arguments).current_dir(&directory).output().unwrap();
    let notes = get_stderr(&output);
    assert!(output.status.success() && notes.contains("--pixel-error") && notes.contains("--spacing"), "{notes}");
    assert_eq!(notes.lines().count(), 2, "{notes}");
}

#[cfg(unix)]
#[test]
fn overwriting_a_file_preserves_symlink_and_permissions() {
    use std::os::unix::fs::{PermissionsExt, symlink};
    let directory = tempfile::tempdir().unwrap();
    let [file, link] = ["file.png", "link.png"].map(|name| directory.path().join(name));
    fs::write(&file, "old").unwrap();
    fs::set_permissions(&file, fs::Permissions::from_mode(0o600)).unwrap();
    symlink(&file, &link).unwrap();

    cuesta::Picture { size: cuesta::glam::UVec2::ONE, pixels: vec![[0_u8; 4]] }.save(&link).unwrap();
    assert!(link.is_symlink() && cuesta::image::open(&file).is_ok());
    assert_eq!(file.metadata().unwrap().permissions().mode() & 0o777, 0o600);
}
