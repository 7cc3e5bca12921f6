//! OpenEXR files as color images.

use exr::meta::MetaData;
use exr::prelude::{ReadChannels, ReadLayers};
use image::{DynamicImage, Rgb32FImage, Rgba32FImage};

use super::bytes::Bytes;
use super::input::Input;
use super::limits::{check_decoded_size, check_grid_size, make_corrupt_file_error};
use crate::error::{Result, ensure};

pub fn has_signature(input: &Input) -> Result<bool> {
    Ok(*input.bytes.read_prefix(4)? == [0x76, 0x2f, 0x31, 0x01])
}

/// Checks the size of every part before anything is allocated.
pub fn check_headers(bytes: &Bytes) -> Result<()> {
    let headers = MetaData::read_from_buffered(bytes.create_reader(), false).map_err(make_corrupt_file_error)?.headers;
    headers.iter().try_for_each(|header| {
        let size = check_grid_size(header.layer_size.width() as u64, header.layer_size.height() as u64)?;
        check_decoded_size(size, (header.channels.bytes_per_pixel * headers.len()) as u64, bytes.len())
    })
}

/// The first part, with its channels taken by name. A single channel is gray.
pub fn decode_image(bytes: &Bytes) -> Result<DynamicImage> {
    check_headers(bytes)?;
    let reader = exr::prelude::read().no_deep_data().largest_resolution_level().all_channels().first_valid_layer();
    let part =
        reader.all_attributes().from_buffered(bytes.create_reader()).map_err(make_corrupt_file_error)?.layer_data;
    let channels = &part.channel_data.list;
    let gray = channels.last().ok_or_else(|| make_corrupt_file_error("it has no channels"))?;
    let find_channel = |name: &str| channels.iter().find(|channel| channel.name.eq(name));
    let mut selected = ["R", "G", "B"].map(|name| find_channel(name).unwrap_or(gray)).to_vec();
    selected.extend(find_channel("A").filter(|_| channels.len() > 1));
    let pixel_count = part.size.area();
    ensure!(selected.iter().all(|channel| channel.sample_data.len() == pixel_count), "its channels are subsampled");

    let list_pixel =
        |index| selected.iter().map(move |channel| channel.sample_data.value_by_flat_index(index).to_f32());
    let values = (0..pixel_count).flat_map(list_pixel).collect();
    let (width, height) = (part.size.width() as u32, part.size.height() as u32);
    let image = match selected.len() {
        3 => Rgb32FImage::from_vec(width, height, values).map(Into::into),
        _ => Rgba32FImage::from_vec(width, height, values).map(Into::into),
    };
    Ok(image.expect("every channel has a value for each pixel"))
}
