use super::tiff_writer::{SampleType, Tiff};
use super::*;

fn read_mosaic(files: &[(&str, Vec<u8>)]) -> Result<DecodedRaster> {
    let directory = TestDirectory::new();
    DecodedRaster::from_paths(
        &files.iter().map(|(name, bytes)| directory.write(name, bytes)).collect::<Vec<_>>(),
        &Default::default(),
    )
}

#[test]
fn adjacent_srtm_tiles_share_edges_in_any_input_order() {
    let full_grid = make_hill_heights(21, 21);
    let encode_tile = |left: usize, top: usize| {
        encode_big_endian(
            &full_grid.chunks(21).skip(top).take(11).flat_map(|row| &row[left..left + 11]).copied().collect::<Vec<_>>(),
        )
    };
    for [west, east] in [["W001", "E000"], ["E179", "W180"]] {
        let names =
            [("S01", east), ("N00", west), ("S01", west), ("N00", east)].map(|(lat, lon)| format!("{lat}{lon}.hgt"));
        let tiles = [encode_tile(10, 10), encode_tile(0, 0), encode_tile(0, 10), encode_tile(10, 0)];
        let actual = read_mosaic(&names.iter().map(String::as_str).zip(tiles).collect::<Vec<_>>()).unwrap();
        assert!(actual.size == [21, 21] && actual.heights == to_heights(full_grid.clone()));
        actual.assert_spacing(11132.0, 11057.0);
        actual.assert_windows_agree();
    }
}

fn make_constant_tile(height: i16, corner: [f64; 2], cell: f64, epsg: u16) -> Vec<u8> {
    Tiff::new(2, [height; 4], SampleType::I16)
        .with_georeference(corner, [cell; 2])
        .with_geo_keys(&[(3072, epsg)])
        .to_bytes()
}

#[test]
fn missing_tile_is_nodata() {
    let actual = read_mosaic(&[
        ("b.tif", make_constant_tile(2, [5e5 + 20.0, 4e6 - 20.0], 10.0, 32611)),
        ("a.tif", make_constant_tile(1, [5e5, 4e6], 10.0, 32611)),
    ])
    .unwrap();
    let (a, b, gap) = ([Some(1.0); 2], [Some(2.0); 2], [None; 2]);
    assert_eq!(actual.heights, [a, gap, a, gap, gap, b, gap, b].concat());
    assert_eq!(actual.map.georeference.unwrap().coordinates(DVec2::ZERO), DVec2::new(5e5 + 5.0, 4e6 - 5.0));
}

#[test]
fn tile_that_cannot_be_joined_is_named() {
    let other = images::encode_gray_png(2, &[1; 4]);
    let message = read_mosaic(&[("a.tif", make_constant_tile(1, [5e5, 4e6], 10.0, 32611)), ("other.tif", other)])
        .unwrap_err()
        .to_string();
    assert!(message.contains("other.tif: "), "{message}");
    let far_apart = read_mosaic(&[
        ("a.tif", make_constant_tile(1, [5e5, 4e6], 10.0, 32611)),
        ("b.tif", make_constant_tile(1, [5e5, 9e6], 10.0, 32611)),
    ]);
    assert!(far_apart.unwrap_err().to_string().contains("limit"));
}

/// 20 x 20 samples of a plane that rises by 1 m for each 10 m east and 2 m for each 10 m north of `zero`.
fn make_sloping_tile(corner: [f64; 2], cell_size: f64, epsg: u16, zero: [f64; 2]) -> Vec<u8> {
    let first = DVec2::from(corner) - DVec2::from(zero) + DVec2::new(0.5, -0.5) * cell_size;
    let offsets = (0..400).map(|index| first + DVec2::new((index % 20).into(), (-index / 20).into()) * cell_size);
    let heights = offsets.map(|offset| offset.dot(DVec2::new(0.1, 0.2)));
    Tiff::new(20, heights, SampleType::F32)
        .with_georeference(corner, [cell_size; 2])
        .with_geo_keys(&[(3072, epsg)])
        .to_bytes()
}

/// Every sample with a height, by its coordinates.
fn list_samples(actual: &DecodedRaster) -> Vec<(DVec2, f64)> {
    let (grid, width) = (actual.map.georeference.as_ref().unwrap(), actual.size[0]);
    let locate = |index: u32| grid.coordinates(UVec2::new(index % width, index / width).as_dvec2());
    (0..).zip(&actual.heights).filter_map(|(index, height)| Some((locate(index), f64::from((*height)?)))).collect()
}

