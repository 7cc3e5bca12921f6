//! Ready-made surfaces for elevation files, fitted to a map's relief and cell size.

use glam::{DVec2, UVec2, Vec3};
use serde::{Deserialize, Serialize};

use super::description::{MaterialDescription, TypeDescription};
use super::{Overlay, Ramp, Surface, linear_from_srgb};
use crate::scene::landscape::Heightmap;

pub const TEMPERATE: &str = include_str!("../../../examples/scenes/styles/temperate.toml");
pub const ARID: &str = include_str!("../../../examples/scenes/styles/arid.toml");

/// A ready-made look for a landscape.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Style {
    /// Arid for a tableland cut by canyons, a chart for continents with their sea floors, and temperate for anything
    /// else.
    #[default]
    Auto,
    /// Pasture and forest, then heath, scree, rock and snow where there is the relief for them.
    Temperate,
    /// Bedded red cliffs, talus and scrub.
    Arid,
    /// Colours by elevation, with contour lines.
    Map,
}

impl Overlay {
    /// Green lowlands, through yellow and brown, to white peaks, with contours at a round interval.
    pub fn map() -> Self {
        let srgb = [
            [84, 130, 92],
            [128, 158, 104],
            [186, 188, 128],
            [196, 166, 112],
            [166, 124, 92],
            [160, 146, 138],
            [222, 222, 222],
        ];
        Self::from_color_ramp(&srgb, None)
    }

    /// Three blues, then land, with no contours.
    fn create_bathymetric_map() -> Self {
        let sea = [[28, 58, 104], [44, 88, 138], [84, 134, 170]];
        let land = [[96, 138, 92], [186, 176, 122], [166, 128, 94], [170, 156, 148], [230, 230, 230]];
        Self::from_color_ramp(&[&sea[..], &land].concat(), Some(0.0))
    }

    fn from_color_ramp(srgb: &[[u8; 3]], contour_interval: Option<f32>) -> Self {
        Self::Map {
            colors: srgb.iter().map(|color| Vec3::from(color.map(linear_from_srgb))).collect(),
            contour_interval,
        }
    }
}

impl Surface {
    /// A style, fitted to a map. An elevation file says nothing of climate, so this is a plausible look, not a survey.
    pub fn for_heightmap(heightmap: &Heightmap, style: Style) -> Self {
        let [low, high] = heightmap.range().unwrap_or_default();
        // A coarse grid flattens slopes: on fractal ground, by about the fourth root of its cell size.
        let slope_scale = (30.0 / heightmap.spacing().element_product().sqrt()).powf(0.25).min(1.15) as f32;
        let is_arid = style == Style::Arid || style == Style::Auto && is_tableland(heightmap, slope_scale);
        // No dry land lies 500 m below the sea.
        let has_bathymetry = low < -500.0 && high > 0.0 && heightmap.spacing().min_element() > 1000.0;
        let mut surface = Self::from_style(if is_arid { ARID } else { TEMPERATE });
        for mask in surface.types.iter_mut().flat_map(|kind| &mut kind.masks) {
            let flatten = |degrees: f32| (degrees.to_radians().tan() * slope_scale).atan().to_degrees();
            mask.slope = mask.slope.map(|ramp| match ramp {
                Ramp::Step(a, b) => Ramp::Step(flatten(a), flatten(b)),
                Ramp::Band(a, b, c, d) => Ramp::Band(flatten(a), flatten(b), flatten(c), flatten(d)),
            });
        }
        if style == Style::Map {
            surface.overlay = Some(Overlay::map());
        } else if style == Style::Auto && has_bathymetry {
            (surface.overlay, surface.height_range) =
                (Some(Overlay::create_bathymetric_map()), Some([-0.75 * high, high]));
        } else if !is_arid {
            // Zones start from the sea where a map goes below it. Low hills get only the lowest: no snow on a dune.
            const MIN_RELIEF: f32 = 1900.0;
            let base_height = if high > 0.0 { low.max(0.0) } else { low };
            surface.height_range = Some([base_height, high.max(base_height + MIN_RELIEF)]);
        }
        surface
    }

    pub(crate) fn from_style(text: &str) -> Self {
        #[derive(Deserialize)]
        struct Lists {
            materials: Vec<MaterialDescription>,
            types: Vec<TypeDescription>,
        }
        let lists: Lists = toml::from_str(text).expect("the built-in styles are valid");
        let resolve = |material: MaterialDescription| {
            material.resolve_material(|_| unreachable!("the built-in styles use no files"))
        };
        let materials = lists.materials.into_iter().map(resolve).collect::<Result<_, _>>();
        Self::new(materials.expect("the built-in styles are valid"), lists.types.into_iter().map(Into::into).collect())
    }
}

/// Whether the high ground is level and the low ground steep. Mountains are the other way round;
/// only dry country keeps flat tops over deep canyons.
fn is_tableland(heightmap: &Heightmap, slope_scale: f32) -> bool {
    const PROBES: u32 = 20;
    let probe = |index: u32| {
        let cell = (heightmap.size() - 1) * (2 * UVec2::new(index % PROBES, index / PROBES) + 1) / (2 * PROBES);
        let height = heightmap.sample(cell)?;
        let height_delta = DVec2::new(
            (heightmap.sample(cell + UVec2::X)? - height).into(),
            (heightmap.sample(cell + UVec2::Y)? - height).into(),
        );
        Some((height, (height_delta / heightmap.spacing()).length() as f32 / slope_scale))
    };
    let mut probes: Vec<_> = (0..PROBES * PROBES).filter_map(probe).collect();
    probes.sort_by(|a, b| a.0.total_cmp(&b.0));
    let middle = probes.len() / 2;
    let (lower, upper) = probes.split_at_mut(middle);
    let median_slope = |half: &mut [(f32, f32)]| {
        half.sort_by(|a, b| a.1.total_cmp(&b.1));
        half.get(half.len() / 2).map_or(0.0, |probe| probe.1)
    };
    let (below, above) = (median_slope(lower), median_slope(upper));
    below > 0.2 && above < 0.7 * below
}
