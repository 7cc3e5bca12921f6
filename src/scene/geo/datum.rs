//! Geodetic datums, and the Helmert transformation between two of them by way of WGS 84.

use glam::{DVec2, DVec3};
use proj_core::{AreaOfUse, Coord, CrsDef, GeographicCrsDef, OperationMethod};
use proj4rs::Proj;

use super::crs::transform_point;
use crate::error::{Error, Result, ensure};

/// Metres. Realizations of one frame, such as NAD83, NAD83(2011) and WGS 84, differ by less than this, which is also
/// the accuracy of the registry's transformations between them. They count as one datum.
const MAX_EQUIVALENT_OFFSET: f64 = 3.0;
const NULL_SHIFT: &str = "0,0,0";

/// Radii in metres.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Ellipsoid {
    pub semi_major_axis: f64,
    pub semi_minor_axis: f64,
}

impl Ellipsoid {
    pub const WGS84: Self = Self { semi_major_axis: 6_378_137.0, semi_minor_axis: 6_356_752.314_245 };

    /// An `inverse_flattening` of 0 denotes a sphere.
    pub fn from_inverse_flattening(semi_major_axis: f64, inverse_flattening: f64) -> Self {
        let flattening = if inverse_flattening > 1.0 { inverse_flattening.recip() } else { 0.0 };
        Self { semi_major_axis, semi_minor_axis: semi_major_axis * (1.0 - flattening) }
    }

    /// The geocentric position, in metres, of a longitude and latitude in radians.
    pub fn compute_geocentric_position(self, longitude_latitude: DVec2) -> DVec3 {
        let (a, b, (sin, cos)) = (self.semi_major_axis, self.semi_minor_axis, longitude_latitude.y.sin_cos());
        let normal_radius = a * a / (a * cos).hypot(b * sin);
        (DVec2::from_angle(longitude_latitude.x) * normal_radius * cos).extend(normal_radius * sin * (b / a).powi(2))
    }

    pub fn format_proj_parameters(self) -> String {
        format!("+a={} +b={}", self.semi_major_axis, self.semi_minor_axis)
    }

    /// The largest difference in radius, in metres.
    fn measure_difference(self, other: Self) -> f64 {
        (self.semi_major_axis - other.semi_major_axis).abs().max((self.semi_minor_axis - other.semi_minor_axis).abs())
    }

    /// The radii of the Earth's ellipsoids and spheres agree within 0.4%; Venus is 5% smaller.
    fn is_same_body(self, other: Self) -> bool {
        self.measure_difference(other) < 0.02 * self.semi_major_axis
    }
}

/// A datum as a file declares it. The EPSG registry is read only when two datums are compared.
#[derive(Clone, Debug, PartialEq)]
pub struct Datum {
    pub ellipsoid: Ellipsoid,
    /// An EPSG name or alias.
    pub name: Option<String>,
    /// The EPSG code of the datum, or of a CRS that uses it.
    pub epsg_code: Option<u16>,
    /// The three or seven Helmert parameters to WGS 84, as in PROJ's `+towgs84`.
    pub declared_shift: Option<String>,
}

impl Datum {
    pub fn from_ellipsoid(ellipsoid: Ellipsoid) -> Self {
        Self { ellipsoid, name: None, epsg_code: None, declared_shift: None }
    }

    fn find_registry_code(&self) -> Option<u32> {
        let by_code = |code: u16| {
            let is_datum = proj_core::lookup_datum_epsg(code.into()).is_some();
            proj_core::lookup_datum_code_for_crs(code.into()).or(is_datum.then_some(code.into()))
        };
        self.epsg_code.and_then(by_code).or_else(|| proj_core::lookup_datum_code_for_name(self.name.as_ref()?))
    }

