//! Parses delimited numeric text with any separator, quoted fields, and either decimal mark.

use std::borrow::Cow;
use std::collections::HashSet;

use rayon::prelude::*;

use crate::error::{Error, Result, ensure};
use crate::formats::raster::input::Input;
use crate::formats::raster::limits::MAX_DECODED_BYTES;

/// The number of lines from which the separator and decimal mark are detected.
const DETECTION_LINE_COUNT: usize = 1000;
/// The approximate size of one parallel parsing task.
const CHUNK_BYTES: usize = 1 << 18;
/// Field values that denote nodata.
const NODATA_WORDS: &[&str] =
    &["", "nan", "-nan", "-1.#ind", "1.#qnan", "na", "n/a", "#n/a", "null", "none", "nodata", "*"];
/// Spreadsheet error values. A line that starts with one is data, not a comment.
const CELL_ERRORS: [&str; 6] = ["#N/A", "#REF!", "#VALUE!", "#DIV/0!", "#NUM!", "#NAME?"];

pub fn read_text(input: &Input) -> Result<String> {
    let decode = |max_length| input.bytes.read_text(max_length);
    ensure!(
        !decode(4096)?.contains('\0'),
        "this is not a GeoTIFF, HGT, ASCII grid, XYZ, BIL, PNG, PGM, JPEG, WebP or EXR file: convert it with \
         `gdal_translate IN OUT.tif`, or pass --raw-size WxH if it is bare samples"
    );
    ensure!(
        input.bytes.len() <= MAX_DECODED_BYTES,
        "text is read whole, and this is over 2 GiB: convert it with `gdal_translate -co TILED=YES IN OUT.tif`"
    );
    decode(MAX_DECODED_BYTES)
}

/// A line that is neither empty nor a comment.
#[derive(Clone, Copy)]
pub struct Line<'a> {
    /// Counted from 1.
    pub number: usize,
    pub text: &'a str,
}

impl Line<'_> {
    /// Whether the first field is a number or a nodata word.
    pub fn is_data(&self) -> bool {
        let first = self.text.split(is_separator).find(|field| !field.is_empty()).unwrap_or_default();
        is_nodata_word(first) || is_numeric_field(first)
    }
}

/// Whether `c` can delimit two fields in any dialect.
pub fn is_separator(c: char) -> bool {
    c.is_whitespace() || matches!(c, ',' | ';' | '|' | '"')
}

/// Whether `field` is a number under any choice of decimal and grouping marks.
pub fn is_numeric_field(field: &str) -> bool {
    normalize_field(field).replace([',', '.', '_'], "").replace(['D', 'd'], "e").parse::<f64>().is_ok()
}

pub fn is_nodata_word(field: &str) -> bool {
    NODATA_WORDS.iter().any(|word| field.eq_ignore_ascii_case(word))
}

/// Replaces U+2212 with an ASCII minus, and each apostrophe or space that groups digits with an underscore.
fn normalize_field(field: &str) -> Cow<'_, str> {
    if field.is_ascii() && !field.contains(['\'', ' ']) {
        return field.into();
    }
    field.replace('−', "-").replace(|c: char| c.is_whitespace() || matches!(c, '\'' | '’'), "_").into()
}

pub fn iter_lines(text: &str) -> impl Iterator<Item = Line<'_>> + Clone {
    iter_lines_from(text, 1)
}

