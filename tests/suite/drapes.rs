//! Images draped over a landscape: their position, their encodings and their streaming.

use std::fs;
use std::path::Path;

use cuesta::glam::{DVec2, DVec3, UVec2, Vec2, Vec3, Vec3Swizzles};
use cuesta::image::{Rgb, RgbImage, Rgba, RgbaImage};
use cuesta::{
    BakedColor, Cache, Camera, ExportMesh, LoadedScene, Renderer, Result, Scene, SceneFile, Simplification, ViewMode,
    srgb,
};

use crate::elevation::tiff_writer::{SampleType, TagValue, Tiff};
use crate::harness::{create_single_sample_renderer, get_rgb};

/// The map's center in UTM zone 11 N. It is level and spans 640 m each way.
const MAP_CENTER: DVec2 = DVec2::new(500_320.0, 3_999_680.0);
const UTM_11: [(u16, u16); 1] = [(3072, 32611)];
const IMAGE_SIDE: u32 = 64;
const BLUE: [u8; 3] = [20, 40, 220];
const ORANGE: [u8; 3] = [220, 120, 20];

fn load_scene(directory: &Path, texture_name: &str, max_samples_in_memory: u64) -> Result<LoadedScene> {
    let map = Tiff::new(65, [0; 65 * 65], SampleType::I16)
        .with_georeference([MAP_CENTER.x - 325.0, MAP_CENTER.y + 325.0], [10.0; 2]);
    fs::write(directory.join("map.tif"), map.with_geo_keys(&UTM_11).to_bytes()).unwrap();
    let mut file = SceneFile::for_elevation(&[directory.join("map.tif")]);
    file.texture = Some(directory.join(texture_name));
    file.load(&Cache { folder: directory.join("cache"), max_samples_in_memory, ..Cache::default() }, &|_| ())
}

fn load_tiff_scene(tiff: &Tiff) -> Result<LoadedScene> {
    let directory = tempfile::tempdir().unwrap();
    fs::write(directory.path().join("image.tif"), tiff.to_bytes()).unwrap();
    load_scene(directory.path(), "image.tif", u64::MAX)
}

/// From straight above `center`, with `width` metres in view.
fn look_down(scene: &Scene, center: DVec2, width: f64) -> Scene {
    let target = DVec3::new(center.x, 0.0, center.y);
    Scene {
        camera: Camera { eye: target + DVec3::Y * width, target, fov: 2.0 * 0.5_f64.atan().to_degrees() },
        ..scene.clone()
    }
}

/// The world X and Z, and the albedo, of each pixel that shows ground.
fn render_ground(renderer: &mut Renderer, scene: &Scene) -> Vec<(Vec2, Vec3)> {
    let [positions, albedos] = [ViewMode::Position, ViewMode::Albedo].map(|view| {
        renderer.settings.view = view;
        renderer.render_values(scene).unwrap().pixels
    });
    let pixels = positions.into_iter().zip(albedos).filter(|(position, _)| position[3] > 0.0);
    pixels.map(|(position, albedo)| (get_rgb(position).xz(), get_rgb(albedo))).collect()
}

fn to_linear(bytes: [u8; 3]) -> Vec3 {
    let [red, green, blue] = bytes.map(|byte| f32::from(byte) / 255.0);
    srgb(red, green, blue)
}

/// Orange, with a blue square in the middle, a quarter as wide as the image.
fn make_marker_image(center: [f64; 2], cell_size: f64, keys: &[(u16, u16)]) -> Tiff {
    let is_marker = |index: u32| [index % IMAGE_SIDE, index / IMAGE_SIDE].iter().all(|value| (24..40).contains(value));
    let values = (0..IMAGE_SIDE * IMAGE_SIDE).flat_map(|index| if is_marker(index) { BLUE } else { ORANGE });
    let corner = [center[0] - 32.0 * cell_size, center[1] + 32.0 * cell_size];
    Tiff::new(3 * IMAGE_SIDE as usize, values, SampleType::U8)
        .with_bands(3, 2)
        .with_georeference(corner, [cell_size; 2])
        .with_geo_keys(keys)
}

