//! The GeoTIFF keys: position, coordinate system and units. Numbers are those of OGC 19-008r4 and the EPSG registry.

use std::collections::HashMap;

use glam::{DAffine2, DVec2};
use tiff::tags::Tag;

use super::tags::Tags;
use crate::error::{Error, Result};
use crate::formats::crs::{
    find_epsg_crs, find_epsg_length_unit, find_epsg_vertical_unit, find_vertical_unit_in_name,
    find_web_mercator_by_name, parse_length_unit, parse_wkt,
};
use crate::formats::raster::metadata::Metadata;
use crate::scene::geo::{Crs, Datum, Ellipsoid, HorizontalUnit, VerticalUnit};

const MODEL_TYPE: u64 = 1024;
const RASTER_TYPE: u64 = 1025;
const CITATION: u64 = 1026;
const GEOGRAPHIC_CRS: u64 = 2048;
const GEOGRAPHIC_CITATION: u64 = 2049;
const DATUM: u64 = 2050;
const ANGULAR_UNITS: u64 = 2054;
const ELLIPSOID: u64 = 2056;
const SEMI_MAJOR_AXIS: u64 = 2057;
const SEMI_MINOR_AXIS: u64 = 2058;
const INVERSE_FLATTENING: u64 = 2059;
const PRIME_MERIDIAN_LONGITUDE: u64 = 2061;
const TO_WGS84: u64 = 2062;
const PROJECTED_CRS: u64 = 3072;
const PROJECTED_CITATION: u64 = 3073;
const PROJECTION: u64 = 3074;
const PROJECTION_METHOD: u64 = 3075;
const LINEAR_UNITS: u64 = 3076;
const LINEAR_UNIT_SIZE: u64 = 3077;
const STANDARD_PARALLEL_1: u64 = 3078;
const STANDARD_PARALLEL_2: u64 = 3079;
// Writers choose freely among the keys for a natural origin, a false origin and a projection center.
const ORIGIN_LONGITUDE: &[u64] = &[3084, 3080, 3088, 3095];
const ORIGIN_LATITUDE: &[u64] = &[3085, 3081, 3089];
const FALSE_EASTING: &[u64] = &[3082, 3086, 3090];
const FALSE_NORTHING: &[u64] = &[3083, 3087, 3091];
const SCALE_FACTOR: &[u64] = &[3092, 3093];
const AZIMUTH: u64 = 3094;
const RECTIFIED_GRID_ANGLE: u64 = 3096;
const VERTICAL_CRS: u64 = 4096;
const VERTICAL_CITATION: u64 = 4097;
const VERTICAL_UNITS: u64 = 4099;

const GEOGRAPHIC_MODEL: u16 = 2;
const PIXEL_IS_POINT: u16 = 2;
const USER_DEFINED: u16 = 32767;

pub struct GeoKeys {
    numbers: HashMap<u64, Vec<f64>>,
    texts: HashMap<u64, String>,
}

impl GeoKeys {
    pub fn from_tags(tags: &mut Tags) -> Result<Self> {
        let directory = tags.read_integers(Tag::GeoKeyDirectoryTag)?;
        let doubles = tags.read_floats(Tag::GeoDoubleParamsTag)?;
        let ascii = tags.read_text(Tag::GeoAsciiParamsTag).unwrap_or_default();
        let mut keys = Self { numbers: HashMap::new(), texts: HashMap::new() };
        for &[key, location, count, value] in directory.as_chunks().0.iter().skip(1).take(256) {
            let (start, end) = (value as usize, value.saturating_add(count) as usize);
            if location == 0 {
                keys.numbers.insert(key, vec![value as f64]);
            } else if location == u64::from(Tag::GeoDoubleParamsTag.to_u16()) {
                keys.numbers.extend(doubles.get(start..end).map(|values| (key, values.to_vec())));
            } else {
                keys.texts.extend(ascii.get(start..end.min(ascii.len())).map(|text| (key, text.to_owned())));
            }
        }
        Ok(keys)
    }

