//! Options that supply or override an elevation file's metadata.

use clap::builder::{PossibleValue, PossibleValuesParser, TypedValueParser};
use cuesta::{Encoding, FlipAxis, ReadOptions, XyUnits, ZUnits};

#[derive(clap::Args, Clone, Debug, Default)]
#[command(next_help_heading = "What a file cannot say")]
pub struct ReadArgs {
    /// Metres between samples, from west to east and from north to south
    #[arg(long, value_name = "X[,Y]", value_parser = parse_spacing, allow_hyphen_values = true)]
    spacing: Option<[f64; 2]>,
    /// Metres at a stored 0, and at a stored 1 or the format's largest integer
    #[arg(long, value_name = "LO,HI", value_parser = parse_height_range, allow_hyphen_values = true)]
    height_range: Option<[f64; 2]>,
    /// Columns and rows of a RAW file that is not square
    #[arg(long, value_name = "WxH", value_parser = parse_raw_size)]
    raw_size: Option<[u32; 2]>,
    /// A RAW file stores its high byte first ("Mac" byte order)
    #[arg(long)]
    big_endian: bool,
    /// A RAW file stores its low byte first, even though it looks otherwise
    #[arg(long, conflicts_with = "big_endian")]
    little_endian: bool,
    /// How a colour picture packs heights (mapbox is Terrain-RGB)
    #[arg(long, ignore_case = true, value_parser = make_choice_parser(&[("mapbox", Encoding::Mapbox), ("terrarium", Encoding::Terrarium)]))]
    encoding: Option<Encoding>,
    /// A stored value that marks a void
    #[arg(long, value_name = "V", allow_hyphen_values = true)]
    nodata: Option<f64>,
    /// The unit of the file's coordinates and cell size
    #[arg(long, value_name = "UNIT", ignore_case = true, value_parser = make_choice_parser(XY_UNITS))]
    xy_units: Option<XyUnits>,
    /// The unit of the file's heights
    #[arg(long, value_name = "UNIT", ignore_case = true, value_parser = make_choice_parser(Z_UNITS), conflicts_with = "height_range")]
    z_units: Option<ZUnits>,
    /// Interpolate the nodata holes that do not touch the map's border
    #[arg(long)]
    fill_nodata: bool,
    /// Mirror the heights: x swaps west and east, y north and south
    #[arg(long, value_name = "AXIS", ignore_case = true, value_parser = make_choice_parser(&[("x", FlipAxis::X), ("y", FlipAxis::Y)]))]
    flip: Option<FlipAxis>,
    /// Remove the terraces of 8-bit heights, moving no sample by over half a level
    #[arg(long)]
    dequantize: bool,
}

const XY_UNITS: &[(&str, XyUnits)] =
    &[("metres", XyUnits::Metres), ("feet", XyUnits::Feet), ("degrees", XyUnits::Degrees)];
const Z_UNITS: &[(&str, ZUnits)] = &[("metres", ZUnits::Metres), ("feet", ZUnits::Feet)];

impl ReadArgs {
    /// `base` (a scene file's options, or the defaults), overridden by each option that is set.
    pub fn merge_with(&self, base: ReadOptions) -> ReadOptions {
        ReadOptions {
            spacing: self.spacing.or(base.spacing),
            height_range: self.height_range.or(base.height_range),
            raw_size: self.raw_size.or(base.raw_size),
            big_endian: (self.big_endian || self.little_endian).then_some(self.big_endian).or(base.big_endian),
            encoding: self.encoding.or(base.encoding),
            nodata: self.nodata.or(base.nodata),
            xy_units: self.xy_units.or(base.xy_units),
            z_units: self.z_units.or(base.z_units),
            fill_nodata: self.fill_nodata || base.fill_nodata,
            flip: self.flip.or(base.flip),
            dequantize: self.dequantize || base.dequantize,
        }
    }
}

/// A parser that maps the names in `choices` to a library enum, which does not depend on `clap`.
pub fn make_choice_parser<T: Copy + Send + Sync>(
    choices: &'static [(&'static str, T)],
) -> impl TypedValueParser<Value = T> {
    let to_possible_value =
        |&(name, _): &(&'static str, T)| PossibleValue::new(name).aliases((name == "metres").then_some("meters"));
    PossibleValuesParser::new(choices.iter().map(to_possible_value)).try_map(|argument| {
        let argument = argument.to_lowercase().replace("meters", "metres");
        choices.iter().find(|choice| choice.0 == argument).map(|choice| choice.1).ok_or("not one of the choices")
    })
}

/// Exactly `N` numbers with one of `separators` between them.
pub fn parse_numbers<T: std::str::FromStr, const N: usize>(text: &str, separators: &[char]) -> Option<[T; N]> {
    let numbers: Option<Vec<T>> = text.split(separators).map(|number| number.trim().parse().ok()).collect();
    numbers?.try_into().ok()
}

fn parse_spacing(text: &str) -> Result<[f64; 2], String> {
    let spacing = parse_numbers(text, &[',']).or_else(|| text.parse().ok().map(|uniform| [uniform; 2]));
    ReadOptions { spacing, ..Default::default() }.validate().map_err(|error| error.to_string())?;
    spacing.ok_or("give one or two numbers, as in 30 or 20.5,30.9".into())
}

fn parse_height_range(text: &str) -> Result<[f64; 2], String> {
    let height_range = parse_numbers(text, &[',']);
    ReadOptions { height_range, ..Default::default() }.validate().map_err(|error| error.to_string())?;
    height_range.ok_or("give two numbers, the lower first, as in -50,2400".into())
}

fn parse_raw_size(text: &str) -> Result<[u32; 2], &'static str> {
    parse_numbers(text, &['x', 'X', '×'])
        .filter(|size| !size.contains(&0))
        .ok_or("give columns and rows, as in 1025x513")
}
