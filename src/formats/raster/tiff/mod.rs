//! TIFF and GeoTIFF (TIFF 6.0; OGC GeoTIFF 1.1), with GDAL's additions.
//!
//! The `tiff` crate parses the tags. Strips and tiles are decoded here, because its own decoder serves one thread,
//! inverts MinIsWhite heights and reads the file's header in place of a sparse tile.

mod band;
mod codec;
mod geokeys;
mod image_codecs;
mod lzw;
mod tags;

use std::sync::Arc;

use tiff::tags::Tag;

use self::band::Image;
use self::geokeys::GeoKeys;
use self::tags::Tags;
use super::dataset::{ColorModel, Dataset};
use super::input::Input;
use super::limits::make_corrupt_file_error;
use super::metadata::{Metadata, parse_decimal};
use crate::error::{Error, Result, ensure};
use crate::scene::raster::Raster;

const GDAL_METADATA: u16 = 42112;
/// `NewSubfileType` of a mask at full resolution.
const MASK_SUBFILE: u64 = 4;
/// Overviews and masks that are searched. A file with more images is a stack of pages.
const MAX_SUBFILES: usize = 64;
// Values of `ExtraSamples`.
const PREMULTIPLIED_ALPHA: u64 = 1;
const STRAIGHT_ALPHA: u64 = 2;

pub fn has_signature(input: &Input) -> Result<bool> {
    Ok(matches!(&*input.bytes.read_prefix(4)?, b"II*\0" | b"MM\0*" | b"II+\0" | b"MM\0+"))
}

pub fn open_dataset(input: &Input) -> Result<Dataset> {
    let mut tags = Tags::from_bytes(&input.bytes)?;
    let nodata = tags.read_text(Tag::GdalNodata).and_then(|text| parse_decimal(&text));
    let image = Image::from_tags(&mut tags, &input.bytes, &input.resources, nodata)?;
    let mut dataset = Dataset::new(image.open_bands(), image.get_sample_type());
    dataset.is_lossy = image.is_lossy()?;
    dataset.color_model = read_color_model(&mut tags, &image)?;
    let is_rgb = matches!(dataset.color_model, ColorModel::Rgb(_));
    ensure!(!is_rgb || dataset.bands.len() >= 3, "it is RGB with {} channels: export it again", dataset.bands.len());

    // The extra samples are the last ones of a pixel.
    let extra_samples = tags.read_integers(Tag::ExtraSamples)?;
    let first_extra = dataset.bands.len().saturating_sub(extra_samples.len()).max(if is_rgb { 3 } else { 1 });
    let alpha = (first_extra..dataset.bands.len()).zip(extra_samples);
    if let Some((band, kind)) = alpha.into_iter().find(|(_, kind)| [PREMULTIPLIED_ALPHA, STRAIGHT_ALPHA].contains(kind))
    {
        (dataset.alpha_band, dataset.is_premultiplied) = (Some(band), kind == PREMULTIPLIED_ALPHA);
    }

    dataset.metadata.nodata = nodata;
    if let Some(xml) = tags.read_text(Tag::from_u16_exhaustive(GDAL_METADATA)) {
        apply_gdal_metadata(&xml, &mut dataset)?;
    }
    let mut geokey_metadata = GeoKeys::from_tags(&mut tags)?.read_metadata(&mut tags)?;
    if dataset.metadata.scale.or(dataset.metadata.offset).is_some() {
        geokey_metadata = Metadata { scale: None, offset: None, ..geokey_metadata };
    }
    dataset.metadata = dataset.metadata.merge_with(geokey_metadata);

    for _ in 0..MAX_SUBFILES {
        if dataset.mask.is_some() || !tags.seek_next_image() {
            break;
        }
        if tags.read_integer(Tag::NewSubfileType, 0)? == MASK_SUBFILE {
            let mask = Image::from_tags(&mut tags, &input.bytes, &input.resources, None)?.open_bands().swap_remove(0);
            dataset.mask = Some(mask).filter(|mask| mask.size() == dataset.bands[0].size());
        }
    }
    Ok(dataset)
}

/// The `.msk` file of `input`, if it has one. It must be as large as `band`.
pub fn open_mask_sidecar(input: &Input, band: &dyn Raster) -> Result<Option<Arc<dyn Raster>>> {
    let Some(bytes) = &input.sidecars.mask else { return Ok(None) };
    let image = Tags::from_bytes(bytes).and_then(|mut tags| Image::from_tags(&mut tags, bytes, &input.resources, None));
    let mask = image.map_err(|cause| Error::Invalid(format!("its .msk file: {cause}")))?.open_bands().swap_remove(0);
    let (size, expected) = (mask.size(), band.size());
    ensure!(size == expected, "its .msk file has the size {size}, expected {expected}: correct or remove that file");
    Ok(Some(mask))
}

fn read_color_model(tags: &mut Tags, image: &Image) -> Result<ColorModel> {
    Ok(match tags.read_integer(Tag::PhotometricInterpretation, 1)? {
        0 => ColorModel::InvertedGray,
        1 => ColorModel::Gray,
        2 => ColorModel::Rgb([0, 1, 2]),
        3 => {
            // All reds, then all greens, then all blues, in 16 bits. Some writers use only the low 8.
            let table = tags.read_integers(Tag::ColorMap)?;
            let (count, shift) = (table.len() / 3, if table.iter().all(|&value| value < 256) { 0 } else { 8 });
            let get_color = |index| [0, 1, 2].map(|channel| (table[channel * count + index] >> shift) as u8);
            ColorModel::Palette((0..count).map(get_color).collect())
        }
        6 if image.converts_to_rgb() => ColorModel::Rgb([0, 1, 2]),
        other => {
            let hint = "convert it with `gdal_translate -co PHOTOMETRIC=RGB IN OUT.tif`";
            return Err(Error::Invalid(format!("its color space (photometric {other}) is not read: {hint}")));
        }
    })
}

/// Items read `<Item name="SCALE" sample="0" role="scale">0.1</Item>`.
fn apply_gdal_metadata(xml: &str, dataset: &mut Dataset) -> Result<()> {
    // GDAL copies control characters from other formats, and XML forbids them.
    let xml = xml.replace(char::is_control, " ");
    if xml.trim().is_empty() {
        return Ok(());
    }
    let document = roxmltree::Document::parse(xml.trim()).map_err(make_corrupt_file_error)?;
    let mut color_bands = [None; 3];
    for item in document.descendants().filter(|node| node.has_tag_name("Item")) {
        let (name, value) = (item.attribute("name").unwrap_or_default(), item.text().unwrap_or_default());
        let band = item.attribute("sample").and_then(|sample| sample.parse::<usize>().ok());
        match (item.attribute("role"), band) {
            (Some("colorinterp"), Some(band)) if band < dataset.bands.len() => {
                let channel = ["red", "green", "blue"].iter().position(|color| value.eq_ignore_ascii_case(color));
                channel.inspect(|&channel| color_bands[channel] = Some(band));
            }
            (Some(role), Some(0)) => dataset.metadata.apply_gdal_item(role, value)?,
            (None, None | Some(0)) if name.ends_with("positive") => dataset.metadata.apply_gdal_item(name, value)?,
            _ => {}
        }
    }
    if let [Some(red), Some(green), Some(blue)] = color_bands {
        dataset.color_model = ColorModel::Rgb([red, green, blue]);
    }
    Ok(())
}
