//! Options for reading elevation files.

use glam::DVec2;
use serde::{Deserialize, Serialize};

use crate::error::{Result, ensure};
use crate::scene::raster::check_spacing;

/// Metadata that an elevation file lacks. Each field that is set overrides the file.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct ReadOptions {
    /// Metres between columns and between rows.
    #[serde(deserialize_with = "deserialize_spacing")]
    pub spacing: Option<[f64; 2]>,
    /// The heights, in metres, of a stored 0 and of a stored 1 (or of the format's largest integer).
    pub height_range: Option<[f64; 2]>,
    /// Columns and rows of a RAW file that is not square.
    pub raw_size: Option<[u32; 2]>,
    /// The byte order of a RAW file. If unset it is little-endian, and a file that looks big-endian is rejected.
    pub big_endian: Option<bool>,
    /// How a color image packs a height into red, green and blue.
    pub encoding: Option<Encoding>,
    /// A stored value that marks nodata, besides the one that the file declares. It replaces the detection of
    /// undeclared values such as -9999.
    pub nodata: Option<f64>,
    /// The unit of the file's coordinates and cell size.
    pub xy_units: Option<XyUnits>,
    /// The unit of the file's heights.
    pub z_units: Option<ZUnits>,
    /// Interpolate the nodata holes that do not touch the map's border.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub fill_nodata: bool,
    /// Mirror the heights along one axis.
    pub flip: Option<FlipAxis>,
    /// Remove the terraces of 8-bit heights, moving no sample by over half a level.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub dequantize: bool,
}

/// The axis along which samples are reversed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum FlipAxis {
    /// Swaps west and east.
    X,
    /// Swaps north and south, for files whose first row is the southernmost.
    Y,
}

fn deserialize_spacing<'de, D: serde::Deserializer<'de>>(deserializer: D) -> Result<Option<[f64; 2]>, D::Error> {
    #[derive(Deserialize)]
    #[serde(untagged, expecting = "expected one number or two, as in 30 or [20.5, 30.9]")]
    enum Spacing {
        Uniform(f64),
        PerAxis([f64; 2]),
    }
    Ok(Option::deserialize(deserializer)?.map(|spacing| match spacing {
        Spacing::Uniform(metres) => [metres; 2],
        Spacing::PerAxis(metres) => metres,
    }))
}

/// A packing of heights into 8-bit red, green and blue.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Encoding {
    /// Terrain-RGB: (65536 R + 256 G + B) / 10 - 10000 metres.
    Mapbox,
    /// 256 R + G + B / 256 - 32768 metres.
    Terrarium,
}

/// A unit of horizontal position.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum XyUnits {
    /// Metres on the ground.
    #[serde(alias = "meters")]
    Metres,
    /// International feet, of 0.3048 m.
    Feet,
    /// Longitude and latitude.
    Degrees,
}

/// A unit of height.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum ZUnits {
    /// Metres.
    #[serde(alias = "meters")]
    Metres,
    /// International feet, of 0.3048 m.
    Feet,
}

impl ReadOptions {
    /// Fails if `spacing`, `height_range` or `raw_size` is out of range, or `height_range` conflicts with `z_units`.
    pub fn validate(&self) -> Result<()> {
        self.spacing.map(DVec2::from).into_iter().try_for_each(check_spacing)?;
        if let Some([low, high]) = self.height_range {
            ensure!(
                low < high && low.abs().max(high.abs()) <= 1e8,
                "--height-range is {low},{high}: give the lower height first, and keep both within 1e8 metres"
            );
            ensure!(self.z_units.is_none(), "--height-range is in metres already: leave out --z-units");
        }
        if let Some([width, height]) = self.raw_size {
            ensure!(width > 0 && height > 0, "--raw-size is {width}x{height}: both must be at least 1");
        }
        Ok(())
    }
}
