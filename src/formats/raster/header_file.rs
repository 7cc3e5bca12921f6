//! Binary samples described by a `.hdr` file: ESRI's BIL, BIP, BSQ and FLT, and ENVI's format.

use std::collections::HashMap;

use glam::{DVec2, UVec2};

use super::dataset::Dataset;
use super::input::Input;
use super::limits::check_grid_size;
use super::metadata::{Metadata, make_north_up_transform, parse_decimal};
use super::samples::{RowLayout, SampleType, open_rows};
use crate::error::{Error, Result, ensure};
use crate::formats::crs::parse_crs;
use crate::scene::geo::Crs;

/// The extensions that imply a `.hdr` file.
pub const EXTENSIONS: &[&str] = &["bil", "bip", "bsq", "flt"];
/// Those that have one in some downloads, such as GTOPO30's `.dem`.
const OPTIONAL_EXTENSIONS: &[&str] = &["dem", "dat", "img", "bin", "envi", ""];
const MAX_HEADER_BYTES: u64 = 1 << 20;
const MAX_BANDS: u64 = 1024;

/// Keys and values. Keys are in lower case.
struct Header(HashMap<String, String>);

/// Where the samples are in the file.
struct FileLayout {
    size: UVec2,
    band_count: u64,
    sample_type: SampleType,
    is_big_endian: bool,
    /// `bil`, `bip` or `bsq`.
    interleave: String,
    skipped_bytes: u64,
}

pub fn is_supported_input(input: &Input) -> Result<bool> {
    let (extension, has_header) = (input.get_extension(), input.sidecars.header.is_some());
    let needs_header = EXTENSIONS.contains(&&*extension);
    ensure!(has_header || !needs_header, "a .{extension} file needs its .hdr file, and there is none beside it");
    Ok(has_header && (needs_header || OPTIONAL_EXTENSIONS.contains(&&*extension)))
}

pub fn open_dataset(input: &Input) -> Result<Dataset> {
    let text = input.sidecars.header.as_ref().expect("`is_supported_input` found it").read_text(MAX_HEADER_BYTES)?;
    let is_envi = text.trim_start().starts_with("ENVI");
    let header = if is_envi { Header::parse_envi(&text) } else { Header::parse_esri(&text) };
    let (file, metadata) = if is_envi { header.read_envi()? } else { header.read_esri(&input.get_extension())? };
    let FileLayout { size, band_count, sample_type, is_big_endian, .. } = file;
    ensure!(
        (1..=MAX_BANDS).contains(&band_count),
        "its .hdr file gives {band_count} bands; the maximum is {MAX_BANDS}"
    );

    let channel_count = if file.interleave == "bip" { band_count as usize } else { 1 };
    let packed = RowLayout::new_interleaved(size.x, sample_type, is_big_endian, channel_count);
    let find_stride = |key: &str, min: u64| Ok::<_, Error>(header.find_integer(&[key])?.unwrap_or(0).max(min));
    let band_row_bytes = find_stride("bandrowbytes", packed.row_stride as u64)?;
    let (band_stride, row_stride) = match &*file.interleave {
        "bil" => (band_row_bytes, find_stride("totalrowbytes", band_row_bytes * band_count)?),
        "bip" => (0, find_stride("totalrowbytes", packed.row_stride as u64)?),
        "bsq" => (band_row_bytes * u64::from(size.y) + find_stride("bandgapbytes", 0)?, band_row_bytes),
        other => {
            return Err(Error::Invalid(format!("its .hdr file gives the layout {other}; expected BIL, BIP or BSQ")));
        }
    };
    let bands = (0..band_count).map(|band| {
        let layout = RowLayout { channel: band as usize % channel_count, row_stride: row_stride as usize, ..packed };
        open_rows(&input.bytes, file.skipped_bytes + band * band_stride, layout, size.y)
    });
    Ok(Dataset { metadata, ..Dataset::new(bands.collect::<Result<_>>()?, sample_type) })
}

impl Header {
    /// `KEY value` on each line.
    fn parse_esri(text: &str) -> Self {
        let entries = text.split(['\r', '\n']).filter_map(|line| line.trim().split_once([' ', '\t', '=']));
        Self(
            entries
                .map(|(key, value)| (key.to_lowercase(), value.trim_matches([' ', '\t', '=']).to_lowercase()))
                .collect(),
        )
    }

