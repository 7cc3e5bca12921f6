use super::*;

fn make_size_options(width: u32, height: u32) -> ReadOptions {
    ReadOptions { raw_size: Some([width, height]), ..make_range_options(0.0, 65535.0) }
}

#[test]
fn non_square_raw_file_requires_raw_size() {
    let file = encode_little_endian(&[1, 2, 3, 4, 5, 6]);
    assert_rejected("map.raw", &file, &["12 bytes", "--raw-size"]);
    let actual = read_file_with("map.raw", &file, &make_size_options(3, 2)).unwrap();
    assert!(actual.size == [3, 2] && actual.heights == to_heights([1, 2, 3, 4, 5, 6]));
    assert!(read_file_with("map.r16", &file, &make_size_options(3, 1)).unwrap_err().to_string().contains("12 bytes"));
}

#[test]
fn non_square_raw_file_with_square_sample_count_requires_raw_size() {
    for (width, height) in [(256, 64), (64, 256)] {
        assert_rejected("map.r16", encode_little_endian(&make_hill_heights(width, height)), &["--raw-size"]);
    }
}

#[test]
fn signed_samples_are_detected_and_do_not_wrap() {
    let heights: Vec<i16> = (0..64 * 64).map(|index| (index % 64 - 32) * 10 + index / 64).collect();
    let file = encode_little_endian(bytemuck::cast_slice(&heights));
    let actual = read_file("coast.raw", &file);
    assert!(actual.heights == to_heights(heights) && actual.map.notes[0].contains(".r16"));
    assert_eq!(
        read_file_with("coast.r16", &file, &make_range_options(0.0, 65535.0)).unwrap().heights[0],
        Some(65536.0 - 320.0)
    );
}

#[test]
fn valid_square_raw_files_pass_layout_heuristics() {
    let mut rng = fastrand::Rng::with_seed(3);
    let make_grid =
        |get_height: &dyn Fn(u16, u16) -> u16| (0..64 * 64).map(|index| get_height(index % 64, index / 64)).collect();
    let grids: [Vec<u16>; 8] = [
        make_hill_heights(64, 64),
        make_grid(&|_, _| 7),
        make_grid(&|x, _| 1000 * x),
        make_grid(&|_, y| y),
        make_grid(&|x, _| if x < 32 { 0 } else { 60000 }),
        make_grid(&|x, y| 256 * (x + 2 * y)),
        make_grid(&|x, y| if (x, y) == (9, 9) { 65535 } else { 100 }),
        (0..64 * 64).map(|_| rng.u16(..)).collect(),
    ];
    for heights in grids {
        assert_eq!(
            read_file_with("map.raw", encode_little_endian(&heights), &make_range_options(0.0, 65535.0))
                .unwrap()
                .heights,
            to_heights(heights)
        );
    }
}

#[test]
fn wrong_byte_order_produces_an_error_or_warning() {
    let gentle: Vec<u16> = (0..64 * 64).map(|index| 3000 + index % 64 * 3 + index / 64 * 5).collect();
    for heights in [make_hill_heights(64, 64), make_hill_heights(9, 9), gentle] {
        let encode_floats =
            |scale: f32| heights.iter().flat_map(|&height| (f32::from(height) * scale).to_be_bytes()).collect();
        let files = [("map.raw", encode_big_endian(&heights), 65535.0), ("map.r32", encode_floats(1.0), 1.0)];
        for (name, file, max_height) in files {
            assert_rejected(name, &file, &["--big-endian"]);
            let make_options =
                |big_endian| ReadOptions { big_endian: Some(big_endian), ..make_range_options(0.0, max_height) };
            assert_eq!(read_file_with(name, &file, &make_options(true)).unwrap().heights, to_heights(heights.clone()));
            assert!(read_file_with(name, &file, &make_options(false)).unwrap().map.notes[0].contains("--big-endian"));
        }
        assert_rejected("map.r32", encode_floats(1e-4), &["--big-endian"]);
    }
}

#[test]
fn raw_size_determines_sample_bit_depth() {
    let options = ReadOptions { raw_size: Some([2, 1]), ..Default::default() };
    let floats = [0.2_f32.to_le_bytes(), 1.0_f32.to_le_bytes()].concat();
    for file in [vec![51, 255], encode_little_endian(&[13107, 65535]), floats] {
        assert_eq!(read_file_with("MAP.RAW", file, &options).unwrap().heights, to_heights([0.2, 1.0]));
    }
}

#[test]
fn windowed_reads_of_wide_raw_file_match_full_read() {
    read_file_with("map.r16", encode_little_endian(&make_hill_heights(5000, 6)), &make_size_options(5000, 6))
        .unwrap()
        .assert_windows_agree();
}

#[test]
fn srtm_tile_is_georeferenced_by_name_in_any_container() {
    let mut heights = make_hill_heights(121, 121);
    heights[..2].copy_from_slice(&[-32768_i16 as u16, -4000_i16 as u16]);
    let file = encode_big_endian(&heights);
    let zipped =
        encode_zip(&[("__MACOSX/._S60W010.hgt", b"junk"), ("preview.png", b"junk"), ("tiles/S60W010.hgt", &file)]);
    for (name, file) in
        [("S60W010.hgt", file.clone()), ("s60w010.SRTMGL3.HGT.gz", encode_gzip(&file)), ("download.zip", zipped)]
    {
        let actual = read_file(name, file);
        assert_eq!(actual.heights[..3], [None, Some(-4000.0), Some(heights[2].into())]);
        actual.assert_spacing(472.0, 928.4);
        assert_eq!(actual.map.georeference.unwrap().describe(DVec2::ZERO), "59.00000° S, 10.00000° W");
    }
    let unreferenced = read_file("tile.hgt", &file).map;
    assert!(unreferenced.spacing.is_none() && unreferenced.notes[0].contains("--spacing"));
}

#[test]
fn invalid_read_options_and_windows_are_rejected() {
    let file = encode_little_endian(&[1; 4]);
    let make_spacing_options = |metres| ReadOptions { spacing: Some([1.0, metres]), ..Default::default() };
    for options in [
        make_spacing_options(0.0),
        make_spacing_options(f64::NAN),
        make_spacing_options(1e300),
        make_range_options(5.0, 5.0),
        make_range_options(0.0, f64::INFINITY),
        make_size_options(0, 4),
        make_size_options(!0, !0),
    ] {
        assert!(read_file_with("map.raw", &file, &options).is_err(), "{options:?}");
    }
    let raster = read_file("map.raw", &file).map.raster;
    assert!(raster.read(UVec2::ONE, UVec2::splat(2), &mut [0.0; 4]).is_err());
    assert!(raster.read(UVec2::ZERO, UVec2::splat(2), &mut [0.0; 3]).is_err());
}

#[test]
fn cache_key_depends_on_file_and_options() {
    let directory = TestDirectory::new();
    let path = directory.write("map.raw", [1; 8]);
    let get_cache_key = |options: &ReadOptions| Elevation::open(&[&path], options).unwrap().cache_key;
    let first = get_cache_key(&make_range_options(0.0, 1.0));
    assert_eq!(first, get_cache_key(&make_range_options(0.0, 1.0)));
    assert_ne!(first, get_cache_key(&make_range_options(0.0, 2.0)));
    std::fs::rename(directory.write("new.raw", [2; 8]), &path).unwrap();
    assert_ne!(first, get_cache_key(&make_range_options(0.0, 1.0)));
}