fn find_marker_center(samples: impl Iterator<Item = (Vec2, Vec3)>) -> Vec2 {
    let positions: Vec<_> =
        samples.filter(|(_, albedo)| albedo.z > 0.35 && albedo.x < 0.35).map(|(position, _)| position).collect();
    positions.iter().sum::<Vec2>() / positions.len() as f32
}

#[test]
fn georeferenced_image_is_reprojected_into_position() -> Result<()> {
    let mut renderer = create_single_sample_renderer(200, 200, ViewMode::Albedo);
    // PROJ's coordinates of the point 160 m west and 80 m south of the map's center.
    for (center, cell_size, keys, tolerance) in [
        ([500_160.0, 3_999_600.0], 3.0, &UTM_11[..], 2.0),
        ([500_160.0, 3_999_600.0], 3.0, &[], 2.0),
        ([-116.998_221_566, 36.141_111_794], 4e-5, &[(1024, 2), (2048, 4326)], 2.0),
        ([-13_024_182.4, 4_320_055.5], 15.0, &[(3072, 3857)], 2.0),
        ([-1_857_275.5, 1_660_568.1], 4.0, &[(3072, 5070)], 3.0),
        ([500_239.3, 3_999_402.8], 4.0, &[(3072, 26711)], 12.0),
    ] {
        let scene = load_tiff_scene(&make_marker_image(center, cell_size, keys))?.scene;
        let actual =
            find_marker_center(render_ground(&mut renderer, &look_down(&scene, DVec2::ZERO, 640.0)).into_iter());
        assert!(actual.distance(Vec2::new(-160.0, 80.0)) < tolerance, "{keys:?}: {actual}");
    }
    Ok(())
}

#[test]
fn export_bakes_the_image_at_the_same_position() -> Result<()> {
    let scene = load_tiff_scene(&make_marker_image([-13_024_182.4, 4_320_055.5], 5.0, &[(3072, 3857)]))?.scene;
    let mut mesh = ExportMesh::from_landscape(scene.landscape.as_ref().unwrap(), &Simplification::within(1.0))?;
    create_single_sample_renderer(1, 1, ViewMode::Albedo).bake_landscape_color(&scene, &mut mesh, 256)?;
    let Some(BakedColor::Texture(texture, _)) = &mesh.color else { panic!("no texture was baked") };
    let locate = |x, y| (UVec2::new(x, y).as_vec2() + 0.5) * 640.0 / 256.0 - 320.0;
    let actual = find_marker_center(texture.enumerate_pixels().map(|(x, y, texel)| (locate(x, y), to_linear(texel.0))));
    assert!(actual.distance(Vec2::new(-160.0, 80.0)) < 2.0, "{actual}");
    Ok(())
}

#[test]
fn image_outside_the_map_is_an_error() {
    let message = load_tiff_scene(&make_marker_image([510_000.0, 4e6], 3.0, &UTM_11)).err().unwrap().to_string();
    assert!(message.contains("image.tif") && message.contains("overlaps"), "{message}");
}

