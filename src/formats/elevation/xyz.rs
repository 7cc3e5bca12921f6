//! Lists of x, y and height that lie on a grid, in any order. A missing point is nodata.

use glam::{DVec2, Vec2Swizzles};
use rayon::prelude::*;

use super::ascii_grid::DEFAULT_NODATA;
use super::columns::Columns;
use super::options::{ReadOptions, XyUnits};
use super::stored_grid::{Quantity, StoredGrid};
use super::text::{self, Dialect, Line, is_separator};
use crate::error::{Error, Result, ensure};
use crate::formats::raster::BufferPool;
use crate::formats::raster::limits::check_grid_size;
use crate::formats::raster::metadata::MAX_DEGREE_CELL_SIZE;
use crate::formats::raster::metadata::{Metadata, make_north_up_transform};
use crate::formats::raster::samples::{SampleType, store_values};
use crate::scene::geo::{Crs, HorizontalUnit, VerticalUnit};

/// A grid with more cells than this for each point is rejected as irregular.
const MAX_CELLS_PER_POINT: u64 = 64;
/// The maximum number of header and comment lines before the first point.
const MAX_PREAMBLE_LINES: usize = 100;
const CONVERT_HINT: &str = "convert it with `gdal_translate IN OUT.tif`";
const IRREGULAR_GRID_MESSAGE: &str =
    "its points do not lie on a regular grid: make one with `gdal_grid` or `gdal_rasterize`";

/// A position and its height.
type Point = (DVec2, f32);

/// Whether `text`, which may be truncated, has only points after its first point.
pub fn has_points(text: &str) -> bool {
    let is_numeric =
        |line: &Line| line.text.split(is_separator).filter(|field| text::is_numeric_field(field)).count() >= 3;
    let lines: Vec<Line> = text::iter_lines(text).skip_while(|line| !is_numeric(line)).collect();
    lines.len() >= 4 && lines[..lines.len() - 1].iter().all(is_numeric)
}

pub fn read_grid(text: &str, buffers: &BufferPool, options: &ReadOptions) -> Result<StoredGrid> {
    let table = Table::detect_layout(text)?;
    let mut notes = Vec::from_iter(table.note.clone());
    let mut chunks = text::parse_in_parallel(text, table.first_line_number, |lines| table.parse_points(lines))?;
    let (mut x, mut y) = (Axis::from_points(&chunks, 0)?, Axis::from_points(&chunks, 1)?);
    if !table.has_header && is_latitude_first(&x, &y, &chunks, options)? {
        chunks.iter_mut().flatten().for_each(|(position, _)| *position = position.yx());
        (x, y) = (y, x);
        notes.push("its first column is taken as latitude (title the columns x, y and z if it is not)".into());
    }
    let points = chunks.iter().flatten();
    ensure!(
        x.count.saturating_mul(y.count) / MAX_CELLS_PER_POINT <= points.clone().count() as u64,
        "{IRREGULAR_GRID_MESSAGE}"
    );
    let size = check_grid_size(x.count, y.count)?;

    let mut values = vec![f32::NAN; (x.count * y.count) as usize];
    for &(position, height) in points.filter(|point| !point.1.is_nan()) {
        let cell =
            &mut values[((y.count - 1 - y.get_index(position.y)?) * x.count + x.get_index(position.x)?) as usize];
        ensure!(cell.is_nan() || *cell == height, "it gives {position} two heights, {cell} and {height}: remove one");
        *cell = height;
    }
    let has_default_nodata = values.contains(&(DEFAULT_NODATA as f32));
    if has_default_nodata {
        notes.push(format!("heights of exactly {DEFAULT_NODATA} are taken as nodata"));
    }
    // Some surveys label negative elevations as depths.
    let heights = values.iter().filter(|&&value| !value.is_nan() && value != DEFAULT_NODATA as f32);
    let is_depth = table.columns.is_depth && heights.map(|&value| f64::from(value)).sum::<f64>() > 0.0;
    if is_depth {
        notes.push("its depths are taken as positive down (title the column z if they are heights)".into());
    }
    let [horizontal_metres, _, vertical_metres] = table.columns.units;
    let metadata = Metadata {
        map_from_grid: Some(make_north_up_transform(DVec2::new(x.first, y.last), DVec2::new(x.step, y.step))),
        crs: horizontal_metres.map(|metres| Ok(Crs::from_unit(HorizontalUnit::Length(metres)))),
        nodata: has_default_nodata.then_some(DEFAULT_NODATA),
        vertical_unit: VerticalUnit { metres: vertical_metres, is_depth },
        notes,
        ..Metadata::default()
    };
    Ok(StoredGrid {
        metadata,
        ..StoredGrid::new(store_values(values, size, buffers)?, SampleType::Float(32), Quantity::Length)
    })
}

