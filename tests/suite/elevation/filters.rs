//! `--fill-nodata`, `--flip` and `--dequantize`.

use cuesta::FlipAxis;

use super::tiff_writer::{SampleType, Tiff};
use super::*;

#[test]
fn fill_nodata_restores_a_plane_and_leaves_holes_at_the_border() {
    let compute_height = |index: i32| f64::from(2 * (index % 90) + 3 * (index / 90));
    let is_interior_hole = |index: i32| (index % 90 - 50).pow(2) + (index / 90 - 35).pow(2) < 400 || index == 200;
    let is_border_hole = |index: i32| index % 90 < 6 && index / 90 > 30;
    let add_nodata =
        |index| if is_interior_hole(index) || is_border_hole(index) { f64::NAN } else { compute_height(index) };
    let options = ReadOptions { fill_nodata: true, ..Default::default() };
    let actual =
        read_file_with("map.tif", Tiff::new(90, (0..90 * 70).map(add_nodata), SampleType::F32).to_bytes(), &options)
            .unwrap();
    actual.assert_windows_agree();
    for (index, height) in (0..).zip(&actual.heights) {
        let error = height.map(|height| (f64::from(height) - compute_height(index)).abs());
        let max_error = if is_interior_hole(index) { 0.5 } else { 0.0 };
        assert!(
            error.map_or(is_border_hole(index), |error| !is_border_hole(index) && error <= max_error),
            "{index}: {error:?}"
        );
    }
}

#[test]
fn flip_mirrors_one_axis() {
    for (axis, expected) in [(FlipAxis::X, [3, 2, 1, 6, 5, 4]), (FlipAxis::Y, [4, 5, 6, 1, 2, 3])] {
        let options = ReadOptions { flip: Some(axis), ..make_range_options(0.0, 65535.0) };
        let actual = read_file_with("map.png", images::encode_gray_png(3, &[1, 2, 3, 4, 5, 6]), &options).unwrap();
        assert_eq!(actual.heights, to_heights(expected));
        actual.assert_windows_agree();
    }
}

#[test]
fn dequantize_approaches_the_original_within_half_a_level() {
    // A gentle slope with a cliff across it.
    let original: Vec<f64> = (0..)
        .zip(make_hill_heights(200, 150))
        .map(|(index, height)| f64::from(height) / 500.0 + f64::from(index % 200 / 150 * 60))
        .collect();
    let levels: Vec<u8> = original.iter().map(|height| height.round() as u8).collect();
    let options = ReadOptions { dequantize: true, raw_size: Some([200, 150]), ..make_range_options(0.0, 255.0) };
    let actual = read_file_with("map.r8", &levels, &options).unwrap();
    actual.assert_windows_agree();
    let heights: Vec<f64> = actual.heights.iter().map(|height| height.unwrap().into()).collect();
    assert!(heights.iter().zip(&levels).all(|(height, &level)| (height - f64::from(level)).abs() <= 0.5));
    let squared_error: f64 = heights.iter().zip(&original).map(|(height, exact)| (height - exact).powi(2)).sum();
    // Rounding alone leaves an RMS error of 0.29.
    let rms_error = (squared_error / original.len() as f64).sqrt();
    assert!(rms_error < 0.15, "{rms_error}");
}
