//! End-to-end tests from an elevation file to queries and rendered pixels.

use cuesta::glam::DVec3;
use cuesta::{Camera, Scene, ViewMode};

use super::tiff_writer::{SampleType, TagValue, Tiff};
use super::*;
use crate::harness::{create_renderer, create_single_sample_renderer};

/// Loads `tiff` into a scene with a top-down camera whose view spans `view_extent` metres.
fn make_top_down_scene(tiff: &Tiff, view_extent: f64) -> Scene {
    let (landscape, _) = read_file("map.tif", tiff.to_bytes()).map.landscape(&Default::default(), &|_| {}).unwrap();
    let target = DVec3::Y * landscape.bounds()[1].y;
    let camera = Camera { eye: target + DVec3::Y * view_extent / 2.0, target, fov: 90.0 };
    Scene { camera, landscape: Some(landscape), ..Scene::default() }
}

#[test]
fn shallow_ramp_at_high_altitude_is_monotonic_when_rendered_and_queried() {
    let ramp = (0..40 * 40).map(|index| 3000.0 + 0.1 * f64::from(index % 40));
    let scene = make_top_down_scene(&Tiff::new(40, ramp, SampleType::F32), 300.0);
    let queried = (-38..38).map(|step| scene.landscape.as_ref().unwrap().height(5.0 * f64::from(step), 0.0).unwrap());
    assert!(queried.is_sorted_by(|a, b| a < b));
    let rendered = create_single_sample_renderer(64, 64, ViewMode::Position).render_values(&scene).unwrap();
    assert!((0..64).map(|x| rendered.at(x, 30)[1]).is_sorted_by(|a, b| a < b && *a > 3000.0));
}

#[test]
fn nodata_has_no_height_and_renders_as_a_hole_with_finite_pixels() {
    for (nodata, declared, kind) in
        [(f64::NAN, "nan", SampleType::F32), (32767.0, "32767", SampleType::I16), (-3.4e38, "-3.4e38", SampleType::F32)]
    {
        let heights = (0..25).map(|index| if index == 12 { nodata } else { 100.0 });
        let scene = make_top_down_scene(&Tiff::new(5, heights, kind).with_tag(42113, TagValue::Text(declared)), 38.0);
        let landscape = scene.landscape.as_ref().unwrap();
        assert_eq!((landscape.height(0.0, 0.0), landscape.height(15.0, 15.0)), (None, Some(100.0)));

        let positions = create_single_sample_renderer(32, 32, ViewMode::Position).render_values(&scene).unwrap();
        assert_eq!((positions.at(16, 16)[3], positions.at(2, 2)[3]), (0.0, 1.0));
        assert!(positions.pixels.iter().all(|&[_, y, _, alpha]| alpha == 0.0 || (y - 100.0).abs() < 1e-3));
        let mut lit = create_renderer(32, 32);
        lit.settings.taa = false;
        assert!(lit.render_values(&scene).unwrap().pixels.as_flattened().iter().all(|value| value.is_finite()));
    }
}
