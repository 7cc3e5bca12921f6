//! Reliefs: their geometry, materials, culling and colliders.

use cuesta::glam::{DVec3, Quat, UVec2, Vec2, Vec3, Vec3Swizzles, dvec3, vec2, vec3};
use cuesta::{Camera, Picture, Relief, ReliefMap, ReliefMaterial, Scene, Settings, ViewMode, exhibit, srgb};

use crate::harness::{
    create_command, create_renderer, create_single_sample_renderer, enumerate_pixels, get_rgb, get_stderr,
};

const CLOSE_UP_CAMERA: Camera = Camera { eye: dvec3(1.2, 2.6, 2.2), target: dvec3(0.0, 0.8, -2.0), fov: 35.0 };
const LEFT_RELIEF_POSITION: DVec3 = dvec3(-1.55, 0.68, -2.0);

/// Double-precision reference for the exhibit's height map at texel (`x`, `y`).
fn compute_reference_height(x: i32, y: i32) -> f64 {
    let [u, v] = [x, y].map(|texel| (f64::from(texel.clamp(0, 255)) + 0.5) / 128.0 - 1.0);
    let a = (-(8.0 * (u + 0.26).powi(2) + 6.0 * (v - 0.15).powi(2))).exp();
    let b = (-(12.0 * (u - 0.35).powi(2) + 9.0 * (v + 0.32).powi(2))).exp();
    let ridges = 0.8 + 0.12 * (18.0 * u + 9.0 * v).sin() + 0.06 * (39.0 * u - 32.0 * v).sin();
    let t = ((u.abs().max(v.abs()) - 0.64) / (0.96 - 0.64)).clamp(0.0, 1.0);
    ((0.06 + (0.8 * a + 0.6 * b) * ridges) * (1.0 - (3.0 * t * t - 2.0 * t * t * t))).clamp(0.0, 1.0)
}

/// Expected displacement and normal of the left relief at `point`. Each vertex lies at the corner of four texels.
fn compute_expected_surface(point: DVec3, scale: f64) -> (f64, DVec3) {
    let sample_bilinear = |x: i32, y: i32| {
        (compute_reference_height(x - 1, y - 1)
            + compute_reference_height(x, y - 1)
            + compute_reference_height(x - 1, y)
            + compute_reference_height(x, y))
            / 4.0
    };
    let compute_vertex = |column: i32, row: i32| {
        let (x, y, run) = (2 * column, 2 * row, 2.0 * 2.8 / 256.0);
        let normal = dvec3(
            (sample_bilinear(x - 1, y) - sample_bilinear(x + 1, y)) * scale / run,
            1.0,
            (sample_bilinear(x, y - 1) - sample_bilinear(x, y + 1)) * scale / run,
        );
        normal.normalize().extend(sample_bilinear(x, y) * scale)
    };
    let grid = ((point - LEFT_RELIEF_POSITION).xz() / 2.8 + 0.5) * 128.0;
    let (column, row, f) = (grid.x as i32, grid.y as i32, grid.fract());
    let (east, south) = (compute_vertex(column + 1, row), compute_vertex(column, row + 1));
    let blend = match f.x + f.y <= 1.0 {
        true => compute_vertex(column, row) * (1.0 - f.x - f.y) + east * f.x + south * f.y,
        false => compute_vertex(column + 1, row + 1) * (f.x + f.y - 1.0) + east * (1.0 - f.y) + south * (1.0 - f.x),
    };
    (blend.w, blend.truncate().normalize())
}

fn make_left_relief_scene(camera: Camera) -> Scene {
    let mut scene = Scene { camera, blocks: Vec::new(), ..exhibit::scene() };
    scene.reliefs.truncate(1);
    scene
}