    /// `key = value` on each line, or `key = {value}` over several.
    fn parse_envi(mut text: &str) -> Self {
        let mut entries = HashMap::new();
        while let Some((before, after)) = text.split_once('=') {
            let after = after.trim_start_matches([' ', '\t']);
            let (body, end) = after.strip_prefix('{').map_or((after, '\n'), |body| (body, '}'));
            let (value, rest) = body.split_once(end).unwrap_or((body, ""));
            entries.insert(before.lines().last().unwrap_or_default().trim().to_lowercase(), value.trim().to_owned());
            text = rest;
        }
        Self(entries)
    }

    fn get_text(&self, key: &str) -> &str {
        self.0.get(key).map_or("", String::as_str)
    }

    fn find_number(&self, keys: &[&str]) -> Result<Option<f64>> {
        let Some((key, value)) = keys.iter().find_map(|&key| self.0.get_key_value(key)) else { return Ok(None) };
        let number = parse_decimal(value).map(Some);
        number.ok_or_else(|| Error::Invalid(format!("in its .hdr file, {key} is {value:?}; expected a number")))
    }

    /// Saturates at `u32::MAX`, so that products of these do not overflow.
    fn find_integer(&self, keys: &[&str]) -> Result<Option<u64>> {
        Ok(self.find_number(keys)?.map(|number| u64::from(number as u32)))
    }

    fn read_size(&self, width_key: &str, height_key: &str) -> Result<UVec2> {
        let size = self.find_integer(&[width_key])?.zip(self.find_integer(&[height_key])?);
        let (width, height) =
            size.ok_or_else(|| Error::Invalid(format!("its .hdr file lacks {width_key} or {height_key}")))?;
        check_grid_size(width, height)
    }

    /// The defaults are GDAL's.
    fn read_esri(&self, extension: &str) -> Result<(FileLayout, Metadata)> {
        let (size, is_flt) = (self.read_size("ncols", "nrows")?, extension == "flt");
        let nodata = self.find_number(&["nodata", "nodata_value"])?;
        let bit_count = self.find_integer(&["nbits"])?.unwrap_or(if is_flt { 32 } else { 8 });
        let pixel_type = self.get_text("pixeltype");
        // Headers of elevation data often omit the type, and show the sign only in their nodata value.
        let is_signed =
            pixel_type.starts_with('s') || (pixel_type.is_empty() && nodata.is_some_and(|value| value < 0.0));
        let sample_type = match bit_count {
            32 | 64 if is_flt || pixel_type.starts_with('f') => SampleType::Float(bit_count as u8),
            8 | 16 | 32 if is_signed => SampleType::Signed(bit_count as u8),
            1..=8 | 16 | 32 => SampleType::Unsigned(bit_count as u8),
            _ => return Err(Error::Invalid(format!("in its .hdr file, nbits is {bit_count}; expected 8, 16 or 32"))),
        };
        let default_interleave = if matches!(extension, "bip" | "bsq") { extension } else { "bil" };
        let layout = FileLayout {
            size,
            band_count: self.find_integer(&["nbands"])?.unwrap_or(1),
            sample_type,
            is_big_endian: !self.get_text("byteorder").starts_with(['i', 'l']),
            interleave: self.0.get("layout").map_or(default_interleave, String::as_str).to_owned(),
            skipped_bytes: self.find_integer(&["skipbytes"])?.unwrap_or(0),
        };
        let mut metadata = Metadata { nodata, ..Metadata::default() };
        if let (Some(dx), Some(dy)) =
            (self.find_number(&["xdim", "cellsize"])?, self.find_number(&["ydim", "cellsize"])?)
        {
            let find = |key: &str, offset: f64| Ok::<_, Error>(self.find_number(&[key])?.map(|value| value + offset));
            let rows_above = dy * f64::from(size.y - 1);
            let x = find("ulxmap", 0.0)?.or(find("xllcenter", 0.0)?).or(find("xllcorner", dx / 2.0)?);
            let y =
                find("ulymap", 0.0)?.or(find("yllcenter", rows_above)?).or(find("yllcorner", rows_above + dy / 2.0)?);
            let north_west = DVec2::new(x.unwrap_or(0.0), y.unwrap_or(rows_above));
            metadata.map_from_grid = Some(make_north_up_transform(north_west, DVec2::new(dx, dy)));
        }
        Ok((layout, metadata))
    }