    pub fn read_metadata(&self, tags: &mut Tags) -> Result<Metadata> {
        let (scale, tie) = (tags.read_floats(Tag::ModelPixelScaleTag)?, tags.read_floats(Tag::ModelTiepointTag)?);
        let map_from_raster = match (&tags.read_floats(Tag::ModelTransformationTag)?[..], &scale[..], &tie[..]) {
            (_, &[dx, dy, ..], &[column, row, _, x, y, ..]) => Some([dx, 0.0, 0.0, -dy, x - column * dx, y + row * dy]),
            (&[a, b, _, x, c, d, _, y, ..], ..) => Some([a, c, b, d, x, y]),
            (_, &[dx, dy, ..], _) => Some([dx, 0.0, 0.0, -dy, 0.0, 0.0]),
            _ => None,
        };
        // Raster space counts from a pixel's corner, unless pixels are points.
        let center = DVec2::splat(if self.get_code(RASTER_TYPE) == Some(PIXEL_IS_POINT) { 0.0 } else { 0.5 });
        let mut metadata = Metadata {
            map_from_grid: map_from_raster
                .map(|matrix| DAffine2::from_cols_array(&matrix) * DAffine2::from_translation(center)),
            vertical_unit: self.read_vertical_unit(),
            ..Metadata::default()
        };
        // With a vertical CRS, GDAL keeps the scale and offset of heights in the third coordinate.
        if let (&[_, _, scale], &[_, _, value, _, _, z]) = (&scale[..], &tie[..])
            && scale != 0.0
            && self.get_number(VERTICAL_CRS).is_some()
        {
            (metadata.scale, metadata.offset) = (Some(scale), Some(z - value * scale));
        }
        let mut crs = self.read_crs().map(|crs| crs.map_err(|cause| format!("in its GeoTIFF keys, {cause}")));
        // ERDAS pairs the code of a metric CRS with coordinates in feet, and says so only in the citation.
        if let Some(Ok(crs)) = crs.as_mut().filter(|_| self.get_number(LINEAR_UNITS).is_none())
            && let Some(metres) = self.find_cited_value(&["units", "lunits"]).and_then(parse_length_unit)
            && !crs.is_geographic()
            && !crs.horizontal_unit.is_similar_to(HorizontalUnit::Length(metres))
        {
            crs.horizontal_unit = HorizontalUnit::Length(metres);
            if metadata.vertical_unit.metres.is_none() {
                crs.vertical_unit.metres = Some(1.0);
                let note = "its citation gives the unit of coordinates only, so heights are taken as metres";
                metadata.notes.push(format!("{note} (--z-units feet if they are not)"));
            }
        }
        Ok(Metadata { crs, ..metadata })
    }

    fn get_number(&self, key: u64) -> Option<f64> {
        self.numbers.get(&key)?.first().copied()
    }

    fn get_code(&self, key: u64) -> Option<u16> {
        self.get_number(key).map(|code| code as u16).filter(|&code| code != 0 && code != USER_DEFINED)
    }

    fn iter_citations(&self) -> impl Iterator<Item = &str> {
        let texts =
            [PROJECTED_CITATION, CITATION, GEOGRAPHIC_CITATION].into_iter().filter_map(|key| self.texts.get(&key));
        texts.flat_map(|text| text.split('|'))
    }

    /// The value of the first `name = value` in a citation whose name, in lower case, is one of `names`.
    fn find_cited_value(&self, names: &[&str]) -> Option<&str> {
        let mut entries = self.iter_citations().flat_map(str::lines).filter_map(|line| line.split_once(['=', ':']));
        Some(entries.find(|(name, _)| names.contains(&&*name.trim().to_lowercase()))?.1.trim())
    }

    fn read_vertical_unit(&self) -> VerticalUnit {
        let metres = self.get_code(VERTICAL_UNITS).and_then(find_epsg_length_unit);
        // A compound CRS is named `horizontal + vertical`.
        let compound_name = self.iter_citations().find_map(|text| Some(text.split_once(" + ")?.1));
        let cited_unit = self.find_cited_value(&["elevation units", "vertical units", "z units", "zunits"]);
        let names = [self.texts.get(&VERTICAL_CITATION).map(String::as_str), cited_unit, compound_name];
        let registered = self.get_code(VERTICAL_CRS).map(find_epsg_vertical_unit);
        let sources = registered.into_iter().chain(names.into_iter().flatten().map(find_vertical_unit_in_name));
        sources.fold(VerticalUnit { metres, is_depth: false }, VerticalUnit::merge_with)
    }

