use cuesta::XyUnits;

use super::*;

pub const GRID: &str = "ncols 3\nnrows 2\nxllcorner 300000\nyllcorner 5000000\ncellsize 2.5\nNODATA_value -1\n\
                        1.5 2.25 -1\n-4 1234.5 6\n";
pub const POINTS: &str = "300001.25 5000003.75 1.5\n300003.75 5000003.75 2.25\n\
                          300001.25 5000001.25 -4\n300003.75 5000001.25 1234.5\n300006.25 5000001.25 6\n";

/// Variants of `text` with the delimiters, decimal separators, line endings and encodings that common programs write.
fn make_format_variants(text: &str) -> Vec<Vec<u8>> {
    let quoted =
        |text: &str| text.lines().map(|line| format!("\"{}\"\n", line.replace(' ', "\",\""))).collect::<String>();
    let commas = text.replace('.', ",");
    let utf16 = format!("\u{feff}{}", text.replace(' ', "\t")).encode_utf16().flat_map(u16::to_le_bytes).collect();
    let texts = [
        text.to_owned(),
        text.to_uppercase(),
        text.trim_end().to_owned(),
        format!("\u{feff}{}", text.replace('\n', "\r\n")),
        text.replace('\n', "\r"),
        text.replace(' ', "   ").replace('\n', " \n\n  "),
        text.replace(' ', ","),
        text.replace(' ', ", "),
        text.replace(' ', "\t").replace('\n', "\t\n\t"),
        commas.replace(' ', ";").replace("1234,5", "1\u{a0}234,5"),
        text.replace(' ', ",").replace('\n', ",,\n,,,\n"),
        text.replace("1234.5", "1,234.5").replace(' ', "\t"),
        text.replace("1234.5", "1.2345E+03").replace('-', "−"),
        commas.replace(' ', ";").replace("1234,5", "1.234,5"),
        quoted(text),
        quoted(&commas),
        commas,
        format!("Survey of the north field\n# 2 crews, 3 days\n{text}"),
    ];
    texts.into_iter().map(String::into_bytes).chain([utf16]).collect()
}

#[track_caller]
fn assert_matches_reference_grid(name: &str, file: &[u8]) {
    let text = String::from_utf8_lossy(file);
    let actual = read_file_with(name, file, &Default::default()).unwrap_or_else(|error| panic!("{error} in\n{text}"));
    assert_eq!(actual.heights, [Some(1.5), Some(2.25), None, Some(-4.0), Some(1234.5), Some(6.0)], "{text}");
    actual.assert_spacing(2.5, 2.5);
    assert_eq!(actual.map.georeference.unwrap().coordinates(DVec2::ZERO), DVec2::new(300001.25, 5000003.75), "{text}");
}

#[test]
fn ascii_grid_parses_identically_in_all_format_variants() {
    let centered = GRID.replace("corner 300000", "center 300001.25").replace("corner 5000000", "center 5000001.25");
    let wrapped = GRID.replace("2.25 -1\n-4 ", "\n2.25 -1 -4\n").replace("cellsize 2.5", "dy 2.5\ndx 2.5");
    let undeclared = GRID.replace("NODATA_value -1\n", "").replace("-1", "-9999");
    for file in make_format_variants(GRID)
        .into_iter()
        .chain([centered, wrapped, undeclared, GRID.replace("-1", "nan")].map(Vec::from))
    {
        assert_matches_reference_grid("map.asc", &file);
    }
}

/// Text is parsed in chunks of 256 KiB.
#[test]
fn multi_chunk_files_preserve_order_and_line_numbers() {
    let heights: Vec<_> = (0..400 * 300).map(|index| Some(index as f32)).collect();
    let grid = (0..400 * 300).map(|index| index.to_string());
    let points = (0..400 * 300).map(|index| format!("{} {} {index}", 1000 + index % 400, 1000 - index / 400));
    for (name, header, lines) in [
        ("map.asc", "ncols 400\r\nnrows 300\r\ncellsize 1", grid.collect::<Vec<_>>()),
        ("map.xyz", "# a survey\r\n\r\nx y z", points.collect()),
    ] {
        let text = format!("{header}\r\n{}", lines.join("\r\n"));
        assert!(read_file_with(name, text.as_bytes(), &Default::default()).unwrap().heights == heights);
        let corrupt = text.replace("70000\r", "7oooo\r").replace("110000\r", "11oooo\r");
        let message = read_file_with(name, corrupt.as_bytes(), &Default::default()).err().unwrap().to_string();
        assert!(message.contains("line 70004: \"7oooo\""), "{message}");
    }
}