#[test]
fn tiles_of_two_resolutions_are_resampled_to_the_finest() {
    let zero = [5e5, 4e6];
    let coarse = make_sloping_tile([5e5 + 200.0, 4e6], 30.0, 32611, zero);
    let actual =
        read_mosaic(&[("coarse.tif", coarse), ("fine.tif", make_sloping_tile(zero, 10.0, 32611, zero))]).unwrap();
    assert_eq!(actual.size, [80, 60]);
    actual.assert_windows_agree();
    let samples = list_samples(&actual);
    assert_eq!(samples.len(), 20 * 20 + 60 * 60);
    for (position, height) in samples {
        // The outer half cell of the coarse tile has no neighbor to interpolate toward.
        let offset = position - DVec2::from(zero);
        let is_border = offset.x > 200.0 && ((offset.x - 500.0).abs() > 285.0 || (offset.y + 300.0).abs() > 285.0);
        let error = height - offset.dot(DVec2::new(0.1, 0.2));
        assert!(error.abs() < if is_border { 3.01 } else { 1e-3 }, "{error} at {offset}");
    }
}

#[test]
fn tiles_in_different_systems_lie_at_their_true_positions() {
    // The second tile's center in its own system and, from PROJ, in the first tile's.
    for (epsg, other_epsg, other_center, expected, tolerance) in [
        (32611, 32612, [229_890.7, 4_000_003.4], [770_000.0, 4e6], 2.0),
        (26911, 26711, [5e5, 4e6], [499_920.7, 4_000_197.2], 12.0),
        (26911, 6340, [5e5, 4e6], [5e5, 4e6], 0.01),
    ] {
        let make_level_tile = |height: i16, corner: [f64; 2], epsg| {
            Tiff::new(20, [height; 400], SampleType::I16)
                .with_georeference(corner, [10.0; 2])
                .with_geo_keys(&[(3072, epsg)])
                .to_bytes()
        };
        let first = make_level_tile(1, [expected[0] - 500.0, expected[1] + 100.0], epsg);
        let second = make_level_tile(2, [other_center[0] - 100.0, other_center[1] + 100.0], other_epsg);
        let samples = list_samples(&read_mosaic(&[("a.tif", first), ("b.tif", second)]).unwrap());
        let positions: Vec<_> = samples.iter().filter(|sample| sample.1 == 2.0).map(|sample| sample.0).collect();
        let center = positions.iter().sum::<DVec2>() / positions.len() as f64;
        assert!(positions.len().abs_diff(400) <= 20, "EPSG:{other_epsg} has {} samples", positions.len());
        assert!(center.distance(expected.into()) < tolerance, "EPSG:{other_epsg} is at {center}");
    }
}

#[test]
fn one_crs_in_several_spellings_joins_without_resampling() {
    for spelling in
        ["EPSG:32611", "+proj=utm +zone=11 +datum=WGS84", "Projection UTM\nZone 11\nDatum WGS84", crs::ESRI_UTM_11]
    {
        let directory = TestDirectory::new();
        directory.write("b.prj", spelling);
        let grid = "ncols 2\nnrows 2\nxllcorner 500020\nyllcorner 3999980\ncellsize 10\n2 3\n4 5";
        let paths =
            [directory.write("a.tif", make_constant_tile(1, [5e5, 4e6], 10.0, 32611)), directory.write("b.asc", grid)];
        let actual = DecodedRaster::from_paths(&paths, &Default::default()).unwrap();
        assert_eq!((actual.heights, actual.map.notes), (to_heights([1, 1, 2, 3, 1, 1, 4, 5]), vec![]), "{spelling}");
    }
}