/// Whether headerless columns in degrees hold latitude, then longitude.
fn is_latitude_first(first: &Axis, second: &Axis, chunks: &[Vec<Point>], options: &ReadOptions) -> Result<bool> {
    let is_within = |axis: &Axis, limit: f64| axis.first.abs().max(axis.last.abs()) <= limit;
    let is_local = [first, second].iter().all(|axis| axis.first <= axis.step && axis.last >= -axis.step);
    let has_degrees = match options.xy_units {
        Some(units) => units == XyUnits::Degrees,
        None => first.step.max(second.step) < MAX_DEGREE_CELL_SIZE && !is_local,
    };
    if !has_degrees || !is_within(first, 90.0) || !is_within(second, 360.0) {
        return Ok(false);
    }
    if !is_within(second, 90.0) {
        return Ok(true);
    }
    // Either could be the latitude. Grids are written row by row, so the longitude usually changes fastest.
    let points: Vec<DVec2> = chunks.iter().flatten().take(3).map(|point| point.0).collect();
    ensure!(
        options.xy_units.is_some() || points.iter().any(|point| point.x != points[0].x),
        "its first column could be latitude or longitude: title the columns, as in `lat lon z` or `lon lat z`"
    );
    Ok(false)
}

/// The layout of a point list.
struct Table<'a> {
    /// The lines before the first point.
    preamble: Vec<Line<'a>>,
    /// The line number of the first point.
    first_line_number: usize,
    dialect: Dialect,
    columns: Columns,
    has_header: bool,
    note: Option<String>,
}

impl<'a> Table<'a> {
    fn detect_layout(text: &'a str) -> Result<Self> {
        let preamble: Vec<Line> =
            text::iter_lines(text).take_while(|line| !is_point(line)).take(MAX_PREAMBLE_LINES).collect();
        let data = text::iter_lines(text).skip(preamble.len());
        let first = data.clone().next().filter(is_point).ok_or_else(|| {
            Error::Invalid(format!(
                "this text is neither an ESRI ASCII grid nor rows of x, y and height: {CONVERT_HINT}"
            ))
        })?;
        let dialect = Dialect::detect_from_lines(data);
        let values: Vec<&str> = dialect.split_fields(first).collect();
        let count = values.iter().rposition(|value| !value.is_empty()).map_or(0, |last| last + 1);
        // The header is often written as a comment.
        let preceding_lines = text::split_lines(text).take(first.number - 1).map(|text| Line {
            number: 0,
            text: text.trim_start_matches(['#', '/', ' ']).trim_end_matches(is_padding),
        });
        let header_columns = preceding_lines
            .filter_map(|header| Columns::parse_header(dialect.split_fields(header), count..=values.len()))
            .last()
            .transpose()?;

        // Point clouds may follow the height with a few bytes: colour, intensity, class. Many more are a row of a grid.
        let has_default_layout =
            count <= 3 || count <= 16 && values[3..count].iter().all(|value| value.parse::<u8>().is_ok());
        ensure!(
            header_columns.is_some() || has_default_layout,
            "line {} has {count} values: if they are points, title three columns x, y and z; if not, {CONVERT_HINT}",
            first.number
        );
        let unrecognized_header = preamble
            .last()
            .filter(|&&line| header_columns.is_none() && dialect.split_fields(line).count() == values.len());
        let note = unrecognized_header.map(|line| {
            format!(
                "its columns ({}) are taken as x, y and z (add the header x, y and z if they are not)",
                line.text.trim()
            )
        });
        let has_header = header_columns.is_some();
        let columns =
            header_columns.unwrap_or(Columns { column_indices: [0, 1, 2], units: [None; 3], is_depth: false });
        Ok(Self { preamble, first_line_number: first.number, dialect, columns, has_header, note })
    }