    /// `None` if the keys name neither a CRS nor a unit.
    fn read_crs(&self) -> Option<Result<Crs>> {
        let projected_code = self.get_code(PROJECTED_CRS);
        let has_only_geographic_crs = self.get_number(MODEL_TYPE).is_none()
            && projected_code.is_none()
            && self.get_code(GEOGRAPHIC_CRS).is_some();
        if self.get_code(MODEL_TYPE) == Some(GEOGRAPHIC_MODEL) || has_only_geographic_crs {
            return Some(self.read_geographic_crs());
        }
        let unit = self.get_code(LINEAR_UNITS).and_then(find_epsg_length_unit).or(self.get_number(LINEAR_UNIT_SIZE));
        // ESRI's programs put well-known text in a citation when they find no code.
        let cited_wkt = self.iter_citations().find_map(|text| text.find("PROJCS[").map(|start| &text[start..]));
        let sources: [&dyn Fn() -> Option<Result<Crs>>; 4] = [
            &|| projected_code.map(find_epsg_crs),
            &|| self.iter_citations().find_map(find_web_mercator_by_name).map(Ok),
            &|| cited_wkt.map(parse_wkt),
            &|| self.read_user_defined_projection(unit.unwrap_or(1.0)),
        ];
        let mut first_error = None;
        for result in sources.iter().filter_map(|read| read()) {
            match result {
                Ok(mut crs) => {
                    let unit = unit.filter(|_| !crs.is_geographic());
                    crs.horizontal_unit = unit.map_or(crs.horizontal_unit, HorizontalUnit::Length);
                    return Some(Ok(crs));
                }
                Err(error) => first_error = first_error.or(Some(error)),
            }
        }
        first_error.map(Err).or(unit.map(|metres| Ok(Crs::from_unit(HorizontalUnit::Length(metres)))))
    }

    fn read_geographic_crs(&self) -> Result<Crs> {
        let mut crs = self.create_crs("+proj=longlat")?;
        crs.epsg_code = self.get_code(GEOGRAPHIC_CRS);
        crs.horizontal_unit = HorizontalUnit::Angle(match self.get_code(ANGULAR_UNITS) {
            Some(9101) => 1.0_f64.to_degrees(),
            Some(9103) => 1.0 / 60.0,
            Some(9104) => 1.0 / 3600.0,
            Some(9105 | 9106) => 0.9,
            _ => 1.0,
        });
        Ok(crs)
    }

    /// A CRS with the given projection, on the datum that the keys give by code or by its parts.
    fn create_crs(&self, projection: &str) -> Result<Crs> {
        // The code of a datum of the 6000 series is 2000 above that of its geographic CRS.
        let datum_crs_code = self.get_code(DATUM).filter(|code| (6000..7000).contains(code)).map(|code| code - 2000);
        let base = self.get_code(GEOGRAPHIC_CRS).or(datum_crs_code).and_then(|code| find_epsg_crs(code).ok());
        let base = base.filter(Crs::is_geographic);
        let mut datum = base.as_ref().and_then(Crs::get_datum).cloned().unwrap_or_else(|| Datum {
            name: self.find_cited_value(&["datum"]).map(str::to_owned),
            epsg_code: self.get_code(DATUM),
            ..Datum::from_ellipsoid(self.get_code(ELLIPSOID).map_or(Ellipsoid::WGS84, find_epsg_ellipsoid))
        });
        if let Some(semi_major_axis) = self.get_number(SEMI_MAJOR_AXIS) {
            let inverse_flattening = self.get_number(INVERSE_FLATTENING).unwrap_or(0.0);
            datum.ellipsoid = Ellipsoid::from_inverse_flattening(semi_major_axis, inverse_flattening);
            datum.ellipsoid.semi_minor_axis =
                self.get_number(SEMI_MINOR_AXIS).unwrap_or(datum.ellipsoid.semi_minor_axis);
        }
        if let Some(shift) = self.numbers.get(&TO_WGS84) {
            datum.declared_shift = Some(shift.iter().map(f64::to_string).collect::<Vec<_>>().join(","));
        }
        let base_meridian = base.and_then(|crs| crs.unproject_point(DVec2::ZERO)).map(|origin| origin.x.to_degrees());
        let prime_meridian = base_meridian.or(self.get_number(PRIME_MERIDIAN_LONGITUDE)).unwrap_or(0.0);
        let definition = format!("{projection} {} +pm={prime_meridian}", datum.ellipsoid.format_proj_parameters());
        Crs::parse_proj_string(&definition, |target| *target = datum)
    }

