//! Heightfield rendering: geometry, LOD and shadows, against CPU references.

use cuesta::glam::{DVec2, DVec3, UVec2, Vec3, Vec4, dvec2, dvec3, uvec2};
use cuesta::{
    Cache, Camera, Environment, ExportMesh, FlatLight, Heightmap, Landscape, Picture, Renderer, Result, Scene,
    Simplification, Sun, ViewMode,
};

use crate::harness::{create_renderer, create_single_sample_renderer, enumerate_pixels};
use crate::queries::compute_rough_height;

fn make_heightfield_scene(size: UVec2, spacing: f64, height: impl Fn(UVec2) -> f32 + Send + Sync) -> Result<Scene> {
    let landscape = Landscape::new(Heightmap::from_fn(size, DVec2::splat(spacing), height)?);
    Ok(Scene { landscape: Some(landscape), environment: Environment::Flat(FlatLight::default()), ..Scene::default() })
}

fn get_landscape(scene: &Scene) -> &Landscape {
    scene.landscape.as_ref().unwrap()
}

fn get_landscape_mut(scene: &mut Scene) -> &mut Landscape {
    scene.landscape.as_mut().unwrap()
}

fn make_camera(eye: DVec3, target: DVec3) -> Camera {
    Camera { eye, target, fov: 60.0 }
}

fn make_top_down_camera(height: f64) -> Camera {
    make_camera(DVec3::Y * height, DVec3::ZERO)
}

/// For each pixel: its coordinates, the rendered position, and the full-resolution ray cast through its center.
fn pair_with_ray_casts(scene: &Scene, image: &Picture<f32>) -> Vec<(UVec2, Option<DVec3>, Option<DVec3>)> {
    let cast_pixel_ray = |pixel: UVec2| {
        get_landscape(scene).cast_ray(scene.camera.eye, scene.camera.ray(pixel.as_dvec2() + 0.5, image.size), 1e9)
    };
    let to_position = |value: [f32; 4]| (value[3] > 0.0).then(|| Vec4::from(value).truncate().as_dvec3());
    enumerate_pixels(image)
        .map(|(pixel, value)| (pixel, to_position(value), cast_pixel_ray(pixel).map(|hit| hit.position)))
        .collect()
}

/// Maximum screen-space error in pixels: the projected vertical distance from a rendered point to the full-resolution
/// heightfield.
fn compute_max_screen_space_error(scene: &Scene, image: &Picture<f32>) -> f64 {
    let [right, up, forward] = scene.camera.axes();
    let focal = 0.5 * f64::from(image.size.y) / (0.5 * scene.camera.fov).to_radians().tan();
    let project_point = |point: DVec3| {
        let point = point - scene.camera.eye;
        focal * dvec2(point.dot(right), point.dot(up)) / point.dot(forward)
    };
    let rendered = enumerate_pixels(image)
        .filter(|(_, value)| value[3] > 0.0)
        .map(|(_, value)| Vec4::from(value).truncate().as_dvec3());
    let errors = rendered.filter_map(|position| {
        Some(
            project_point(position)
                .distance(project_point(position.with_y(get_landscape(scene).height(position.x, position.z)?))),
        )
    });
    errors.reduce(f64::max).expect("terrain must be visible")
}

/// Returns the world position of each terrain pixel with its value in `view`.
fn render_view_with_positions(renderer: &mut Renderer, scene: &Scene, view: ViewMode) -> Result<Vec<(DVec3, Vec3)>> {
    renderer.settings.view = ViewMode::Position;
    let positions = renderer.render_values(scene)?.pixels;
    renderer.settings.view = view;
    let pairs =
        positions.into_iter().zip(renderer.render_values(scene)?.pixels).filter(|(position, _)| position[3] > 0.0);
    let points: Vec<_> =
        pairs.map(|(coord, value)| (Vec3::from_slice(&coord).as_dvec3(), Vec3::from_slice(&value))).collect();
    assert!(points.len() > 200, "only {} pixels show ground", points.len());
    Ok(points)
}

