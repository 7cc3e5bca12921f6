use cuesta::ZUnits;

use super::tiff_writer::{SampleType, TagValue, Tiff};
use super::*;

const NODATA: u16 = 42113;
const METADATA: u16 = 42112;

/// Every sample type, codec, predictor, byte order and layout.
pub fn make_tiffs_in_every_encoding() -> Vec<Tiff> {
    let mut files = Vec::new();
    for kind in [SampleType::U16, SampleType::I16, SampleType::I32, SampleType::F32, SampleType::F64] {
        let is_float = matches!(kind, SampleType::F32 | SampleType::F64);
        let shift = if kind == SampleType::U16 { 0.0 } else { -5000.0 } + if is_float { 0.125 } else { 0.0 };
        let plain = Tiff::new(37, make_hill_heights(37, 21).into_iter().map(|height| f64::from(height) + shift), kind);
        for (compression, predictor) in [(1, 1), (32773, 1), (5, 1), (5, 2), (8, 1), (8, 2), (8, 3), (50000, 3)] {
            for (big_endian, tiled) in [(false, false), (false, true), (true, false), (true, true)] {
                if is_float || predictor != 3 {
                    files.push(Tiff { compression, predictor, big_endian, tiled, ..plain.clone() });
                }
            }
        }
    }
    files
}

#[test]
fn every_encoding_decodes_to_the_same_heights() {
    for tiff in make_tiffs_in_every_encoding() {
        let actual = read_file("map.tif", tiff.to_bytes());
        assert!(
            actual.map.in_metres && actual.size == [37, 21] && actual.heights == to_heights(tiff.values.clone()),
            "{tiff:?}"
        );
        actual.assert_windows_agree();
    }
}

#[test]
fn angular_unit_of_grads_is_converted_to_degrees() {
    let tiff = Tiff::new(2, [1000; 4], SampleType::I16)
        .with_georeference([0.0, 0.0], [0.001, 0.001])
        .with_geo_keys(&[(1024, 2), (2054, 9105)]);
    read_file("map.tif", tiff.to_bytes()).assert_spacing(0.9 * 111.319, 0.9 * 110.574);
}

#[test]
fn sparse_tile_is_nodata_or_zero_as_in_gdal() {
    for compression in [1, 8] {
        let tiff = Tiff { tiled: true, sparse: Some(1), compression, ..Tiff::new(32, [7.0; 32 * 16], SampleType::I16) };
        let make_expected = |missing| [[Some(7.0); 16], [missing; 16]].concat().repeat(16);
        assert_eq!(read_file("map.tif", tiff.to_bytes()).heights, make_expected(Some(0.0)));
        assert_eq!(
            read_file("map.tif", tiff.with_tag(NODATA, TagValue::Text("-9999")).to_bytes()).heights,
            make_expected(None)
        );
    }
}

#[test]
fn min_is_white_does_not_invert_heights() {
    for kind in [SampleType::U16, SampleType::I16, SampleType::F32] {
        let tiff = Tiff::new(2, [1, 2, 3, 400], kind).with_tag(262, TagValue::Shorts(vec![0]));
        assert_eq!(read_file("map.tif", tiff.to_bytes()).heights, to_heights([1, 2, 3, 400]));
    }
}

#[test]
fn scale_and_offset_apply_after_nodata_detection() {
    let metadata = r#"<GDALMetadata><Item name="OFFSET" sample="0" role="offset">-100</Item>
        <Item name="SCALE" sample="0" role="scale">0.25</Item></GDALMetadata>"#;
    let tiff = Tiff::new(2, [0, 4, 800, 9], SampleType::U16).with_tag(NODATA, TagValue::Text("9"));
    let expected = [Some(-100.0), Some(-99.0), Some(100.0), None];
    assert_eq!(
        read_file("map.tif", tiff.clone().with_tag(METADATA, TagValue::Text(metadata)).to_bytes()).heights,
        expected
    );

    let directory = TestDirectory::new();
    let sidecar =
        r#"<PAMDataset><PAMRasterBand band="1"><Offset>-100</Offset><Scale>0.25</Scale></PAMRasterBand></PAMDataset>"#;
    directory.write("map.tif.aux.xml", sidecar);
    assert_eq!(
        DecodedRaster::from_paths(&[directory.write("map.tif", tiff.to_bytes())], &Default::default()).unwrap().heights,
        expected
    );
}

