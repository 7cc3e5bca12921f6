//! LERC, WebP, files with a `.hdr`, layered EXRs, tables as people type them, and formats that have no reader.

use cuesta::Encoding;
use image::{ImageFormat, Rgb, RgbImage};

use super::tiff_writer::{SampleType, TagValue, Tiff};
use super::*;

#[test]
fn lerc_and_internal_masks_from_gdal_are_read() {
    let expected: Vec<_> =
        (0..800).map(|index| (index != 165).then_some((1000 + 3 * (index % 40) - 7 * (index / 40)) as f32)).collect();
    for name in ["lerc-zstd-float", "lerc-deflate-int16-strips", "mask-after-overviews"] {
        let actual =
            DecodedRaster::from_paths(&[format!("tests/data/{name}.tif").into()], &Default::default()).unwrap();
        assert_eq!(actual.heights, expected, "{name}");
        actual.assert_windows_agree();
    }
}

#[test]
fn lossless_webp_holds_terrain_rgb() {
    let image = RgbImage::from_fn(2, 1, |x, _| Rgb([1, 134, 160 + 50 * x as u8]));
    let options = ReadOptions { encoding: Some(Encoding::Mapbox), ..Default::default() };
    assert_eq!(
        read_file_with("tile.webp", images::encode_image(image, ImageFormat::WebP), &options).unwrap().heights,
        to_heights([0, 5])
    );
}

#[test]
fn header_files_describe_bil_flt_and_envi() {
    let floats: Vec<u8> = [1.0_f32, 2.0, 3.0, -5.0].iter().flat_map(|value| value.to_le_bytes()).collect();
    let integers = [1, 2, 3, -5_i16 as u16];
    let bil = "BYTEORDER M\r\nNROWS 2\r\nNCOLS 2\r\nNBITS 16\r\nPIXELTYPE SIGNEDINT\r\nNODATA -5\r\n\
               ULXMAP 500015\r\nULYMAP 4000045\r\nXDIM 30\r\nYDIM 30";
    let flt = "ncols 2\nnrows 2\nxllcorner 500000\nyllcorner 4000000\ncellsize 30\nNODATA_value -5\nbyteorder LSBFIRST";
    let envi = "ENVI\nsamples = 2\nlines = 2\ndata type = 2\nbyte order = 0\ndata ignore value = -5\n\
                map info = {UTM, 1, 1, 500000, 4000060,\n 30, 30, 11, North}";
    for (name, header_name, header, samples) in [
        ("map.bil", "map.hdr", bil, encode_big_endian(&integers)),
        ("MAP.FLT", "MAP.HDR", flt, floats),
        ("map.dat", "map.hdr", envi, encode_little_endian(&integers)),
    ] {
        let directory = TestDirectory::new();
        directory.write(header_name, header);
        let actual = DecodedRaster::from_paths(&[directory.write(name, samples)], &Default::default()).unwrap();
        assert_eq!(actual.heights, [Some(1.0), Some(2.0), Some(3.0), None], "{name}");
        assert_eq!(
            actual.map.georeference.unwrap().coordinates(DVec2::ZERO),
            DVec2::new(500_015.0, 4_000_045.0),
            "{name}"
        );
    }
    assert_rejected("map.bil", [0; 8], &[".hdr"]);
}

#[test]
fn exr_height_layer_is_chosen_by_name() {
    let (heights, other) = ([1.0, 2.0, 3.0, 4.0], [0.5; 4]);
    for name in ["Height.Y", "elevation", "terrain.Displacement.R"] {
        let file = images::encode_exr(&[("Albedo.R", other), ("Albedo.G", other), (name, heights), ("wear.Y", other)]);
        assert_eq!(read_file("map.exr", file).heights, to_heights(heights), "{name}");
    }
    assert_rejected(
        "map.exr",
        images::encode_exr(&[("first.Y", heights), ("second.Y", other)]),
        &["ambiguous", "second.Y"],
    );
}

#[test]
fn latitude_first_points_give_the_same_grid() {
    let list_points = |format_line: fn(f64, f64, i32) -> String| {
        let point =
            |index: i32| format_line(-121.0 + 0.001 * f64::from(index % 3), 46.0 - 0.001 * f64::from(index / 3), index);
        (0..6).map(point).collect::<String>()
    };
    for text in [list_points(|x, y, z| format!("{x} {y} {z}\n")), list_points(|x, y, z| format!("{y},{x},{z}\n"))] {
        let actual = read_file("map.xyz", text);
        assert_eq!((actual.size, &actual.heights), ([3, 2], &to_heights(0..6)));
        actual.assert_spacing(77.46, 111.15);
    }
}

#[test]
fn text_with_irregular_cells_is_read() {
    let header = "ncols 2\nnrows 2\nxllcorner 500000\nyllcorner 4000000\ncellsize 30\n";
    let with_null = read_file("map.asc", format!("{header}NODATA_value NULL\n1 NULL\n3 4"));
    assert_eq!(with_null.heights, [Some(1.0), None, Some(3.0), Some(4.0)]);
    assert_eq!(
        read_file("map.asc", format!("{header}1,5\n2,25\n3,0\n-4,5\n")).heights,
        to_heights([1.5, 2.25, 3.0, -4.5])
    );
    let table = "name;x;y;z\nOld mill;500000;4000030;1\nb;500030;4000030;2\nc;500000;4000000;3\nTop of the hill;500030;4000000;4";
    assert_eq!(read_file("map.csv", table).heights, to_heights(1..5));
}

#[test]
fn raw_file_with_2_to_1_aspect_is_not_read_as_16_bit_square() {
    let floats: Vec<u8> =
        make_hill_heights(128, 64).into_iter().flat_map(|height| (f32::from(height) / 7.0).to_le_bytes()).collect();
    assert_rejected("map.raw", &floats, &["--raw-size"]);
    let bytes: Vec<u8> = make_hill_heights(128, 64).into_iter().map(|height| (height / 40) as u8).collect();
    assert_rejected("map.raw", &bytes, &["--raw-size"]);
}

#[test]
fn formats_without_a_reader_name_the_conversion_command() {
    let palette = Tiff::new(2, [0, 1, 1, 0], SampleType::U8)
        .with_tag(262, TagValue::Shorts(vec![3]))
        .with_tag(320, TagValue::Shorts(vec![0; 768]));
    let files: [(&str, &[u8]); 9] = [
        ("map.nc", b"CDF\x01"),
        ("map.dt2", b"UHL1"),
        ("map.dem", b"  1  2  3"),
        ("map.img", b"EHFA_HEADER_TAG"),
        ("map.gpkg", b"SQLite format 3\0"),
        ("map.txt", b"DSAA\n2 2\n0 1\n0 1\n0 1\n0 1 1 0"),
        ("map.vrt", b"<VRTDataset rasterXSize=\"2\">"),
        ("map.jp2", b"\0\0\0\x0cjP  "),
        ("map.tif", &palette.to_bytes()),
    ];
    files.into_iter().for_each(|(name, bytes)| assert_rejected(name, bytes, &["gdal_translate"]));
}
