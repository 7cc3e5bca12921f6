//! A coordinate reference system: units, map projection and datum.

use std::fmt;
use std::sync::{Arc, LazyLock};

use glam::{DMat2, DVec2};
use proj4rs::Proj;
use proj4rs::adaptors::transform_xy;

use super::datum::{Datum, Ellipsoid};
use crate::error::{Error, Result, ensure};

/// The international foot, in metres.
pub const FOOT: f64 = 0.3048;
/// The US survey foot, in metres.
pub const US_SURVEY_FOOT: f64 = 1200.0 / 3937.0;

/// PROJ parameters that `Crs` keeps in fields of its own.
const EXTRACTED_PARAMETERS: [&str; 7] =
    ["+units", "+to_meter", "+vunits", "+vto_meter", "+towgs84", "+nadgrids", "+geoidgrids"];

/// PROJ parameters that define the ellipsoid.
const ELLIPSOID_PARAMETERS: [&str; 7] = ["+datum", "+ellps", "+a", "+b", "+f", "+rf", "+R"];

/// Longitude and latitude with no datum, so that proj4rs applies the projection and no datum shift.
static GEOGRAPHIC: LazyLock<Proj> =
    LazyLock::new(|| Proj::from_proj_string("+proj=longlat +ellps=WGS84").expect("the definition is valid"));

/// The unit of map coordinates.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum HorizontalUnit {
    /// Longitude and latitude, with this many degrees per unit.
    Angle(f64),
    /// Easting and northing, with this many metres per unit.
    Length(f64),
}

impl HorizontalUnit {
    pub const DEGREE: Self = Self::Angle(1.0);
    pub const METRE: Self = Self::Length(1.0);

    /// Metres per unit, if the unit is a foot of any definition.
    pub fn get_foot_length(self) -> Option<f64> {
        match self {
            Self::Length(metres) if (metres - FOOT).abs() < 1e-4 => Some(metres),
            _ => None,
        }
    }

    /// Equality that ignores the differences between definitions of the foot.
    pub fn is_similar_to(self, other: Self) -> bool {
        match (self, other) {
            (Self::Angle(a), Self::Angle(b)) | (Self::Length(a), Self::Length(b)) => (a / b - 1.0).abs() < 1e-3,
            _ => false,
        }
    }
}

/// The unit and direction of the vertical axis.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct VerticalUnit {
    /// Metres per unit, if it is known.
    pub metres: Option<f64>,
    /// Whether values are depths: positive down.
    pub is_depth: bool,
}

impl VerticalUnit {
    /// Completes `self` from a source of lower precedence.
    pub fn merge_with(self, other: Self) -> Self {
        Self { metres: self.metres.or(other.metres), is_depth: self.is_depth || other.is_depth }
    }
}

/// A coordinate reference system. One without a projection is a local (engineering) CRS: it has only units.
#[derive(Clone, Debug, PartialEq)]
pub struct Crs {
    pub epsg_code: Option<u16>,
    pub horizontal_unit: HorizontalUnit,
    pub vertical_unit: VerticalUnit,
    /// For a local CRS, the name of a zone whose parameters are unknown, such as a US state plane.
    pub zone_name: Option<String>,
    projection: Option<Arc<Projection>>,
}

/// Maps coordinates in metres or radians to a position on the datum's ellipsoid.
struct Projection {
    /// PROJ parameters without units and datum shift.
    definition: String,
    proj: Proj,
    datum: Datum,
}

impl Crs {
    /// A CRS of which only the unit is known. Angles are taken to be on WGS 84.
    pub fn from_unit(horizontal_unit: HorizontalUnit) -> Self {
        let projection = matches!(horizontal_unit, HorizontalUnit::Angle(_)).then(|| {
            let datum = Datum::from_ellipsoid(Ellipsoid::WGS84);
            Arc::new(Projection { definition: "+proj=longlat +ellps=WGS84".into(), proj: GEOGRAPHIC.clone(), datum })
        });
        Self { epsg_code: None, horizontal_unit, vertical_unit: VerticalUnit::default(), zone_name: None, projection }
    }

    /// A projection whose scale is close to 1 and whose parameters are unknown, with `metres_per_unit`.
    pub fn from_zone_name(zone_name: String, metres_per_unit: f64) -> Self {
        Self { zone_name: Some(zone_name), ..Self::from_unit(HorizontalUnit::Length(metres_per_unit)) }
    }

