//! The viewer in a real window, on a private X server, under validation.

mod reloading;
mod unsaved_changes;

use std::fs::{self, File};
use std::io::{BufRead, BufReader};
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};
use std::thread::sleep;
use std::time::{Duration, Instant};

use cuesta::image::{self, RgbImage};
use tempfile::TempDir;

use crate::harness::create_command;

const MAP: &str = "ncols 2\nnrows 2\ncellsize 10\n1 2\n3 4";
const SCENE: &str = "version = 1\nheightfield.files = ['map.asc']\n";

struct ChildGuard(Child);

impl Drop for ChildGuard {
    fn drop(&mut self) {
        _ = self.0.kill();
        _ = self.0.wait();
    }
}

struct Viewer {
    program: ChildGuard,
    _server: ChildGuard,
    display: String,
    window: String,
    directory: TempDir,
}

impl Viewer {
    fn open(directory: TempDir, arguments: &str) -> Self {
        let server = Command::new("Xvfb")
            .args("-displayfd 1 -screen 0 900x700x24 -nolisten tcp -noreset".split(' '))
            .stdout(Stdio::piped())
            .stderr(Stdio::null())
            .spawn();
        let mut server = ChildGuard(server.expect("Xvfb is installed by tools/test"));
        let display = format!(":{}", BufReader::new(server.0.stdout.take().unwrap()).lines().next().unwrap().unwrap());
        let mut command = create_command(arguments);
        command.env("DISPLAY", &display).env_remove("WAYLAND_DISPLAY").env("WINIT_X11_SCALE_FACTOR", "1");
        // Without a desktop portal, file dialogs run `zenity`, which a test can stub in its directory.
        command
            .env("PATH", directory.path())
            .env("DBUS_SESSION_BUS_ADDRESS", format!("unix:path={}/none", directory.path().display()));
        let mut viewer = Self::start(directory, command, server, display);
        viewer.window = viewer.wait_until("a window", |viewer| {
            Some(viewer.run_xdotool("search --name .-.cuesta")).filter(|id| !id.is_empty())
        });
        // Without a window manager, key events are delivered only after an explicit focus.
        viewer.run_xdotool("windowfocus --sync WINDOW");
        viewer
    }

    fn start(directory: TempDir, mut command: Command, server: ChildGuard, display: String) -> Self {
        let log = File::create(directory.path().join("log")).unwrap();
        command.arg("--validate").current_dir(&directory).stdout(log.try_clone().unwrap()).stderr(log);
        Self {
            program: ChildGuard(command.spawn().unwrap()),
            _server: server,
            display,
            window: String::new(),
            directory,
        }
    }

    fn run_xdotool(&self, arguments: &str) -> String {
        let output = Command::new("xdotool")
            .args(arguments.replace("WINDOW", &self.window).split(' '))
            .env("DISPLAY", &self.display)
            .output();
        String::from_utf8(output.expect("xdotool is installed by tools/test").stdout).unwrap().trim().to_owned()
    }

    /// Installs a `zenity` stub that makes file dialogs return the path of `name`.
    fn stub_file_dialog(&self, name: &str) {
        fs::write(self.resolve_path("zenity"), format!("#!/bin/sh\necho '{}'", self.resolve_path(name).display()))
            .unwrap();
        fs::set_permissions(self.resolve_path("zenity"), fs::Permissions::from_mode(0o755)).unwrap();
    }

    fn resolve_path(&self, name: &str) -> PathBuf {
        self.directory.path().join(name)
    }

    fn read_log(&self) -> String {
        fs::read_to_string(self.resolve_path("log")).unwrap()
    }

    /// The fields of proc_pid_stat(5).
    fn read_process_stat(&self) -> Vec<String> {
        fs::read_to_string(format!("/proc/{}/stat", self.program.0.id()))
            .unwrap()
            .split(' ')
            .map(str::to_owned)
            .collect()
    }

    /// Polls `check` until it returns `Some`. Panics if the viewer exits, or after a timeout of 180 s.
    fn wait_until<T>(&self, description: &str, check: impl Fn(&Self) -> Option<T>) -> T {
        let start = Instant::now();
        loop {
            if let Some(value) = check(self) {
                return value;
            }
            let has_exited = self.read_process_stat()[2] == "Z";
            assert!(
                !has_exited && start.elapsed() < Duration::from_secs(180),
                "viewer exited or timed out while waiting for {description}; log: {}",
                self.read_log()
            );
            sleep(Duration::from_millis(100));
        }
    }