/// Calls `parse_chunk` in parallel on the lines from `first_line_number` on. Results and errors keep the file's order.
pub fn parse_in_parallel<T: Send>(
    text: &str,
    first_line_number: usize,
    parse_chunk: impl Fn(&mut dyn Iterator<Item = Line>) -> Result<T> + Sync,
) -> Result<Vec<T>> {
    let (mut chunks, mut rest) = (Vec::new(), text);
    while !rest.is_empty() {
        let line_end = rest.bytes().skip(CHUNK_BYTES).position(|byte| byte == b'\n');
        let chunk;
        (chunk, rest) = rest.split_at(line_end.map_or(rest.len(), |end| CHUNK_BYTES + end + 1));
        chunks.push(chunk);
    }
    let line_counts: Vec<usize> = chunks.par_iter().map(|chunk| split_lines(chunk).count()).collect();
    let start_numbers: Vec<usize> =
        line_counts.iter().scan(1, |next, count| Some(std::mem::replace(next, *next + count))).collect();
    let parse_chunk = |(chunk, number)| {
        parse_chunk(&mut iter_lines_from(chunk, number).filter(|line| line.number >= first_line_number))
    };
    chunks.into_par_iter().zip(start_numbers).map(parse_chunk).collect::<Vec<_>>().into_iter().collect()
}

/// Older Mac programs end lines with a carriage return alone; DOS ends a file with Ctrl-Z. Concatenated
/// files have a byte-order mark at the start of each.
pub fn split_lines(text: &str) -> impl Iterator<Item = &str> + Clone {
    text.trim_end_matches('\x1a')
        .lines()
        .flat_map(|line| line.split('\r'))
        .map(|line| line.trim_start_matches('\u{feff}'))
}

fn iter_lines_from(text: &str, first: usize) -> impl Iterator<Item = Line<'_>> + Clone {
    split_lines(text).zip(first..).map(|(text, number)| Line { number, text }).filter(|line| {
        let content = line.text.trim_start_matches(is_separator);
        let is_comment = content.starts_with('#') && !CELL_ERRORS.iter().any(|error| content.starts_with(error));
        !content.is_empty() && !content.starts_with("//") && !is_comment
    })
}

/// The field separator and decimal mark of one file.
pub struct Dialect {
    /// `None` for runs of white space.
    separator: Option<char>,
    /// `None` if no value distinguishes the decimal mark from the thousands separator.
    decimal: Option<char>,
}

