//! The position of a sample grid in a CRS.

use std::sync::Arc;

use glam::{DAffine2, DVec2, DVec3, IVec2, UVec2};

use super::crs::{Crs, HorizontalUnit};

/// Ground distance over map distance. Outside this range a CRS is a wrong label on a local grid.
const PLAUSIBLE_SCALES: std::ops::Range<f64> = 0.02..2.0;

/// The link between samples and a file's own coordinates.
#[derive(Clone, Debug, PartialEq)]
pub struct Georeference {
    /// From the center of (column, row) to coordinates in `crs`.
    pub(crate) map_from_grid: DAffine2,
    pub(crate) size: UVec2,
    pub(crate) crs: Crs,
    /// The file's own grid, if this one was reprojected from it. Coordinates are reported in its CRS.
    pub(crate) file_grid: Option<Arc<Self>>,
}

impl Georeference {
    /// Angles are converted to degrees.
    pub(crate) fn new(mut map_from_grid: DAffine2, size: UVec2, mut crs: Crs) -> Self {
        if let HorizontalUnit::Angle(degrees) = crs.horizontal_unit {
            map_from_grid = DAffine2::from_scale(DVec2::splat(degrees)) * map_from_grid;
            crs.horizontal_unit = HorizontalUnit::DEGREE;
        }
        Self { map_from_grid, size, crs, file_grid: None }
    }

    /// Easting and northing, or longitude and latitude, at a (column, row). Whole numbers are the samples.
    pub fn coordinates(&self, sample: DVec2) -> DVec2 {
        let Some(file_grid) = &self.file_grid else { return self.map_from_grid.transform_point2(sample) };
        let coordinates = self.unproject_sample(sample).and_then(|position| file_grid.crs.project_point(position));
        coordinates.map_or(DVec2::NAN, |coordinates| file_grid.wrap_longitude(coordinates))
    }

    /// The coordinates at a (column, row), as text with their unit.
    pub fn describe(&self, sample: DVec2) -> String {
        let DVec2 { x, y } = self.coordinates(sample);
        if !self.get_file_grid().crs.is_geographic() {
            return format!("{x:.1} E, {y:.1} N ({})", self.units());
        }
        let x = (x + 180.0).rem_euclid(360.0) - 180.0;
        let (north, east) = (if y < 0.0 { 'S' } else { 'N' }, if x < 0.0 { 'W' } else { 'E' });
        format!("{:.5}° {north}, {:.5}° {east}", y.abs(), x.abs())
    }

    /// The EPSG code of the coordinate system, if the file gives one.
    pub fn epsg(&self) -> Option<u16> {
        self.get_file_grid().crs.epsg_code
    }

    /// The unit of the coordinates: "degrees", "metres", "feet" or "map units".
    pub fn units(&self) -> &'static str {
        match self.get_file_grid().crs.horizontal_unit {
            HorizontalUnit::Angle(_) => "degrees",
            HorizontalUnit::METRE => "metres",
            unit if unit.get_foot_length().is_some() => "feet",
            HorizontalUnit::Length(_) => "map units",
        }
    }

    /// Longitude from Greenwich and latitude at a (column, row), in degrees on the file's datum.
    /// `None` if the file has only a local coordinate system.
    pub fn compute_longitude_latitude(&self, sample: DVec2) -> Option<DVec2> {
        Some(self.unproject_sample(sample)?.map(f64::to_degrees))
    }

    /// The (column, row) at a longitude and latitude: the inverse of [`Self::compute_longitude_latitude`].
    pub fn find_sample(&self, longitude_latitude: DVec2) -> Option<DVec2> {
        let coordinates = self.crs.project_point(longitude_latitude.map(f64::to_radians))?;
        Some(self.map_from_grid.inverse().transform_point2(self.wrap_longitude(coordinates)))
    }

    pub(crate) fn get_file_grid(&self) -> &Self {
        self.file_grid.as_deref().unwrap_or(self)
    }

    /// The (column, row) of the grid's center.
    pub(crate) fn get_center(&self) -> DVec2 {
        (self.size - 1).as_dvec2() / 2.0
    }

    /// The window of `size` samples from `origin`, which may extend beyond this grid.
    pub(crate) fn crop_grid(&self, origin: IVec2, size: UVec2) -> Self {
        self.derive_grid(DAffine2::from_translation(origin.as_dvec2()), size)
    }

    /// Another grid in the same CRS. `own_from_new` maps its samples to those of `self`.
    pub(crate) fn derive_grid(&self, own_from_new: DAffine2, size: UVec2) -> Self {
        Self { map_from_grid: self.map_from_grid * own_from_new, size, ..self.clone() }
    }

    /// Longitude and latitude in radians.
    pub(crate) fn unproject_sample(&self, sample: DVec2) -> Option<DVec2> {
        self.crs.unproject_point(self.map_from_grid.transform_point2(sample))
    }

    /// Adds whole turns to a longitude, to bring it within 180 degrees of the grid's center.
    pub(crate) fn wrap_longitude(&self, coordinates: DVec2) -> DVec2 {
        if !self.crs.is_geographic() {
            return coordinates;
        }
        let offset = coordinates.x - self.map_from_grid.transform_point2(self.get_center()).x;
        coordinates.with_x(coordinates.x - 360.0 * (offset / 360.0).round())
    }

    /// Geocentric vectors, in metres, across one column and across one row at `sample`.
    pub(crate) fn measure_ground_axes(&self, sample: DVec2) -> Option<[DVec3; 2]> {
        let ellipsoid = self.crs.get_datum()?.ellipsoid;
        let locate = |sample| Some(ellipsoid.compute_geocentric_position(self.unproject_sample(sample)?));
        let [x_axis, y_axis] = DVec2::AXES.map(|axis| {
            let ground_step = locate(sample + axis / 2.0)? - locate(sample - axis / 2.0)?;
            let scale = ground_step.length() / self.measure_map_step(axis);
            (self.crs.is_geographic() || PLAUSIBLE_SCALES.contains(&scale)).then_some(ground_step)
        });
        Some([x_axis?, y_axis?])
    }

    /// Metres on the ground between columns and between rows, at the center sample.
    pub(crate) fn measure_ground_spacing(&self) -> DVec2 {
        let axes = self.measure_ground_axes((self.size / 2).as_dvec2());
        axes.map_or_else(|| DVec2::AXES.map(|axis| self.measure_map_step(axis)), |axes| axes.map(DVec3::length)).into()
    }

    fn measure_map_step(&self, step: DVec2) -> f64 {
        self.map_from_grid.transform_vector2(step).length() * self.crs.get_si_factor()
    }
}
