//! Headerless RAW files, as game engines and terrain generators write them.
//!
//! Any byte sequence decodes to a grid, so each assumption (the size, the byte order) is validated by
//! spatial autocorrelation: in terrain, adjacent samples have similar heights.

use glam::UVec2;

use super::options::ReadOptions;
use super::stored_grid::{Quantity, StoredGrid};
use crate::error::{Error, Result, ensure};
use crate::formats::raster::input::Input;
use crate::formats::raster::limits::check_grid_size;
use crate::formats::raster::samples::{RowLayout, SampleType, open_rows};
use crate::scene::raster::{Raster, read_window};

pub const EXTENSIONS: &[&str] = &["raw", "r8", "r16", "r32", "f32"];
/// The layout heuristics read this many groups of rows, evenly spaced in the file.
const PROBE_COUNT: u32 = 32;

pub fn read_grid(input: &Input, options: &ReadOptions) -> Result<StoredGrid> {
    let (size, sample_type) = infer_layout(input, options.raw_size)?;
    let big_endian = options.big_endian.unwrap_or(false);
    let open_with_byte_order =
        |big_endian| open_rows(&input.bytes, 0, RowLayout::new(size.x, sample_type, big_endian), size.y);
    let mut stored = StoredGrid::new(open_with_byte_order(big_endian)?, sample_type, Quantity::Fraction);

    let rows = read_probe_rows(&*stored.values)?;
    if options.raw_size.is_none() {
        check_sample_width(input, size, sample_type, &rows)?;
    }
    if sample_type == SampleType::Unsigned(16) && input.get_extension() != "r16" && looks_signed(&rows) {
        let values = open_rows(&input.bytes, 0, RowLayout::new(size.x, SampleType::Signed(16), big_endian), size.y)?;
        stored = StoredGrid::new(values, SampleType::Signed(16), Quantity::Length);
        stored
            .metadata
            .notes
            .push("it runs smoothly below 0, so it is taken as signed metres (name it .r16 if it is not)".into());
    } else if has_wrong_byte_order(&rows, &read_probe_rows(&*open_with_byte_order(!big_endian)?)?, sample_type) {
        ensure!(
            options.big_endian.is_some(),
            "its samples appear to be big-endian: pass --big-endian (or --little-endian to override)"
        );
        let hint = if big_endian { "leave out --big-endian" } else { "pass --big-endian" };
        stored.metadata.notes.push(format!("it is far smoother in the other byte order: if it shows spikes, {hint}"));
    }
    if options.raw_size.is_none() {
        let (len, side) = (input.bytes.len(), size.x);
        ensure!(
            !has_wrong_row_stride(&rows),
            "its {len} bytes would make a square of {side}, but those rows do not line up: pass --raw-size WxH"
        );
        stored
            .metadata
            .notes
            .push(format!("the file has no header, and is taken as {side} x {side} (--raw-size if it is not)"));
    }
    Ok(stored)
}

fn infer_layout(input: &Input, raw_size: Option<[u32; 2]>) -> Result<(UVec2, SampleType)> {
    let sample_types: &[SampleType] = match input.get_extension().as_str() {
        "r8" => &[SampleType::Unsigned(8)],
        "r16" => &[SampleType::Unsigned(16)],
        "r32" | "f32" => &[SampleType::Float(32)],
        _ => &[SampleType::Unsigned(16), SampleType::Float(32), SampleType::Unsigned(8)],
    };
    let (len, bits) = (input.bytes.len(), sample_types[0].get_bit_count() as u64);
    let size = match raw_size {
        Some([width, height]) => check_grid_size(width.into(), height.into())?,
        None => {
            let side = (len * 8 / bits).isqrt();
            ensure!(
                side * side * bits == len * 8,
                "{len} bytes is not a square of {bits}-bit samples: pass --raw-size WxH"
            );
            check_grid_size(side, side)?
        }
    };
    let get_byte_count = |bits: u64| size.as_u64vec2().element_product() * bits / 8;
    let sample_type = sample_types
        .iter()
        .find(|sample_type| get_byte_count(sample_type.get_bit_count() as u64) == len)
        .ok_or_else(|| {
            let (UVec2 { x, y }, expected_bytes) = (size, get_byte_count(bits));
            Error::Invalid(format!(
                "it has {len} bytes, but {x}x{y} samples of {bits} bits take {expected_bytes}: check --raw-size"
            ))
        })?;
    Ok((size, *sample_type))
}

/// A 2:1 map of floats or of bytes has as many bytes as a square of 16-bit samples.
fn check_sample_width(input: &Input, size: UVec2, sample_type: SampleType, rows: &[Vec<Vec<f32>>]) -> Result<()> {
    if sample_type != SampleType::Unsigned(16) || size.x < 16 {
        return Ok(());
    }
    let measure_step = |distance: usize, get_value: &dyn Fn(f32) -> f32| {
        let pairs = rows.iter().flatten().flat_map(|row| row.iter().zip(&row[distance..]).skip(1).step_by(2));
        compute_mean(pairs.map(|(&a, &b)| f64::from(get_value(a) - get_value(b)).abs()))
    };
    // In little-endian floats, every second word is a smooth exponent, and those between are noise or zero.
    let has_floats = measure_step(1, &|word| word) > 16.0 * measure_step(2, &|word| word).max(64.0);
    // In bytes, both halves of a word are adjacent samples: alike, but unlike 8 bits scaled by 257 not always equal.
    let words = rows.iter().flatten().flatten().map(|&word| (word as u16).to_le_bytes());
    let inner_step = compute_mean(words.map(|[low, high]| f64::from(low.abs_diff(high))));
    let (low_step, high_step) =
        (measure_step(1, &|word| f32::from(word as u16 & 255)), measure_step(1, &|word| f32::from(word as u16 >> 8)));
    let has_bytes =
        inner_step > 0.1 * high_step && inner_step < high_step && low_step < 1.5 * high_step && high_step < 32.0;
    let (side, length) = (size.x, input.bytes.len());
    let (kind, [width, height]) =
        if has_floats { ("floats", [side, side / 2]) } else { ("8-bit samples", [2 * side, side]) };
    ensure!(
        !has_floats && !has_bytes,
        "its {length} bytes would make a square of {side} 16-bit samples, but they look like {kind}: \
         pass --raw-size WxH, such as {width}x{height}"
    );
    Ok(())
}

