//! Coordinate systems and vertical units. The expected positions and distances are PROJ's and GeographicLib's.
//! `tools/check-crs` covers the whole registry.

use cuesta::Cache;
use cuesta::glam::Vec3Swizzles;

use super::tiff_writer::{SampleType, TagValue, Tiff};
use super::*;

pub const ESRI_UTM_11: &str = r#"PROJCS["WGS_1984_UTM_Zone_11N",GEOGCS["GCS_WGS_1984",DATUM["D_WGS_1984",
    SPHEROID["WGS_1984",6378137.0,298.257223563]],PRIMEM["Greenwich",0.0],UNIT["Degree",0.0174532925199433]],
    PROJECTION["Transverse_Mercator"],PARAMETER["False_Easting",500000.0],PARAMETER["False_Northing",0.0],
    PARAMETER["Central_Meridian",-117.0],PARAMETER["Scale_Factor",0.9996],PARAMETER["Latitude_Of_Origin",0.0],
    UNIT["Meter",1.0]]"#;
const WKT2_LUNAR_CYLINDRICAL: &str = r#"PROJCRS["Moon",BASEGEOGCRS["Moon",DATUM["Moon",ELLIPSOID["Moon",1737400,0,
    LENGTHUNIT["metre",1]]],PRIMEM["Reference",0,ANGLEUNIT["degree",0.0174532925199433]]],CONVERSION["Plate carree",
    METHOD["Equidistant Cylindrical",ID["EPSG",1028]],
    PARAMETER["Latitude of 1st standard parallel",0,ANGLEUNIT["degree",0.0174532925199433],ID["EPSG",8823]],
    PARAMETER["Longitude of natural origin",0,ANGLEUNIT["degree",0.0174532925199433],ID["EPSG",8802]]],
    CS[Cartesian,2],AXIS["(E)",east,LENGTHUNIT["metre",1]],AXIS["(N)",north,LENGTHUNIT["metre",1]]]"#;

/// A 3 x 3 grid of 100s with 10-unit cells around `center`, and one sidecar file.
fn read_with_sidecar(center: [f64; 2], name: &str, text: &str, options: &ReadOptions) -> Result<DecodedRaster> {
    let directory = TestDirectory::new();
    directory.write(name, text);
    let tiff =
        Tiff::new(3, [100; 9], SampleType::I16).with_georeference([center[0] - 15.0, center[1] + 15.0], [10.0; 2]);
    DecodedRaster::from_paths(&[directory.write("map.tif", tiff.to_bytes())], options)
}

#[test]
fn positions_match_proj_in_both_directions() {
    for (epsg, [x, y], expected) in [
        (32611, [500_320.0, 3_999_680.0], [-116.996_443_099, 36.141_833_013]),
        (27700, [216_000.0, 771_000.0], [-5.013_155_267, 56.794_239_003]),
        (2056, [2_617_000.0, 1_091_000.0], [7.658_924_598, 45.971_564_262]),
        (3413, [100_000.0, -2e6], [-42.137_594_774, 71.666_105_099]),
        (2242, [1_640_000.0, 800_000.0], [-114.001_579_844, 43.861_800_060]),
        (5070, [-2e6, 2e6], [-119.481_408_385, 38.792_465_349]),
    ] {
        let tiff = Tiff::new(2, [0; 4], SampleType::I16)
            .with_georeference([x - 5.0, y + 5.0], [10.0; 2])
            .with_geo_keys(&[(3072, epsg)]);
        let grid = read_file("map.tif", tiff.to_bytes()).map.georeference.unwrap();
        let actual = grid.compute_longitude_latitude(DVec2::ZERO).unwrap();
        assert!(actual.abs_diff_eq(expected.into(), 1e-7), "EPSG:{epsg}: {actual}");
        assert!(grid.find_sample(expected.into()).unwrap().length() < 1e-2, "EPSG:{epsg}");
    }
}