    fn wait_until_idle(&self) {
        // User and system time, in clock ticks.
        let read_cpu_ticks = |viewer: &Viewer| viewer.read_process_stat()[13..15].to_vec();
        self.wait_until("idle", |viewer| {
            let before = read_cpu_ticks(viewer);
            sleep(Duration::from_secs(1));
            (read_cpu_ticks(viewer) == before).then_some(())
        });
    }

    fn expect_title(&self, input: &str, substring: &str) {
        self.run_xdotool(input);
        self.wait_for_title(substring);
    }

    fn wait_for_title(&self, substring: &str) {
        self.wait_until(substring, |viewer| {
            viewer.run_xdotool("getwindowname WINDOW").contains(substring).then_some(())
        });
    }

    /// Sends `input`, and returns the camera position that the viewer then logs.
    fn query_eye(&self, input: &str) -> Vec<f64> {
        let count = self.read_log().matches("copied the camera").count();
        self.run_xdotool(&format!("{input} key k"));
        let log = self.wait_until("the camera", |viewer| {
            Some(viewer.read_log()).filter(|log| log.matches("copied the camera").count() > count)
        });
        log.rsplit_once("--eye ").unwrap().1.split([',', ' ']).take(3).map(|number| number.parse().unwrap()).collect()
    }

    fn take_screenshot(&self) -> RgbImage {
        self.run_xdotool("key p");
        let image = self.wait_until("a screenshot", |viewer| image::open(viewer.resolve_path("cuesta-1.png")).ok());
        fs::remove_file(self.resolve_path("cuesta-1.png")).unwrap();
        image.into_rgb8()
    }

    fn wait_for_log(&self, text: &str) {
        self.wait_until(text, |viewer| viewer.read_log().contains(text).then_some(()));
    }

    fn expect_exit(mut self, input: &str) {
        self.run_xdotool(input);
        self.wait_until("the exit", |viewer| (viewer.read_process_stat()[2] == "Z").then_some(()));
        assert!(self.program.0.wait().unwrap().success(), "{}", self.read_log());
    }

    fn quit(self) {
        self.expect_exit("key Escape");
    }

    fn discard_and_quit(self) {
        self.expect_exit("key Escape key d");
    }
}

/// A directory with `map.asc`, and `scene.toml`, which references it and ends with `scene_suffix`.
fn create_scene_directory(scene_suffix: &str) -> TempDir {
    let directory = tempfile::tempdir().unwrap();
    fs::write(directory.path().join("map.asc"), MAP).unwrap();
    fs::write(directory.path().join("scene.toml"), format!("{SCENE}{scene_suffix}")).unwrap();
    directory
}

#[test]
fn keyboard_mouse_and_resize_events_update_the_frame() {
    let viewer = Viewer::open(tempfile::tempdir().unwrap(), "exhibit --size 320x200");
    viewer.expect_title("key space", "exhibit (lit, 4x MSAA, TAA on, height 0.90)");
    let raised = viewer.take_screenshot();
    viewer.expect_title("key plus", "height 1.00");
    viewer.expect_title("key f", "height 0.00");
    assert!(
        viewer.take_screenshot().pixels().zip(raised.pixels()).filter(|(a, b)| a[0].abs_diff(b[0]) > 30).count() > 200
    );
    viewer.expect_title("key f", "height 1.00");
    viewer.expect_title("key t", "TAA off");
    viewer.run_xdotool("key m");
    viewer.wait_until("another MSAA count", |viewer| {
        (!viewer.run_xdotool("getwindowname WINDOW").contains("4x")).then_some(())
    });

    assert_eq!(viewer.query_eye("mousemove 160 150"), [5.4, 4.4, 8.8]);
    let dragged = viewer.query_eye("mousedown 1 mousemove 200 150 mouseup 1");
    assert!(dragged[0] < 3.0 && dragged[1] == 4.4, "{dragged:?}");
    assert!(viewer.query_eye("click 4")[1] < 4.0);
    assert_eq!(viewer.query_eye("key r"), [5.4, 4.4, 8.8]);

    for (width, height) in [(120, 1), (800, 600), (64, 48)] {
        viewer.run_xdotool(&format!("windowsize --sync WINDOW {width} {height}"));
        viewer.wait_until("the new size", |viewer| {
            (viewer.take_screenshot().dimensions() == (width, height)).then_some(())
        });
    }
    viewer.run_xdotool("windowunmap --sync WINDOW windowmap --sync WINDOW windowfocus --sync WINDOW");
    viewer.expect_title("key v", "albedo");
    viewer.quit();
}