#[test]
fn relief_heights_and_normals_match_reference() {
    let mut scene = make_left_relief_scene(Camera {
        eye: LEFT_RELIEF_POSITION + DVec3::Y * 30.0,
        target: LEFT_RELIEF_POSITION,
        fov: 5.0,
    });
    let mut renderer = create_single_sample_renderer(150, 150, ViewMode::Position);
    for scale in [0.0, 0.9, 2.0] {
        exhibit::set_height_scale(&mut scene, scale);
        let [positions, normals] = [ViewMode::Position, ViewMode::Normal].map(|view| {
            renderer.settings.view = view;
            renderer.render_values(&scene).unwrap()
        });
        for ((pixel, position), &normal) in enumerate_pixels(&positions).zip(&normals.pixels) {
            let (displacement, expected_normal) = compute_expected_surface(get_rgb(position).as_dvec3(), scale.into());
            assert!(
                (f64::from(position[1]) - 0.68 - displacement).abs() < 1e-3,
                "{pixel}: {position:?}, expected a displacement of {displacement}"
            );
            assert!(
                get_rgb(normal).abs_diff_eq(expected_normal.as_vec3(), 3e-3),
                "{pixel}: {normal:?}, expected {expected_normal}"
            );
        }
    }
}

#[test]
fn relief_ramp_normal_is_constant_up_to_border() {
    let mut scene = make_left_relief_scene(Camera {
        eye: LEFT_RELIEF_POSITION + DVec3::Y * 30.0,
        target: LEFT_RELIEF_POSITION,
        fov: 6.0,
    });
    let mut renderer = create_single_sample_renderer(200, 200, ViewMode::Normal);
    // A map one texel wide has no gradient along U.
    for (size, gradient) in [([256, 256], vec2(0.6, 0.4)), ([7, 20], vec2(0.6, 0.4)), ([1, 2], vec2(0.0, 1.0))] {
        scene.materials[0].map = ReliefMap::from_fn(size.into(), |uv| uv.dot(gradient)).unwrap();
        let slope = gradient * scene.materials[0].height_scale / scene.reliefs[0].size;
        let expected = vec3(-slope.x, 1.0, -slope.y).normalize();

        let normals = renderer.render_values(&scene).unwrap();

        assert!(normals.at(0, 100)[3] == 0.0 && normals.at(100, 100)[3] == 1.0, "the border must be in view");
        for (pixel, actual) in enumerate_pixels(&normals).filter(|(_, normal)| normal[3] == 1.0) {
            assert!(
                get_rgb(actual).abs_diff_eq(expected, 3e-3),
                "{size:?}: {actual:?} at {pixel}, expected {expected}"
            );
        }
    }
}

#[test]
fn set_height_scale_clamps_its_argument() {
    let mut scene = exhibit::scene();
    for (requested, expected) in [(-1.0, 0.0), (1.3, 1.3), (7.0, 2.0)] {
        exhibit::set_height_scale(&mut scene, requested);
        assert_eq!(scene.materials[0].height_scale, expected);
    }
}

#[test]
fn tint_is_per_relief_and_material_is_shared_until_duplicated() {
    let mut scene = Scene { blocks: Vec::new(), ..exhibit::scene() };
    scene.camera = Camera { eye: dvec3(0.0, 40.0, -2.0), target: dvec3(0.0, 0.0, -2.0), fov: 4.5 };
    let mut renderer = create_single_sample_renderer(124, 62, ViewMode::Albedo);
    // Samples the same flat, green corner of both reliefs.
    let mut sample_corners = |scene: &Scene| {
        let image = renderer.render_values(scene).unwrap();
        [6, 68].map(|x| get_rgb(image.at(x, 56)))
    };
    let assert_near = |a: Vec3, b: Vec3| assert!((a / b).abs_diff_eq(Vec3::ONE, 0.03), "{a}, expected {b}");

    let [left, right] = sample_corners(&scene);
    assert_near(right, left * srgb(0.45, 0.7, 1.0));

    scene.reliefs[1].tint = Vec3::ONE;
    assert_eq!(sample_corners(&scene)[0], left);
    assert_near(sample_corners(&scene)[1], left);

    scene.materials[0].low_color *= 2.0;
    sample_corners(&scene).into_iter().for_each(|corner| assert_near(corner, 2.0 * left));

    scene.materials.push(scene.materials[0].clone());
    scene.reliefs[1].material = 1;
    scene.materials[1].low_color *= 2.0;
    let [shared, duplicated] = sample_corners(&scene);
    assert_near(shared, 2.0 * left);
    assert_near(duplicated, 4.0 * left);
}