#[test]
fn wkt2_gives_ground_spacing_from_prj_and_aux_xml() {
    // At latitude 60 degrees a parallel is half as long as the equator.
    let center = [0.0, 1_737_400.0 * 60.0_f64.to_radians()];
    let xml = format!("<PAMDataset><SRS>{}</SRS></PAMDataset>", WKT2_LUNAR_CYLINDRICAL.replace('"', "&quot;"));
    for (name, text) in
        [("map.prj", WKT2_LUNAR_CYLINDRICAL), ("map.PRJ", WKT2_LUNAR_CYLINDRICAL), ("map.tif.aux.xml", &xml)]
    {
        read_with_sidecar(center, name, text, &Default::default()).unwrap().assert_spacing(5.0, 10.0);
    }
}

#[test]
fn unknown_crs_is_an_error_unless_spacing_is_given() {
    for text in [&ESRI_UTM_11.replace("Transverse_Mercator", "Fuller"), &ESRI_UTM_11[..200], "EPSG:1"] {
        let open =
            |spacing| read_with_sidecar([5e5, 4e6], "map.prj", text, &ReadOptions { spacing, ..Default::default() });
        let message = open(None).unwrap_err().to_string();
        assert!(message.contains("--spacing"), "{message}");
        open(Some([3.0, 4.0])).unwrap().assert_spacing(3.0, 4.0);
    }
}