    /// The registry's most accurate Helmert transformation to WGS 84 whose area of use contains `position` (radians).
    fn find_registry_shift(&self, position: DVec2) -> Option<String> {
        let datum = proj_core::lookup_datum_epsg(self.find_registry_code()?)?;
        let (source, wgs84) = (CrsDef::Geographic(GeographicCrsDef::new(0, datum, "")), proj_core::lookup_epsg(4326)?);
        let point = Coord::new(position.x.to_degrees(), position.y.to_degrees());
        let measure_area = |area: &AreaOfUse| (area.east - area.west).rem_euclid(360.0) * (area.north - area.south);
        let candidates = proj_core::operations_between(&source, &wgs84).into_iter().filter_map(|operation| {
            let shift = match operation.method {
                OperationMethod::Identity => NULL_SHIFT.to_owned(),
                OperationMethod::Helmert { params: p } => {
                    [p.dx(), p.dy(), p.dz(), p.rx(), p.ry(), p.rz(), p.ds()].map(|value| value.to_string()).join(",")
                }
                _ => return None,
            };
            let area = operation.areas_of_use.iter().find(|area| area.contains_point(point))?;
            let accuracy = operation.accuracy.map_or(f64::MAX, |accuracy| accuracy.meters);
            let rank = (operation.superseded, accuracy.to_bits(), u64::MAX - measure_area(area).to_bits());
            (!operation.deprecated).then_some((rank, shift))
        });
        candidates.min().map(|(_, shift)| shift)
    }

    /// Longitude and latitude on this datum, with its shift to WGS 84 near `position`.
    fn create_geographic_proj(&self, position: DVec2) -> Result<Proj> {
        // Unregistered datums on GRS 80 are geocentric, and global grids on a sphere use WGS 84 latitudes, as in PROJ.
        let is_sphere = self.ellipsoid.semi_major_axis == self.ellipsoid.semi_minor_axis;
        let is_geocentric = is_sphere || self.ellipsoid.measure_difference(Ellipsoid::WGS84) < 1.0;
        let shift = self.find_registry_shift(position).or(self.declared_shift.clone());
        let Some(shift) = shift.or(is_geocentric.then(|| NULL_SHIFT.to_owned())) else {
            let (name, code) = (self.name.clone(), self.epsg_code.map(|code| format!("of EPSG:{code}")));
            let name = name.or(code).unwrap_or_else(|| self.ellipsoid.format_proj_parameters());
            return Err(Error::Invalid(format!("no transformation to WGS 84 is known here for the datum {name}")));
        };
        let ellipsoid = if is_sphere { Ellipsoid::WGS84 } else { self.ellipsoid };
        Proj::from_proj_string(&format!("+proj=longlat {} +towgs84={shift}", ellipsoid.format_proj_parameters()))
            .map_err(|cause| Error::Invalid(format!("the datum shift `{shift}` is invalid: {cause}")))
    }
}

/// Converts longitude and latitude, in radians, from one datum to another.
#[derive(Clone)]
pub struct DatumShift {
    source: Proj,
    target: Proj,
}

impl DatumShift {
    /// The shift that holds near `position` (radians), or `None` if the datums are equivalent there.
    pub fn find_between(source: &Datum, target: &Datum, position: DVec2) -> Result<Option<Self>> {
        let [source_radius, target_radius] = [source, target].map(|datum| datum.ellipsoid.semi_major_axis);
        ensure!(
            source.ellipsoid.is_same_body(target.ellipsoid),
            "the ellipsoids, of radius {source_radius} m and {target_radius} m, belong to different planets"
        );
        if source == target || !source.ellipsoid.is_same_body(Ellipsoid::WGS84) {
            return Ok(None);
        }
        let is_same_datum = match (source.find_registry_code(), target.find_registry_code()) {
            (Some(source_code), Some(target_code)) => source_code == target_code,
            // An unidentified datum that declares no other shift is the other one, if the ellipsoids agree.
            _ => {
                let shifts = source.declared_shift.as_ref().zip(target.declared_shift.as_ref());
                source.ellipsoid.measure_difference(Ellipsoid::WGS84) > 1.0
                    && source.ellipsoid.measure_difference(target.ellipsoid) < 0.1
                    && shifts.is_none_or(|(a, b)| a == b)
            }
        };
        if is_same_datum {
            return Ok(None);
        }
        let shift =
            Self { source: source.create_geographic_proj(position)?, target: target.create_geographic_proj(position)? };
        let offset = shift.shift_point(position).map(|shifted| {
            let [from, to] = [position, shifted].map(|point| Ellipsoid::WGS84.compute_geocentric_position(point));
            from.distance(to)
        });
        Ok(offset.is_none_or(|metres| metres > MAX_EQUIVALENT_OFFSET).then_some(shift))
    }

    pub fn shift_point(&self, longitude_latitude: DVec2) -> Option<DVec2> {
        transform_point(&self.source, &self.target, longitude_latitude)
    }
}
