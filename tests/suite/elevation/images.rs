use std::io::Cursor;

use cuesta::Encoding;
use exr::prelude::{AnyChannel, AnyChannels, FlatSamples, WritableImage};
use image::{DynamicImage, ImageBuffer, ImageFormat, Luma, LumaA, Rgb};

use super::*;

pub fn encode_image(image: impl Into<DynamicImage>, format: ImageFormat) -> Vec<u8> {
    let mut file = Cursor::new(Vec::new());
    image.into().write_to(&mut file, format).unwrap();
    file.into_inner()
}

pub fn encode_gray_png(width: u32, values: &[u16]) -> Vec<u8> {
    let image = ImageBuffer::<Luma<u16>, _>::from_vec(width, values.len() as u32 / width, values.to_vec());
    encode_image(image.unwrap(), ImageFormat::Png)
}

pub fn make_jpeg() -> Vec<u8> {
    encode_image(ImageBuffer::from_fn(32, 32, |x, y| Rgb([(3 * x + 4 * y) as u8; 3])), ImageFormat::Jpeg)
}

pub fn encode_png_chunk(name: &[u8; 4], data: &[u8]) -> Vec<u8> {
    let (body, mut crc) = ([name, data].concat(), flate2::Crc::new());
    crc.update(&body);
    [&(data.len() as u32).to_be_bytes(), &body[..], &crc.sum().to_be_bytes()].concat()
}

/// Encodes a 2 x 2 EXR with the given `channels`.
pub fn encode_exr(channels: &[(&str, [f32; 4])]) -> Vec<u8> {
    let channels = channels.iter().map(|&(name, values)| AnyChannel::new(name, FlatSamples::F32(values.into())));
    let mut file = Cursor::new(Vec::new());
    let image = exr::prelude::Image::from_channels((2, 2), AnyChannels::sort(channels.collect()));
    image.write().non_parallel().to_buffered(&mut file).unwrap();
    file.into_inner()
}

#[test]
fn png_16_bit_values_are_read_exactly() {
    let all_values: Vec<u16> = (0..=65535).collect();
    let actual =
        read_file_with("map.png", encode_gray_png(256, &all_values), &make_range_options(0.0, 65535.0)).unwrap();
    assert!(actual.map.in_metres && actual.heights == to_heights(all_values));
    actual.assert_windows_agree();
}

#[test]
fn maximum_value_maps_exactly_to_top_of_height_range() {
    for (low, high) in [(0.0, 28.0), (-417.3, 8848.86), (3000.0, 3000.1)] {
        assert_eq!(
            read_file_with("map.png", encode_gray_png(2, &[0, 65535]), &make_range_options(low, high)).unwrap().heights,
            to_heights([low, high])
        );
    }
    let unscaled = read_file("map.png", encode_gray_png(2, &[0, 65535]));
    assert!(!unscaled.map.in_metres && unscaled.heights == to_heights([0, 1]));
}

#[test]
fn png_gamma_and_color_space_chunks_are_ignored() {
    let plain = encode_gray_png(2, &[0, 9000, 30000, 65535]);
    let (header, rest) = plain.split_at(33);
    for chunk in [
        encode_png_chunk(b"gAMA", &45455_u32.to_be_bytes()),
        encode_png_chunk(b"sRGB", &[0]),
        encode_png_chunk(b"cICP", &[9, 16, 0, 1]),
    ] {
        assert_eq!(read_file("map.png", [header, &chunk, rest].concat()).heights, read_file("map.png", &plain).heights);
    }
}

#[test]
fn color_image_requires_an_encoding() {
    let nearly_gray = ImageBuffer::from_fn(40, 40, |x, y| Rgb([90, 90, if x + y == 78 { 92_u8 } else { 90 }]));
    assert_rejected("map.png", encode_image(nearly_gray, ImageFormat::Png), &["--encoding"]);
    let photo = ImageBuffer::from_pixel(16, 16, Rgb([40_u8, 120, 60]));
    assert_rejected("map.jpg", encode_image(photo, ImageFormat::Jpeg), &["--encoding"]);
    let mut tiff = Cursor::new(Vec::new());
    let mut encoder = tiff::encoder::TiffEncoder::new(&mut tiff).unwrap();
    encoder.write_image::<tiff::encoder::colortype::RGB8>(1, 1, &[1, 134, 160]).unwrap();
    assert_rejected("map.tif", tiff.into_inner(), &["--encoding"]);
}