#[test]
fn xyz_points_parse_identically_in_all_format_variants_and_orders() {
    let reversed: String = POINTS.lines().rev().map(|line| format!("{line}\n")).collect();
    let reorder = |line: &str| format!("7 {}\n", line.rsplit(' ').collect::<Vec<_>>().join(" "));
    let reordered: String = POINTS.lines().map(reorder).collect();
    let with_nodata = format!("{POINTS}300006.25 5000003.75 -9999\n");
    for text in [
        POINTS.into(),
        reversed,
        with_nodata,
        format!("x y z\n{POINTS}"),
        format!("id elevation northing easting\n{reordered}"),
    ] {
        make_format_variants(&text).iter().for_each(|file| assert_matches_reference_grid("map.xyz", file));
    }
    assert_matches_reference_grid("map.txt", format!("# id z y x\n{reordered}").as_bytes());
}

/// Formats `POINTS` under `header`. Each `x`, `y` and `z` in `row` is replaced by that coordinate of the point.
fn format_table(header: &str, row: &str) -> String {
    let row = |line: &str| {
        let values: Vec<_> = line.split(' ').collect();
        format!("{}\n", row.replace('x', values[0]).replace('y', values[1]).replace('z', values[2]))
    };
    format!("{header}\n{}", POINTS.lines().map(row).collect::<String>())
}

#[test]
fn csv_header_selects_columns_for_common_gis_exports() {
    for (header, row) in [
        ("X,Y,fid,VALUE", "x,y,1,z"),
        ("X,Y,id,srtm_1km", "x,y,1,z"),
        ("y,x,band,spatial_ref,band_data", "y,x,1,0,z"),
        ("\"\",\"x\",\"y\",\"layer\"", "\"1\",x,y,z"),
        ("OBJECTID,pointid,grid_code,POINT_X,POINT_Y", "1,1,z,x,y"),
        ("YCoord,XCoord,Elevation", "y,x,z"),
        ("x (m) y (m) z (m) error", "x y z 0.5"),
        ("x,y,band", "x,y,z"),
        ("x_val,y_val,slope,DEM", "x,y,1,z"),
        ("X,Y,fid,srtm\n300006.25,5000003.75,1,", "x,y,1,z"),
        ("x,y\n300006.25,5000003.75,", "x,y,z"),
    ] {
        assert_matches_reference_grid("map.csv", format_table(header, row).as_bytes());
    }
    let with_bom = format!("\u{feff}{}", format_table("x,y,z", "x,y,z"));
    assert_matches_reference_grid("joined.csv", with_bom.repeat(2).as_bytes());
    assert_rejected("map.csv", format_table("x,y,ground,dem_error", "x,y,z,1"), &["ground, dem_error", "call it z"]);
    assert!(
        read_file("map.csv", format_table("a,b,c", "x,y,z")).map.notes[0].contains("(a,b,c) are taken as x, y and z")
    );
}

#[test]
fn unit_in_column_header_is_applied() {
    for (header, spacing) in [("x,y,elevation (ft)", 2.5), ("Easting_ft,Northing_ft,Elev_ft", 0.762)] {
        let actual = read_file("map.csv", format_table(header, "x,y,z"));
        assert!((actual.heights[4].unwrap() - 1234.5 * 0.3048).abs() < 1e-3, "{header}");
        actual.assert_spacing(spacing, spacing);
    }
    read_file("map.csv", "x (m),y (m),z\n10,10,1\n10.5,10,2\n10,10.5,3\n10.5,10.5,4").assert_spacing(0.5, 0.5);
}

#[test]
fn decimal_separator_is_detected_in_mostly_integer_data() {
    let zero_rows: String = (0..1999).map(|index| format!("{};{};0\n", 1000 + index % 40, 2000 - index / 40)).collect();
    assert_eq!(read_file("map.csv", format!("{zero_rows}1039;1951;421,25")).heights[1999], Some(421.25));
    assert_eq!(
        read_file("map.csv", "0;5;990.000\n5;5;998.000\n0;0;1.005\n5;0;1.010").heights,
        to_heights([990.0, 998.0, 1.005, 1.01])
    );
    assert_eq!(
        read_file("map.csv", "0;5;990\n5;5;998\n0;0;1.005\n5;0;1.010").heights,
        to_heights([990, 998, 1005, 1010])
    );
}