#[test]
fn screen_space_error_approaches_but_does_not_exceed_limit() -> Result<()> {
    // Single-sample spikes and a cliff, which an estimated geometric error would miss.
    let get_height = |coord: UVec2| {
        compute_rough_height(coord) + 90.0 * f32::from(coord % 97 == uvec2(31, 45)) + 150.0 * f32::from(coord.x > 1001)
    };
    let mut scene = make_heightfield_scene(uvec2(1500, 1100), 4.0, get_height)?;
    let mut renderer = create_single_sample_renderer(320, 180, ViewMode::Position);
    let cameras = [
        make_camera(dvec3(-900.0, 120.0, 700.0), dvec3(1000.0, 0.0, -900.0)),
        make_camera(dvec3(2000.0, 1500.0, 2500.0), dvec3(0.0, 0.0, 500.0)),
        Camera { fov: 110.0, ..make_camera(dvec3(0.0, 600.0, 0.0), dvec3(300.0, 0.0, -400.0)) },
        Camera { fov: 8.0, ..make_camera(dvec3(-9000.0, 3000.0, 0.0), DVec3::ZERO) },
    ];
    let mut max_error_ratio = 0.0_f64;
    for (camera, height_scale) in cameras.into_iter().zip([1.0, 3.0, 1.0, 0.5]) {
        (scene.camera, get_landscape_mut(&mut scene).height_scale) = (camera, height_scale);
        for limit in [4.0, 2.0, 1.0] {
            get_landscape_mut(&mut scene).pixel_error = limit as f32;
            let max_error = compute_max_screen_space_error(&scene, &renderer.render_values(&scene)?);
            assert!(max_error <= limit + 0.02, "{max_error} px at a limit of {limit}, from {camera:?}");
            max_error_ratio = max_error_ratio.max(max_error / limit);
        }
    }
    assert!(max_error_ratio > 0.6, "LOD is too fine: the maximum ratio of error to limit is {max_error_ratio}");
    get_landscape_mut(&mut scene).pixel_error = 0.0;
    // On the cliff, a vertex snapped sideways by 1/256 of a pixel is off by twenty times that in height.
    let max_error = compute_max_screen_space_error(&scene, &renderer.render_values(&scene)?);
    assert!(max_error < 0.15, "{max_error} px with every sample drawn");
    Ok(())
}

#[test]
fn tile_atlas_grows_when_view_needs_more_tiles() -> Result<()> {
    // One spike per tile forces all 23 x 23 tiles to the finest LOD, which exceeds the initial atlas capacity.
    let height =
        |coord: UVec2| (coord.x / 8 + coord.y / 4) as f32 / 2.0 + 300.0 * f32::from(coord % 128 == uvec2(31, 45));
    let mut scene = make_heightfield_scene(UVec2::splat(23 * 128 + 1), 1.0, height)?;
    let mut renderer = create_single_sample_renderer(96, 96, ViewMode::Position);
    let memory_mib = [1200.0, 4000.0].map(|height| {
        scene.camera = make_top_down_camera(height);
        let error = compute_max_screen_space_error(&scene, &renderer.render_values(&scene).unwrap());
        assert!(error <= 2.0, "{error} pixels from {height} m");
        renderer.stats().gpu_memory_bytes >> 20
    });
    assert!((10..100).contains(&(memory_mib[1] - memory_mib[0])), "{memory_mib:?} MiB");
    Ok(())
}

