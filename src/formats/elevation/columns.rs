//! Parses the header row of a point list: the column indices of x, y and the height, and their units.

use std::ops::RangeInclusive;

use crate::error::{Error, Result};
use crate::formats::crs::parse_length_unit;

const X_NAMES: &[&str] = &["x", "e", "east", "easting", "lon", "long", "lng", "longitude"];
const Y_NAMES: &[&str] = &["y", "n", "north", "northing", "lat", "latitude"];
const HEIGHT_NAMES: &[&str] = &["z", "h", "height", "elev", "elevation", "alt", "altitude"];
/// Positive down.
const DEPTH_NAMES: &[&str] = &["depth", "depths", "sounding"];
/// Complete headers, without punctuation, that GIS programs write for a raster's values.
const VALUE_NAMES: &[&str] = &["value", "val", "data", "banddata", "gridcode", "dem", "dtm", "dsm"];
/// Headers of columns that programs add for internal use. R writes an empty header for its row names.
const IGNORED_NAMES: &[&str] = &["", "id", "fid", "oid", "objectid", "pointid", "index", "band", "spatialref"];
/// Prefixes and suffixes that are joined to a name with no separator, as in `XCoord` and `LatDD`.
const AFFIXES: &[&str] = &["coordinate", "coord", "pos", "utm", "deg", "dd"];

pub struct Columns {
    /// The indices of the x, y and height columns.
    pub column_indices: [usize; 3],
    /// Metres per unit for each of those columns, if its header names a unit.
    pub units: [Option<f64>; 3],
    /// Whether the height column's header is one of `DEPTH_NAMES`.
    pub is_depth: bool,
}

impl Columns {
    /// `None` unless `fields` name x and y. `field_count_range` is the first point's field count, without and with
    /// its trailing empty fields, which are nodata or padding.
    pub fn parse_header<'a>(
        fields: impl Iterator<Item = &'a str>,
        field_count_range: RangeInclusive<usize>,
    ) -> Option<Result<Self>> {
        let mut headers: Vec<String> = Vec::new();
        for field in fields.map(str::to_lowercase) {
            match headers.last_mut() {
                // A unit in brackets is part of a header, even where spaces separate the columns.
                Some(header) if field.starts_with(['(', '[']) => header.push_str(&field),
                _ => headers.push(field),
            }
        }
        let is_one_of = |index: usize, names: &[&str]| split_words(&headers[index]).any(|word| names.contains(&word));
        let find_column = |names: &[&str]| (0..headers.len()).find(|&index| is_one_of(index, names));
        let (x, y) = find_column(X_NAMES).zip(find_column(Y_NAMES)).filter(|(x, y)| x != y)?;
        let mut others: Vec<usize> = (0..headers.len()).filter(|index| ![x, y].contains(index)).collect();
        if others.len() > 1 {
            others.retain(|&index| !IGNORED_NAMES.contains(&&*strip_punctuation(&headers[index])));
        }
        let value = others.iter().copied().find(|&index| VALUE_NAMES.contains(&&*strip_punctuation(&headers[index])));
        let height = match (find_column(HEIGHT_NAMES).or(find_column(DEPTH_NAMES)).or(value), &others[..]) {
            (Some(height), _) => height,
            // Fewer headers than fields name only x and y; more headers than fields are free text.
            _ if headers.len() == 2 || !field_count_range.contains(&headers.len()) => (x + y == 1).then_some(2)?,
            (None, &[only]) => only,
            (None, _) => {
                let cause = format!("its titles ({}) do not say which is the height: call it z", headers.join(", "));
                return Some(Err(Error::Invalid(cause)));
            }
        };
        let column_indices = [x, y, height];
        let is_depth = find_column(DEPTH_NAMES) == Some(height);
        Some(Ok(Self {
            column_indices,
            units: column_indices.map(|index| parse_header_unit(headers.get(index)?)),
            is_depth,
        }))
    }
}

fn strip_punctuation(header: &str) -> String {
    header.replace(|c: char| !c.is_alphanumeric(), "")
}

fn split_words(header: &str) -> impl Iterator<Item = &str> {
    header.split(|c: char| !c.is_alphabetic()).map(|word| {
        AFFIXES.iter().find_map(|affix| word.strip_suffix(affix).or(word.strip_prefix(affix))).unwrap_or(word)
    })
}

/// Metres per unit, as in `elev_ft` and `z(m)`. A unit after a number, as in `dem_1km`, is a resolution and is ignored.
fn parse_header_unit(header: &str) -> Option<f64> {
    let parts: Vec<&str> = header.split(|c: char| !c.is_alphanumeric()).collect();
    let is_unit = |pair: &&[&str]| pair[0].parse::<u32>().is_err() && pair[1].chars().all(char::is_alphabetic);
    parts.windows(2).filter(is_unit).find_map(|pair| parse_length_unit(pair[1]))
}