#[test]
fn relief_with_base_outside_frustum_needs_cull_margin() {
    let mut scene =
        make_left_relief_scene(Camera { eye: dvec3(-1.9, 1.2, 3.0), target: dvec3(-1.9, 1.6, -2.0), fov: 10.0 });
    let mut renderer = create_single_sample_renderer(64, 64, ViewMode::Position);
    let [zero_margin_count, wide_margin_count, auto_margin_count] = [Some(0.0), Some(2.0), None].map(|margin| {
        scene.reliefs[0].cull_margin = margin;
        renderer.render_values(&scene).unwrap().pixels.iter().filter(|pixel| pixel[3] == 1.0).count()
    });
    assert!(
        zero_margin_count == 0 && wide_margin_count > 200 && auto_margin_count == wide_margin_count,
        "{zero_margin_count}, {wide_margin_count}, {auto_margin_count}"
    );
}

#[test]
fn shadow_pass_applies_cull_margin() {
    // A 20 m tower outside the frustum, whose top casts a shadow on the visible ground.
    let tower = ReliefMap::from_fn(UVec2::splat(8), |uv| f32::from(uv.distance(Vec2::splat(0.5)) < 0.4)).unwrap();
    let mut scene = Scene {
        camera: Camera { eye: dvec3(0.0, 2.0, 0.0), target: DVec3::ZERO, fov: 20.0 },
        materials: vec![ReliefMaterial { height_scale: 20.0, ..ReliefMaterial::new(tower) }],
        reliefs: vec![Relief::new(dvec3(-15.0, 0.0, 0.0), Vec2::splat(4.0), 0)],
        ..exhibit::scene()
    };
    scene.blocks = vec![cuesta::Block::new(dvec3(0.0, -0.5, 0.0), vec3(2.0, 1.0, 2.0), Vec3::ONE)];
    scene.sun.direction = vec3(-1.0, 1.0, 0.0);
    let mut renderer = create_single_sample_renderer(16, 16, ViewMode::Shadows);
    let sunlight = [Some(0.0), Some(20.0), None].map(|margin| {
        scene.reliefs[0].cull_margin = margin;
        renderer.render_values(&scene).unwrap().at(8, 8)[0].round()
    });
    assert_eq!(sunlight, [1.0, 0.0, 0.0]);
}

#[test]
fn insufficient_cull_margin_warning_reports_required_value() {
    let directory = tempfile::tempdir().unwrap();
    let get_warning = |margin: &str| {
        get_stderr(
            &create_command("render exhibit --size 16x16 --no-taa -o a.png --cull-margin")
                .arg(margin)
                .current_dir(&directory)
                .output()
                .unwrap(),
        )
    };
    let peak = (0..256 * 256).map(|index| compute_reference_height(index % 256, index / 256)).fold(0.0, f64::max);
    assert!(get_warning("0").contains(&format!("needs {} m", (90.0 * peak).ceil() / 100.0)), "{}", get_warning("0"));
    assert_eq!(get_warning("2"), "");
}