#[test]
fn named_tile_layout_is_inferred_from_seams() {
    let full_grid = make_hill_heights(41, 41);
    for (side, stride, counts_north) in [(21, 20, false), (21, 20, true), (20, 20, false), (20, 20, true)] {
        let directory = TestDirectory::new();
        let write_tile = |index: usize| {
            let (x, y) = (index % 2, index / 2);
            let rows = full_grid.chunks(41).skip(y * stride).take(side);
            let values: Vec<_> = rows.flat_map(|row| &row[x * stride..][..side]).copied().collect();
            let name = format!("Island_X{x}_Y{}.png", if counts_north { 1 - y } else { y });
            directory.write(&name, images::encode_gray_png(side as u32, &values))
        };
        let actual =
            DecodedRaster::from_paths(&[3, 0, 2, 1].map(write_tile), &make_range_options(0.0, 65535.0)).unwrap();
        let expected = full_grid.chunks(41).take(side + stride).flat_map(|row| &row[..side + stride]).copied();
        assert_eq!(actual.heights, to_heights(expected), "side {side}, counts north: {counts_north}");
    }
}

#[test]
fn archive_member_is_read_with_its_sidecars() {
    let scale = br#"<PAMDataset><PAMRasterBand band="1"><Scale>0.5</Scale></PAMRasterBand></PAMDataset>"#;
    let members = [("in/a.tif", &*make_constant_tile(6, [5e5, 4e6], 10.0, 32611)), ("in/a.tif.aux.xml", scale)];
    assert_eq!(read_file("map.zip", encode_zip(&members)).heights, to_heights([3; 4]));
    assert_eq!(
        read_file("map.zip", encode_zip(&[("preview.jpg", b""), ("a.csv", text::POINTS.as_bytes())])).size,
        [3, 2]
    );

    let directory = TestDirectory::new();
    directory.write("map.prj", "Projection UTM\nUnits FEET");
    let compressed = directory.write("map.asc.gz", encode_gzip(text::GRID.as_bytes()));
    DecodedRaster::from_paths(&[compressed], &Default::default()).unwrap().assert_spacing(0.762, 0.762);
}

#[test]
fn file_size_limit_equals_heightmap_max_side() {
    let side = cuesta::Heightmap::MAX_SIDE;
    let open = |side| {
        read_file_with(
            "map.r8",
            vec![0; side as usize],
            &ReadOptions { raw_size: Some([side, 1]), ..Default::default() },
        )
    };
    assert!(open(side).is_ok() && open(side + 1).is_err());
}

#[test]
fn zones_without_wkt_are_not_joined_edge_to_edge() {
    let join_with_sidecars = |extension: &str, sidecar_extension: &str, content: &[u8], sidecars: [String; 2]| {
        let directory = TestDirectory::new();
        let paths = [0, 1].map(|index| {
            directory.write(&format!("{index}.{sidecar_extension}"), &sidecars[index]);
            directory.write(&format!("{index}.{extension}"), content)
        });
        DecodedRaster::from_paths(&paths, &Default::default())
    };
    let format_state_plane = |zone| format!("Projection STATEPLANE\nFipszone {zone}\nUnits FEET");
    let join_state_planes =
        |zones: [u32; 2]| join_with_sidecars("asc", "prj", text::GRID.as_bytes(), zones.map(format_state_plane));
    assert!(join_state_planes([403, 403]).is_ok());
    assert!(join_state_planes([403, 404]).unwrap_err().to_string().contains("coordinate system differs"));

    // The central meridians of neighboring zones are 540 km apart here.
    let format_header = |zone| {
        format!(
            "ENVI\nsamples = 2\nlines = 2\ndata type = 1\nmap info = {{UTM, 1, 1, 500000, 4000000, 10000, 10000, {zone}, North}}"
        )
    };
    let width = join_with_sidecars("dat", "hdr", &[1; 4], [11, 12].map(format_header)).unwrap().size[0];
    assert!((55..=57).contains(&width), "{width}");
}

#[test]
fn tiles_with_wider_columns_north_of_a_parallel_are_joined() {
    let make_tile = |height: i16, width: usize, north: f64| {
        let tiff = Tiff::new(width, vec![height; width * 6], SampleType::I16)
            .with_georeference([8.0, north], [0.06 / width as f64, 0.01]);
        tiff.with_geo_keys(&[(1024, 2), (2048, 4326)]).to_bytes()
    };
    let actual = read_mosaic(&[("north.tif", make_tile(2, 4, 50.06)), ("south.tif", make_tile(1, 6, 50.0))]).unwrap();
    assert_eq!((actual.size, actual.heights), ([6, 12], to_heights([[2; 36], [1; 36]].concat())));
}
