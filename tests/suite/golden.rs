//! Golden images, which detect an unintended change where no answer is known without the renderer.
//!
//! After an intended change, look at the image that the failure names and copy it to `tests/golden`.

use std::path::Path;
use std::process::Command;

use cuesta::image::{self, RgbImage};

const TILE_SIDE: u32 = 16;
/// In levels of 255. The two versions of lavapipe stay within half of these.
const MAX_MEAN_ERROR: f64 = 1.0;
const MAX_TILE_ERROR: f64 = 4.0;

/// The mean absolute difference over the image, and the largest such mean over a tile.
fn measure_error(actual: &RgbImage, expected: &RgbImage) -> (f64, f64) {
    assert_eq!(actual.dimensions(), expected.dimensions());
    let column_count = actual.width() / TILE_SIDE;
    let mut tile_errors = vec![0.0; (column_count * actual.height() / TILE_SIDE) as usize];
    for ((x, y, pixel), expected) in actual.enumerate_pixels().zip(expected.pixels()) {
        let error: f64 = pixel.0.iter().zip(expected.0).map(|(a, b)| f64::from(a.abs_diff(b))).sum();
        tile_errors[(y / TILE_SIDE * column_count + x / TILE_SIDE) as usize] += error / f64::from(3 * TILE_SIDE.pow(2));
    }
    (tile_errors.iter().sum::<f64>() / tile_errors.len() as f64, tile_errors.into_iter().fold(0.0, f64::max))
}

fn assert_matches_golden_image(name: &str, arguments: &str) {
    let path = Path::new(env!("CARGO_TARGET_TMPDIR")).join(format!("{name}.png"));
    let mut command = Command::new(env!("CARGO_BIN_EXE_cuesta"));
    command.args("render --validate --size 256x144".split(' ')).args(arguments.split(' ')).arg("-o").arg(&path);
    let output = command.output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    let [actual, expected] =
        [path.clone(), format!("tests/golden/{name}.png").into()].map(|path| image::open(path).unwrap());
    let (mean_error, tile_error) = measure_error(&actual.into_rgb8(), &expected.into_rgb8());
    assert!(
        mean_error < MAX_MEAN_ERROR && tile_error < MAX_TILE_ERROR,
        "{} differs by {mean_error:.2} on average and by {tile_error:.2} in its worst tile",
        path.display()
    );
}

#[test]
fn heightfield_matches_golden_image() {
    assert_matches_golden_image("heightfield", "mountains");
}

#[test]
fn meadow_matches_golden_image() {
    assert_matches_golden_image("meadow", "meadow --no-taa");
}

#[test]
fn water_matches_golden_image() {
    assert_matches_golden_image("water", "mountains --water 1300 --sun 300,25");
}

#[test]
fn sky_matches_golden_image() {
    assert_matches_golden_image("sky", "mountains --eye 0,4000,0 --target -1000,4300,0 --fov 70 --sun 260,4");
}
