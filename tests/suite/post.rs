//! Post-processing of uniform-color images, against the published curves.

use cuesta::glam::{DVec3, Vec3, vec3};
use cuesta::{Block, Camera, Environment, FlatLight, Post, Renderer, Scene, Sun, ToneMapper, ViewMode, srgb};

use crate::harness::{
    create_command, create_renderer, create_single_sample_renderer, draw_and_list_passes, get_stderr,
};

/// A white wall that fills the image with the radiance `ambient`.
fn make_uniform_scene(ambient: Vec3, post: Post) -> Scene {
    Scene {
        environment: Environment::Flat(FlatLight { ambient, reflections: false, ..FlatLight::default() }),
        sun: Sun { energy: 0.0, ..Sun::default() },
        camera: Camera { eye: DVec3::ZERO, target: -DVec3::Z, fov: 30.0 },
        blocks: vec![Block::new(DVec3::NEG_Z * 2.0, vec3(10.0, 10.0, 0.01), Vec3::ONE)],
        post,
        ..Scene::default()
    }
}

/// Two walls, whose radiances fill the left and the right half of the image.
fn make_split_scene(left: f32, right: f32, post: Post) -> Scene {
    let make_wall = |(x, albedo)| Block::new(DVec3::new(x, 0.0, -2.0), vec3(10.0, 10.0, 0.01), Vec3::splat(albedo));
    Scene { blocks: [(-5.0, left), (5.0, right)].map(make_wall).to_vec(), ..make_uniform_scene(Vec3::ONE, post) }
}

/// Renders a uniform `radiance` with `post`, and returns the output color, from 0 to 255.
fn render_output_color(renderer: &mut Renderer, radiance: Vec3, post: Post) -> Vec3 {
    let [red, green, blue, _] = renderer.render(&make_uniform_scene(radiance, post)).unwrap().at(0, 0);
    vec3(red.into(), green.into(), blue.into())
}

fn encode_srgb(linear: Vec3) -> Vec3 {
    255.0
        * linear
            .clamp(Vec3::ZERO, Vec3::ONE)
            .map(|c| if c < 0.003_130_8 { 12.92 * c } else { 1.055 * c.powf(1.0 / 2.4) - 0.055 })
}

/// Gray and colored radiances from 9 stops below middle gray to 6 stops above.
fn iter_test_radiances() -> impl Iterator<Item = Vec3> {
    let hues = [Vec3::ONE, vec3(1.0, 0.3, 0.1), vec3(0.2, 0.5, 1.0)];
    (-9..=6).flat_map(move |stops| hues.map(|hue| 0.18 * hue * 2_f32.powi(stops)))
}

fn assert_curve(post: Post, tolerance: f32, curve: impl Fn(Vec3) -> Vec3) {
    let mut renderer = create_single_sample_renderer(1, 1, ViewMode::Lit);
    for radiance in iter_test_radiances() {
        let (actual, expected) = (render_output_color(&mut renderer, radiance, post), encode_srgb(curve(radiance)));
        assert!(actual.abs_diff_eq(expected, tolerance), "{radiance}: {actual}, expected {expected}");
    }
}

#[test]
fn linear_tone_mapping_only_clips() {
    assert_curve(Post::OFF, 0.6, |radiance| radiance);
}

#[test]
fn neutral_grading_is_identity() {
    // Values are slightly off neutral, so that no grading step is skipped.
    let post = Post {
        exposure: 1e-6,
        white_balance: 6500.01,
        tint: 1e-6,
        contrast: 1.000_001,
        saturation: 1.000_001,
        ..Post::OFF
    };
    assert_curve(post, 0.6, |radiance| radiance);
}

#[test]
fn exposure_contrast_shadows_and_saturation_match_formulas() {
    let get_luminance = |radiance: Vec3| radiance.dot(vec3(0.2126, 0.7152, 0.0722));
    assert_curve(Post { exposure: -2.0, ..Post::OFF }, 0.6, |radiance| radiance / 4.0);
    assert_curve(Post { contrast: 2.0, ..Post::OFF }, 0.8, |radiance| radiance * get_luminance(radiance) / 0.18);
    assert_curve(Post { shadows: 2.0, ..Post::OFF }, 0.8, |radiance| {
        radiance * (0.02 / (0.01 + get_luminance(radiance))).exp2()
    });
    assert_curve(Post { saturation: 0.0, ..Post::OFF }, 0.6, |radiance| Vec3::splat(get_luminance(radiance)));
}