#[test]
fn every_encoding_gives_the_color_and_shows_the_terrain_at_nodata() -> Result<()> {
    // The image is the map's north half. Its west half is orange, and its east half nodata.
    let make_image = |kind, photometric, west: &[f64], east: &[f64]| {
        let values = [west.repeat(32), east.repeat(32)].concat().repeat(32);
        let tiff = Tiff::new(64 * west.len(), values, kind).with_bands(west.len() as u16, photometric);
        tiff.with_georeference([MAP_CENTER.x - 320.0, MAP_CENTER.y + 320.0], [10.0; 2]).with_geo_keys(&UTM_11)
    };
    let scale_orange = |factor: f64| ORANGE.map(|byte| f64::from(byte) * factor);
    let declare_nodata = |tiff: Tiff| tiff.with_tag(42113, TagValue::Text("0"));
    let declare_alpha = |tiff: Tiff| tiff.with_tag(338, TagValue::Shorts(vec![2]));
    let palette = ORANGE.iter().flat_map(|&byte| [257 * u16::from(byte); 256]).collect();
    let images = [
        declare_alpha(make_image(SampleType::U8, 2, &[220.0, 120.0, 20.0, 255.0], &[9.0, 9.0, 9.0, 0.0])),
        declare_alpha(declare_nodata(make_image(
            SampleType::U8,
            2,
            &[220.0, 120.0, 20.0, 90.0],
            &[0.0, 0.0, 0.0, 80.0],
        ))),
        declare_nodata(make_image(SampleType::U8, 1, &[220.0, 120.0, 20.0, 7.0, 7.0], &[0.0; 5])),
        declare_nodata(make_image(SampleType::U8, 3, &[1.0], &[0.0])).with_tag(320, TagValue::Shorts(palette)),
        declare_nodata(make_image(SampleType::U16, 2, &scale_orange(257.0), &[0.0; 3])),
        declare_nodata(make_image(SampleType::U16, 2, &scale_orange(1.0), &[0.0; 3])),
        make_image(SampleType::F32, 2, &to_linear(ORANGE).to_array().map(f64::from), &[f64::NAN; 3]),
    ];
    // Sensor data is scaled so that its brightest band reaches nine tenths of white.
    let sensor_images =
        [4.0, 16.0].map(|factor| declare_nodata(make_image(SampleType::U16, 2, &scale_orange(factor), &[0.0; 3])));
    let cases = images.map(|tiff| (tiff, ORANGE)).into_iter().chain(sensor_images.map(|tiff| (tiff, [230, 125, 21])));

    let mut renderer = create_single_sample_renderer(32, 32, ViewMode::Albedo);
    for (index, (tiff, expected)) in cases.enumerate() {
        let mut scene = look_down(&load_tiff_scene(&tiff)?.scene, DVec2::ZERO, 600.0);
        let draped = render_ground(&mut renderer, &scene);
        scene.surface.overlay = None;
        for ((position, albedo), (_, bare)) in draped.into_iter().zip(render_ground(&mut renderer, &scene)) {
            let expected = if position.max_element() < 0.0 { to_linear(expected) } else { bare };
            assert!(
                position.abs().min_element() < 20.0 || albedo.abs_diff_eq(expected, 0.01),
                "{index}: {albedo} at {position}"
            );
        }
    }
    Ok(())
}

#[test]
fn translucent_png_blends_with_the_terrain() -> Result<()> {
    let directory = tempfile::tempdir().unwrap();
    RgbaImage::from_pixel(8, 8, Rgba([255, 0, 0, 51])).save(directory.path().join("image.png")).unwrap();
    let mut scene = look_down(&load_scene(directory.path(), "image.png", u64::MAX)?.scene, DVec2::ZERO, 600.0);
    let mut renderer = create_single_sample_renderer(16, 16, ViewMode::Albedo);
    let draped = render_ground(&mut renderer, &scene);
    scene.surface.overlay = None;
    for ((_, albedo), (_, bare)) in draped.into_iter().zip(render_ground(&mut renderer, &scene)) {
        assert!(albedo.abs_diff_eq(bare.lerp(Vec3::X, 0.2), 0.01), "{albedo} over {bare}");
    }
    Ok(())
}

/// 2560 x 2560 pixels of 0.25 m, in the cache: more tiles than the atlas has slots. Red and green are triangle waves
/// of 100 m in X and Z, and blue is a checkerboard of 2 x 2 pixels.
fn load_large_scene(directory: &Path) -> Result<Scene> {
    let compute_wave = |pixel: u32| (50 + (pixel % 400).abs_diff(200)) as u8;
    let image = RgbImage::from_fn(2560, 2560, |x, y| {
        Rgb([compute_wave(x), compute_wave(y), 255 * ((x / 2 + y / 2) % 2) as u8])
    });
    image.save(directory.join("image.ppm")).unwrap();
    fs::write(directory.join("image.wld"), "0.25 0 0 -0.25 500000.125 3999999.875").unwrap();
    Ok(load_scene(directory, "image.ppm", 100_000)?.scene)
}

