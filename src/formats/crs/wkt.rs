//! Well-known text: WKT1 (OGC 01-009) with ESRI's dialect, and WKT2 (ISO 19162).
//!
//! `proj4wkt` parses the syntax and translates the projection. The datum's identity and the vertical axis, which it
//! drops, are read from the syntax tree.

use std::fmt;

use proj4wkt::parser::{Attribute, Processor};

use crate::error::{Error, Result, ensure};
use crate::scene::geo::{Crs, Datum, Ellipsoid, HorizontalUnit, VerticalUnit};

/// The parser is recursive. Real definitions nest fewer than ten levels.
const MAX_DEPTH: i32 = 32;
const PROJECTED: &[&str] = &["PROJCS", "PROJCRS", "PROJECTEDCRS"];
const GEOGRAPHIC: &[&str] =
    &["GEOGCS", "GEOGCRS", "GEOGRAPHICCRS", "GEODCRS", "GEODETICCRS", "BASEGEOGCRS", "BASEGEODCRS"];
const LOCAL: &[&str] = &["LOCAL_CS", "ENGCRS", "ENGINEERINGCRS"];
const VERTICAL: &[&str] = &["VERT_CS", "VERTCS", "VERTCRS", "VERTICALCRS"];
const UNIT: &[&str] = &["UNIT", "LENGTHUNIT", "ANGLEUNIT"];

/// `KEYWORD[values, children]`. A quoted value keeps its quotes.
struct Node {
    keyword: String,
    values: Vec<String>,
    children: Vec<Node>,
}

struct TreeBuilder;

impl<'a> Processor<'a> for TreeBuilder {
    type Err = std::io::Error;
    type Output = Node;

    fn process<I>(&self, keyword: &'a str, _depth: usize, attributes: I) -> Result<Node, Self::Err>
    where
        I: Iterator<Item = Attribute<'a, Node>>,
    {
        let mut node = Node { keyword: keyword.to_uppercase(), values: Vec::new(), children: Vec::new() };
        for attribute in attributes {
            match attribute {
                Attribute::Quoted(text) => node.values.push(format!("\"{text}\"")),
                Attribute::Number(text) | Attribute::Label(text) => node.values.push(text.to_owned()),
                Attribute::Keyword(_, child) => node.children.push(child),
            }
        }
        Ok(node)
    }
}

impl Node {
    fn iter_children(&self, keywords: &'static [&str]) -> impl Iterator<Item = &Self> {
        self.children.iter().filter(|child| keywords.contains(&&*child.keyword))
    }

    /// The first node, depth first, with one of `keywords`.
    fn find_descendant(&self, keywords: &[&str]) -> Option<&Self> {
        if keywords.contains(&&*self.keyword) {
            return Some(self);
        }
        self.children.iter().find_map(|child| child.find_descendant(keywords))
    }

    fn get_text(&self, index: usize) -> &str {
        self.values.get(index).map_or("", |value| value.trim_matches('"'))
    }

    fn get_number(&self, index: usize) -> Option<f64> {
        self.get_text(index).parse().ok()
    }

    fn get_epsg_code(&self) -> Option<u16> {
        let mut identifiers = self.iter_children(&["AUTHORITY", "ID"]);
        identifiers.find(|id| id.get_text(0).eq_ignore_ascii_case("EPSG"))?.get_text(1).parse().ok()
    }

    /// Metres or radians per unit. WKT2 may give the unit on each axis.
    fn get_unit_factor(&self) -> Option<f64> {
        let axis_unit = || self.iter_children(&["AXIS"]).next()?.iter_children(UNIT).next();
        self.iter_children(UNIT)
            .next()
            .or_else(axis_unit)?
            .get_number(1)
            .filter(|factor| factor.is_normal() && *factor > 0.0)
    }
}

impl fmt::Display for Node {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let attributes: Vec<_> = self.values.iter().cloned().chain(self.children.iter().map(Self::to_string)).collect();
        write!(f, "{}[{}]", self.keyword, attributes.join(","))
    }
}

pub fn parse_wkt(text: &str) -> Result<Crs> {
    let mut depth = 0;
    for character in text.chars() {
        depth = (depth + i32::from(character == '[') - i32::from(character == ']')).max(0);
        ensure!(depth < MAX_DEPTH, "its WKT nests over {MAX_DEPTH} levels");
    }
    // ESRI writes the horizontal and the vertical system side by side, with no root.
    let root = proj4wkt::parser::parse(&format!("ROOT[{text}]"), &TreeBuilder)
        .map_err(|_| Error::Invalid("its WKT is truncated or malformed".into()))?;
    let horizontal = root.find_descendant(&[PROJECTED, GEOGRAPHIC, LOCAL].concat());
    let horizontal = horizontal.ok_or_else(|| Error::Invalid("its WKT has no horizontal coordinate system".into()))?;
    let mut crs = match LOCAL.contains(&&*horizontal.keyword) {
        true => Crs::from_unit(HorizontalUnit::Length(horizontal.get_unit_factor().unwrap_or(1.0))),
        false => convert_horizontal_crs(horizontal)?,
    };
    crs.epsg_code = horizontal.get_epsg_code();
    crs.vertical_unit = read_vertical_unit(&root, horizontal);
    Ok(crs)
}

