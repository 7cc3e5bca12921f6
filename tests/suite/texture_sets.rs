//! Texture sets as the free libraries name and encode them.

use std::f32::consts::TAU;
use std::fs::{self, File};
use std::io::Write;
use std::path::Path;

use cuesta::glam::Vec3;
use cuesta::image::{GrayImage, ImageBuffer, Luma, Rgb, RgbImage, Rgba, RgbaImage};
use cuesta::{TextureFiles, TextureSet};

fn write_solid_image(directory: &Path, name: &str, side: u32, color: [u8; 3]) {
    RgbImage::from_pixel(side, side, Rgb(color)).save(directory.join(name)).unwrap();
}

fn get_first_texel(map: &Option<GrayImage>) -> Option<u8> {
    map.as_ref().map(|map| map.get_pixel(0, 0)[0])
}

/// Normal map of a sinusoidal surface, in the OpenGL convention (green is up).
fn make_normal_map() -> RgbImage {
    RgbImage::from_fn(32, 32, |x, y| {
        let ((sin_x, cos_x), (sin_y, cos_y)) = ((TAU * x as f32 / 16.0).sin_cos(), (TAU * y as f32 / 16.0).sin_cos());
        let (gradient_x, gradient_y) = (cos_x * sin_y, sin_x * cos_y);
        Rgb(Vec3::new(-gradient_x, gradient_y, 1.0).normalize().to_array().map(|v| (127.5 + 127.5 * v).round() as u8))
    })
}

fn flip_green_channel(mut map: RgbImage) -> RgbImage {
    map.pixels_mut().for_each(|texel| texel[1] = 255 - texel[1]);
    map
}

#[test]
fn ambientcg_set_loads_identically_from_zip_and_directory() {
    let (directory, archive_directory) = (tempfile::tempdir().unwrap(), tempfile::tempdir().unwrap());
    let format_file_name = |map: &str| format!("Metal032_1K-PNG_{map}.png");
    write_solid_image(directory.path(), "Metal032.png", 4, [1; 3]);
    write_solid_image(directory.path(), &format_file_name("Color"), 8, [10, 20, 30]);
    write_solid_image(directory.path(), &format_file_name("Roughness"), 4, [40; 3]);
    write_solid_image(directory.path(), &format_file_name("Metalness"), 2, [50; 3]);
    write_solid_image(directory.path(), &format_file_name("AmbientOcclusion"), 8, [60; 3]);
    make_normal_map().save(directory.path().join(format_file_name("NormalGL"))).unwrap();
    flip_green_channel(make_normal_map()).save(directory.path().join(format_file_name("NormalDX"))).unwrap();
    let low_range_heights = ImageBuffer::from_fn(3, 1, |x, _| Luma([[32_000_u16, 32_020, 32_100][x as usize]]));
    low_range_heights.save(directory.path().join(format_file_name("Displacement"))).unwrap();

    let set = TextureSet::open(directory.path()).unwrap();
    assert_eq!(set.color.as_ref().unwrap().get_pixel(7, 7).0, [10, 20, 30]);
    assert_eq!([&set.roughness, &set.metallic, &set.occlusion].map(get_first_texel), [Some(40), Some(50), Some(60)]);
    assert_eq!(set.normal, Some(make_normal_map()));
    assert_eq!(set.height.as_ref().unwrap().as_raw(), &[0, 51, 255]);

    let path = archive_directory.path().join("Metal032_1K-PNG.zip");
    let mut archive = zip::ZipWriter::new(File::create(&path).unwrap());
    for entry in fs::read_dir(directory.path()).unwrap().map(Result::unwrap) {
        for prefix in ["", "__MACOSX/._"] {
            let member = format!("{prefix}{}", entry.file_name().display());
            archive.start_file(member, zip::write::SimpleFileOptions::default()).unwrap();
            archive.write_all(&fs::read(entry.path()).unwrap()).unwrap();
        }
    }
    archive.finish().unwrap();
    assert_eq!(TextureSet::open(path).unwrap(), set);
}

#[test]
fn poly_haven_maps_are_identified_by_suffix() {
    let directory = tempfile::tempdir().unwrap();
    let textures = directory.path().join("textures");
    fs::create_dir(&textures).unwrap();
    write_solid_image(&textures, "rough_metal_diff_4k.png", 2, [10, 20, 30]);
    write_solid_image(&textures, "rough_metal_arm_4k.png", 2, [70, 80, 0]);
    let get_tilted_normal = |_, _| (0.2_f32, 0.6_f32, 1.0_f32);
    exr::prelude::write_rgb_file(textures.join("rough_metal_nor_dx_4k.exr"), 2, 2, get_tilted_normal).unwrap();

    let set = TextureSet::open(directory.path()).unwrap();
    assert_eq!(set.color.as_ref().unwrap().get_pixel(0, 0).0, [10, 20, 30]);
    assert_eq!(set.normal.as_ref().unwrap().get_pixel(0, 0).0, [51, 102, 255]);
    assert_eq!(
        [&set.occlusion, &set.roughness, &set.metallic, &set.height].map(get_first_texel),
        [Some(70), Some(80), None, None]
    );
}