#[test]
fn heightfield_of_any_size_covers_exactly_its_extent() -> Result<()> {
    let mut renderer = create_single_sample_renderer(151, 151, ViewMode::Position);
    for size in [uvec2(257, 257), uvec2(300, 130), uvec2(2, 2), uvec2(2, 5000)] {
        let mut scene = make_heightfield_scene(size, 1.0, |coord| 0.01 * coord.element_sum() as f32)?;
        let [low, high] = get_landscape(&scene).bounds();
        let make_corner_camera =
            |corner: DVec3| make_camera(corner + dvec3(0.013, 3.0, 0.017), corner + dvec3(0.013, 0.0, 0.017));
        for camera in [
            make_top_down_camera(1.03 * (high - low).max_element() + high.y),
            make_corner_camera(low),
            make_corner_camera(high),
        ] {
            scene.camera = camera;
            let points = pair_with_ray_casts(&scene, &renderer.render_values(&scene)?);
            assert!(points.iter().any(|(_, rendered, _)| rendered.is_some()));
            for (pixel, rendered, expected) in points {
                // The rasterizer snaps vertices, so coverage may differ within 0.02 pixels of the edge.
                let matches_coverage = |shift: &DVec2| {
                    let ray = camera.ray(pixel.as_dvec2() + 0.5 + 0.02 * shift, UVec2::splat(151));
                    get_landscape(&scene).cast_ray(camera.eye, ray, 1e9).is_some() == rendered.is_some()
                };
                let offsets = [DVec2::X, DVec2::Y, DVec2::NEG_X, DVec2::NEG_Y];
                assert!(
                    rendered.is_some() == expected.is_some() || offsets.iter().any(matches_coverage),
                    "{size} at {pixel}, from {}",
                    camera.eye
                );
            }
        }
    }
    Ok(())
}

#[test]
fn no_cracks_appear_at_a_cliff_while_tiles_stream() -> Result<()> {
    let mut scene = make_heightfield_scene(UVec2::splat(1025), 10.0, |coord| {
        if coord.x > 512 { 1000.0 + compute_rough_height(coord) } else { 0.0 }
    })?;
    let (directory, source) = (tempfile::tempdir().unwrap(), get_landscape(&scene).heightmap.clone());
    let cache = Cache { folder: directory.path().into(), max_samples_in_memory: 0, ..Cache::default() };
    scene.environment = Environment::Flat(FlatLight { background: Vec3::ZERO, ..FlatLight::default() });
    let (mut renderer, mut rng) =
        (create_single_sample_renderer(160, 90, ViewMode::Slope), fastrand::Rng::with_seed(5));
    let mut streaming_frame_count = 0;
    for pose in 0..200 {
        if pose % 20 == 0 {
            get_landscape_mut(&mut scene).heightmap =
                Heightmap::cached(&source, source.spacing(), &cache, "step", &|_| ())?;
        }
        // The pitch and the target range ensure that every view ray hits the map.
        let target = dvec3(800.0 * (rng.f64() - 0.5), 0.0, 2000.0 * (rng.f64() - 0.5));
        scene.camera =
            make_camera(target + dvec3(600.0 * (rng.f64() - 0.5), 1200.0 + 800.0 * rng.f64(), 400.0), target);
        renderer.draw(&scene)?;
        streaming_frame_count += u32::from(!renderer.is_settled());
        let crack =
            enumerate_pixels(&renderer.screenshot()?).find(|(_, color)| color[..3].iter().all(|&channel| channel < 8));
        assert_eq!(crack, None, "pose {pose}");
    }
    assert!(streaming_frame_count > 0);

    // After streaming converges, the frame must equal the blocking render.
    while !renderer.is_settled() {
        renderer.draw(&scene)?;
    }
    assert!(renderer.screenshot()?.pixels == renderer.render(&scene)?.pixels);
    Ok(())
}

#[test]
fn no_cracks_appear_below_horizon_at_any_yaw() -> Result<()> {
    let mut scene = make_heightfield_scene(UVec2::splat(2049), 20.0, |_| 0.0)?;
    scene.sun.energy = 0.0;
    let black_and_white = FlatLight { ambient: Vec3::ZERO, background: Vec3::ONE, ..FlatLight::default() };
    scene.environment = Environment::Flat(black_and_white);
    let mut renderer = create_renderer(240, 136);
    renderer.settings.taa = false;
    for yaw_step in 0..24 {
        let (eye, (sine, cosine)) = (dvec3(3.3, 7.0, -1.7), (0.27 * f64::from(yaw_step)).sin_cos());
        scene.camera = make_camera(eye, eye + dvec3(sine, 0.0, cosine));
        for (pixel, color) in enumerate_pixels(&renderer.render_values(&scene)?) {
            assert!(pixel.y <= 68 || color[3] == 1.0, "step {yaw_step}, {pixel}: {color:?}");
            assert!(pixel.y >= 67 || color[0] > 0.99);
        }
    }
    Ok(())
}

