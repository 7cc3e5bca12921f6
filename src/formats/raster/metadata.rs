//! The georeference, nodata value and vertical scale from a raster file and its sidecar files.

use glam::{DAffine2, DVec2};
use roxmltree::{Document, Node};

use super::input::Sidecars;
use crate::error::{Error, Result};
use crate::formats::crs::{parse_crs, parse_length_unit};
use crate::scene::geo::{Crs, VerticalUnit};

/// A cell size below this is likelier to be in degrees than in metres.
pub const MAX_DEGREE_CELL_SIZE: f64 = 0.05;
/// An `.aux.xml` may also hold histograms and attribute tables.
const MAX_SIDECAR_BYTES: u64 = 64 << 20;

#[derive(Clone, Default)]
pub struct Metadata {
    /// From the center of (column, row) to map coordinates.
    pub map_from_grid: Option<DAffine2>,
    /// An error is kept as text, since `--spacing` makes the CRS unnecessary.
    pub crs: Option<Result<Crs, String>>,
    /// The stored value that marks nodata.
    pub nodata: Option<f64>,
    /// A height is `scale * value + offset`, in `vertical_unit`.
    pub scale: Option<f64>,
    pub offset: Option<f64>,
    pub vertical_unit: VerticalUnit,
    pub notes: Vec<String>,
}

/// A grid whose rows run south from the sample at `north_west`.
pub fn make_north_up_transform(north_west: DVec2, cell_size: DVec2) -> DAffine2 {
    DAffine2::from_cols(DVec2::X * cell_size.x, DVec2::NEG_Y * cell_size.y, north_west)
}

/// A number with either decimal mark.
pub fn parse_decimal(text: &str) -> Option<f64> {
    text.trim().replace(',', ".").parse().ok()
}

impl Metadata {
    /// Applies the sidecar files in GDAL's order of precedence: the `.aux.xml`, the file itself, then the others.
    pub fn merge_sidecars(self, sidecars: &Sidecars) -> Result<Self> {
        let read =
            |bytes: &Option<super::Bytes>| bytes.as_ref().map(|bytes| bytes.read_text(MAX_SIDECAR_BYTES)).transpose();
        let auxiliary = read(&sidecars.auxiliary)?.filter(|text| !text.trim().is_empty());
        let mut merged = auxiliary.map_or(Ok(Self::default()), |text| parse_auxiliary_xml(&text))?.merge_with(self);
        if merged.map_from_grid.is_none() {
            merged.map_from_grid = read(&sidecars.world_file)?.map(|text| parse_world_file(&text)).transpose()?;
        }
        if !matches!(&merged.crs, Some(Ok(crs)) if !crs.is_local())
            && let Some(text) = read(&sidecars.projection)?.filter(|text| !text.trim().is_empty())
        {
            merged.crs = Some(parse_crs(&text).map_err(|cause| format!("in its .prj file, {cause}")));
        }
        if let Some(Ok(crs)) = &merged.crs {
            merged.vertical_unit = merged.vertical_unit.merge_with(crs.vertical_unit);
        }
        Ok(merged)
    }

    /// Completes `self` from a source of lower precedence.
    pub fn merge_with(self, other: Self) -> Self {
        Self {
            map_from_grid: self.map_from_grid.or(other.map_from_grid),
            crs: self.crs.or(other.crs),
            nodata: self.nodata.or(other.nodata),
            scale: self.scale.or(other.scale),
            offset: self.offset.or(other.offset),
            vertical_unit: self.vertical_unit.merge_with(other.vertical_unit),
            notes: [self.notes, other.notes].concat(),
        }
    }

    /// Applies one of GDAL's properties or metadata items of the first band.
    pub fn apply_gdal_item(&mut self, name: &str, value: &str) -> Result<()> {
        let parse =
            || parse_decimal(value).ok_or_else(|| Error::Invalid(format!("its {name} is {value:?}, not a number")));
        // Items that came from netCDF are named `variable#attribute`.
        match name.rsplit('#').next().unwrap_or_default().to_lowercase().as_str() {
            "scale" => self.scale = Some(parse()?),
            "offset" => self.offset = Some(parse()?),
            "nodatavalue" => self.nodata = parse_decimal(value),
            "unittype" => self.vertical_unit.metres = parse_length_unit(value).or(self.vertical_unit.metres),
            "positive" => self.vertical_unit.is_depth = value.trim().eq_ignore_ascii_case("down"),
            _ => {}
        }
        Ok(())
    }
}

/// The six numbers of a world file: the step to the next column, the step to the next row, and the first sample.
fn parse_world_file(text: &str) -> Result<DAffine2> {
    let numbers: Option<Vec<f64>> = text.split_whitespace().map(parse_decimal).collect();
    let numbers = numbers.and_then(|numbers| <[f64; 6]>::try_from(numbers).ok());
    let make_error = || Error::Invalid("its world file does not hold six numbers: correct or remove that file".into());
    numbers.map(|numbers| DAffine2::from_cols_array(&numbers)).ok_or_else(make_error)
}

/// GDAL's persistent auxiliary metadata (PAM).
fn parse_auxiliary_xml(text: &str) -> Result<Metadata> {
    let make_error = |cause: &dyn std::fmt::Display| {
        Error::Invalid(format!("its .aux.xml file is malformed ({cause}): correct or remove that file"))
    };
    let document = Document::parse(text.trim()).map_err(|cause| make_error(&cause))?;
    let find_text = |name: &str| {
        let texts = document.descendants().filter(|node| node.has_tag_name(name)).filter_map(|node| node.text());
        texts.map(str::trim).find(|text| !text.is_empty())
    };
    let mut metadata = Metadata::default();
    // ArcGIS writes a `WKT` element of its own.
    if let Some(text) = find_text("SRS").or_else(|| find_text("WKT")) {
        metadata.crs = Some(parse_crs(text).map_err(|cause| format!("in its .aux.xml file, {cause}")));
    }
    if let Some(text) = find_text("GeoTransform") {
        let numbers: Option<Vec<f64>> = text.split(',').map(parse_decimal).collect();
        let Some(&[x, x_per_column, x_per_row, y, y_per_column, y_per_row]) = numbers.as_deref() else {
            return Err(make_error(&"GeoTransform does not hold six numbers"));
        };
        let map_from_corner = DAffine2::from_cols_array(&[x_per_column, y_per_column, x_per_row, y_per_row, x, y]);
        metadata.map_from_grid = Some(map_from_corner * DAffine2::from_translation(DVec2::splat(0.5)));
    }
    let is_first_band = |node: &Node| node.has_tag_name("PAMRasterBand") && node.attribute("band") == Some("1");
    for property in document.descendants().filter(is_first_band).flat_map(|band| band.children()) {
        metadata.apply_gdal_item(property.tag_name().name(), property.text().unwrap_or_default())?;
    }
    for item in document.descendants().filter(|node| node.attribute("key").is_some_and(|key| key.ends_with("positive")))
    {
        metadata.apply_gdal_item("positive", item.text().unwrap_or_default())?;
    }
    Ok(metadata)
}