#[test]
fn pbr_neutral_matches_khronos_equations() {
    assert_curve(Post { tone_mapper: ToneMapper::PbrNeutral, ..Post::OFF }, 0.7, |radiance| {
        let x = radiance.min_element();
        let offset = radiance - if x < 0.08 { x - 6.25 * x * x } else { 0.04 };
        let peak = offset.max_element();
        let new_peak = 1.0 - 0.0576 / (peak - 0.52);
        let whiteness = 1.0 - 1.0 / (0.15 * (peak - new_peak) + 1.0);
        if peak < 0.76 { offset } else { (offset * new_peak / peak).lerp(Vec3::splat(new_peak), whiteness) }
    });
}

/// The shader has a polynomial and two rounded matrices. This is the sigmoid that the polynomial was fitted to.
#[test]
fn agx_matches_sobotka_sigmoid() {
    let evaluate_sigmoid = |x: f32| {
        let (pivot, slope) = (10.0 / 16.5, 2.0_f32);
        let (power, extent) = if x < pivot { (3.0, pivot) } else { (3.25, 1.0 - pivot) };
        let scale = (0.5_f32.powf(-power) - (slope * extent).powf(-power)).powf(-1.0 / power);
        0.5 + slope * (x - pivot) / (1.0 + (slope * (x - pivot).abs() / scale).powf(power)).powf(1.0 / power)
    };
    let inset = cuesta::glam::Mat3::from_cols_array(&[
        0.84248, 0.04233, 0.04238, 0.07843, 0.87847, 0.07843, 0.07922, 0.07917, 0.87914,
    ]);
    assert_curve(Post { tone_mapper: ToneMapper::Agx, ..Post::OFF }, 3.0, |radiance| {
        let curved = (inset * radiance).map(|c| evaluate_sigmoid(((c.log2() + 12.47393) / 16.5).clamp(0.0, 1.0)));
        (inset.inverse() * curved).max(Vec3::ZERO).powf(2.2)
    });
}

#[test]
fn white_balance_neutralizes_tungsten_light() {
    // CIE illuminant A, at 2856 K, in linear Rec. 709. A black body at 6500 K is a little pinker than D65.
    let (tungsten, mut renderer) =
        (0.4 * vec3(1.845, 0.826, 0.233), create_single_sample_renderer(1, 1, ViewMode::Lit));
    let balanced = render_output_color(&mut renderer, tungsten, Post { white_balance: 2856.0, ..Post::OFF });
    assert!(balanced.abs_diff_eq(encode_srgb(Vec3::splat(0.4)), 4.0), "{balanced}");
    let tinted = render_output_color(&mut renderer, Vec3::splat(0.4), Post { tint: 1.0, ..Post::OFF });
    assert!(tinted.x > tinted.y + 10.0 && tinted.z > tinted.y, "{tinted}");
}

#[test]
fn dither_preserves_mean_between_quantization_levels() {
    let level = 100.3;
    let scene = make_uniform_scene(srgb(level / 255.0, 0.0, 1.0), Post { dither: true, ..Post::OFF });
    let image = create_single_sample_renderer(64, 64, ViewMode::Lit).render(&scene).unwrap();
    let mean = image.pixels.iter().map(|pixel| f32::from(pixel[0])).sum::<f32>() / 4096.0;
    assert!((mean - level).abs() < 0.08, "{mean}");
    assert!(image.pixels.iter().all(|pixel| matches!(pixel, [99..=102, 0, 255, 255])));
}

