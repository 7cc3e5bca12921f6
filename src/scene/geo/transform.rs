//! The mapping from the samples of one georeferenced grid to those of another.

use glam::{DAffine2, DVec2, IVec2, UVec2};

use super::datum::DatumShift;
use super::georeference::Georeference;
use crate::error::{Result, ensure};

/// Points along each side of the lattice that stands for a grid's footprint.
const FOOTPRINT_RESOLUTION: u32 = 33;
/// Samples by which two aligned grids may differ: file headers round their corner coordinates.
const ALIGNMENT_TOLERANCE: f64 = 0.1;

/// Maps (column, row) of a source grid to (column, row) of a target grid.
#[derive(Clone)]
pub struct GridTransform {
    source: Georeference,
    target: Georeference,
    target_grid_from_map: DAffine2,
    /// Whether both grids share their coordinates, so that no projection is evaluated.
    is_affine: bool,
    datum_shift: Option<DatumShift>,
    wraps_longitude: bool,
}

impl GridTransform {
    /// A grid with a local CRS is taken to be in the other grid's CRS, if their units agree.
    pub fn new(source: &Georeference, target: &Georeference) -> Result<Self> {
        let datums = source.crs.get_datum().zip(target.crs.get_datum());
        ensure!(
            datums.is_some() || source.crs.horizontal_unit.is_similar_to(target.crs.horizontal_unit),
            "one file has no coordinate system, and the units differ ({} and {})",
            source.units(),
            target.units()
        );
        let is_affine = datums.is_none() || source.crs.has_same_definition(&target.crs);
        let datum_shift = match datums.filter(|_| !is_affine) {
            None => None,
            Some((source_datum, target_datum)) => {
                // Both directions must choose the same shift, so the smaller grid gives the position.
                let measure_extent =
                    |grid: &Georeference| (grid.measure_ground_spacing() * grid.size.as_dvec2()).length();
                let smaller = if measure_extent(source) < measure_extent(target) { source } else { target };
                let position = smaller.unproject_sample(smaller.get_center()).unwrap_or_default();
                DatumShift::find_between(source_datum, target_datum, position)?
            }
        };
        let (source, target, target_grid_from_map) = (source.clone(), target.clone(), target.map_from_grid.inverse());
        Ok(Self { source, target, target_grid_from_map, is_affine, datum_shift, wraps_longitude: true })
    }

    /// Keeps longitudes as the source gives them, even over 180 degrees from the target's center.
    pub fn disable_longitude_wrap(self) -> Self {
        Self { wraps_longitude: !self.source.crs.is_geographic(), ..self }
    }

    /// `None` outside the domain of either projection.
    pub fn transform_sample(&self, sample: DVec2) -> Option<DVec2> {
        let mut coordinates = self.source.map_from_grid.transform_point2(sample);
        if !self.is_affine {
            let position = self.source.crs.unproject_point(coordinates)?;
            let shifted = match &self.datum_shift {
                // The shift normalizes longitudes; restore the whole turns.
                Some(shift) => shift.shift_point(position).map(|shifted| {
                    let turns = ((position.x - shifted.x) / std::f64::consts::TAU).round();
                    shifted.with_x(shifted.x + turns * std::f64::consts::TAU)
                })?,
                None => position,
            };
            coordinates = self.target.crs.project_point(shifted)?;
        }
        let coordinates = if self.wraps_longitude { self.target.wrap_longitude(coordinates) } else { coordinates };
        Some(self.target_grid_from_map.transform_point2(coordinates))
    }

    /// A lattice over the source's area, out to the edges of its outer cells: each point in both grids.
    pub fn sample_footprint(&self) -> impl Iterator<Item = (DVec2, DVec2)> {
        self.sample_lattice(FOOTPRINT_RESOLUTION).filter_map(|(source, target)| Some((source, target?)))
    }

    /// The transformation as a scale and an offset on each axis, if it is one within the alignment tolerance.
    pub fn fit_axis_aligned(&self) -> Option<DAffine2> {
        let size = self.source.size.as_dvec2();
        let [first, last] = [DVec2::splat(-0.5), size - 0.5].map(|corner| self.transform_sample(corner));
        let scale = (last? - first?) / size;
        let fit = DAffine2::from_scale_angle_translation(scale, 0.0, first? + 0.5 * scale);
        (scale.min_element() > 0.0 && self.agrees_with(fit)).then_some(fit)
    }

    /// The target (column, row) of the source's first sample, if the grids have the same cells and line up.
    pub fn find_integer_offset(&self) -> Option<IVec2> {
        let offset = self.transform_sample(DVec2::ZERO)?.round();
        (offset.abs().max_element() < 1e9 && self.agrees_with(DAffine2::from_translation(offset)))
            .then(|| offset.as_ivec2())
    }

    fn agrees_with(&self, expected: DAffine2) -> bool {
        self.sample_lattice(3).all(|(source, target)| {
            target.is_some_and(|target| target.abs_diff_eq(expected.transform_point2(source), ALIGNMENT_TOLERANCE))
        })
    }

    fn sample_lattice(&self, resolution: u32) -> impl Iterator<Item = (DVec2, Option<DVec2>)> {
        let step = self.source.size.as_dvec2() / f64::from(resolution - 1);
        (0..resolution * resolution).map(move |index| {
            let sample = UVec2::new(index % resolution, index / resolution).as_dvec2() * step - 0.5;
            (sample, self.transform_sample(sample))
        })
    }
}