#[test]
fn ramp_normal_is_constant_across_tiles_and_up_to_border() -> Result<()> {
    let mut renderer = create_single_sample_renderer(200, 200, ViewMode::Normal);
    let mut scene = make_heightfield_scene(uvec2(700, 390), 1.0, |coord| coord.x as f32 / 2.0)?;
    let corner = get_landscape(&scene).bounds()[1];
    for camera in [
        make_top_down_camera(900.0),
        make_top_down_camera(6000.0),
        make_top_down_camera(260.0),
        make_camera(corner + 9.0, corner),
    ] {
        scene.camera = camera;
        for (coord, normal) in render_view_with_positions(&mut renderer, &scene, ViewMode::Normal)? {
            assert!(normal.abs_diff_eq(Vec3::new(-0.447, 0.894, 0.0), 1e-3), "{normal} at {coord}");
        }
    }
    Ok(())
}

#[test]
fn culling_keeps_all_terrain_that_rays_hit() -> Result<()> {
    let mut renderer = create_single_sample_renderer(160, 90, ViewMode::Position);
    let mut spike =
        make_heightfield_scene(UVec2::splat(513), 10.0, |coord| if coord == uvec2(259, 130) { 500.0 } else { 0.0 })?;
    spike.camera = Camera { fov: 10.0, ..make_camera(dvec3(0.0, 20.0, 0.0), dvec3(30.0, 380.0, -1260.0)) };
    let mut hills = make_heightfield_scene(UVec2::splat(600), 3.0, compute_rough_height)?;
    hills.camera = make_camera(dvec3(-400.0, 95.0, 500.0), dvec3(100.0, -50.0, 0.0));
    let mut valley = hills.clone();
    let floor = get_landscape(&valley).position(uvec2(220, 390)).unwrap();
    valley.camera = make_camera(floor + 12.0 * DVec3::Y, dvec3(900.0, 0.0, -300.0));
    for mut scene in [spike, hills, valley] {
        for height_scale in [1.0, 2.0] {
            (get_landscape_mut(&mut scene).height_scale, get_landscape_mut(&mut scene).pixel_error) =
                (height_scale, 0.0);
            let points = pair_with_ray_casts(&scene, &renderer.render_values(&scene)?);
            let visible_count = points.iter().filter(|(_, rendered, _)| rendered.is_some()).count();
            let differs = |rendered: Option<DVec3>, expected: Option<DVec3>| match rendered.zip(expected) {
                Some((rendered, expected)) => rendered.distance(expected) > 1.0,
                None => rendered != expected,
            };
            // The rasterizer snaps vertices to 1/256 of a pixel, so silhouette pixels may differ.
            let mismatch_count = points.iter().filter(|&&(_, rendered, expected)| differs(rendered, expected)).count();
            assert!(
                visible_count > 100 && mismatch_count <= 2 + visible_count / 1000,
                "{mismatch_count} of {visible_count} pixels differ, from {:?}",
                scene.camera
            );
        }
    }
    Ok(())
}

#[test]
fn rendering_queries_and_export_use_the_same_cell_diagonal() -> Result<()> {
    let mut scene = make_heightfield_scene(UVec2::splat(2), 1.0, |coord| if coord.x == coord.y { 1.0 } else { -1.0 })?;
    scene.camera = Camera { fov: 12.0, ..make_top_down_camera(6.0) };
    let exported = ExportMesh::from_landscape(get_landscape(&scene), &Simplification::within(0.0))?;
    assert!(
        exported.triangles.iter().all(|corners| corners
            .iter()
            .filter(|&&i| exported.positions[i as usize].y < 0.0)
            .count()
            == 2)
    );
    for (coord, _) in render_view_with_positions(
        &mut create_single_sample_renderer(200, 200, ViewMode::Position),
        &scene,
        ViewMode::Position,
    )? {
        let expected = 2.0 * (coord.x + coord.z).abs() - 1.0;
        let inside = coord.clamp(DVec3::splat(-0.5), DVec3::splat(0.5));
        let ray = get_landscape(&scene)
            .cast_ray(scene.camera.eye, coord - scene.camera.eye, 9.0)
            .map_or(coord.y, |hit| hit.position.y);
        let heights = [coord.y, get_landscape(&scene).height(inside.x, inside.z).unwrap(), ray];
        assert!(heights.iter().all(|height| (height - expected).abs() < 1e-3), "{heights:?} at {coord}");
    }
    Ok(())
}