/// Up to `PROBE_COUNT` runs of three adjacent rows, or fewer rows if the raster has fewer.
fn read_probe_rows(raster: &dyn Raster) -> Result<Vec<Vec<Vec<f32>>>> {
    let size = raster.size();
    let read_run = |first_row| {
        let values = read_window(raster, UVec2::new(0, first_row), size.with_y(size.y.min(3)))?;
        Ok(values.chunks(size.x as usize).map(<[f32]>::to_vec).collect())
    };
    (0..=size.y.saturating_sub(3)).step_by(size.y.div_ceil(PROBE_COUNT) as usize).map(read_run).collect()
}

/// Every pair of horizontally or vertically adjacent samples.
fn iter_neighbor_pairs(runs: &[Vec<Vec<f32>>]) -> impl Iterator<Item = (f32, f32)> {
    let horizontal = runs.iter().flatten().flat_map(|row| row.iter().zip(&row[1..]));
    let vertical = runs.iter().flat_map(|run| run.windows(2)).flat_map(|pair| pair[0].iter().zip(&pair[1]));
    horizontal.chain(vertical).map(|(&a, &b)| (a, b))
}

fn compute_mean(values: impl Iterator<Item = f64>) -> f64 {
    let (sum, count) = values.filter(|value| value.is_finite()).fold((0.0, 0.0), |(s, n), value| (s + value, n + 1.0));
    sum / count
}

/// The mean absolute difference between corresponding samples of `a` and `b`.
fn compute_mean_difference(a: &[f32], b: &[f32]) -> f64 {
    compute_mean(a.iter().zip(b).map(|(a, b)| f64::from(a - b).abs()))
}

fn has_wrong_byte_order(current: &[Vec<Vec<f32>>], swapped: &[Vec<Vec<f32>>], sample_type: SampleType) -> bool {
    if sample_type == SampleType::Float(32) {
        // Byte swapping moves mantissa bits into the exponent, which gives implausible magnitudes.
        let is_implausible_float =
            |value: &f32| *value != 0.0 && (value.abs() < 1e-20 || (1e9..1e30).contains(&value.abs()));
        let count_implausible = |runs: &[Vec<Vec<f32>>]| {
            runs.iter().flatten().flatten().filter(|value| is_implausible_float(value)).count()
        };
        return count_implausible(current)
            > 4 * count_implausible(swapped) + current.iter().flatten().flatten().count() / 50;
    }
    // Mean squared neighbor difference over variance, which is scale-invariant. White noise scores 2.
    let compute_roughness = |runs: &[Vec<Vec<f32>>]| {
        let iter_values = || runs.iter().flatten().flatten().map(|&value| f64::from(value));
        let mean_value = compute_mean(iter_values());
        let mean_squared_difference = compute_mean(iter_neighbor_pairs(runs).map(|(a, b)| f64::from(a - b).powi(2)));
        mean_squared_difference / compute_mean(iter_values().map(|value| (value - mean_value).powi(2)))
    };
    compute_roughness(current) > 8.0 * compute_roughness(swapped)
}

/// Whether the samples are signed: neighbors wrap between 0 and 65535, and never cross 32768 in a small step.
fn looks_signed(runs: &[Vec<Vec<f32>>]) -> bool {
    // 32768 is SRTM's nodata value, and a single distinct high value is nodata or a mask.
    let pairs: Vec<_> =
        iter_neighbor_pairs(runs).map(|(a, b)| (a.min(b), a.max(b))).filter(|pair| pair.1 > 32768.0).collect();
    let mut jumps = pairs.iter().filter(|(low, _)| *low < 32768.0).map(|(low, high)| high - low).peekable();
    jumps.peek().is_some() && jumps.all(|jump| jump > 61440.0) && pairs.iter().any(|pair| pair.1 != pairs[0].1)
}

/// Whether a 4:1 or 1:4 grid, which has a square sample count, was read with the row stride of a square.
fn has_wrong_row_stride(runs: &[Vec<Vec<f32>>]) -> bool {
    let width = runs[0][0].len();
    if width < 16 {
        return false;
    }
    // Each row of a 4:1 grid is split in two, so row 0 is more similar to row 2 than to row 1.
    let is_wide =
        |run: &[Vec<f32>]| compute_mean_difference(&run[0], &run[1]) > 4.0 * compute_mean_difference(&run[0], &run[2]);
    // Two rows of a 1:4 grid are concatenated, so the halves are similar, with a discontinuity between them.
    let is_tall = |row: &[f32]| {
        let (left, right) = row.split_at(width / 2);
        compute_mean_difference(&left[left.len() - 1..], right)
            > 4.0 * compute_mean_difference(left, right).max(compute_mean_difference(row, &row[1..]))
    };
    2 * runs.iter().filter(|run| is_wide(run) || is_tall(&run[0])).count() > runs.len()
}
