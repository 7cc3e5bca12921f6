//! Elevation file readers. The tests generate their input files from known heights.

mod archives;
mod budget;
mod crs;
mod filters;
mod formats;
mod fuzz;
mod geotiff;
mod images;
mod info;
mod nodata;
mod raw;
mod rendering;
mod text;
pub mod tiff_writer;
mod tiles;

use std::path::PathBuf;

use cuesta::glam::{DVec2, UVec2};
use cuesta::{Elevation, ReadOptions, Result};
use tempfile::TempDir;

struct TestDirectory(TempDir);

impl TestDirectory {
    fn new() -> Self {
        Self(TempDir::new().unwrap())
    }

    fn write(&self, name: &str, bytes: impl AsRef<[u8]>) -> PathBuf {
        let path = self.0.path().join(name);
        std::fs::write(&path, bytes).unwrap();
        path
    }
}

/// A decoded elevation raster, with nodata as `None`.
#[derive(Debug)]
struct DecodedRaster {
    map: Elevation,
    size: [u32; 2],
    heights: Vec<Option<f32>>,
}

impl DecodedRaster {
    fn from_paths(paths: &[PathBuf], options: &ReadOptions) -> Result<Self> {
        let map = Elevation::open(paths, options)?;
        let size = map.raster.size();
        let mut heights = vec![0.0; size.element_product() as usize];
        map.raster.read(UVec2::ZERO, size, &mut heights)?;
        let heights = heights.into_iter().map(|height| Some(height).filter(|height| !height.is_nan())).collect();
        Ok(Self { map, size: size.into(), heights })
    }

    #[track_caller]
    fn assert_spacing(&self, x: f64, y: f64) {
        let spacing = self.map.spacing.expect("spacing must be known");
        assert!((spacing / DVec2::new(x, y)).abs_diff_eq(DVec2::ONE, 1e-3), "{spacing}, expected [{x}, {y}]");
    }

    /// Asserts that reads of random windows match the full raster.
    fn assert_windows_agree(&self) {
        let (mut rng, [width, height]) = (fastrand::Rng::with_seed(1), self.size);
        for _ in 0..20 {
            let origin = UVec2::new(rng.u32(..width), rng.u32(..height));
            let size = UVec2::new(rng.u32(1..=width - origin.x), rng.u32(1..=height - origin.y));
            let mut window = vec![0.0; size.element_product() as usize];
            self.map.raster.read(origin, size, &mut window).unwrap();
            for (index, actual) in (0..).zip(window) {
                let coord = origin + UVec2::new(index % size.x, index / size.x);
                assert_eq!(
                    (!actual.is_nan()).then_some(actual),
                    self.heights[(coord.y * width + coord.x) as usize],
                    "{coord}"
                );
            }
        }
    }
}

fn read_file_with(name: &str, bytes: impl AsRef<[u8]>, options: &ReadOptions) -> Result<DecodedRaster> {
    DecodedRaster::from_paths(&[TestDirectory::new().write(name, bytes)], options)
}

#[track_caller]
fn read_file(name: &str, bytes: impl AsRef<[u8]>) -> DecodedRaster {
    read_file_with(name, bytes, &ReadOptions::default()).unwrap()
}

#[track_caller]
fn assert_rejected(name: &str, bytes: impl AsRef<[u8]>, substrings: &[&str]) {
    let message =
        read_file_with(name, bytes, &ReadOptions::default()).expect_err("the file must be rejected").to_string();
    assert!(
        message.contains(name) && substrings.iter().all(|substring| message.contains(substring)),
        "{message} lacks {substrings:?}"
    );
}

fn make_range_options(low: f64, high: f64) -> ReadOptions {
    ReadOptions { height_range: Some([low, high]), ..Default::default() }
}

fn to_heights<T: Into<f64>>(values: impl IntoIterator<Item = T>) -> Vec<Option<f32>> {
    values.into_iter().map(|value| Some(value.into() as f32)).collect()
}

/// Smooth integer heights from 1000 to 9000, in row-major order.
fn make_hill_heights(width: u32, height: u32) -> Vec<u16> {
    let get_height =
        |x: f64, y: f64| 5000.0 + 2500.0 * (x / 23.0).sin() * (y / 17.0).cos() + 1500.0 * (x / 61.0 + y / 43.0).cos();
    (0..width * height).map(|index| get_height((index % width).into(), (index / width).into()) as u16).collect()
}

fn encode_big_endian(values: &[u16]) -> Vec<u8> {
    values.iter().flat_map(|value| value.to_be_bytes()).collect()
}

fn encode_little_endian(values: &[u16]) -> Vec<u8> {
    values.iter().flat_map(|value| value.to_le_bytes()).collect()
}

fn encode_gzip(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), Default::default());
    std::io::Write::write_all(&mut encoder, bytes).unwrap();
    encoder.finish().unwrap()
}

fn encode_zip(members: &[(&str, &[u8])]) -> Vec<u8> {
    let mut archive = zip::ZipWriter::new(std::io::Cursor::new(Vec::new()));
    for (name, bytes) in members {
        archive.start_file(*name, zip::write::SimpleFileOptions::default()).unwrap();
        std::io::Write::write_all(&mut archive, bytes).unwrap();
    }
    archive.finish().unwrap().into_inner()
}