    fn parse_points(&self, lines: &mut dyn Iterator<Item = Line>) -> Result<Vec<Point>> {
        let (column_indices, mut points, mut fields) = (self.columns.column_indices, Vec::new(), Vec::new());
        // Concatenated files repeat their header.
        for line in lines.filter(|line| self.preamble.iter().all(|header| header.text != line.text)) {
            fields.clear();
            fields.extend(self.dialect.split_fields(line));
            ensure!(
                column_indices.iter().all(|&index| index < fields.len()),
                "line {} does not have x, y and a height: correct it, or download the file again if it is truncated",
                line.number
            );
            let [x, y, height] = column_indices.map(|index| self.dialect.parse_number(fields[index], line));
            let position = DVec2::new(x?, y?);
            ensure!(position.is_finite(), "line {} has no position: correct or remove it", line.number);
            points.push((position, height? as f32));
        }
        Ok(points)
    }
}

/// A line that ends in two numbers is a point, so that a malformed first point is not parsed as a header.
fn is_point(line: &Line) -> bool {
    let iter_fields = || line.text.split(is_separator).filter(|field| !field.is_empty());
    let ends_in_numbers = iter_fields().count() > 2 && iter_fields().rev().take(2).all(text::is_numeric_field);
    // A label, which may hold spaces, can precede the coordinates.
    let numeric_cells =
        line.text.split([',', ';', '|', '\t']).filter(|cell| text::is_numeric_field(cell.trim_matches([' ', '"'])));
    (line.is_data() && iter_fields().count() > 1)
        || (ends_in_numbers && iter_fields().count() < 5 && !line.text.contains(':'))
        || numeric_cells.count() >= 3
}

/// Whether spreadsheets pad short rows with `c`.
fn is_padding(c: char) -> bool {
    is_separator(c) && c != '"'
}

/// The evenly spaced values that one coordinate takes.
struct Axis {
    first: f64,
    last: f64,
    step: f64,
    count: u64,
}

impl Axis {
    fn from_points(chunks: &[Vec<Point>], axis: usize) -> Result<Self> {
        let sort_and_dedup = |mut values: Vec<f64>| {
            values.sort_by(f64::total_cmp);
            values.dedup();
            values
        };
        let list_chunk_values = |chunk: &Vec<Point>| sort_and_dedup(chunk.iter().map(|point| point.0[axis]).collect());
        let values = sort_and_dedup(chunks.par_iter().flat_map_iter(list_chunk_values).collect());
        let (first, last) = (values[0], values[values.len() - 1]);
        ensure!(last > first, "its points all lie in one line, so they form no grid: check the file");
        // Gaps too small to be cells are rounding noise within one column.
        let tolerance = (last - first) * 1e-7;
        let gaps: Vec<f64> = values.windows(2).map(|pair| pair[1] - pair[0]).filter(|&gap| gap > tolerance).collect();
        // Printed coordinates are rounded, so single gaps vary; their mean is a far better step.
        let min_gap = gaps.iter().copied().fold(f64::INFINITY, f64::min);
        let single_cell_gaps: Vec<f64> = gaps.iter().copied().filter(|&gap| gap < 1.6 * min_gap).collect();
        let estimated_step = single_cell_gaps.iter().sum::<f64>() / single_cell_gaps.len() as f64;
        let steps: f64 = gaps.iter().map(|gap| (gap / estimated_step).round()).sum();
        ensure!((1.0..1e7).contains(&steps), "{IRREGULAR_GRID_MESSAGE}");
        Ok(Self { first, last, step: (last - first) / steps, count: steps as u64 + 1 })
    }

    fn get_index(&self, value: f64) -> Result<u64> {
        let steps = (value - self.first) / self.step;
        if (steps - steps.round()).abs() < 0.2 {
            Ok(steps.round() as u64)
        } else {
            Err(Error::Invalid(IRREGULAR_GRID_MESSAGE.into()))
        }
    }
}