#[test]
fn nodata_sentinels_are_excluded_from_heights_and_statistics() {
    let cases = [
        (f64::NAN, None, SampleType::F32),
        (f64::NEG_INFINITY, None, SampleType::F32),
        (-32768.0, Some("-32768"), SampleType::I16),
        (32767.0, Some("32767"), SampleType::I16),
        (-3.4e38, Some("-3.4e38"), SampleType::F32),
        (f32::MIN.into(), Some("-3.40282e+38"), SampleType::F32),
        (f64::MIN, Some("-1.7976931348623157e+308"), SampleType::F64),
        (-9999.9, Some("-9999.9"), SampleType::F32),
        (-32768.0, None, SampleType::I16),
        (-32768.0, None, SampleType::F32),
    ];
    for (nodata, declared, kind) in cases {
        let mut tiff = Tiff::new(5, (0..25).map(|index| if index == 12 { nodata } else { 100.0 }), kind);
        tiff.tags.extend(declared.map(|text| (NODATA, TagValue::Text(text))));
        let actual = read_file("map.tif", tiff.to_bytes());
        let statistics = actual.map.statistics().unwrap();
        assert_eq!(
            (statistics.min, statistics.max, statistics.mean, statistics.voids, actual.heights[12]),
            (100.0, 100.0, 100.0, 1, None),
            "{nodata}"
        );
    }
}

#[test]
fn spacing_is_ground_distance_in_every_crs() {
    let read_grid = |corner, cell, keys: &[_]| {
        read_file(
            "map.tif",
            Tiff::new(4, [1000; 16], SampleType::I16).with_georeference(corner, cell).with_geo_keys(keys).to_bytes(),
        )
    };
    read_grid([10.0, 60.0], [1.0 / 3600.0; 2], &[(1024, 2), (2048, 4326)]).assert_spacing(15.5, 30.948);
    // Web Mercator has a scale factor of 2 at 60 N, and applies spherical formulas to the ellipsoid.
    read_grid([0.0, 8_399_738.0], [30.0; 2], &[(1024, 1), (3072, 3857)]).assert_spacing(15.038, 15.013);
    // UTM has a scale factor of 0.9996 on its central meridian.
    read_grid([500_000.0, 4e6], [10.0, 25.0], &[(1024, 1), (3072, 32611)]).assert_spacing(10.004, 25.01);
    read_grid([1.64e6, 8e5], [100.0; 2], &[(1024, 1), (3072, 2242)]).assert_spacing(30.48, 30.48);
    read_grid([1e6, 8e5], [100.0; 2], &[(1024, 1), (3072, 32767), (3076, 9002)]).assert_spacing(30.48, 30.48);
}

#[test]
fn heights_in_feet_are_converted_to_metres() {
    let make_file = |keys: &[_]| Tiff::new(2, [1000; 4], SampleType::I16).with_geo_keys(keys).to_bytes();
    assert_eq!(read_file("map.tif", make_file(&[(3072, 32611), (4099, 9002)])).heights[0], Some(304.8));
    assert_eq!(read_file("map.tif", make_file(&[(3072, 32611), (4096, 6360)])).heights[0], Some(304.8006));
    assert_eq!(read_file("map.tif", make_file(&[(3072, 2242), (4096, 5703)])).heights[0], Some(1000.0));

    let undeclared = read_file("map.tif", make_file(&[(3072, 2242)]));
    assert!(undeclared.heights[0] == Some(304.8006) && undeclared.map.notes[0].contains("--z-units"));
    let options = ReadOptions { z_units: Some(ZUnits::Metres), ..Default::default() };
    assert_eq!(read_file_with("map.tif", make_file(&[(3072, 2242)]), &options).unwrap().heights[0], Some(1000.0));
}

#[test]
fn flipped_or_mirrored_grid_is_normalized_to_north_up() {
    let stored = Tiff::new(3, [1, 2, 3, 4, 5, 6], SampleType::I16);
    for (cell, expected, north_west) in [
        ([10.0, -10.0], [4, 5, 6, 1, 2, 3], [1005.0, 2015.0]),
        ([-10.0, 10.0], [3, 2, 1, 6, 5, 4], [975.0, 1995.0]),
        ([-10.0, -10.0], [6, 5, 4, 3, 2, 1], [975.0, 2015.0]),
    ] {
        let actual = read_file("map.tif", stored.clone().with_georeference([1000.0, 2000.0], cell).to_bytes());
        assert_eq!(actual.heights, to_heights(expected));
        actual.assert_windows_agree();
        assert_eq!(actual.map.georeference.unwrap().coordinates(DVec2::ZERO), north_west.into());
    }
}

#[test]
fn tiff_without_georeference_has_normalized_heights() {
    let actual =
        read_file("map.tif", Tiff { tags: Vec::new(), ..Tiff::new(2, [0, 65535], SampleType::U16) }.to_bytes());
    assert!(!actual.map.in_metres && actual.map.spacing.is_none() && actual.heights == to_heights([0, 1]));
}

#[test]
fn unsupported_codec_error_includes_a_hint() {
    assert_rejected(
        "map.tif",
        Tiff { compression: 50002, ..Tiff::new(2, [0; 4], SampleType::F32) }.to_bytes(),
        &["gdal_translate"],
    );
}
