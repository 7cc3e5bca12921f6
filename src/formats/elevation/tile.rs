//! One elevation file as calibrated heights: choosing its reader, then interpreting what that returns.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::options::ReadOptions;
use super::sentinels::SentinelLog;
use super::stored_grid::{Quantity, StoredGrid};
use super::{ascii_grid, channels, exr, georeference, heights, hgt, pgm, raw, text, xyz};
use crate::error::{Result, ensure};
use crate::formats::raster::input::Input;
use crate::formats::raster::{self, exr_image, image, reject_unsupported_format, tiff};
use crate::scene::geo::Georeference;
use crate::scene::raster::Raster;

/// One file, or the mosaic of several.
#[derive(Clone)]
pub struct Tile {
    /// For messages. An archive's member has the archive as its directory.
    pub path: PathBuf,
    /// North up, with NaN for nodata.
    pub raster: Arc<dyn Raster>,
    pub georeference: Option<Georeference>,
    pub in_metres: bool,
    /// The height of one level, if the samples have at most 8 bits.
    pub byte_step: Option<f32>,
    pub notes: Vec<String>,
}

impl Tile {
    pub fn from_input(input: &Input, path: &Path, options: &ReadOptions, sentinel_log: &SentinelLog) -> Result<Self> {
        let mut stored = decode_input(input, options)?;
        ensure!(
            options.encoding.is_none() || stored.quantity == Quantity::Encoded,
            "--encoding is for 8-bit colour images, and this is not one: leave the option out"
        );
        if let Some(mask) = tiff::open_mask_sidecar(input, &*stored.values)? {
            stored.values = channels::apply_mask(stored.values, mask);
        }
        let georeference = georeference::resolve_georeference(&mut stored, options)?;
        let heights = heights::calibrate_heights(&mut stored, georeference.as_ref(), path, options, sentinel_log)?;
        let heights::Calibrated { raster, in_metres, byte_step } = heights;
        Ok(Self { path: path.into(), raster, georeference, in_metres, byte_step, notes: stored.metadata.notes })
    }
}

/// Selects the reader: by extension for headerless formats, whose first bytes are arbitrary, and otherwise by
/// signature, so that a wrong extension is ignored.
fn decode_input(input: &Input, options: &ReadOptions) -> Result<StoredGrid> {
    ensure!(input.bytes.len() > 0, "the file is empty");
    let extension = input.get_extension();
    let merge_sidecars =
        |stored: StoredGrid| Ok(StoredGrid { metadata: stored.metadata.merge_sidecars(&input.sidecars)?, ..stored });
    let mut stored = match (extension.as_str(), &*input.bytes.read_prefix(4)?) {
        ("hgt", _) => merge_sidecars(hgt::read_grid(input)?),
        (name, _) if raw::EXTENSIONS.contains(&name) => return merge_sidecars(raw::read_grid(input, options)?),
        _ if exr_image::has_signature(input)? => merge_sidecars(exr::read_grid(input)?),
        (_, [b'P', b'2' | b'5', space, _]) if space.is_ascii_whitespace() => merge_sidecars(pgm::read_grid(input)?),
        _ => match raster::open_dataset(input)? {
            Some(mut dataset) => {
                dataset.metadata = dataset.metadata.merge_sidecars(&input.sidecars)?;
                channels::select_height_band(dataset, image::detect_format(input)?.is_some(), options.encoding)
            }
            None if options.raw_size.is_some() => return merge_sidecars(raw::read_grid(input, options)?),
            None => merge_sidecars(decode_text(input, options)?),
        },
    }?;
    if options.raw_size.is_some() || options.big_endian.is_some() {
        stored.metadata.notes.push("--raw-size and the byte order have no effect, since this is not a RAW file".into());
    }
    Ok(stored)
}

fn decode_text(input: &Input, options: &ReadOptions) -> Result<StoredGrid> {
    let buffers = &input.resources.buffers;
    match text::read_text(input) {
        Ok(text) if ascii_grid::has_grid_header(&text) => ascii_grid::read_grid(&text, buffers),
        text => reject_unsupported_format(input).and(text).and_then(|text| xyz::read_grid(&text, buffers, options)),
    }
}