#[test]
fn shallow_ramp_at_high_altitude_renders_monotonically() -> Result<()> {
    let mut scene = make_heightfield_scene(UVec2::splat(200), 1.0, |coord| 3000.0 + 0.1 * coord.x as f32)?;
    scene.camera = make_top_down_camera(3100.0);
    let image = create_single_sample_renderer(100, 100, ViewMode::Position).render_values(&scene)?;
    assert!(image.pixels.chunks(100).all(|row| row.is_sorted_by(|a, b| a[1] < b[1])));
    Ok(())
}

#[test]
fn rendered_nodata_hole_matches_ray_casts() -> Result<()> {
    let mut scene =
        make_heightfield_scene(UVec2::splat(5), 1.0, |coord| if coord == UVec2::splat(2) { f32::NAN } else { 100.0 })?;
    scene.camera = make_camera(dvec3(0.31, 104.0, 1.57), 100.0 * DVec3::Y);
    let mut renderer = create_single_sample_renderer(120, 120, ViewMode::Position);
    let points = pair_with_ray_casts(&scene, &renderer.render_values(&scene)?);
    assert!(points[60 * 120 + 60].1.is_none());
    assert!(points.iter().filter(|(_, rendered, expected)| rendered.is_some() != expected.is_some()).count() <= 2);
    assert!(
        render_view_with_positions(&mut renderer, &scene, ViewMode::Normal)?
            .iter()
            .all(|(_, normal)| normal.abs_diff_eq(Vec3::Y, 1e-6))
    );
    assert!(
        crate::harness::create_renderer(120, 120)
            .render_values(&scene)?
            .pixels
            .as_flattened()
            .iter()
            .all(|value| value.is_finite())
    );
    Ok(())
}

#[test]
fn image_is_unchanged_10_000_km_from_origin() -> Result<()> {
    let mut scene = make_heightfield_scene(UVec2::splat(400), 2.0, compute_rough_height)?;
    let ground_point = get_landscape(&scene).position(uvec2(200, 260)).unwrap();
    scene.camera = make_camera(ground_point + dvec3(0.25, 3.0, 0.125), ground_point + dvec3(4.0, 0.0, -9.0));
    let mut renderer = create_single_sample_renderer(200, 120, ViewMode::Lit);
    let at_origin = renderer.render(&scene)?;
    let offset = dvec3(1e7 + 0.37, 0.0, -1e7 - 0.61);
    get_landscape_mut(&mut scene).origin = offset;
    scene.camera = make_camera(scene.camera.eye + offset, scene.camera.target + offset);
    let translated = renderer.render(&scene)?;
    assert!(
        at_origin.pixels.as_flattened().iter().zip(translated.pixels.as_flattened()).all(|(a, b)| a.abs_diff(*b) <= 1)
    );
    Ok(())
}

#[test]
fn plane_has_no_shadow_acne_at_low_sun_elevation() -> Result<()> {
    let mut renderer = create_single_sample_renderer(120, 80, ViewMode::Shadows);
    let mut scene = make_heightfield_scene(uvec2(2700, 300), 3.0, |coord| 700.0 + 0.03 * coord.y as f32)?;
    scene.camera = make_camera(dvec3(-3000.0, 900.0, 0.0), dvec3(-2000.0, 700.0, 0.0));
    for azimuth in [0.0, 45.0, 90.0, 163.0, 238.5] {
        scene.sun.direction = Sun::direction_at(azimuth, 5.0);
        for (coord, sun) in render_view_with_positions(&mut renderer, &scene, ViewMode::Shadows)? {
            assert!(sun.x > 0.99, "{sun} at {coord}, with the sun at {azimuth}");
        }
    }
    Ok(())
}

