//! ArcInfo's `.prj` format: a keyword and a value per line, then the projection's parameters by position.

use super::units::parse_length_unit;
use crate::error::{Error, Result, ensure};
use crate::scene::geo::{Crs, FOOT, HorizontalUnit, US_SURVEY_FOOT};

/// ArcInfo's name, PROJ's name, and the parameters in the file's order. False easting and northing follow them.
const PROJECTIONS: [(&str, &str, &[&str]); 7] = [
    ("ALBERS", "aea", &["lat_1", "lat_2", "lon_0", "lat_0"]),
    ("LAMBERT", "lcc", &["lat_1", "lat_2", "lon_0", "lat_0"]),
    ("TRANSVERSE", "tmerc", &["k", "lon_0", "lat_0"]),
    ("MERCATOR", "merc", &["lon_0", "lat_ts"]),
    ("POLAR", "stere", &["lon_0", "lat_ts"]),
    ("POLYCONIC", "poly", &["lon_0", "lat_0"]),
    ("LAMBERT_AZIMUTHAL", "laea", &["lon_0", "lat_0"]),
];
/// ArcInfo's name and PROJ's name.
const ELLIPSOIDS: [(&str, &str); 8] = [
    ("CLARKE1866", "clrk66"),
    ("CLARKE1880", "clrk80"),
    ("INT1909", "intl"),
    ("INTERNATIONAL1909", "intl"),
    ("AIRY", "airy"),
    ("BESSEL", "bessel"),
    ("KRASOVSKY", "krass"),
    ("WGS72", "WGS72"),
];

pub fn parse_keywords(text: &str) -> Result<Crs> {
    let text = text.to_uppercase();
    let lines = text.lines().map(|line| line.split("/*").next().unwrap_or_default().trim());
    let find_value = |keyword: &str| {
        lines
            .clone()
            .find_map(|line| Some(line.split_once(char::is_whitespace).filter(|(key, _)| *key == keyword)?.1.trim()))
    };
    let projection = find_value("PROJECTION");
    let projection = projection.ok_or_else(|| Error::Invalid("it is neither WKT, PROJ nor ArcInfo syntax".into()))?;
    let datum_name = find_value("DATUM");
    let named_ellipsoid =
        ELLIPSOIDS.iter().find(|(name, _)| Some(*name) == find_value("SPHEROID")).map(|entry| entry.1);
    let ellipsoid = if datum_name == Some("NAD27") { "clrk66" } else { named_ellipsoid.unwrap_or("WGS84") };

    let zone = find_value("ZONE").and_then(|zone| zone.parse::<f64>().ok());
    let parameters = match (projection, PROJECTIONS.iter().find(|entry| entry.0 == projection), zone) {
        ("GEOGRAPHIC", ..) => Some("+proj=longlat".to_owned()),
        ("UTM", _, Some(zone)) => {
            let is_south = zone < 0.0 || find_value("YSHIFT").and_then(|shift| shift.parse().ok()) == Some(1e7);
            Some(format!("+proj=utm +zone={}{}", zone.abs(), if is_south { " +south" } else { "" }))
        }
        // Their scale is within 0.1% of 1, so the unit alone gives the spacing.
        ("UTM" | "STATEPLANE" | "UNKNOWN", ..) => None,
        (_, Some(&(_, method, names)), _) => {
            let values = lines.clone().skip_while(|line| *line != "PARAMETERS").filter_map(parse_parameter);
            // The azimuthal projection's first parameter is a radius, which the ellipsoid already gives.
            let values: Vec<f64> = values.skip(usize::from(method == "laea")).collect();
            ensure!(
                values.len() >= names.len(),
                "{projection} has {} parameters, expected {}",
                values.len(),
                names.len()
            );
            let pole =
                if method == "stere" { format!(" +lat_0={}", 90.0_f64.copysign(values[1])) } else { String::new() };
            let pairs =
                names.iter().chain(&["x_0", "y_0"]).zip(values).map(|(name, value)| format!(" +{name}={value}"));
            Some(format!("+proj={method}{pole}{}", pairs.collect::<String>()))
        }
        _ => return Err(Error::Invalid(format!("the ArcInfo projection {projection} is unsupported"))),
    };
    let mut crs = match parameters {
        None => match find_value("FIPSZONE").or(find_value("ZONE")) {
            Some(zone) => Crs::from_zone_name(format!("{projection} {zone} {}", datum_name.unwrap_or_default()), 1.0),
            None => Crs::from_unit(HorizontalUnit::METRE),
        },
        Some(parameters) => Crs::parse_proj_string(&format!("{parameters} +ellps={ellipsoid}"), |datum| {
            datum.name = datum_name.map(str::to_owned);
        })?,
    };
    // A number gives units per metre.
    let parse_unit = |value: &str| {
        parse_length_unit(value)
            .or_else(|| value.parse::<f64>().ok().map(f64::recip).filter(|metres| metres.is_normal()))
    };
    crs.horizontal_unit = match find_value("UNITS") {
        Some("DS") => HorizontalUnit::Angle(1.0 / 3600.0),
        Some(unit) if !crs.is_geographic() => match parse_unit(unit) {
            // ArcInfo's coordinates in feet are in US survey feet.
            Some(FOOT) => HorizontalUnit::Length(US_SURVEY_FOOT),
            Some(metres) => HorizontalUnit::Length(metres),
            None => return Err(Error::Invalid(format!("the ArcInfo unit {unit} is unknown"))),
        },
        _ => crs.horizontal_unit,
    };
    crs.vertical_unit.metres = find_value("ZUNITS").and_then(parse_unit);
    Ok(crs)
}

/// A number, or degrees, minutes and seconds.
fn parse_parameter(line: &str) -> Option<f64> {
    let parts: Vec<f64> = line.split_whitespace().map(|word| word.parse().ok()).collect::<Option<_>>()?;
    let magnitude = parts.iter().rev().fold(0.0, |sum, part| part.abs() + sum / 60.0);
    Some(magnitude.copysign(*parts.first()?))
}