#[test]
fn rgb_image_with_equal_channels_is_read_as_grayscale() {
    let png = encode_image(ImageBuffer::from_pixel(2, 2, Rgb([51_u8; 3])), ImageFormat::Png);
    assert_eq!(read_file("map.png", png).heights, to_heights([0.2; 4]));
    assert!((read_file("wrongly named.png", make_jpeg()).heights[10 * 32 + 20].unwrap() * 255.0 - 100.0).abs() < 3.0);
}

#[test]
fn terrain_rgb_and_terrarium_decode_to_metres() {
    let make_options = |encoding| ReadOptions { encoding: Some(encoding), ..Default::default() };
    let decode = |encoding, color: [u8; 3]| {
        let png = encode_image(ImageBuffer::from_pixel(1, 1, Rgb(color)), ImageFormat::Png);
        read_file_with("tile.png", png, &make_options(encoding)).unwrap().heights[0]
    };
    assert_eq!(decode(Encoding::Mapbox, [1, 134, 160]), Some(0.0));
    assert_eq!(decode(Encoding::Mapbox, [2, 26, 33]), Some(3776.1));
    assert_eq!(decode(Encoding::Terrarium, [137, 219, 68]), Some(2523.0 + 68.0 / 256.0));
    assert_eq!(decode(Encoding::Terrarium, [127, 255, 0]), Some(-1.0));
    assert!(read_file_with("grey.png", encode_gray_png(1, &[5]), &make_options(Encoding::Mapbox)).is_err());
}

#[test]
fn transparent_pixels_are_nodata() {
    let png =
        encode_image(ImageBuffer::from_fn(3, 1, |x, _| LumaA([255, [0_u8, 1, 255][x as usize]])), ImageFormat::Png);
    assert_eq!(read_file("map.png", png).heights, [None, Some(1.0), Some(1.0)]);
}

#[test]
fn world_file_sets_image_spacing() {
    let directory = TestDirectory::new();
    directory.write("map.pgw", "2.5\r\n0\r\n0\r\n-4\r\n300000\r\n5000000\r\n");
    DecodedRaster::from_paths(&[directory.write("map.png", encode_gray_png(2, &[1; 4]))], &Default::default())
        .unwrap()
        .assert_spacing(2.5, 4.0);
}

#[test]
fn pgm_is_normalized_by_its_maxval() {
    let samples = encode_big_endian(&[0, 1, 999, 1000]);
    for file in [
        [b"P5\n# by hand\n2 2\n1000\n", &samples[..]].concat(),
        [b"P5\r\n2 2\r\n1000\r\n", &samples[..]].concat(),
        b"P2 2 2 1000\n0 1 # a remark\n999 1000".to_vec(),
    ] {
        assert_eq!(
            read_file_with("map.pgm", file, &make_range_options(0.0, 1000.0)).unwrap().heights,
            to_heights([0, 1, 999, 1000])
        );
    }
    // The first sample is a line feed.
    assert_eq!(read_file("map.pgm", b"P5 2 1 100\n\x0a\x64").heights, to_heights([0.1, 1.0]));
}

#[test]
fn exr_height_channel_is_selected_by_name() {
    let heights = [0.25, 0.5, -3.0, 2500.0];
    let (ones, zeros) = ([1.0; 4], [0.0; 4]);
    for channels in [
        &[("R", heights)][..],
        &[("A", ones), ("Y", heights)],
        &[("A", zeros), ("elevation", heights)],
        &[("A", ones), ("B", heights), ("G", heights), ("R", heights)],
        &[("B", zeros), ("G", zeros), ("R", heights)],
        &[("layer.A", ones), ("layer.Z", heights)],
    ] {
        assert_eq!(read_file("map.exr", encode_exr(channels)).heights, to_heights(heights), "{channels:?}");
    }
    assert_rejected("map.exr", encode_exr(&[("B", ones), ("G", zeros), ("R", heights)]), &["colour"]);
    assert_rejected("map.exr", encode_exr(&[("U", ones), ("V", heights)]), &["Y or R"]);
}