#[test]
fn bloom_conserves_energy() {
    let image = create_single_sample_renderer(128, 96, ViewMode::Lit)
        .render(&make_split_scene(0.0, 0.5, Post { bloom: 0.5, ..Post::OFF }))
        .unwrap();
    let row: Vec<_> = (0..128).map(|x| srgb(f32::from(image.at(x, 48)[0]) / 255.0, 0.0, 0.0).x).collect();
    assert!(row.is_sorted() && row[56] > 0.02 && row[72] < 0.48, "{row:?}");
    assert!((row.iter().sum::<f32>() / 128.0 - 0.25).abs() < 0.004, "{row:?}");
}

#[test]
fn sharpening_increases_edge_contrast_only_with_taa() {
    let mut renderer = create_renderer(16, 4);
    let mut render_edge = |taa, sharpen| {
        renderer.settings.taa = taa;
        let image = renderer.render(&make_split_scene(0.1, 0.4, Post { sharpen, ..Post::OFF })).unwrap();
        [2, 7, 8, 13].map(|x| image.at(x, 2)[1])
    };
    let (unsharpened, sharpened) = (render_edge(true, 0.0), render_edge(true, 1.0));
    assert!(
        sharpened[1] < unsharpened[1]
            && sharpened[2] > unsharpened[2]
            && (sharpened[0], sharpened[3]) == (unsharpened[0], unsharpened[3]),
        "{unsharpened:?} {sharpened:?}"
    );
    assert_eq!(render_edge(false, 0.0), render_edge(false, 1.0));
}

#[test]
fn auto_exposure_partially_compensates_luminance_changes() {
    let (mut renderer, post) =
        (create_single_sample_renderer(8, 8, ViewMode::Lit), Post { auto_exposure: true, ..Post::OFF });
    let [dim, bright, snow] = [0.5 / 256.0, 0.5, 2.0]
        .map(|radiance| srgb(render_output_color(&mut renderer, Vec3::splat(radiance), post).x / 255.0, 0.0, 0.0).x);
    // The output keeps 1/4 of the first 8 stops and 3/4 of the next 2.
    assert!(((bright / dim).log2() - 2.0).abs() < 0.05, "{dim} {bright}");
    assert!(((snow / bright).log2() - 1.5).abs() < 0.05, "{bright} {snow}");
}

#[test]
fn auto_exposure_converges_monotonically_to_offline_result() {
    let (mut renderer, post) = (create_renderer(16, 16), Post { auto_exposure: true, ..Post::OFF });
    let (dim, bright) = (make_uniform_scene(Vec3::splat(0.1), post), make_uniform_scene(Vec3::splat(0.4), post));
    let rendered = renderer.render(&bright).unwrap().at(8, 8)[0];
    renderer.render(&dim).unwrap();
    let frames: Vec<_> = (0..30)
        .map(|_| {
            renderer.draw(&bright).unwrap();
            renderer.screenshot().unwrap().at(8, 8)[0]
        })
        .collect();
    assert!(
        frames[0] > rendered + 50 && frames.windows(2).all(|pair| pair[0] >= pair[1] && pair[0] - pair[1] < 12),
        "{frames:?}"
    );
    assert!(frames[17..].iter().all(|&frame| frame == rendered), "{frames:?} {rendered}");
}

#[test]
fn disabled_post_passes_are_not_recorded() {
    let mut renderer = create_single_sample_renderer(64, 64, ViewMode::Lit);
    let mut detect_passes = |post| {
        let passes = draw_and_list_passes(&mut renderer, &make_uniform_scene(Vec3::ONE, post));
        ["exposure", "bloom"].map(|name| passes.iter().any(|pass| pass == name))
    };
    assert_eq!(detect_passes(Post::default()), [true, true]);
    assert_eq!(detect_passes(Post { bloom: 0.0, ..Post::default() }), [true, false]);
    assert_eq!(detect_passes(Post::OFF), [false, false]);
}

#[test]
fn invalid_post_options_are_rejected_with_a_hint() {
    for (options, status, message) in
        [("--tone-mapper aces", 2, "pbr-neutral"), ("--exposure nan", 2, "--exposure"), ("--haze 2", 1, "sky")]
    {
        let output = create_command(&format!("render exhibit -o never.png {options}")).output().unwrap();
        assert!(output.status.code() == Some(status) && get_stderr(&output).contains(message), "{options}: {output:?}");
    }
}