#[test]
fn ui_panel_captures_pointer_input() {
    let viewer = Viewer::open(tempfile::tempdir().unwrap(), "view exhibit --size 640x400 --msaa 1 --no-taa");
    // A completed screenshot guarantees that the UI has been laid out, including the height slider.
    viewer.take_screenshot();
    viewer.run_xdotool("mousemove 79 142");
    viewer.take_screenshot();
    viewer.run_xdotool("mousedown 1");
    viewer.take_screenshot();
    viewer.expect_title("mousemove 250 142", "height 2.00");
    assert_eq!(viewer.query_eye("mouseup 1"), [5.4, 4.4, 8.8]);
    viewer.quit();
}

#[test]
fn modified_scene_reloads_and_invalid_scene_keeps_previous_one() {
    let directory = tempfile::tempdir().unwrap();
    let (file, temporary_path) = (directory.path().join("sky.toml"), directory.path().join("draft"));
    let save = |background: &str| {
        fs::write(
            &temporary_path,
            format!("version = 1\nheightfield.files = ['map.asc']\n[flat]\nbackground = {background}\n"),
        )
        .unwrap();
        fs::rename(&temporary_path, &file).unwrap();
    };
    fs::write(directory.path().join("map.asc"), "ncols 2\nnrows 2\ncellsize 10\n1 2\n3 4").unwrap();
    save("[1, 0, 0]");
    let viewer = Viewer::open(directory, "sky.toml --size 64x48 --no-post --eye 0,50,0 --target 0,60,-10");
    let sample_color = |viewer: &Viewer| viewer.take_screenshot()[(5, 5)].0;
    assert_eq!(sample_color(&viewer), [255, 0, 0]);

    save("[0, 0, 1]");
    viewer.wait_until("the reload", |viewer| (sample_color(viewer) == [0, 0, 255]).then_some(()));

    save("[0, 1, oops]");
    viewer.wait_until("the error", |viewer| viewer.read_log().contains("sky.toml: line 4").then_some(()));
    assert_eq!(sample_color(&viewer), [0, 0, 255]);
    viewer.quit();
}

#[test]
fn file_dialogs_open_a_map_and_save_its_settings() {
    let viewer = Viewer::open(tempfile::tempdir().unwrap(), "exhibit --size 64x48 --no-taa");
    fs::write(viewer.resolve_path("map.asc"), "ncols 2\nnrows 2\ncellsize 10\n1 2\n3 4").unwrap();
    viewer.stub_file_dialog("map.asc");
    viewer.expect_title("key o", "map.asc");
    viewer.expect_title("key plus", "height 1.10");

    viewer.stub_file_dialog("mine.toml");
    viewer.run_xdotool("key n");
    let saved = viewer.wait_until("the scene file", |viewer| fs::read_to_string(viewer.resolve_path("mine.toml")).ok());
    assert!(saved.contains("files = [\"map.asc\"]") && saved.contains("height_scale = 1.1"), "{saved}");
    viewer.quit();
}

#[test]
fn reload_after_save_does_not_reapply_command_line_options() {
    let directory = tempfile::tempdir().unwrap();
    let scene = "version = 1\nheightfield.files = ['map.asc']\n";
    fs::write(directory.path().join("map.asc"), "ncols 2\nnrows 2\ncellsize 10\n1 2\n3 4").unwrap();
    fs::write(directory.path().join("own.toml"), scene).unwrap();
    let viewer = Viewer::open(directory, "own.toml --size 64x48 --no-taa --height-scale 2");
    viewer.expect_title("key plus", "own.toml (lit, 4x MSAA, TAA off, height 2.20");

    viewer.stub_file_dialog("own.toml");
    let count_loads = |viewer: &Viewer| viewer.read_log().matches("--xy-units").count();
    let before = count_loads(&viewer);
    viewer.run_xdotool("key n");
    viewer.wait_until("the reload", |viewer| (count_loads(viewer) > before).then_some(()));
    viewer.wait_until_idle();
    viewer.expect_title("key plus", "height 2.40");
    viewer.discard_and_quit();
}

#[test]
fn viewer_stops_rendering_after_convergence() {
    let viewer = Viewer::open(tempfile::tempdir().unwrap(), "exhibit --size 160x100");
    viewer.wait_until_idle();
    viewer.expect_title("key minus", "height 0.80");
    viewer.quit();
}

