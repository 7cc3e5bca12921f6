//! ESRI ASCII grids: a header of keywords, then the heights from north to south.

use std::collections::HashMap;

use glam::DVec2;

use super::stored_grid::{Quantity, StoredGrid};
use super::text::{self, Dialect, Line, is_separator};
use crate::error::{Error, Result, ensure};
use crate::formats::raster::BufferPool;
use crate::formats::raster::limits::check_grid_size;
use crate::formats::raster::metadata::make_north_up_transform;
use crate::formats::raster::samples::{SampleType, store_values};

/// The default nodata value in ESRI's specification of the format.
pub const DEFAULT_NODATA: f64 = -9999.0;

pub fn has_grid_header(text: &str) -> bool {
    text::iter_lines(text).take(30).any(|line| ["ncols", "nrows"].contains(&&*parse_header_entry(line).0))
}

pub fn read_grid(text: &str, buffers: &BufferPool) -> Result<StoredGrid> {
    let mut lines = text::iter_lines(text).skip_while(Line::is_data).peekable();
    let mut header = HashMap::new();
    while let Some(line) = lines.next_if(is_header) {
        let (key, value) = parse_header_entry(line);
        header.insert(key, (line.number, value));
    }
    let find_number = |keys: &[&str]| {
        let (key, (line, value)) = keys.iter().find_map(|&key| header.get_key_value(key))?;
        Some(parse_header_number(value).ok_or_else(|| Error::Invalid(format!("line {line}: give {key} a number"))))
    };
    let require_number = |keys: &[&str]| {
        find_number(keys)
            .unwrap_or_else(|| Err(Error::Invalid(format!("its header has no {}: add that line", keys[0]))))
    };
    let (columns, rows) = (require_number(&["ncols"])?, require_number(&["nrows"])?);
    ensure!(columns.fract() == 0.0 && rows.fract() == 0.0, "ncols and nrows must be whole, not {columns} and {rows}");
    let size = check_grid_size(columns as u64, rows as u64)?;
    let cell_size = DVec2::new(
        require_number(&["cellsize", "dx", "xcellsize"])?,
        require_number(&["cellsize", "dy", "ycellsize"])?,
    );
    ensure!(
        cell_size.x > 0.0 && cell_size.y > 0.0,
        "its cell size is {} by {}: make it positive",
        cell_size.x,
        cell_size.y
    );
    let get_first_center =
        |axis: &str, cell_size: f64| match find_number(&[&format!("{axis}llcenter"), &format!("{axis}llcentre")]) {
            Some(center) => center,
            None => Ok(find_number(&[&format!("{axis}llcorner")]).unwrap_or(Ok(0.0))? + cell_size / 2.0),
        };
    let north_west = DVec2::new(
        get_first_center("x", cell_size.x)?,
        get_first_center("y", cell_size.y)? + cell_size.y * (rows - 1.0),
    );
    let nodata_keys = ["nodatavalue", "nodata"];
    // A word such as `null` is nodata wherever it occurs.
    let has_nodata_word =
        nodata_keys.iter().filter_map(|&key| header.get(key)).any(|(_, value)| text::is_nodata_word(value));
    let nodata = if has_nodata_word { f64::NAN } else { find_number(&nodata_keys).unwrap_or(Ok(DEFAULT_NODATA))? };

    // Sized by the data, so that a wrong header causes no large allocation. Rows may span several lines.
    let (first_line_number, expected_count) =
        (lines.peek().map_or(usize::MAX, |line| line.number), size.as_u64vec2().element_product());
    // With one value per line, a comma can only be a decimal mark.
    let is_single_field =
        |line: &Line| line.text.split_whitespace().count() == 1 && line.text.matches([',', ';', '|']).count() <= 1;
    let is_single_column =
        lines.clone().take(2).all(|line| is_single_field(&line)) && lines.clone().count() as u64 == expected_count;
    let dialect =
        if is_single_column { Dialect::detect_single_column(lines) } else { Dialect::detect_from_lines(lines) };
    let values =
        text::parse_in_parallel(text, first_line_number, |lines| read_rows(lines, &dialect, size.x as usize))?.concat();
    let value_count = values.len() as u64;
    ensure!(
        value_count == expected_count,
        "it holds {value_count} values, but {columns} columns by {rows} rows make {expected_count}: \
         correct ncols and nrows, or download it again if it is truncated"
    );
    let mut stored = StoredGrid::new(store_values(values, size, buffers)?, SampleType::Float(32), Quantity::Length);
    stored.metadata.nodata = Some(nodata);
    stored.metadata.map_from_grid = Some(make_north_up_transform(north_west, cell_size));
    Ok(stored)
}

/// A row with a malformed first value counts as data, so that the error reports that value.
fn is_header(line: &Line) -> bool {
    !line.is_data() && !line.text.trim_start_matches(is_separator).starts_with(|c: char| c.is_ascii_digit() || c == '-')
}

fn read_rows(lines: &mut dyn Iterator<Item = Line>, dialect: &Dialect, columns: usize) -> Result<Vec<f32>> {
    let mut values = Vec::new();
    for line in lines {
        let mut fields: Vec<&str> = dialect.split_fields(line).collect();
        // Empty cells are nodata, but spreadsheets also pad each row with them to the maximum row length.
        while fields.last() == Some(&"") && fields.len() != columns {
            fields.pop();
        }
        for field in fields {
            values.push(dialect.parse_number(field, line)? as f32);
        }
    }
    Ok(values)
}

/// A header line's keyword, in lower case without underscores, and its value.
fn parse_header_entry(line: Line<'_>) -> (String, &str) {
    let is_delimiter = |c| is_separator(c) || matches!(c, '=' | ':');
    let (key, value) = line.text.trim_matches(is_delimiter).split_once(is_delimiter).unwrap_or_default();
    (key.to_lowercase().replace('_', ""), value.trim_matches(is_delimiter))
}

fn parse_header_number(value: &str) -> Option<f64> {
    let value = value.replace('−', "-");
    value.parse().or_else(|_| value.replace(',', ".").parse()).ok()
}
