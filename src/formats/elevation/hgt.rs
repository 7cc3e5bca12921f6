//! SRTM tiles: one degree square of big-endian 16-bit metres, georeferenced by the file name.

use glam::DVec2;

use super::stored_grid::{Quantity, StoredGrid};
use crate::error::{Result, ensure};
use crate::formats::crs::find_epsg_crs;
use crate::formats::raster::input::Input;
use crate::formats::raster::limits::check_grid_size;
use crate::formats::raster::metadata::make_north_up_transform;
use crate::formats::raster::samples::{RowLayout, SampleType, open_rows};

pub fn read_grid(input: &Input) -> Result<StoredGrid> {
    let len = input.bytes.len();
    // Beyond 50 degrees some one-second tiles keep every second column.
    let (width, height) = if len == 2 * 1801 * 3601 { (1801, 3601) } else { ((len / 2).isqrt(), (len / 2).isqrt()) };
    ensure!(
        2 * width * height == len && width > 1,
        "{len} bytes is not a square of 16-bit heights, such as 1201 or 3601 a side: it is cut short; fetch it again"
    );
    let (size, sample_type) = (check_grid_size(width, height)?, SampleType::Signed(16));
    let values = open_rows(&input.bytes, 0, RowLayout::new(size.x, sample_type, true), size.y)?;
    let mut stored = StoredGrid::new(values, sample_type, Quantity::Length);
    stored.metadata.vertical_unit.metres = Some(1.0);

    let name = input.name.file_name().unwrap_or_default().to_string_lossy().to_uppercase();
    if let Some(south_west) = name.as_bytes().windows(7).find_map(parse_corner) {
        // The outer samples lie on the whole degrees, so neighbours share a row.
        stored.metadata.map_from_grid =
            Some(make_north_up_transform(south_west + DVec2::Y, (size - 1).as_dvec2().recip()));
        stored.metadata.crs = Some(Ok(find_epsg_crs(4326)?));
    } else {
        stored.metadata.notes.push("its name gives no position: rename it like N44W072.hgt, or pass --spacing".into());
    }
    Ok(stored)
}

/// Parses the longitude and latitude of the southwest corner from a name such as `N44W072`.
fn parse_corner(name: &[u8]) -> Option<DVec2> {
    let parse_degrees = |text: &[u8], signs: &[u8; 2]| {
        let sign = [1.0, -1.0][signs.iter().position(|&sign| sign == text[0])?];
        Some(sign * f64::from(str::from_utf8(&text[1..]).ok()?.parse::<u8>().ok()?))
    };
    let corner = DVec2::new(parse_degrees(&name[3..], b"EW")?, parse_degrees(&name[..3], b"NS")?);
    ((-90.0..90.0).contains(&corner.y) && corner.x.abs() <= 180.0).then_some(corner)
}