#[test]
fn normal_map_convention_is_detected_from_content() {
    for map in [make_normal_map(), flip_green_channel(make_normal_map())] {
        let directory = tempfile::tempdir().unwrap();
        write_solid_image(directory.path(), "Soil Albedo.png", 2, [0; 3]);
        map.save(directory.path().join("Soil Normal Map.PNG")).unwrap();
        assert_eq!(TextureSet::open(directory.path()).unwrap().normal, Some(make_normal_map()));
    }
}

#[test]
fn explicit_smoothness_map_overrides_directory_roughness() {
    let directory = tempfile::tempdir().unwrap();
    write_solid_image(directory.path(), "soil_roughness.png", 2, [1; 3]);
    write_solid_image(directory.path(), "soil_color.png", 2, [1; 3]);
    write_solid_image(directory.path(), "shine.png", 2, [55; 3]);
    let smoothness = Some(directory.path().join("shine.png"));
    let files = TextureFiles { folder: Some(directory.path().into()), smoothness, ..TextureFiles::default() };
    assert_eq!(get_first_texel(&TextureSet::from_files(&files).unwrap().roughness), Some(200));
}

#[test]
fn empty_ambiguous_or_corrupt_set_is_rejected() {
    let directory = tempfile::tempdir().unwrap();
    let get_error_message = || TextureSet::open(directory.path()).unwrap_err().to_string();
    write_solid_image(directory.path(), "ground_n.png", 2, [0; 3]);
    write_solid_image(directory.path(), "ground_rough.png", 2, [0; 3]);
    assert!(
        get_error_message().contains("no color map found (ignored files: ground_n.png)"),
        "{}",
        get_error_message()
    );
    fs::write(directory.path().join("a_color.png"), b"\x89PNG\r\n\x1a\n and no more").unwrap();
    assert!(get_error_message().contains("a_color.png: it is cut short"), "{}", get_error_message());
    write_solid_image(directory.path(), "b_color.png", 2, [0; 3]);
    assert!(get_error_message().contains("keep one set to a folder"), "{}", get_error_message());
}

#[test]
fn orthophotos_load_in_every_band_layout() {
    for name in ["ycbcr-jpeg", "infrared", "planar", "webp-tiles"] {
        let overlay = cuesta::Overlay::open(format!("tests/data/{name}.tif")).unwrap();
        let cuesta::Overlay::Picture(image) = overlay else { panic!("{name} is not an image overlay") };
        for (x, color) in [(2, [200, 90, 30]), (29, [20, 140, 220])] {
            let actual = image.get_pixel(x, 5);
            assert!((0..3).all(|band| actual[band].abs_diff(color[band]) <= 3), "{name}: {actual:?}");
        }
    }
}

#[test]
fn unreal_names_are_recognized() {
    let directory = tempfile::tempdir().unwrap();
    write_solid_image(directory.path(), "T_Ground_D.png", 2, [10, 20, 30]);
    write_solid_image(directory.path(), "T_Ground_ORM.tga", 2, [70, 80, 90]);
    flip_green_channel(make_normal_map()).save(directory.path().join("T_Ground_N.png")).unwrap();
    let set = TextureSet::open(directory.path()).unwrap();
    assert_eq!((set.color.as_ref().unwrap().get_pixel(0, 0).0, &set.normal), ([10, 20, 30], &Some(make_normal_map())));
    assert_eq!([&set.occlusion, &set.roughness, &set.metallic].map(get_first_texel), [Some(70), Some(80), Some(90)]);
}

#[test]
fn terrain3d_maps_carry_height_and_roughness_in_alpha() {
    let directory = tempfile::tempdir().unwrap();
    let color = RgbaImage::from_fn(3, 1, |x, _| Rgba([10, 20, 30, [0, 51, 255][x as usize]]));
    color.save(directory.path().join("rock023_alb_ht.png")).unwrap();
    RgbaImage::from_pixel(2, 2, Rgba([128, 100, 250, 77])).save(directory.path().join("rock023_nrm_rgh.webp")).unwrap();
    let set = TextureSet::open(directory.path()).unwrap();
    assert_eq!(
        [&set.color, &set.normal].map(|map| map.as_ref().unwrap().get_pixel(0, 0).0),
        [[10, 20, 30], [128, 100, 250]]
    );
    assert_eq!(
        (&set.height.as_ref().unwrap().as_raw()[..], get_first_texel(&set.roughness)),
        (&[0, 51, 255][..], Some(77))
    );
}

/// The strip is larger than the `tiff` crate's default limit of 128 MiB.
#[test]
fn tiff_map_in_one_large_strip_is_read() {
    use crate::elevation::tiff_writer::{SampleType, TagValue, Tiff};
    let (directory, byte_count) = (tempfile::tempdir().unwrap(), 8192 * 5600 * 3);
    let tags = [(256, 8192), (257, 5600), (273, 4096), (278, 5600), (279, byte_count)];
    let header = Tiff::new(3, [0; 3], SampleType::U8).with_bands(3, 2);
    let mut file =
        tags.into_iter().fold(header, |tiff, (tag, value)| tiff.with_tag(tag, TagValue::Longs(vec![value]))).to_bytes();
    file.resize(4096 + byte_count as usize - 3, 0);
    fs::write(directory.path().join("a_color.tif"), [file, vec![1, 2, 3]].concat()).unwrap();
    assert_eq!(TextureSet::open(directory.path()).unwrap().color.unwrap().get_pixel(8191, 5599).0, [1, 2, 3]);
}