#[test]
fn flat_collider_ignores_displacement_and_ray_cast_includes_it() {
    let (mut scene, mut rng) = (exhibit::scene(), fastrand::Rng::with_seed(1));
    for scale in [0.0, 0.9, 2.0] {
        exhibit::set_height_scale(&mut scene, scale);
        let (relief, material) = (scene.reliefs[0], &scene.materials[0]);
        for _ in 0..500 {
            let ray_origin = LEFT_RELIEF_POSITION + dvec3(2.8 * rng.f64() - 1.4, 5.0, 2.8 * rng.f64() - 1.4);
            let flat = relief.flat_collider().cast_ray(ray_origin, DVec3::NEG_Y, 10.0).unwrap();
            assert!((flat.position.y - 0.68).abs() < 1e-6 && flat.normal == DVec3::Y, "{flat:?}");

            let hit = relief.cast_ray(material, ray_origin, DVec3::NEG_Y, 10.0).unwrap();
            assert!(
                (hit.position.y - 0.68 - compute_expected_surface(ray_origin, scale.into()).0).abs() < 1e-4,
                "{hit:?}"
            );
        }
        assert!(relief.cast_ray(material, LEFT_RELIEF_POSITION + dvec3(1.41, 5.0, 0.0), DVec3::NEG_Y, 10.0).is_none());
        assert!(relief.flat_collider().cast_ray(LEFT_RELIEF_POSITION + DVec3::Y * 5.0, DVec3::NEG_Y, 4.9).is_none());
    }
}

#[test]
fn ray_casts_match_rendering_of_rotated_and_scaled_meshes() {
    let mut scene = Scene { camera: CLOSE_UP_CAMERA, ..exhibit::scene() };
    (scene.reliefs[0].rotation, scene.reliefs[0].size) =
        (Quat::from_axis_angle(vec3(0.6, 0.8, 0.0), 0.5), vec2(2.0, 3.5));
    scene.blocks[0].rotation = Quat::from_rotation_y(0.4);
    let positions = create_single_sample_renderer(96, 54, ViewMode::Position).render_values(&scene).unwrap();

    let matches_ray_cast = |&(pixel, rendered): &(UVec2, [f32; 4])| {
        let hit = scene
            .cast_ray(CLOSE_UP_CAMERA.eye, CLOSE_UP_CAMERA.ray(pixel.as_dvec2() + 0.5, positions.size), 100.0)
            .unwrap();
        hit.position.distance(get_rgb(rendered).as_dvec3()) < 2e-3 * hit.distance
    };
    // The rasterizer snaps vertices to subpixels, so silhouette pixels may differ.
    assert!(enumerate_pixels(&positions).filter(|pixel| !matches_ray_cast(pixel)).count() <= 5);
}

/// Mean absolute error against the Godot 4.6 reference `name`, over the image and over the worst 20 x 20 tile, from 0
/// to 255.
fn compare_with_reference(image: &Picture<u8>, name: &str) -> (f32, f32) {
    let reference = cuesta::image::open(format!("tests/reference/{name}.png")).unwrap().into_rgb8();
    let mut tiles = [0.0_f32; 32 * 18];
    for (UVec2 { x, y }, pixel) in enumerate_pixels(image) {
        let error: f32 = (0..3).map(|channel| f32::from(pixel[channel].abs_diff(reference[(x, y)][channel]))).sum();
        tiles[(y / 20 * 32 + x / 20) as usize] += error / 1200.0;
    }
    (tiles.iter().sum::<f32>() / tiles.len() as f32, tiles.into_iter().fold(0.0, f32::max))
}

#[test]
fn exhibit_matches_godot_reference_images() {
    let mut renderer = create_renderer(640, 360);
    let lit = Settings { taa: false, ..renderer.settings.clone() };
    let mut flat = exhibit::scene();
    exhibit::set_height_scale(&mut flat, 0.0);
    let close = Scene { camera: CLOSE_UP_CAMERA, ..exhibit::scene() };
    for (name, scene, view) in [
        ("exhibit", &exhibit::scene(), ViewMode::Lit),
        ("flat", &flat, ViewMode::Lit),
        ("close", &close, ViewMode::Lit),
        ("close-albedo", &close, ViewMode::Albedo),
        ("lights-256", &Scene { lights: exhibit::lamps(256), ..exhibit::scene() }, ViewMode::Lit),
    ] {
        renderer.settings = Settings { view, ..lit.clone() };
        let (mean_error, max_tile_error) = compare_with_reference(&renderer.render(scene).unwrap(), name);
        assert!(mean_error < 1.0 && max_tile_error < 7.0, "{name}: mean {mean_error}, worst tile {max_tile_error}");
    }
    let (mean_error, max_tile_error) =
        compare_with_reference(&renderer.render(&Scene { lights: Vec::new(), ..exhibit::scene() }).unwrap(), "exhibit");
    assert!(mean_error > 1.0 || max_tile_error > 7.0, "the comparison must detect missing lights");
}