/// A Wayland surface has no intrinsic size. The output's scale of 2 doubles the buffer size after the first frame.
#[test]
fn swapchain_follows_window_scale_on_wayland() {
    let directory = tempfile::tempdir().unwrap();
    let server = Command::new("weston")
        .args("--backend=headless-backend.so --no-config --socket=wayland --scale=2".split(' '))
        .env("XDG_RUNTIME_DIR", directory.path())
        .stderr(Stdio::null())
        .spawn();
    let server = ChildGuard(server.expect("Weston is installed by tools/test"));
    let socket = directory.path().join("wayland");
    assert!((0..1800).any(|_| socket.exists() || (sleep(Duration::from_millis(100)), false).1), "Weston did not start");

    let mut command = create_command("exhibit --size 160x100");
    command.env_remove("DISPLAY").env("WAYLAND_DISPLAY", socket).env("WAYLAND_DEBUG", "client");
    // conda-forge's lavapipe is built without VK_KHR_wayland_surface, so this test always uses the system's drivers.
    command.env_remove("VK_DRIVER_FILES");
    let viewer = Viewer::start(directory, command, server, String::new());
    for size in ["160, 100, 640,", "320, 200, 1280,"] {
        let is_buffer_creation = |line: &str| line.contains("create_buffer") && line.contains(size);
        viewer.wait_until(size, |viewer| viewer.read_log().lines().any(is_buffer_creation).then_some(()));
    }
    viewer.wait_until_idle();
    assert!(viewer.read_process_stat()[2] != "Z", "{}", viewer.read_log());
}

#[test]
fn cancelled_dialog_is_silent_and_missing_dialog_is_reported() {
    let viewer = Viewer::open(tempfile::tempdir().unwrap(), "exhibit --size 64x48 --no-taa");
    viewer.stub_file_dialog("");
    fs::write(viewer.resolve_path("zenity"), "#!/bin/sh\n: > cancelled\nexit 1").unwrap();
    viewer.run_xdotool("key o");
    viewer.wait_until("the dialog", |viewer| viewer.resolve_path("cancelled").exists().then_some(()));
    viewer.wait_until_idle();
    assert_eq!(viewer.read_log(), "");

    fs::remove_file(viewer.resolve_path("zenity")).unwrap();
    viewer.run_xdotool("key o");
    viewer.wait_for_log("install zenity");
    viewer.quit();
}

/// A map of 41 x 41 samples, 10 m apart, from a function of the column and the row.
fn open_grid(get_height: impl Fn(i32, i32) -> i32, camera_options: &str) -> Viewer {
    let directory = tempfile::tempdir().unwrap();
    let heights: String = (0..41 * 41).map(|index| format!("{} ", get_height(index % 41, index / 41))).collect();
    let header = "ncols 41\nnrows 41\ncellsize 10\nNODATA_value -1\n";
    fs::write(directory.path().join("map.asc"), format!("{header}{heights}")).unwrap();
    let viewer = Viewer::open(directory, &format!("map.asc --size 200x200 --msaa 1 --no-taa {camera_options}"));
    viewer.run_xdotool("key space");
    viewer.wait_until_idle();
    viewer
}

#[test]
fn walking_starts_under_the_cursor_and_looks_level() {
    // A summit of 100 m at x = 100, z = 0, which is 200 m below the eye: halfway to the right edge of the view.
    let get_height = |column: i32, row: i32| (100 - 20 * (column - 30).abs().max((row - 20).abs())).max(0);
    let viewer = open_grid(get_height, "--eye 0,300,0 --target 0,0,0 --fov 90");
    viewer.run_xdotool("mousemove 150 100");
    viewer.wait_until_idle();
    viewer.run_xdotool("key 3");
    viewer.wait_until_idle();
    let eye = viewer.query_eye("key 3");
    assert!((eye[0] - 100.0).abs() < 2.0 && (eye[1] - 101.7).abs() < 4.0 && eye[2].abs() < 2.0, "{eye:?}");
    let target_y: f64 =
        viewer.read_log().rsplit_once("--target ").unwrap().1.split(',').nth(1).unwrap().parse().unwrap();
    assert_eq!(target_y, eye[1]);
    viewer.quit();
}

#[test]
fn walking_from_above_a_hole_starts_on_the_nearest_ground() {
    // The ground resumes at x = 50 in the east, and at x = -150 in the west.
    let viewer = open_grid(|column, _| if (6..25).contains(&column) { -1 } else { 7 }, "--eye 0,300,0 --target 0,0,0");
    viewer.run_xdotool("mousemove 100 100 key 3");
    viewer.wait_until_idle();
    let eye = viewer.query_eye("key 3");
    assert!((50.0..60.0).contains(&eye[0]) && eye[1] == 8.7 && eye[2].abs() < 10.0, "{eye:?}");
    viewer.quit();
}