#[test]
fn streamed_image_is_sharp_when_near_and_filtered_when_far() -> Result<()> {
    let directory = tempfile::tempdir().unwrap();
    let scene = load_large_scene(directory.path())?;
    assert_eq!(fs::read_dir(directory.path().join("cache")).unwrap().count(), 1);
    let (mut renderer, mut rng) =
        (create_single_sample_renderer(160, 160, ViewMode::Albedo), fastrand::Rng::with_seed(3));
    // Enough views to evict tiles and read them again.
    for width in [10.0, 70.0, 70.0, 400.0, 70.0, 70.0].repeat(8) {
        let center = DVec2::new(rng.f64(), rng.f64()) * 560.0 - 280.0;
        for (position, albedo) in render_ground(&mut renderer, &look_down(&scene, center, width)) {
            // UTM's scale of 0.9996 makes a pixel slightly larger on the ground.
            let pixel = (position * 0.9996 + 320.0) * 4.0;
            let waves = (pixel - 0.5).map(|value| (50.0 + (value % 400.0 - 200.0).abs()) / 255.0);
            let tolerance = if width > 100.0 { 0.08 } else { 0.015 };
            assert!(
                albedo.xy().abs_diff_eq(srgb(waves.x, waves.y, 0.0).xy(), tolerance),
                "{albedo} at {position}, width {width}"
            );
            let is_inside_square = ((pixel / 2.0).fract() - 0.5).abs().max_element() < 0.24;
            if width == 10.0 && is_inside_square {
                assert!((albedo.z - (pixel / 2.0).floor().element_sum() % 2.0).abs() < 0.01, "{albedo} at {position}");
            } else if width > 100.0 {
                assert!((albedo.z - 0.5).abs() < 0.02, "{albedo} at {position}");
            }
        }
    }
    Ok(())
}

#[test]
fn live_frames_converge_to_the_complete_image() -> Result<()> {
    let directory = tempfile::tempdir().unwrap();
    let camera = Camera { eye: DVec3::new(-200.0, 15.0, 100.0), target: DVec3::new(-150.0, 0.0, 60.0), fov: 50.0 };
    let scene = Scene { camera, ..load_large_scene(directory.path())? };
    let mut renderer = create_single_sample_renderer(160, 120, ViewMode::Albedo);
    renderer.draw(&scene)?;
    let first = renderer.screenshot()?;
    for _ in 0..10_000 {
        renderer.draw(&scene)?;
        if renderer.is_settled() {
            break;
        }
    }
    let complete = create_single_sample_renderer(160, 120, ViewMode::Albedo).render(&scene)?;
    assert!(first != complete && renderer.screenshot()? == complete);
    Ok(())
}

#[test]
fn image_lies_in_position_on_a_reprojected_map() -> Result<()> {
    let (directory, keys) = (tempfile::tempdir().unwrap(), [(1024, 2), (2048, 4326)]);
    let [map_path, image_path] = ["map.tif", "image.tif"].map(|name| directory.path().join(name));
    fs::write(
        &map_path,
        Tiff::new(100, [0; 100 * 100], SampleType::I16)
            .with_georeference([8.0, 50.0], [0.1; 2])
            .with_geo_keys(&keys)
            .to_bytes(),
    )
    .unwrap();
    fs::write(&image_path, make_marker_image([16.0, 48.0], 0.03, &keys).to_bytes()).unwrap();
    let mut file = SceneFile::for_elevation(&[map_path]);
    file.texture = Some(image_path);
    let scene = file.load(&Cache::default(), &|_| ())?.scene;
    let samples = render_ground(
        &mut create_single_sample_renderer(300, 300, ViewMode::Albedo),
        &look_down(&scene, DVec2::ZERO, 8e5),
    );
    // The geodesic from the map's center, 13 E 45 N, is 405.2 km long and starts at an azimuth of 33.54 degrees.
    let actual = find_marker_center(samples.into_iter());
    assert!(actual.distance(Vec2::new(223_900.0, -337_700.0)) < 1500.0, "{actual}");
    Ok(())
}
