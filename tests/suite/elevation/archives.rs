//! Downloads that hold other layers beside the heights, or other archives.

use super::tiff_writer::{SampleType, Tiff};
use super::*;

fn make_layer(value: i16, kind: SampleType, west: f64) -> Vec<u8> {
    Tiff::new(2, [value; 4], kind).with_georeference([west, 4e6], [10.0; 2]).with_geo_keys(&[(3072, 32611)]).to_bytes()
}

#[test]
fn only_the_elevation_layer_is_read_and_a_note_names_it() {
    for (other_name, other_kind, dem_name) in [
        ("ASTGTMV003_N36W117_num.tif", SampleType::I16, "ASTGTMV003_N36W117_dem.tif"),
        ("AUXFILES/Tile_HEM.tif", SampleType::F32, "DEM/Tile_DEM.tif"),
        ("a_hillshade.tif", SampleType::I16, "survey.tif"),
        ("a.tif", SampleType::U8, "b.tif"),
    ] {
        let members =
            [(other_name, &*make_layer(3, other_kind, 5e5)), (dem_name, &*make_layer(900, SampleType::I16, 5e5))];
        let actual = read_file("download.zip", encode_zip(&members));
        assert_eq!(actual.heights, to_heights([900; 4]), "{other_name}");
        assert!(actual.map.notes.iter().any(|note| note.contains(dem_name)), "{:?}", actual.map.notes);
    }
}

#[test]
fn two_elevation_layers_of_one_area_are_ambiguous() {
    let members = [
        ("a_dsm.tif", &*make_layer(910, SampleType::I16, 5e5)),
        ("a_dtm.tif", &*make_layer(900, SampleType::I16, 5e5)),
    ];
    assert_rejected("download.zip", encode_zip(&members), &["ambiguous", "a_dsm.tif", "a_dtm.tif"]);
}

#[test]
fn nested_archives_and_tarballs_are_one_mosaic() {
    let tiles =
        [("west.tif", make_layer(1, SampleType::I16, 5e5)), ("east.tif", make_layer(2, SampleType::I16, 5e5 + 20.0))];
    let mut tar = tar::Builder::new(Vec::new());
    for (name, bytes) in &tiles {
        let mut header = tar::Header::new_gnu();
        header.set_size(bytes.len() as u64);
        tar.append_data(&mut header, name, &bytes[..]).unwrap();
    }
    let tarball = encode_gzip(&tar.into_inner().unwrap());
    let nested =
        encode_zip(&[("1.zip", &encode_zip(&[(tiles[0].0, &tiles[0].1)])), ("east.tif.gz", &encode_gzip(&tiles[1].1))]);
    for (name, bytes) in [("map.tar.gz", &tarball), ("map.TGZ", &tarball), ("map.zip", &nested)] {
        assert_eq!(read_file(name, bytes).heights, to_heights([1, 1, 2, 2, 1, 1, 2, 2]), "{name}");
    }
}

#[test]
fn text_members_are_recognized_by_content() {
    let members =
        [("licence.txt", &b"Version 2.0 of 1 May 2020.\nNo warranty."[..]), ("tile.txt", text::GRID.as_bytes())];
    assert_eq!(read_file("map.zip", encode_zip(&members)).heights, read_file("map.asc", text::GRID).heights);
}

#[test]
fn excessive_nesting_is_rejected() {
    let nested =
        (0..8).fold(encode_zip(&[("a.asc", text::GRID.as_bytes())]), |inner, _| encode_zip(&[("inner.zip", &inner)]));
    assert_rejected("map.zip", nested, &["nests"]);
}