#[test]
fn wall_shadow_length_is_independent_of_camera() -> Result<()> {
    let mut renderer = create_single_sample_renderer(160, 100, ViewMode::Shadows);
    // The wall's east face is at x = 0.
    let mut scene =
        make_heightfield_scene(
            UVec2::splat(801),
            1.0,
            |coord| if (390..=400).contains(&coord.x) { 100.0 } else { 0.0 },
        )?;
    let cameras = [
        make_top_down_camera(400.0),
        make_camera(dvec3(20.0, 30.0, 0.0), dvec3(80.0, 0.0, 5.0)),
        make_camera(dvec3(700.0, 500.0, 200.0), DVec3::ZERO),
    ];
    for (azimuth, camera) in
        [270.0_f32, 240.0, 320.0].into_iter().flat_map(|azimuth| cameras.map(|camera| (azimuth, camera)))
    {
        (scene.camera, scene.sun.direction) = (camera, Sun::direction_at(azimuth, 45.0));
        let length = -100.0 * f64::from(azimuth.to_radians().sin());
        let mut counts = [0, 0];
        for (coord, sun) in render_view_with_positions(&mut renderer, &scene, ViewMode::Shadows)? {
            if coord.z.abs() < 250.0 && coord.x > 2.0 && (coord.x - length).abs() > 2.5 {
                let lit = coord.x > length;
                counts[usize::from(lit)] += 1;
                assert!((sun.x - f32::from(lit)).abs() < 0.02, "{sun} at {coord}, with the sun at {azimuth}");
            }
        }
        assert!(counts[0] > 20 && counts[1] > 20, "{counts:?}");
    }
    Ok(())
}

#[test]
fn shadows_match_ray_casts_including_distant_off_screen_casters() -> Result<()> {
    // A mountain 2300 samples to the west, outside the two finest shadow clipmap levels, shadows part of the visible
    // hills.
    let get_mountain_height =
        |coord: UVec2| (1.0 - coord.as_vec2().distance([150.0, 200.0].into()) / 150.0).max(0.0) * 1500.0;
    let mut scene = make_heightfield_scene(uvec2(2700, 400), 4.0, |coord| {
        get_mountain_height(coord) + 30.0 * (coord.x as f32 / 20.0).sin() * (coord.y as f32 / 27.0).cos()
    })?;
    (scene.camera, scene.sun.direction) =
        (make_camera(dvec3(4300.0, 700.0, 500.0), dvec3(4400.0, 0.0, 0.0)), Sun::direction_at(270.5, 6.0));
    let mut counts = [0; 3];
    for (coord, sun) in render_view_with_positions(
        &mut create_single_sample_renderer(160, 100, ViewMode::Shadows),
        &scene,
        ViewMode::Shadows,
    )? {
        let Some(height) = get_landscape(&scene).height(coord.x, coord.z) else { continue };
        let find_blocker = |elevation| {
            get_landscape(&scene).cast_ray(
                coord.with_y(height + 0.01),
                Sun::direction_at(270.5, elevation).as_dvec3(),
                1e9,
            )
        };
        // Exclude the penumbra.
        match (find_blocker(7.5), find_blocker(3.0)) {
            (Some(hit), _) => {
                counts[usize::from(hit.distance > 5000.0)] += 1;
                assert!(sun.x < 0.1, "{sun} at {coord}, behind {}", hit.position);
            }
            (_, None) => {
                counts[2] += 1;
                assert!(sun.x > 0.9, "{sun} at {coord}, expected no shadow");
            }
            _ => {}
        }
    }
    assert!(counts.iter().all(|&count| count > 50), "near shadows, far shadows and lit: {counts:?}");
    Ok(())
}

