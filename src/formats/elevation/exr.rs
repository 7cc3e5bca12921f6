//! OpenEXR. Channels are selected by name: they are stored alphabetically, so the first is usually alpha or blue.

use std::collections::BTreeMap;

use exr::image::FlatSamples;
use exr::prelude::traits::{ReadChannels, ReadLayers};
use glam::UVec2;

use super::channels::check_gray;
use super::stored_grid::{Quantity, StoredGrid};
use crate::error::{Error, Result, ensure};
use crate::formats::raster::exr_image;
use crate::formats::raster::input::Input;
use crate::formats::raster::limits::make_corrupt_file_error;
use crate::formats::raster::samples::{SampleType, store_values};

/// Words in the name of a layer or a channel that holds heights.
const HEIGHT_WORDS: &[&str] =
    &["height", "heights", "heightmap", "heightfield", "elevation", "altitude", "displacement", "disp", "dem"];

struct Channel<'a> {
    /// The part's name and the channel's prefix, as in `ViewLayer.Combined`.
    layer: String,
    name: String,
    size: UVec2,
    samples: &'a FlatSamples,
}

pub fn read_grid(input: &Input) -> Result<StoredGrid> {
    exr_image::check_headers(&input.bytes)?;
    let reader = exr::prelude::read().no_deep_data().largest_resolution_level().all_channels().all_layers();
    let parts =
        reader.all_attributes().from_buffered(input.bytes.create_reader()).map_err(make_corrupt_file_error)?.layer_data;
    let mut channels = Vec::new();
    for part in &parts {
        let part_name = part.attributes.layer_name.as_ref().map(ToString::to_string).unwrap_or_default();
        for channel in &part.channel_data.list {
            let full_name = format!("{part_name}.{}", channel.name);
            let (layer, name) = full_name.rsplit_once('.').expect("it has a dot");
            let (size, samples) =
                (UVec2::new(part.size.width() as u32, part.size.height() as u32), &channel.sample_data);
            channels.push(Channel { layer: layer.trim_matches('.').to_owned(), name: name.to_owned(), size, samples });
        }
    }
    let store_channel = |channel: &Channel| {
        let values: Vec<f32> = channel.samples.values_as_f32().collect();
        ensure!(
            values.len() as u64 == channel.size.as_u64vec2().element_product(),
            "its channel {} is subsampled",
            channel.name
        );
        store_values(values, channel.size, &input.resources.buffers)
    };
    let make_error = || {
        let names: Vec<_> = channels
            .iter()
            .map(|channel| format!("{}.{}", channel.layer, channel.name).trim_matches('.').to_owned())
            .collect();
        Error::Invalid(format!(
            "it is ambiguous which of its channels {names:?} is the height: save the height alone, as Y or R"
        ))
    };

    let layer = select_channels(&channels).ok_or_else(make_error)?;
    let find_channel = |name: &str| layer.iter().copied().find(|channel| channel.name.eq_ignore_ascii_case(name));
    let values = match ["R", "G", "B"].map(find_channel) {
        // Game engines export a one-channel texture with green and blue left at zero.
        [Some(red), Some(green), Some(blue)]
            if green.samples.values_as_f32().chain(blue.samples.values_as_f32()).any(|value| value != 0.0) =>
        {
            ensure!(red.size == green.size && red.size == blue.size, "its channels R, G and B differ in size");
            let bands = [store_channel(red)?, store_channel(green)?, store_channel(blue)?];
            check_gray(&bands, SampleType::Float(32), false)?;
            bands[0].clone()
        }
        _ => {
            let others: Vec<_> =
                layer.iter().filter(|channel| layer.len() == 1 || !channel.name.eq_ignore_ascii_case("A")).collect();
            let only = if let [only] = others[..] { Some(*only) } else { None };
            store_channel(["Y", "R", "Z"].into_iter().find_map(find_channel).or(only).ok_or_else(make_error)?)?
        }
    };
    Ok(StoredGrid::new(values, SampleType::Float(32), Quantity::Fraction))
}

/// The one channel or else the one layer that is named as a height; or else the only layer, or the unnamed one.
fn select_channels<'a>(channels: &'a [Channel<'a>]) -> Option<Vec<&'a Channel<'a>>> {
    let is_height_name =
        |name: &str| name.split(|c: char| !c.is_alphabetic()).any(|word| HEIGHT_WORDS.contains(&&*word.to_lowercase()));
    let named: Vec<_> = channels.iter().filter(|channel| is_height_name(&channel.name)).collect();
    if !named.is_empty() {
        return (named.len() == 1).then_some(named);
    }
    let mut layers: BTreeMap<&str, Vec<_>> = BTreeMap::new();
    channels.iter().for_each(|channel| layers.entry(&channel.layer).or_default().push(channel));
    if layers.keys().any(|name| is_height_name(name)) {
        layers.retain(|name, _| is_height_name(name));
    }
    if layers.len() == 1 { layers.into_values().next() } else { layers.remove("") }
}
