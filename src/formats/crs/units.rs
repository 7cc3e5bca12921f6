//! Units of length, by name and by EPSG code.

use crate::scene::geo::{FOOT, US_SURVEY_FOOT, VerticalUnit};

/// Metres per unit, by the names that PROJ, GDAL, ERDAS and ESRI use.
pub fn parse_length_unit(name: &str) -> Option<f64> {
    match &*name.to_lowercase().replace(|c: char| !c.is_ascii_alphabetic(), "") {
        "m" | "metre" | "metres" | "meter" | "meters" => Some(1.0),
        "ft" | "foot" | "feet" | "internationalfoot" | "internationalfeet" | "footinternational" => Some(FOOT),
        "usft" | "ftus" | "footus" | "ussurveyfoot" | "ussurveyfeet" | "usfoot" | "usfeet" => Some(US_SURVEY_FOOT),
        "km" | "kilometre" | "kilometres" | "kilometer" | "kilometers" => Some(1e3),
        "dm" | "decimetre" | "decimetres" | "decimeter" | "decimeters" => Some(0.1),
        "cm" | "centimetre" | "centimetres" | "centimeter" | "centimeters" => Some(0.01),
        "mm" | "millimetre" | "millimetres" | "millimeter" | "millimeters" => Some(0.001),
        "fathom" | "fathoms" => Some(6.0 * FOOT),
        "yard" | "yards" => Some(3.0 * FOOT),
        _ => None,
    }
}

/// The unit and direction in the name of a vertical CRS, such as `NAVD88 depth (ftUS)` or `NAVD88 - US survey feet`.
pub fn find_vertical_unit_in_name(name: &str) -> VerticalUnit {
    let words: Vec<&str> = name.split(|c: char| !c.is_ascii_alphabetic()).filter(|word| !word.is_empty()).collect();
    let metres = (1..=3).rev().find_map(|count| words.windows(count).find_map(|run| parse_length_unit(&run.concat())));
    VerticalUnit { metres, is_depth: words.iter().any(|word| word.eq_ignore_ascii_case("depth")) }
}

/// Metres per unit, for the units that the registry's systems use.
pub fn find_epsg_length_unit(code: u16) -> Option<f64> {
    Some(match code {
        1025 => 0.001,
        1033 => 0.01,
        9001 => 1.0,
        9002 => FOOT,
        9003 => US_SURVEY_FOOT,
        9005 => 0.304_797_265_4,
        9014 => 6.0 * FOOT,
        9036 => 1000.0,
        9096 => 3.0 * FOOT,
        9098 => 0.66 * FOOT,
        _ => return None,
    })
}