#[test]
fn heightmap_write_updates_geometry_and_shadows() -> Result<()> {
    let mut scene = make_heightfield_scene(UVec2::splat(400), 1.0, |_| 0.0)?;
    (scene.camera, scene.sun.direction) = (make_top_down_camera(380.0), Sun::direction_at(270.0, 30.0));
    let mut renderer = create_single_sample_renderer(128, 128, ViewMode::Lit);
    let before = renderer.render(&scene)?;
    // The rectangle ends one sample before a tile border, so only the normals of the adjacent tile change.
    get_landscape_mut(&mut scene).heightmap.write(uvec2(100, 129), uvec2(156, 60), &[40.0; 156 * 60])?;
    let after = renderer.render(&scene)?;
    assert!(
        after.pixels != before.pixels
            && after.pixels == create_single_sample_renderer(128, 128, ViewMode::Lit).render(&scene)?.pixels
    );
    let points = render_view_with_positions(&mut renderer, &scene, ViewMode::Shadows)?;
    let shadowed: Vec<_> = points.iter().filter(|(coord, _)| coord.distance(dvec3(90.0, 0.0, -40.0)) < 15.0).collect();
    assert!(!shadowed.is_empty() && shadowed.iter().all(|(_, sun)| sun.x == 0.0));
    Ok(())
}

#[test]
fn motion_vectors_ignore_lod_changes_and_include_height_scale() -> Result<()> {
    let mut scene = make_heightfield_scene(UVec2::splat(513), 4.0, |coord| compute_rough_height(coord) + 200.0)?;
    scene.camera = make_camera(dvec3(0.0, 700.0, 900.0), DVec3::ZERO);
    let mut renderer = create_renderer(160, 90);
    renderer.settings.view = ViewMode::Motion;
    let mut draw_frame = |scene: &Scene| {
        renderer.draw(scene).and_then(|()| Ok((renderer.screenshot()?.pixels, renderer.stats().triangles)))
    };
    let (static_frame, triangles) = draw_frame(&scene)?;
    let get_max_difference = |frame: &[[u8; 4]]| {
        frame.as_flattened().iter().zip(static_frame.as_flattened()).map(|(a, b)| a.abs_diff(*b)).max()
    };

    get_landscape_mut(&mut scene).pixel_error = 0.1;
    let (refined, more_triangles) = draw_frame(&scene)?;
    assert!(more_triangles > 2 * triangles && get_max_difference(&refined) <= Some(2));
    get_landscape_mut(&mut scene).height_scale = 1.2;
    assert!(get_max_difference(&draw_frame(&scene)?.0) > Some(10));
    Ok(())
}

#[test]
fn geomorphing_limits_vertex_motion_per_frame() -> Result<()> {
    let mut scene = make_heightfield_scene(UVec2::splat(513), 4.0, compute_rough_height)?;
    scene.camera = make_camera(dvec3(0.0, 900.0, 1100.0), DVec3::ZERO);
    let mut renderer = create_single_sample_renderer(120, 68, ViewMode::Position);
    // Reducing `pixel_error` by 1% selects the same LOD as moving 1% closer, and keeps the pixels comparable.
    let mut last: Option<Picture<f32>> = None;
    let (mut max_motion, mut triangles) = (0.0_f32, Vec::new());
    for step in 0..70 {
        get_landscape_mut(&mut scene).pixel_error = 0.18 * 0.99_f32.powi(step);
        let image = renderer.render_values(&scene)?;
        triangles.push(renderer.stats().triangles);
        for (current, previous) in
            last.iter().flat_map(|last| image.pixels.iter().zip(&last.pixels)).filter(|(a, b)| a[3] * b[3] > 0.0)
        {
            let pixel_size = Vec3::from_slice(current).distance(scene.camera.eye.as_vec3()) / 59.0;
            // Skip pixels that cross a silhouette between frames.
            if (current[2] - previous[2]).abs() < 0.3 * pixel_size {
                max_motion = max_motion.max((current[1] - previous[1]).abs() / pixel_size);
            }
        }
        last = Some(image);
    }
    assert!(
        triangles[69] > 2 * triangles[0] && (1e-3..0.05).contains(&max_motion),
        "{max_motion} px in a step, over {triangles:?}"
    );
    Ok(())
}