#[test]
fn relief_back_faces_are_rendered_where_rays_hit_them() {
    let bowl = ReliefMap::from_fn(UVec2::splat(64), |uv| uv.distance(Vec2::splat(0.5))).unwrap();
    let mut renderer = create_single_sample_renderer(96, 54, ViewMode::Position);
    let mut scene = make_left_relief_scene(CLOSE_UP_CAMERA);
    for map in [scene.materials[0].map.clone(), bowl] {
        scene.materials[0].map = map;
        for eye in [dvec3(0.0, 0.9, 4.0), dvec3(0.0, -1.5, 4.0), dvec3(-0.4, 0.3, 0.2), dvec3(0.5, 4.0, 1.0)] {
            scene.camera =
                Camera { eye: LEFT_RELIEF_POSITION + eye, target: LEFT_RELIEF_POSITION + DVec3::Y * 0.4, fov: 40.0 };
            let positions = renderer.render_values(&scene).unwrap();
            let differs_from_ray_cast = |&(pixel, rendered): &(UVec2, [f32; 4])| {
                let hit = scene.cast_ray(
                    LEFT_RELIEF_POSITION + eye,
                    scene.camera.ray(pixel.as_dvec2() + 0.5, positions.size),
                    100.0,
                );
                hit.map_or(rendered[3] > 0.0, |hit| hit.position.distance(get_rgb(rendered).as_dvec3()) > 0.05)
            };
            assert!(enumerate_pixels(&positions).filter(differs_from_ray_cast).count() <= 5, "from {eye}");
        }
    }
}

#[test]
fn relief_lod_reduces_triangles_within_half_pixel_error() {
    let spike = ReliefMap::from_fn(UVec2::splat(256), |uv| f32::from(uv.distance(Vec2::splat(0.49)) < 0.006)).unwrap();
    // A wide image, so that pixels are smaller than shadow map texels.
    let mut renderer = create_single_sample_renderer(2048, 64, ViewMode::Position);
    let mut count_triangles = |scene: &Scene| {
        let pixel_size = 2.0 * 30.0 * (0.5 * scene.camera.fov).to_radians().tan() / 64.0;
        let positions = renderer.render_values(scene).unwrap();
        let rendered: Vec<_> = positions.pixels.iter().filter(|position| position[3] == 1.0).collect();
        assert!(rendered.len() > 50);
        for point in rendered.into_iter().map(|&position| get_rgb(position).as_dvec3()) {
            let hit = scene.cast_ray(point + DVec3::Y * 5.0, DVec3::NEG_Y, 10.0).unwrap();
            assert!((hit.position.y - point.y).abs() <= 0.5 * pixel_size, "{point} against {}", hit.position);
        }
        renderer.stats().triangles
    };
    let mut scene = make_left_relief_scene(Camera {
        eye: LEFT_RELIEF_POSITION + DVec3::Y * 30.0,
        target: LEFT_RELIEF_POSITION,
        fov: 0.0,
    });
    let counts = [4.0, 14.0, 36.0].map(|fov| {
        scene.camera.fov = fov;
        count_triangles(&scene)
    });
    assert!(counts[0] == 2 * 128 * 128 && counts[1] <= 2 * 64 * 64 && counts[2] <= 2 * 16 * 16, "{counts:?}");
    // The spike displaces a single odd-indexed vertex, by three pixels.
    scene.materials[0].map = spike;
    assert_eq!(count_triangles(&scene), 2 * 128 * 128);
}