    fn read_envi(&self) -> Result<(FileLayout, Metadata)> {
        let sample_type = match self.get_text("data type") {
            "1" => SampleType::Unsigned(8),
            "2" => SampleType::Signed(16),
            "3" => SampleType::Signed(32),
            "4" => SampleType::Float(32),
            "5" => SampleType::Float(64),
            "12" => SampleType::Unsigned(16),
            "13" => SampleType::Unsigned(32),
            other => return Err(Error::Invalid(format!("in its .hdr file, data type {other:?} is unsupported"))),
        };
        let layout = FileLayout {
            size: self.read_size("samples", "lines")?,
            band_count: self.find_integer(&["bands"])?.unwrap_or(1),
            sample_type,
            is_big_endian: self.get_text("byte order") == "1",
            interleave: self.0.get("interleave").map_or("bsq".into(), |interleave| interleave.to_lowercase()),
            skipped_bytes: self.find_integer(&["header offset"])?.unwrap_or(0),
        };
        let find_first = |key: &str| parse_decimal(self.get_text(key).split(',').next()?);
        let mut metadata = Metadata {
            nodata: find_first("data ignore value"),
            scale: find_first("data gain values"),
            offset: find_first("data offset values"),
            ..Metadata::default()
        };
        // The projection's name, a pixel counted from (1, 1) at the outer corner, its coordinates, and the cell size.
        let map_info = self.get_text("map info");
        let numbers: Vec<f64> = map_info.split(',').skip(1).map_while(parse_decimal).collect();
        if let [column, row, x, y, dx, dy, ..] = numbers[..] {
            let rotation =
                map_info.split_once("rotation=").and_then(|(_, rest)| parse_decimal(rest.split(',').next()?));
            ensure!(rotation.unwrap_or(0.0) == 0.0, "its grid is rotated: convert it with `gdal_translate IN OUT.tif`");
            let north_west = DVec2::new(x + (1.5 - column) * dx, y - (1.5 - row) * dy);
            metadata.map_from_grid = Some(make_north_up_transform(north_west, DVec2::new(dx, dy)));
        }
        let wkt = self.0.get("coordinate system string");
        let crs = wkt.map(|text| parse_crs(text)).or_else(|| parse_map_info_crs(map_info));
        metadata.crs = crs.map(|crs| crs.map_err(|cause| format!("in its .hdr file, {cause}")));
        Ok((layout, metadata))
    }
}

/// After the projection's name and six numbers, `map info` has the zone, the hemisphere, the datum and `units=`.
fn parse_map_info_crs(map_info: &str) -> Option<Result<Crs>> {
    let map_info = map_info.to_uppercase();
    let fields: Vec<_> = map_info.split(',').map(str::trim).collect();
    let unit = fields.iter().find_map(|field| field.strip_prefix("UNITS=")).unwrap_or("METERS");
    let datum = match () {
        _ if map_info.contains("1927") => "NAD27",
        _ if map_info.contains("1983") => "NAD83",
        _ => "WGS84",
    };
    let keywords = match (fields[0], fields.get(7..)?) {
        ("UTM", [zone, "SOUTH", ..]) => format!("PROJECTION UTM\nZONE -{zone}\nUNITS {unit}"),
        ("UTM", [zone, ..]) => format!("PROJECTION UTM\nZONE {zone}\nUNITS {unit}"),
        ("GEOGRAPHIC LAT/LON", _) => "PROJECTION GEOGRAPHIC".into(),
        (name, [zone, ..]) if name.starts_with("STATE PLANE") => {
            format!("PROJECTION STATEPLANE\nZONE {zone}\nUNITS {unit}")
        }
        _ => return None,
    };
    Some(parse_crs(&format!("{keywords}\nDATUM {datum}")))
}
