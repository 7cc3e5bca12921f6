//! Netpbm grey maps, binary (P5) and plain (P2). Image libraries rescale these to 8 or 16 bits, which would round
//! the heights of a file with any other maximum.

use super::stored_grid::{Quantity, StoredGrid};
use crate::error::{Result, ensure};
use crate::formats::raster::input::Input;
use crate::formats::raster::limits::{MAX_DECODED_BYTES, check_grid_size, make_corrupt_file_error};
use crate::formats::raster::samples::{RowLayout, SampleType, open_rows, store_values};

pub fn read_grid(input: &Input) -> Result<StoredGrid> {
    let is_binary = *input.bytes.read_prefix(2)? == *b"P5";
    let text = input.bytes.read_prefix(if is_binary { 1 << 16 } else { MAX_DECODED_BYTES })?;
    let mut rest = &text[2..];
    let mut read_field =
        || parse_next_number(&mut rest).ok_or_else(|| make_corrupt_file_error("a number is missing from the PGM"));
    let (size, maximum) = (check_grid_size(read_field()?, read_field()?)?, read_field()?);
    ensure!(
        (1..=65535).contains(&maximum),
        "its maximum is {maximum}, but a PGM's is from 1 to 65535: export it again"
    );

    let sample_type = SampleType::Unsigned(if maximum < 256 { 8 } else { 16 });
    let values = if is_binary {
        let layout = RowLayout::new(size.x, sample_type, true);
        // One byte of white space ends the header, but Windows programs write two.
        let header_length = (text.len() - rest.len()) as u64;
        let extra_bytes = input.bytes.len().checked_sub(header_length + layout.row_stride as u64 * u64::from(size.y));
        let separator_length = if rest.starts_with(b"\r\n") && extra_bytes >= Some(2) { 2 } else { 1 };
        open_rows(&input.bytes, header_length + separator_length, layout, size.y)?
    } else {
        let values =
            (0..size.as_u64vec2().element_product()).map(|_| Ok(read_field()? as f32)).collect::<Result<_>>()?;
        store_values(values, size, &input.resources.buffers)?
    };
    Ok(StoredGrid { full_scale: maximum as f64, ..StoredGrid::new(values, sample_type, Quantity::Fraction) })
}

fn parse_next_number(rest: &mut &[u8]) -> Option<u64> {
    *rest = rest.trim_ascii_start();
    while rest.starts_with(b"#") {
        *rest = rest[rest.iter().position(|byte| b"\r\n".contains(byte))?..].trim_ascii_start();
    }
    let digits = rest.split_off(..rest.iter().take_while(|byte| byte.is_ascii_digit()).count())?;
    str::from_utf8(digits).ok()?.parse().ok()
}