    /// `None` if the keys define no projection.
    fn read_user_defined_projection(&self, metres_per_unit: f64) -> Option<Result<Crs>> {
        let Some(method) = self.get_code(PROJECTION_METHOD) else {
            return Some(match self.get_code(PROJECTION)? {
                code @ 16001..=16060 => self.create_crs(&format!("+proj=utm +zone={}", code - 16000)),
                code @ 16101..=16160 => self.create_crs(&format!("+proj=utm +zone={} +south", code - 16100)),
                // The scale of a US state plane is within 0.01% of 1, so the unit alone gives the spacing.
                code @ 10000..=16000 => Ok(Crs::from_zone_name(format!("EPSG projection {code}"), metres_per_unit)),
                code => Err(Error::Invalid(format!("the projection EPSG:{code} has no parameters"))),
            });
        };
        let find = |keys: &[u64]| keys.iter().find_map(|&key| self.get_number(key));
        let [longitude, latitude] = [ORIGIN_LONGITUDE, ORIGIN_LATITUDE].map(|keys| find(keys).unwrap_or(0.0));
        let (scale, parallel) = (find(SCALE_FACTOR).unwrap_or(1.0), self.get_number(STANDARD_PARALLEL_1));
        let origin = format!("+lon_0={longitude} +lat_0={latitude} +k={scale}");
        let first_parallel = parallel.unwrap_or(latitude);
        let second_parallel = self.get_number(STANDARD_PARALLEL_2).unwrap_or(first_parallel);
        let conic = format!("{origin} +lat_1={first_parallel} +lat_2={second_parallel}");
        let azimuth = self.get_number(AZIMUTH).unwrap_or(0.0);
        let grid_angle = self.get_number(RECTIFIED_GRID_ANGLE).unwrap_or(azimuth);
        let oblique = format!("+lonc={longitude} +lat_0={latitude} +k={scale} +alpha={azimuth} +gamma={grid_angle}");
        let projection = match method {
            1 => format!("tmerc {origin}"),
            3 => format!("omerc {oblique} +no_uoff"),
            4 => format!("labrd {origin} +azi={azimuth}"),
            7 if first_parallel == 0.0 => format!("merc +lon_0={longitude} +k={scale}"),
            7 => format!("merc +lon_0={longitude} +lat_ts={first_parallel}"),
            8 => format!("lcc {conic}"),
            9 => format!("lcc {origin} +lat_1={latitude}"),
            10 => format!("laea {origin}"),
            11 => format!("aea {conic}"),
            12 => format!("aeqd {origin}"),
            13 => format!("eqdc {conic}"),
            14 => format!("stere {origin}"),
            15 => format!(
                "stere +lon_0={longitude} +lat_0={} +lat_ts={first_parallel} +k={scale}",
                90.0_f64.copysign(first_parallel)
            ),
            16 => format!("sterea {origin}"),
            17 => format!("eqc {origin} +lat_ts={}", parallel.unwrap_or(0.0)),
            18 => format!("cass {origin}"),
            19 => format!("gnom {origin}"),
            20 => format!("mill {origin} +R_A"),
            21 => format!("ortho {origin}"),
            22 => format!("poly {origin}"),
            23 => format!("robin {origin}"),
            24 => format!("sinu {origin}"),
            26 => format!("nzmg {origin}"),
            27 => format!("tmerc {origin} +axis=wsu"),
            28 => format!("cea +lon_0={longitude} +lat_ts={}", parallel.unwrap_or(0.0)),
            9815 if azimuth == 90.0 && grid_angle == 90.0 => format!("somerc {origin}"),
            9815 => format!("omerc {oblique}"),
            _ => return Some(Err(Error::Invalid(format!("the projection method {method} is unsupported")))),
        };
        let [x, y] = [FALSE_EASTING, FALSE_NORTHING].map(|keys| find(keys).unwrap_or(0.0) * metres_per_unit);
        Some(self.create_crs(&format!("+proj={projection} +x_0={x} +y_0={y}")))
    }
}

/// The classical ellipsoids. The others in use are within metres of WGS 84.
fn find_epsg_ellipsoid(code: u16) -> Ellipsoid {
    let (semi_major_axis, inverse_flattening) = match code {
        7001 => (6_377_563.396, 299.324_964_6),
        7004 => (6_377_397.155, 299.152_812_8),
        7008 => (6_378_206.4, 294.978_698_2),
        7012 => (6_378_249.145, 293.465),
        7022 => (6_378_388.0, 297.0),
        7024 => (6_378_245.0, 298.3),
        7035 => (6_371_000.0, 0.0),
        _ => return Ellipsoid::WGS84,
    };
    Ellipsoid::from_inverse_flattening(semi_major_axis, inverse_flattening)
}
