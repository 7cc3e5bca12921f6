//! Opens an image file to drape over a landscape, with its georeference and its sidecar files.

mod colors;

use std::path::Path;
use std::sync::Arc;

use glam::{DAffine2, DVec2, UVec2};
use image::{DynamicImage, RgbImage};

use self::colors::open_colors;
use super::raster::archive::decompress_input;
use super::raster::image::{convert_to_dataset, decode_image, detect_format};
use super::raster::input::{Input, SourceFiles};
use super::raster::metadata::{MAX_DEGREE_CELL_SIZE, Metadata};
use super::raster::{self, Dataset, exr_image, reject_unsupported_format, tiff};
use crate::error::{Error, Result, ensure};
use crate::scene::geo::{Crs, Georeference, HorizontalUnit};
use crate::scene::landscape::drape::{CrsOrigin, Drape, DrapeSource};
use crate::scene::raster::read_rows_in_parallel;
use crate::scene::surface::Overlay;

/// A larger image is never held in memory as a whole.
const MAX_IN_MEMORY_PIXELS: u64 = 8192 * 8192;

impl Overlay {
    /// An image to drape over a landscape: GeoTIFF, PNG, JPEG, WebP, TGA or EXR.
    ///
    /// An opaque image of up to 8192 x 8192 pixels with no georeference is a [`Picture`](Self::Picture), and any other
    /// a [`Drape`](Self::Drape).
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        let (input, files) = Input::open_file(path.as_ref(), &Arc::default())?;
        open_overlay(input, files).map_err(|error| error.in_file(path.as_ref()))
    }
}

fn open_overlay(input: Input, files: SourceFiles) -> Result<Overlay> {
    let input = decompress_input(input)?;
    let has_sidecars = files.paths.len() > 1;
    let fits_in_memory = |size: UVec2| !has_sidecars && size.as_u64vec2().element_product() <= MAX_IN_MEMORY_PIXELS;
    let mut dataset = if exr_image::has_signature(&input)? {
        convert_to_dataset(exr_image::decode_image(&input.bytes)?, &input)?
    } else if let Some(format) = detect_format(&input)? {
        let (mut image, orientation) = decode_image(&input.bytes, format)?;
        // A world file describes the pixels as they are stored.
        if Metadata::default().merge_sidecars(&input.sidecars)?.map_from_grid.is_none() {
            image.apply_orientation(orientation);
        }
        if fits_in_memory(UVec2::new(image.width(), image.height())) && is_opaque_with_8_bits(&image) {
            return Ok(Overlay::Picture(Arc::new(image.into_rgb8())));
        }
        convert_to_dataset(image, &input)?
    } else {
        open_dataset(&input)?
    };
    dataset.metadata = dataset.metadata.merge_sidecars(&input.sidecars)?;
    dataset.mask = tiff::open_mask_sidecar(&input, &*dataset.bands[0])?.or(dataset.mask);

    let size = dataset.bands[0].size();
    let (georeference, crs_origin) = read_georeference(&dataset.metadata, size)?;
    let (raster, notes) = open_colors(dataset, tiff::has_signature(&input)?)?;
    if fits_in_memory(size) && georeference.is_none() && notes.is_empty() {
        let texels = read_rows_in_parallel(&*raster)?;
        if texels.iter().all(|texel| texel[3] == 255) {
            let pixels: Vec<_> = texels.iter().map(|&[red, green, blue, _]| [red, green, blue]).collect();
            let image = RgbImage::from_vec(size.x, size.y, pixels.into_flattened()).expect("the size is the raster's");
            return Ok(Overlay::Picture(Arc::new(image)));
        }
    }
    let cache_key = format!("{}\n{}", files.identity, files.version);
    let source = DrapeSource { raster, georeference, crs_origin, paths: files.paths, cache_key, notes };
    Ok(Overlay::Drape(Drape::from_source(source)))
}

fn open_dataset(input: &Input) -> Result<Dataset> {
    if let Some(dataset) = raster::open_dataset(input)? {
        return Ok(dataset);
    }
    reject_unsupported_format(input)?;
    Err(Error::Invalid("its image format is unknown: save it as GeoTIFF, PNG or JPEG".into()))
}

fn is_opaque_with_8_bits(image: &DynamicImage) -> bool {
    match image {
        DynamicImage::ImageLuma8(_) | DynamicImage::ImageRgb8(_) => true,
        DynamicImage::ImageRgba8(image) => image.pixels().all(|pixel| pixel[3] == 255),
        _ => false,
    }
}

fn read_georeference(metadata: &Metadata, size: UVec2) -> Result<(Option<Georeference>, CrsOrigin)> {
    // Programs write pixel coordinates as the georeference of an image that has none.
    let is_placeholder = |transform: &DAffine2| {
        metadata.crs.is_none() && transform.x_axis == DVec2::X && transform.translation.abs() == DVec2::splat(0.5)
    };
    let Some(map_from_grid) = metadata.map_from_grid.filter(|transform| !is_placeholder(transform)) else {
        return Ok((None, CrsOrigin::Missing));
    };
    ensure!(
        map_from_grid.is_finite() && map_from_grid.matrix2.determinant().is_normal(),
        "its georeference gives its pixels no size: correct or remove it"
    );
    let infer_crs = || Crs::from_unit(infer_unit(map_from_grid, size));
    let (crs, origin) = match metadata.crs.clone() {
        Some(Ok(crs)) if !crs.is_local() => (crs, CrsOrigin::Declared),
        Some(Err(cause)) => (infer_crs(), CrsOrigin::Unreadable(cause)),
        _ => (infer_crs(), CrsOrigin::Missing),
    };
    Ok((Some(Georeference::new(map_from_grid, size, crs)), origin))
}

fn infer_unit(map_from_grid: DAffine2, size: UVec2) -> HorizontalUnit {
    let center = map_from_grid.transform_point2(size.as_dvec2() / 2.0);
    let has_small_cells = map_from_grid.x_axis.length() < MAX_DEGREE_CELL_SIZE;
    let is_in_degree_range = center.abs().cmple(DVec2::new(360.0, 90.0)).all();
    if has_small_cells && is_in_degree_range { HorizontalUnit::DEGREE } else { HorizontalUnit::METRE }
}
