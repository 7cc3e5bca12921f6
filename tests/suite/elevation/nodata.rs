//! Nodata that a file marks with a mask, or does not declare.

use super::tiff_writer::{SampleType, TagValue, Tiff};
use super::*;

#[test]
fn undeclared_sentinel_far_from_other_heights_is_nodata() {
    for (sentinel, kind) in [
        (-9999, SampleType::I16),
        (-9999, SampleType::F32),
        (-32767, SampleType::I16),
        (32767, SampleType::I16),
        (65535, SampleType::U16),
    ] {
        let values = (0..)
            .zip(make_hill_heights(30, 20))
            .map(|(index, height)| if index % 30 < 4 { sentinel } else { i32::from(height / 4) });
        let file = Tiff::new(30, values, kind).to_bytes();
        let actual = read_file("map.tif", &file);
        assert_eq!(actual.map.statistics().unwrap().voids, 80, "{sentinel}");
        assert!(actual.map.describe_undeclared_nodata().unwrap().contains(&sentinel.to_string()));
        actual.assert_windows_agree();
        let keep_all = ReadOptions { nodata: Some(f64::NAN), ..Default::default() };
        assert_eq!(read_file_with("map.tif", &file, &keep_all).unwrap().heights[0], Some(sentinel as f32));
    }
}

#[test]
fn sentinel_among_similar_depths_is_a_height() {
    let depths = [-9800, -9999, -10400, -6000];
    let file = Tiff::new(2, depths, SampleType::I16).to_bytes();
    assert_eq!(read_file("trench.tif", &file).heights, to_heights(depths));
    let options = ReadOptions { nodata: Some(-9999.0), ..Default::default() };
    assert_eq!(read_file_with("trench.tif", &file, &options).unwrap().heights[..2], [Some(-9800.0), None]);
}

#[test]
fn mask_sidecar_marks_nodata_and_must_match_in_size() {
    let directory = TestDirectory::new();
    let path = [directory.write("map.tif", Tiff::new(2, [5, 0, 0, 8], SampleType::I16).to_bytes())];
    directory.write("map.tif.msk", Tiff::new(2, [255, 0, 255, 255], SampleType::U8).to_bytes());
    assert_eq!(
        DecodedRaster::from_paths(&path, &Default::default()).unwrap().heights,
        [Some(5.0), None, Some(0.0), Some(8.0)]
    );
    directory.write("map.tif.msk", Tiff::new(3, [255; 6], SampleType::U8).to_bytes());
    assert!(DecodedRaster::from_paths(&path, &Default::default()).unwrap_err().to_string().contains(".msk"));
}

#[test]
fn gray_rgb_keeps_its_nodata_value() {
    let values = [7, 7, 7, 0, 0, 0, 9, 10, 9, 255, 255, 255];
    let tiff = Tiff::new(6, values, SampleType::U8).with_bands(3, 2).with_tag(42113, TagValue::Text("0"));
    let actual = read_file_with("map.tif", tiff.to_bytes(), &make_range_options(0.0, 255.0)).unwrap();
    assert_eq!(actual.heights, [Some(7.0), None, Some(9.0), Some(255.0)]);
}
