//! Builds a heightfield from an elevation file, and estimates the spacing and height scale if the file has none.

use glam::{DVec2, IVec2};

use super::elevation::Elevation;
use crate::error::{Error, Result};
use crate::scene::geo::fit_local_grid;
use crate::scene::landscape::{Cache, Heightmap, Landscape};
use crate::scene::raster::resample_raster;

/// The default and minimum spacing, in metres, when neither the spacing nor the height unit is known.
const DEFAULT_SPACING: f64 = 10.0;
/// The target mean slope, measured at about 100 samples across. It is typical of hilly terrain.
const TARGET_MEAN_SLOPE: f64 = 0.22;
/// Bounds of the estimated relief, as a fraction of the map's longer side.
const RELIEF_FRACTION_RANGE: [f64; 2] = [0.02, 0.2];
/// A map with no spacing and no height unit is scaled toward this relief, which spans every material zone up to snow.
/// `MAX_SPACING` and `MAX_MAP_EXTENT` (metres) limit that scaling, since aerial perspective obscures larger maps.
const TARGET_RELIEF_METRES: f64 = 2000.0;
const MAX_SPACING: f64 = 40.0;
const MAX_MAP_EXTENT: f64 = 20e3;

impl Elevation {
    /// Reads the heights, into memory or into `cache`. `progress` receives the fraction read, from 0 to 1.
    ///
    /// A map of up to 1,500 km whose scale varies by over 2% is reprojected, and a file with no spacing or no unit of
    /// height gets default proportions. The second value is a note that describes these changes.
    ///
    /// ```no_run
    /// let file = cuesta::Elevation::open(&["island.png"], &Default::default())?;
    /// let (landscape, chosen) = file.landscape(&cuesta::Cache::default(), &|_| ())?;
    /// # Ok::<(), cuesta::Error>(())
    /// ```
    pub fn landscape(&self, cache: &Cache, progress: &dyn Fn(f64)) -> Result<(Landscape, Option<String>)> {
        let add_file_context = |error: Error| match self.sources.first() {
            Some(path) => error.in_file(path),
            None => error,
        };
        let (map, reprojection_note) = self.build_heightmap(cache, progress).map_err(add_file_context)?;
        let join_notes = |scale_note: Option<String>| {
            let notes = [reprojection_note, self.describe_undeclared_nodata(), scale_note];
            notes.into_iter().flatten().reduce(|first, second| format!("{first}; {second}"))
        };
        let make_all_nodata_error =
            || add_file_context(Error::Invalid("every sample is a void: check --nodata, and any alpha channel".into()));
        let [min_height, max_height] = map.range().ok_or_else(make_all_nodata_error)?.map(f64::from);
        if self.in_metres && self.spacing.is_some() {
            return Ok((Landscape::new(map), join_notes(None)));
        }

        let height_scale = estimate_height_scale(&map, max_height - min_height)?;
        let is_normalized = !self.in_metres && min_height >= -2.0 && max_height <= 2.0;
        let (spacing, metres_per_unit) = match (self.spacing, is_normalized) {
            (Some(spacing), true) => (spacing, round_to_two_digits(height_scale)),
            (Some(spacing), false) => (spacing, 1.0),
            (None, true) => {
                let max_spacing =
                    (MAX_MAP_EXTENT / f64::from(map.size().max_element())).clamp(DEFAULT_SPACING, MAX_SPACING);
                let cell_size = round_to_two_digits(
                    (DEFAULT_SPACING * TARGET_RELIEF_METRES / (height_scale * (max_height - min_height)))
                        .clamp(DEFAULT_SPACING, max_spacing),
                );
                (DVec2::splat(cell_size), round_to_two_digits(height_scale * cell_size / DEFAULT_SPACING))
            }
            (None, false) => {
                (DVec2::splat(round_to_two_digits((DEFAULT_SPACING / height_scale).clamp(1e-3, 1e6))), 1.0)
            }
        };
        let inferred_options = [
            self.spacing.is_none().then(|| format!("--spacing {}", spacing.x)),
            (!self.in_metres).then(|| format!("--height-range 0,{metres_per_unit}")),
        ];
        let inferred_options: Vec<_> = inferred_options.into_iter().flatten().collect();
        let note = format!("the file does not give its scale, so it is shown with {}", inferred_options.join(" "));
        Ok((Landscape::new(map.with_scale(spacing, metres_per_unit as f32)?), join_notes(Some(note))))
    }

    /// Also returns a note if the map is reprojected.
    fn build_heightmap(&self, cache: &Cache, progress: &dyn Fn(f64)) -> Result<(Heightmap, Option<String>)> {
        let file_grid = self.georeference.as_ref().filter(|grid| grid.size == self.raster.size());
        // A spacing that the caller chose applies to the file's own samples.
        let measured_grid =
            file_grid.filter(|grid| !self.is_spacing_overridden && self.spacing == Some(grid.measure_ground_spacing()));
        let local_grid = measured_grid.and_then(fit_local_grid);
        let Some((file_grid, local_grid)) = file_grid.zip(local_grid) else {
            let spacing = self.spacing.unwrap_or(DVec2::splat(DEFAULT_SPACING));
            let map = Heightmap::cached(&*self.raster, spacing, cache, &self.cache_key, progress)?;
            return Ok((map.with_georeference(file_grid.cloned()), None));
        };
        let (raster, size) = (resample_raster(self.raster.clone(), file_grid, &local_grid)?, local_grid.size);
        let key = format!("{} reprojected", self.cache_key);
        let map = Heightmap::cached(&*raster, local_grid.measure_ground_spacing(), cache, &key, progress)?;
        let note = format!(
            "its scale varies by over 2%, so it is reprojected to {} x {} samples (--spacing keeps the file's grid)",
            size.x, size.y
        );
        Ok((map.with_georeference(Some(local_grid)), Some(note)))
    }
}

/// The height scale that gives `map` the mean slope `TARGET_MEAN_SLOPE`, limited by `RELIEF_FRACTION_RANGE`.
fn estimate_height_scale(map: &Heightmap, relief: f64) -> Result<f64> {
    if relief < 1e-9 {
        return Ok(1.0);
    }
    let top_level = map.get_layout().get_top_level();
    let size = map.get_layout().get_level_size(top_level);
    let mut heights = vec![0.0; size.element_product() as usize];
    map.read_level(top_level, IVec2::ZERO, size, &mut heights)?;
    let (width, cell_size) = (size.x as usize, map.spacing() * f64::from(1 << top_level));
    let slopes = (0..heights.len() - width).filter(|index| index % width + 1 < width).map(|index| {
        let get_height_delta = |neighbor: usize| f64::from(heights[neighbor] - heights[index]);
        (DVec2::new(get_height_delta(index + 1), get_height_delta(index + width)) / cell_size).length()
    });
    // Flat areas, such as seas, and nodata are excluded from the mean.
    let (count, sum) = slopes.filter(|&slope| slope > 0.0).fold((0.0, 1e-30), |(n, sum), slope| (n + 1.0, sum + slope));
    let [min_scale, max_scale] = RELIEF_FRACTION_RANGE.map(|fraction| fraction * map.extent().max_element() / relief);
    Ok((TARGET_MEAN_SLOPE * count / sum).clamp(min_scale, max_scale))
}

/// Rounds to two significant digits, so that the value in a note can be passed back as an option.
fn round_to_two_digits(value: f64) -> f64 {
    format!("{value:.1e}").parse().unwrap_or(value)
}