fn convert_horizontal_crs(node: &Node) -> Result<Crs> {
    let name = node.get_text(0);
    let definition = proj4wkt::wkt_to_projstring(&node.to_string()).map_err(|_| {
        let method = node.find_descendant(&["PROJECTION", "METHOD"]).map_or("none", |method| method.get_text(0));
        Error::Invalid(format!("`{name}`, with the projection `{method}`, is incomplete or unsupported"))
    })?;
    let definition = complete_definition(node, definition);
    let mut crs = Crs::parse_proj_string(&definition, |datum| complete_datum(node, datum))?;
    if let Some(radians) = node.get_unit_factor().filter(|_| crs.is_geographic()) {
        // WKT rounds the degree to about 15 digits.
        let degrees = radians.to_degrees();
        crs.horizontal_unit = HorizontalUnit::Angle(if (degrees - 1.0).abs() < 1e-6 { 1.0 } else { degrees });
    }
    Ok(crs)
}

/// Adds to `definition` what `proj4wkt` drops from `node`, or takes literally where programs do not.
fn complete_definition(node: &Node, mut definition: String) -> String {
    // Many programs write Web Mercator as an ordinary Mercator, which only its name or an extension tells apart.
    let has_null_grid = node.iter_children(&["EXTENSION"]).any(|extension| extension.get_text(1).contains("@null"));
    if definition.starts_with("+proj=merc") && (has_null_grid || has_web_mercator_name(node.get_text(0))) {
        definition = definition.replacen("+proj=merc", "+proj=webmerc", 1);
    }
    // GDAL and ESRI give the meridians of Paris in degrees, even where the CRS is in grads.
    let meridian = node.find_descendant(&["PRIMEM"]).filter(|meridian| meridian.iter_children(UNIT).next().is_none());
    if let Some(degrees) =
        meridian.and_then(|meridian| meridian.get_number(1)).filter(|value| (value - 2.337).abs() < 1e-3)
    {
        let other_parameters: Vec<_> = definition.split(' ').filter(|word| !word.starts_with("+pm=")).collect();
        definition = format!("{} +pm={degrees}", other_parameters.join(" "));
    }
    let find_parameter = |name: &str| {
        let mut parameters = node.find_descendant(&["CONVERSION"]).unwrap_or(node).iter_children(&["PARAMETER"]);
        parameters.find(|parameter| parameter.get_text(0).to_lowercase().contains(name))?.get_number(1)
    };
    // ESRI's conic with two parallels may have a scale factor too.
    if definition.starts_with("+proj=lcc") && !definition.contains(" +k") {
        definition.extend(find_parameter("scale_factor").map(|scale| format!(" +k_0={scale}")));
    }
    // A polar projection may give its standard parallel beside its origin.
    if definition.starts_with("+proj=stere ") && !definition.contains(" +lat_ts") {
        definition.extend(find_parameter("standard").map(|latitude| format!(" +lat_ts={latitude}")));
    }
    let directions: Vec<_> = node.iter_children(&["AXIS"]).map(|axis| axis.get_text(1).to_lowercase()).collect();
    if directions == ["south", "west"] && !definition.contains(" +axis") {
        definition += " +axis=swu";
    }
    definition
}

pub fn has_web_mercator_name(text: &str) -> bool {
    let text = text.to_uppercase().replace(['_', '-'], " ");
    ["WEB MERCATOR", "PSEUDO MERCATOR", "MERCATOR AUXILIARY SPHERE", "GOOGLE MAPS"]
        .iter()
        .any(|name| text.contains(name))
}

fn complete_datum(crs: &Node, datum: &mut Datum) {
    let Some(node) = crs.find_descendant(&["DATUM", "GEODETICDATUM", "TRF", "ENSEMBLE"]) else { return };
    datum.name = Some(node.get_text(0).to_owned());
    datum.epsg_code = node.get_epsg_code().or_else(|| crs.find_descendant(GEOGRAPHIC)?.get_epsg_code());
    datum.declared_shift = node.find_descendant(&["TOWGS84"]).map(|shift| shift.values.join(","));
    // Some projections use a sphere, while their latitudes are on the datum's ellipsoid.
    if let Some(ellipsoid) = node.find_descendant(&["SPHEROID", "ELLIPSOID"])
        && let (Some(radius), Some(inverse_flattening)) = (ellipsoid.get_number(1), ellipsoid.get_number(2))
        && inverse_flattening > 1.0
    {
        let metres = ellipsoid.get_unit_factor().unwrap_or(1.0);
        datum.ellipsoid = Ellipsoid::from_inverse_flattening(radius * metres, inverse_flattening);
    }
}

/// From the vertical CRS, or from the third axis of a three-dimensional one.
fn read_vertical_unit(root: &Node, horizontal: &Node) -> VerticalUnit {
    let Some(vertical) = root.find_descendant(VERTICAL).or_else(|| horizontal.iter_children(&["AXIS"]).nth(2)) else {
        return VerticalUnit::default();
    };
    let points_down =
        vertical.find_descendant(&["AXIS"]).is_some_and(|axis| axis.get_text(1).eq_ignore_ascii_case("down"));
    let is_reversed = |parameter: &Node| {
        parameter.get_text(0).eq_ignore_ascii_case("Direction") && parameter.get_number(1) == Some(-1.0)
    };
    let is_depth = points_down || vertical.iter_children(&["PARAMETER"]).any(is_reversed);
    VerticalUnit { metres: vertical.get_unit_factor(), is_depth }
}
