//! Chooses the grid that a drape is resampled to: aligned with the heightmap's axes, at the image's resolution.

use glam::{DAffine2, DVec2, UVec2};

use crate::error::{Result, ensure};
use crate::scene::geo::{Crs, Georeference, GridTransform, HorizontalUnit};
use crate::scene::landscape::Heightmap;

/// A reprojected image with fewer texels than this is oversampled, so that the second interpolation does not blur it.
const MIN_REPROJECTED_TEXELS: f64 = 2048.0 * 2048.0;
const MAX_OVERSAMPLING: f64 = 4.0;

pub struct Placement {
    /// Where the image lies.
    pub image_grid: Georeference,
    /// The part of the map that the image may cover.
    pub drape_grid: Georeference,
    /// From (column, row) of the heightmap to those of `drape_grid`: a scale and an offset on each axis.
    pub texel_from_sample: DAffine2,
}

impl Placement {
    /// Without `image_grid`, the image's edges lie on the outer samples of the elevation file.
    /// `None` if the image lies outside the map.
    pub fn find(image_size: UVec2, image_grid: Option<&Georeference>, map: &Heightmap) -> Result<Option<Self>> {
        let local_grid = Georeference::new(DAffine2::IDENTITY, map.size(), Crs::from_unit(HorizontalUnit::METRE));
        let map_grid = map.get_georeference().unwrap_or(&local_grid);
        let image_grid = image_grid.cloned().unwrap_or_else(|| {
            let file_grid = map_grid.get_file_grid();
            let scale = (file_grid.size - 1).as_dvec2() / image_size.as_dvec2();
            file_grid.derive_grid(DAffine2::from_scale_angle_translation(scale, 0.0, 0.5 * scale), image_size)
        });
        let image_from_map = GridTransform::new(map_grid, &image_grid)?;
        let last_sample = (map.size() - 1).as_dvec2();
        let layout = match GridTransform::new(&image_grid, map_grid)?.fit_axis_aligned() {
            Some(sample_from_pixel) if image_from_map.fit_axis_aligned().is_some() => {
                crop_image_grid(sample_from_pixel.inverse(), image_size, last_sample)
            }
            _ => fit_reprojected_grid(
                &image_from_map,
                &GridTransform::new(&image_grid, map_grid)?,
                &image_grid,
                last_sample,
            ),
        };
        let Some((texel_from_sample, size)) = layout else { return Ok(None) };
        ensure!(texel_from_sample.inverse().is_finite(), "its pixels have no size on the map");
        let drape_grid = map_grid.derive_grid(texel_from_sample.inverse(), size);
        Ok(Some(Self { image_grid, drape_grid, texel_from_sample }))
    }
}

/// The image's own pixels that lie on the map, which need no interpolation.
fn crop_image_grid(pixel_from_sample: DAffine2, image_size: UVec2, last_sample: DVec2) -> Option<(DAffine2, UVec2)> {
    let first = pixel_from_sample.transform_point2(DVec2::ZERO).floor().max(DVec2::ZERO);
    let last = pixel_from_sample.transform_point2(last_sample).ceil().min((image_size - 1).as_dvec2());
    let size = (last - first + 1.0).as_uvec2();
    (size.min_element() > 0).then(|| (DAffine2::from_translation(-first) * pixel_from_sample, size))
}

/// The bounding box of the overlap, with cells as large as the image's pixels.
fn fit_reprojected_grid(
    image_from_map: &GridTransform,
    map_from_image: &GridTransform,
    image_grid: &Georeference,
    last_sample: DVec2,
) -> Option<(DAffine2, UVec2)> {
    // The outline of a much larger image, such as a world map, says little about the overlap; the map's own does.
    let image_end = image_grid.size.as_dvec2() - 0.5;
    let is_in_image = |pixel: DVec2| pixel.cmpge(DVec2::splat(-0.5)).all() && pixel.cmple(image_end).all();
    let covered = image_from_map.sample_footprint().filter(|(_, pixel)| is_in_image(*pixel)).map(|(sample, _)| sample);
    let samples = covered.chain(map_from_image.sample_footprint().map(|(_, sample)| sample));
    let [min, max] = samples.fold([DVec2::INFINITY, DVec2::NEG_INFINITY], |[min, max], at| [min.min(at), max.max(at)]);
    let (min, max) = (min.max(DVec2::ZERO), max.min(last_sample));
    if !min.cmplt(max).all() {
        return None;
    }

    // Of two opposite steps the shorter, since one may cross the image's 180th meridian.
    let (center, step) = (min.midpoint(max), 1e-3 * (max - min));
    let measure_step = |offset: DVec2| {
        Some(image_from_map.transform_sample(center + offset)?.distance(image_from_map.transform_sample(center)?))
    };
    let [width, height] =
        DVec2::AXES.map(|axis| Some(1e3 * measure_step(axis * step)?.min(measure_step(-axis * step)?)));
    let pixels = DVec2::new(width?, height?).max(DVec2::ONE);
    let oversampling = (MIN_REPROJECTED_TEXELS / pixels.element_product()).sqrt().clamp(1.0, MAX_OVERSAMPLING);
    let reduction = (Heightmap::MAX_SAMPLES as f64 / pixels.element_product()).sqrt().min(1.0);
    let size = (pixels * oversampling * reduction).ceil().as_uvec2().min(UVec2::splat(Heightmap::MAX_SIDE - 1));
    let scale = size.as_dvec2() / (max - min);
    Some((DAffine2::from_scale_angle_translation(scale, 0.0, -0.5 - min * scale), size))
}