impl Dialect {
    /// One value per line, with either decimal mark.
    pub fn detect_single_column<'a>(data: impl Iterator<Item = Line<'a>>) -> Self {
        Self {
            separator: Some(';'),
            decimal: data.take(DETECTION_LINE_COUNT).find_map(|line| detect_decimal_mark(line.text.trim())),
        }
    }

    pub fn detect_from_lines<'a>(data: impl Iterator<Item = Line<'a>> + Clone) -> Self {
        let has_number = |line: &Line| line.is_data() || line.text.split(is_separator).any(is_numeric_field);
        let data = data.filter(has_number).take(DETECTION_LINE_COUNT);
        let first_line = data.clone().next().map_or("", |line| line.text.trim());
        let unquoted: String = first_line.split('"').step_by(2).collect::<Vec<_>>().join("0");
        let iter_words = || unquoted.split_whitespace();
        // In `1,5 2,5` commas are inside the numbers; in `1,5,2` and `1, 5` they are between them.
        let is_number = |word: &str| {
            let integer_part = word.split('.').next().unwrap_or_default();
            let is_grouped = integer_part.split(',').skip(1).all(|digits| digits.len() == 3)
                && word.rfind(',') < word.find('.').or(Some(usize::MAX));
            is_numeric_field(word) && !word.ends_with(',') && (word.matches(',').count() == 1 || is_grouped)
        };
        let is_comma_separated =
            iter_words().count() == 1 || iter_words().any(|word| word.contains(',') && !is_number(word));
        let has_spaced_numbers =
            unquoted.split('\t').any(|cell| cell.contains(' ') && cell.split_whitespace().all(is_numeric_field));
        let is_field_separator = |&mark: &char| match mark {
            ',' => unquoted.contains(',') && is_comma_separated,
            '\t' => unquoted.contains('\t') && !unquoted.contains("\t\t") && !has_spaced_numbers,
            _ => unquoted.contains(mark),
        };
        let mut dialect = Self { separator: [';', '|', ',', '\t'].into_iter().find(is_field_separator), decimal: None };
        let detected_mark = data.clone().flat_map(|line| dialect.split_fields(line)).find_map(detect_decimal_mark);
        dialect.decimal = detected_mark.or_else(|| dialect.uses_period_for_thousands(data).then_some(','));
        dialect
    }

    /// Whether a column between semicolons has both `990` and `1.010`. A decimal format would pad both.
    fn uses_period_for_thousands<'a>(&self, data: impl Iterator<Item = Line<'a>>) -> bool {
        if self.separator != Some(';') {
            return false;
        }
        let (mut integer_columns, mut padded_columns) = (HashSet::new(), HashSet::new());
        for (column, field) in data.flat_map(|line| self.split_fields(line).enumerate()) {
            match field.contains('.') {
                true if field.ends_with('0') => padded_columns.insert(column),
                false if field.len() == 3 && field.parse::<u32>().is_ok() => integer_columns.insert(column),
                _ => false,
            };
        }
        !integer_columns.is_disjoint(&padded_columns)
    }

    /// The fields of `line`, without quotes. Adjacent separators delimit an empty field.
    pub fn split_fields<'a>(&self, line: Line<'a>) -> impl Iterator<Item = &'a str> + use<'a> {
        let (separator, mut in_quotes) = (self.separator, false);
        let ends_field = move |c: char| {
            in_quotes ^= c == '"';
            !in_quotes && separator.map_or(c.is_ascii_whitespace(), |separator| c == separator)
        };
        let fields =
            line.text.trim_start().split(ends_field).filter(move |field| separator.is_some() || !field.is_empty());
        fields.map(|field| field.trim_matches(|c: char| c.is_whitespace() || c == '"'))
    }

    /// Parses `field`. A nodata word gives NaN.
    pub fn parse_number(&self, field: &str, line: Line) -> Result<f64> {
        if self.decimal != Some(',')
            && let Ok(value) = field.parse()
        {
            return Ok(value);
        }
        if is_nodata_word(field) {
            return Ok(f64::NAN);
        }
        let (number, excerpt) = (line.number, field.chars().take(40).collect::<String>());
        // The detection lines may hold only integers, such as sea level, so fall back to this field's mark.
        let mark = self.decimal.or_else(|| detect_decimal_mark(field));
        let (decimal, group) = if mark == Some(',') { (',', ['.', '_']) } else { ('.', [',', '_']) };
        let field = normalize_field(field);
        let (integer_part, fraction) = field.split_once(decimal).unwrap_or((&field, ""));
        let has_valid_grouping = integer_part.split(group).skip(1).all(|digits| digits.len() == 3);
        let point = if field.contains(decimal) { "." } else { "" };
        // Fortran writes the exponent of a double with a D.
        let normalized = format!("{}{point}{fraction}", integer_part.replace(group, "")).replace(['D', 'd'], "e");
        let value = normalized.parse().ok().filter(|_| has_valid_grouping);
        ensure!(
            value.is_none() || mark.is_some() || !field.contains(','),
            "line {number}: the comma in {excerpt:?} could mark decimals or thousands: save the file with decimal points"
        );
        value.ok_or_else(|| Error::Invalid(format!("line {number}: {excerpt:?} is not a number: correct or remove it")))
    }
}

/// The decimal mark, if `field` is unambiguous: `0,234`, `1,23` and `1,234.5` are, but `1,234` is not.
fn detect_decimal_mark(field: &str) -> Option<char> {
    let (integer_part, fraction) = field.rsplit_once([',', '.'])?;
    let (mark, other) = if field[integer_part.len()..].starts_with(',') { (',', '.') } else { ('.', ',') };
    if integer_part.contains(mark) {
        return Some(other);
    }
    let integer_part = integer_part.trim_start_matches(['-', '+']);
    let could_group = fraction.len() == 3 && (1..=3).contains(&integer_part.len()) && !integer_part.starts_with('0');
    (!could_group).then_some(mark)
}
