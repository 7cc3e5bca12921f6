//! The descriptors, memory and cache space that a mosaic takes.

use std::fs;

use cuesta::Cache;

use super::tiff_writer::{SampleType, Tiff};
use super::*;

/// Runs `info` under a shell's `ulimit`.
#[cfg(target_os = "linux")]
fn run_info_with_limit(limit: &str, paths: &[PathBuf]) -> serde_json::Value {
    let mut command = std::process::Command::new("sh");
    command.args(["-c", &format!(r#"ulimit {limit}; exec "$0" info --json "$@""#), env!("CARGO_BIN_EXE_cuesta")]);
    let output = command.args(paths).env("RAYON_NUM_THREADS", "2").output().unwrap();
    assert!(output.status.success(), "{}", crate::harness::get_stderr(&output));
    serde_json::from_slice(&output.stdout).unwrap()
}

#[cfg(target_os = "linux")]
#[test]
fn mosaic_has_more_tiles_than_file_descriptors() {
    let directory = TestDirectory::new();
    let write_tile = |index: i16| {
        let corner = [5e5 + 40.0 * f64::from(index % 20), 4e6 - 40.0 * f64::from(index / 20)];
        directory.write(
            &format!("{index}.tif"),
            Tiff::new(4, [index; 16], SampleType::I16).with_georeference(corner, [10.0; 2]).to_bytes(),
        )
    };
    let report = run_info_with_limit("-n 100", &(0..400).map(write_tile).collect::<Vec<_>>());
    assert_eq!((&report["width"], &report["mean"]), (&80.into(), &199.5.into()));
}

/// The tiles unpack to 275 MiB.
#[cfg(target_os = "linux")]
#[test]
fn compressed_tiles_share_one_memory_budget() {
    let (directory, tile) = (TestDirectory::new(), encode_gzip(&[1; 2 * 1201 * 1201]));
    let write_tile = |index| directory.write(&format!("N0{}E00{}.hgt.gz", index / 10, index % 10), &tile);
    let report = run_info_with_limit("-d 200000", &(0..100).map(write_tile).collect::<Vec<_>>());
    assert_eq!((&report["width"], &report["mean"]), (&12001.into(), &257.0.into()));
}

#[test]
fn empty_area_between_tiles_takes_no_cache_space() -> Result<()> {
    let directory = TestDirectory::new();
    let write_tile = |offset: f64| {
        let tiff = Tiff::new(20, make_hill_heights(20, 20), SampleType::U16)
            .with_georeference([4e5 + offset, 4e6 - offset], [10.0; 2]);
        directory.write(&format!("{offset}.tif"), tiff.to_bytes())
    };
    let cache = Cache { folder: directory.0.path().join("cache"), ..Cache::default() };
    let (landscape, _) =
        Elevation::open(&[0.0, 1e5].map(write_tile), &Default::default())?.landscape(&cache, &|_| ())?;
    assert_eq!((landscape.heightmap.size().x, landscape.height(0.0, 0.0)), (10020, None));
    let lengths: Vec<_> =
        fs::read_dir(&cache.folder).unwrap().map(|entry| entry.unwrap().metadata().unwrap().len()).collect();
    assert!(matches!(lengths[..], [length] if length < 4 << 20), "{lengths:?}");
    Ok(())
}
