//! Parsers for the text encodings of a coordinate reference system.

mod arcinfo;
mod epsg;
mod units;
mod wkt;

pub use self::epsg::{find_epsg_crs, find_epsg_vertical_unit, find_web_mercator_by_name};
pub use self::units::{find_epsg_length_unit, find_vertical_unit_in_name, parse_length_unit};
pub use self::wkt::parse_wkt;
use crate::error::{Error, Result};
use crate::scene::geo::Crs;

/// Parses WKT1, WKT2, ESRI's WKT, PROJ parameters, `EPSG:n`, or ArcInfo's list of keywords.
pub fn parse_crs(text: &str) -> Result<Crs> {
    let text = text.trim_matches(|c: char| c.is_whitespace() || c == '\0');
    if let Some(code) = text.to_uppercase().strip_prefix("EPSG:") {
        return find_epsg_crs(
            code.trim().parse().map_err(|_| Error::Invalid(format!("`{text}` is not an EPSG code")))?,
        );
    }
    match text.split_once('[') {
        Some((keyword, _)) if keyword.trim().chars().all(|c| c.is_ascii_alphabetic() || c == '_') => parse_wkt(text),
        _ if text.starts_with('+') => Crs::parse_proj_string(text, |_| ()),
        _ => arcinfo::parse_keywords(text),
    }
}