    /// Parses PROJ parameters. `complete_datum` adds what the source format knows beyond them.
    pub fn parse_proj_string(text: &str, complete_datum: impl FnOnce(&mut Datum)) -> Result<Self> {
        let parameters = || text.split_whitespace().map(|word| word.split_once('=').unwrap_or((word, "")));
        let find_value = |key: &str| parameters().find(|parameter| parameter.0 == key).map(|parameter| parameter.1);
        let parse = |definition: &str| {
            // The null shift overrides the grid files that `+datum` may imply.
            Proj::from_proj_string(&format!("{definition} +towgs84=0,0,0"))
                .map_err(|cause| Error::Invalid(format!("{cause} in `{text}`")))
        };
        let select = |is_kept: &dyn Fn(&str) -> bool| {
            let words = text.split_whitespace().zip(parameters()).filter(|(_, (key, _))| is_kept(key));
            words.map(|(word, _)| word).collect::<Vec<_>>().join(" ")
        };
        let definition = select(&|key| !EXTRACTED_PARAMETERS.contains(&key));
        let proj = parse(&definition)?;
        ensure!(!proj.is_geocent() && proj.has_inverse() && proj.has_forward(), "`{text}` is not a map projection");
        let units = parse(&format!("+proj=merc {}", select(&|key| EXTRACTED_PARAMETERS[..4].contains(&key))))?;

        // Web Mercator projects WGS 84 coordinates with the formulas of a sphere.
        let is_web_mercator = find_value("+nadgrids") == Some("@null") || find_value("+proj") == Some("webmerc");
        // Other projections of a sphere replace the ellipsoid too, so it is parsed on its own.
        let geographic = parse(&format!("+proj=longlat {}", select(&|key| ELLIPSOID_PARAMETERS.contains(&key))))?;
        let (semi_major_axis, semi_minor_axis) = geographic.ellipse_parameters();
        let ellipsoid = if is_web_mercator { Ellipsoid::WGS84 } else { Ellipsoid { semi_major_axis, semi_minor_axis } };
        let mut datum = Datum {
            name: find_value("+datum").map(str::to_owned),
            declared_shift: find_value("+towgs84").map(str::to_owned),
            ..Datum::from_ellipsoid(ellipsoid)
        };
        complete_datum(&mut datum);
        let has_vertical_unit = find_value("+vunits").or(find_value("+vto_meter")).is_some();
        Ok(Self {
            epsg_code: None,
            zone_name: None,
            horizontal_unit: match proj.is_latlong() {
                true => HorizontalUnit::DEGREE,
                false => HorizontalUnit::Length(units.to_meter()),
            },
            vertical_unit: VerticalUnit {
                metres: has_vertical_unit.then(|| units.vto_meter()),
                is_depth: proj.axis().contains(&b'd'),
            },
            projection: Some(Arc::new(Projection { definition, proj, datum })),
        })
    }

    pub fn is_geographic(&self) -> bool {
        matches!(self.horizontal_unit, HorizontalUnit::Angle(_))
    }

    pub fn is_local(&self) -> bool {
        self.projection.is_none()
    }

    /// `None` for a local CRS.
    pub fn get_datum(&self) -> Option<&Datum> {
        Some(&self.projection.as_ref()?.datum)
    }

    /// Whether equal coordinates denote the same position in both systems, by their definitions alone.
    pub fn has_same_definition(&self, other: &Self) -> bool {
        (self.horizontal_unit, &self.projection) == (other.horizontal_unit, &other.projection)
    }

    /// Maps a coordinate offset to easting and northing: some systems count west or south.
    pub fn get_axis_directions(&self) -> DMat2 {
        let axes = self.projection.as_ref().map_or(b"enu", |projection| projection.proj.axis());
        let [x_axis, y_axis] = [axes[0], axes[1]].map(|axis| match axis {
            b'w' => DVec2::NEG_X,
            b'n' => DVec2::Y,
            b's' => DVec2::NEG_Y,
            _ => DVec2::X,
        });
        DMat2::from_cols(x_axis, y_axis)
    }

    /// Longitude from Greenwich and latitude, in radians on this system's datum.
    pub fn unproject_point(&self, coordinates: DVec2) -> Option<DVec2> {
        let (proj, point) = (&self.projection.as_ref()?.proj, coordinates * self.get_si_factor());
        transform_point(proj, &GEOGRAPHIC, point)
    }

    /// The inverse of [`Self::unproject_point`].
    pub fn project_point(&self, longitude_latitude: DVec2) -> Option<DVec2> {
        Some(transform_point(&GEOGRAPHIC, &self.projection.as_ref()?.proj, longitude_latitude)? / self.get_si_factor())
    }

    /// Metres or radians per unit.
    pub fn get_si_factor(&self) -> f64 {
        match self.horizontal_unit {
            HorizontalUnit::Angle(degrees) => degrees.to_radians(),
            HorizontalUnit::Length(metres) => metres,
        }
    }
}

/// `None` outside the domain of either projection.
pub(super) fn transform_point(source: &Proj, target: &Proj, point: DVec2) -> Option<DVec2> {
    let point = point.is_finite().then_some(point)?;
    transform_xy(source, target, point.x, point.y).ok().map(DVec2::from).filter(|point| point.is_finite())
}

impl PartialEq for Projection {
    fn eq(&self, other: &Self) -> bool {
        (&self.definition, &self.datum) == (&other.definition, &other.datum)
    }
}

impl fmt::Debug for Projection {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{} on {:?}", self.definition, self.datum)
    }
}