#[test]
fn rounded_geographic_coordinates_form_a_regular_grid() {
    let point =
        |i: u32| format!("{:.5} {:.5} {i}\n", 10.0 + f64::from(i % 300) / 3600.0, 60.0 - f64::from(i / 300) / 3600.0);
    let actual = read_file("map.xyz", (0..300 * 100).map(point).collect::<String>());
    assert_eq!(actual.heights, to_heights(0..300 * 100));
    actual.assert_spacing(15.506, 30.948);
}

#[test]
fn malformed_or_ambiguous_text_is_rejected_with_line_number() {
    assert_rejected("map.asc", GRID.replace("2.25", "2.2S"), &["line 7", "2.2S"]);
    assert_rejected("map.asc", GRID.replace("1.5 2", "1.S 2"), &["line 7", "1.S"]);
    assert_rejected("matrix.csv", format!("{}43\n", "41,".repeat(23)).repeat(8), &["24 values", "gdal_translate"]);
    assert_rejected("map.asc", GRID.replace(" 6\n", "\n"), &["5 values"]);
    assert_rejected("map.asc", GRID.replace("cellsize 2.5\n", ""), &["cellsize"]);
    assert_rejected("map.xyz", POINTS.replacen("300001.25", "#REF!", 1), &["line 1", "#REF!"]);
    assert_rejected("map.xyz", format!("{POINTS}300001.25 5000003.75 9\n"), &["two heights"]);
    assert_rejected("map.xyz", "0;0;1,234\n5;0;1,250\n0;5;1,300\n5;5;1,310\n", &["line 1", "decimals or thousands"]);
    assert_rejected("map.xyz", "0;0;1\n5;0;2 5\n0;5;3\n5;5;4\n", &["line 2", "2 5"]);
    let mut rng = fastrand::Rng::with_seed(5);
    let cloud: String = (0..200).map(|_| format!("{} {} 5\n", 1e3 * rng.f64(), 1e3 * rng.f64())).collect();
    assert_rejected("cloud.xyz", cloud, &["regular grid"]);
}

fn format_grid(x: f64, y: f64, cell: f64) -> String {
    format!("ncols 2\nnrows 2\nxllcorner {x}\nyllcorner {y}\ncellsize {cell}\n100 100\n100 100\n")
}

#[test]
fn cell_size_in_degrees_is_not_interpreted_as_metres() {
    let inferred = read_file("map.asc", format_grid(-105.5, 40.0, 0.00083));
    inferred.assert_spacing(70.88, 92.16);
    assert!(inferred.map.notes[0].contains("--xy-units"));
    assert_rejected("map.asc", format_grid(0.0, 0.0, 0.00083), &["--xy-units"]);
    assert_rejected("map.asc", format_grid(20.0, 40.0, 0.5), &["--xy-units"]);
    read_file("map.asc", format_grid(0.0, 0.0, 0.5)).assert_spacing(0.5, 0.5);
    read_file("map.asc", format_grid(4e5, 3e5, 0.01)).assert_spacing(0.01, 0.01);

    let make_options = |units| ReadOptions { xy_units: Some(units), ..Default::default() };
    read_file_with("map.asc", format_grid(20.0, 40.0, 0.5), &make_options(XyUnits::Feet))
        .unwrap()
        .assert_spacing(0.1524, 0.1524);
    assert!(read_file_with("map.asc", format_grid(4e5, 3e5, 30.0), &make_options(XyUnits::Degrees)).is_err());
}

#[test]
fn prj_file_sets_horizontal_unit() {
    let geographic = r#"GEOGCS["WGS 84",DATUM["D",SPHEROID["S",6378137.0,298.257223563]],UNIT["Degree",0.0174532925]]"#;
    let feet =
        format!(r#"PROJCS["Plane",{geographic},PROJECTION["Transverse_Mercator"],UNIT["Foot_US",0.3048006096]]"#);
    let mercator = format!(r#"PROJCS["M",{geographic},PROJECTION["Mercator"],UNIT["Meter",1.0]]"#);
    for (prj, grid, [x, y]) in [
        (geographic, format_grid(20.0, -0.25, 0.25), [27829.0, 27644.0]),
        (&feet, format_grid(1e4, 2e5, 10.0), [3.048, 3.048]),
        (&mercator, format_grid(0.0, 8_362_699.0, 10.0), [5.013, 5.013]),
    ] {
        let directory = TestDirectory::new();
        directory.write("map.prj", prj);
        DecodedRaster::from_paths(&[directory.write("map.asc", &grid)], &Default::default())
            .unwrap()
            .assert_spacing(x, y);
        read_file("map.zip", encode_zip(&[("map.asc", grid.as_bytes()), ("map.prj", prj.as_bytes())]))
            .assert_spacing(x, y);
    }
}