#[test]
fn vertical_units_and_depths_become_metres_upward() {
    let append_vertical = |direction, unit| {
        format!(
            r#"{ESRI_UTM_11},VERTCS["Local",VDATUM["Local"],PARAMETER["Direction",{direction}],UNIT["Unit",{unit}]]"#
        )
    };
    let compound = format!(
        r#"COMPD_CS["Both",{ESRI_UTM_11},VERT_CS["Depth",VERT_DATUM["Sounding",2005],UNIT["fathom",1.8288],AXIS["Depth",DOWN]]]"#
    );
    let wrap_band = |xml| format!(r#"<PAMDataset><PAMRasterBand band="1">{xml}</PAMRasterBand></PAMDataset>"#);
    for (name, text, expected) in [
        ("map.prj", append_vertical(1.0, 0.3048), 30.48),
        ("map.prj", append_vertical(-1.0, 1.0), -100.0),
        ("map.prj", compound, -182.88),
        ("map.prj", "Projection UTM\r\nZone 11\r\nZunits 100\r\nUnits METERS".into(), 1.0),
        ("map.tif.aux.xml", wrap_band("<UnitType>ft</UnitType>"), 30.48),
        ("map.tif.aux.xml", wrap_band("<UnitType>Decimeters</UnitType><Offset>50</Offset>"), 15.0),
        ("map.tif.aux.xml", wrap_band(r#"<Metadata><MDI key="positive">down</MDI></Metadata>"#), -100.0),
    ] {
        let actual = read_with_sidecar([5e5, 4e6], name, &text, &Default::default()).unwrap();
        assert_eq!(actual.heights[0], Some(expected), "{text}");
    }
    // EPSG:5715 is depth below mean sea level.
    let depths = Tiff::new(2, [100; 4], SampleType::I16).with_geo_keys(&[(3072, 32611), (4096, 5715)]);
    assert_eq!(read_file("map.tif", depths.to_bytes()).heights[0], Some(-100.0));
}

#[test]
fn large_map_in_degrees_is_reprojected_so_that_distances_hold() -> Result<()> {
    // 8 to 20 E and 40 to 50 N. Each height encodes the sample's position.
    let heights = (0..241 * 201).map(|index| f64::from(index % 241 + 3 * (index / 241)));
    let tiff = Tiff::new(241, heights, SampleType::F32)
        .with_georeference([7.975, 50.025], [0.05; 2])
        .with_geo_keys(&[(1024, 2), (2048, 4326)]);
    let actual = read_file("map.tif", tiff.to_bytes());
    assert_eq!(actual.size, [241, 201]);
    let (landscape, note) = actual.map.landscape(&Cache::default(), &|_| ())?;
    assert!(note.unwrap().contains("reprojected"));

    let own_spacing = ReadOptions { spacing: actual.map.spacing.map(Into::into), ..Default::default() };
    let (unchanged, _) =
        read_file_with("map.tif", tiff.to_bytes(), &own_spacing)?.map.landscape(&Cache::default(), &|_| ())?;
    assert_eq!(unchanged.heightmap.size(), UVec2::new(241, 201));

    let locate = |[longitude, latitude]: [f64; 2]| {
        let sample =
            landscape.heightmap.get_georeference().unwrap().find_sample(DVec2::new(longitude, latitude)).unwrap();
        let position =
            landscape.origin.xz() + sample * landscape.heightmap.spacing() - landscape.heightmap.extent() / 2.0;
        let expected = 20.0 * (longitude - 8.0) + 60.0 * (50.0 - latitude);
        assert!((landscape.height(position.x, position.y).unwrap() - expected).abs() < 0.1);
        position
    };
    for (from, to, metres) in [
        ([9.0, 41.0], [19.0, 41.0], 840_891.0),
        ([9.0, 49.0], [19.0, 49.0], 731_188.0),
        ([9.0, 41.0], [19.0, 49.0], 1_186_280.0),
    ] {
        let ratio = locate(from).distance(locate(to)) / metres;
        assert!((ratio - 1.0).abs() < 0.003, "{from:?} to {to:?}: {ratio}");
    }
    Ok(())
}

#[test]
fn small_and_global_maps_keep_their_grid() -> Result<()> {
    for (corner, cell_size) in [([8.0, 46.0], 0.01), ([-180.0, 90.0], 3.6)] {
        let tiff = Tiff::new(100, make_hill_heights(100, 50), SampleType::U16)
            .with_georeference(corner, [cell_size; 2])
            .with_geo_keys(&[(1024, 2), (2048, 4326)]);
        let (landscape, note) = read_file("map.tif", tiff.to_bytes()).map.landscape(&Cache::default(), &|_| ())?;
        assert_eq!((landscape.heightmap.size(), note), (UVec2::new(100, 50), None));
    }
    Ok(())
}

#[test]
fn user_defined_geokeys_give_the_position() {
    // Sinusoidal on a sphere, about 100 E: x = R (longitude - 100 degrees) cos(latitude), and y = R latitude.
    let (radius, latitude) = (6_371_007.181, 60.0_f64.to_radians());
    let directory = [[1, 1, 0, 6], [1024, 0, 1, 1], [2057, 34736, 1, 0], [2058, 34736, 1, 0]];
    let projection = [[3072, 0, 1, 32767], [3075, 0, 1, 24], [3088, 34736, 1, 1]];
    let tiff = Tiff::new(2, [0; 4], SampleType::I16)
        .with_georeference([radius * 10.0_f64.to_radians() * 0.5 - 5.0, radius * latitude + 5.0], [10.0; 2])
        .with_tag(34735, TagValue::Shorts([directory.concat(), projection.concat()].concat()))
        .with_tag(34736, TagValue::Doubles(vec![radius, 100.0]));
    let actual = read_file("map.tif", tiff.to_bytes())
        .map
        .georeference
        .unwrap()
        .compute_longitude_latitude(DVec2::ZERO)
        .unwrap();
    assert!(actual.abs_diff_eq(DVec2::new(110.0, 60.0), 1e-7), "{actual}");
}

#[test]
fn citation_gives_the_vertical_unit() {
    const CITATION: &str = "NAVD88 height - US survey feet|";
    let keys = [[1, 1, 0, 2], [3072, 0, 1, 26911], [4097, 34737, CITATION.len() as u16, 0]];
    let tiff = Tiff::new(2, [1000; 4], SampleType::I16)
        .with_tag(34735, TagValue::Shorts(keys.concat()))
        .with_tag(34737, TagValue::Text(CITATION));
    assert_eq!(read_file("map.tif", tiff.to_bytes()).heights[0], Some(304.8006));
}

#[test]
fn aux_xml_overrides_the_position_and_must_be_well_formed() {
    let xml = "<PAMDataset><SRS>EPSG:32611</SRS><GeoTransform>5e5, 2, 0, 4e6, 0, -3</GeoTransform></PAMDataset>";
    let read_xml = |text| read_with_sidecar([0.0; 2], "map.tif.aux.xml", text, &Default::default());
    read_xml(xml).unwrap().assert_spacing(2.0, 3.0);
    assert!(read_xml(&xml[..60]).unwrap_err().to_string().contains(".aux.xml"));
}

#[test]
fn depth_column_is_positive_down() {
    let table = "x,y,depth\n500000,4000030,1\n500030,4000030,2\n500000,4000000,3\n500030,4000000,4";
    assert_eq!(read_file("map.csv", table).heights, to_heights([-1, -2, -3, -4]));
}
