//! Mask rules and triplanar shading, as drawn on both kinds of terrain.

use std::sync::Arc;

use cuesta::glam::{DVec2, DVec3, UVec2, Vec3, Vec4};
use cuesta::image::{GrayImage, Luma, Rgb, RgbImage};
use cuesta::{
    BakedColor, Builtin, Camera, Environment, ExportMesh, FlatLight, Heightmap, Landscape, Maps, Mask, Overlay,
    Patches, Ramp, Renderer, Scene, Shape, Surface, TerrainMaterial, TerrainType, TextureSet, ViewMode, VoxelMesh,
    VoxelVertex, VoxelWorld,
};

use crate::harness::create_single_sample_renderer;

const SIDE: u32 = 64;

/// Renders debug views at one sample per pixel. Background pixels are `None`.
struct ViewRenderer(Renderer);

impl ViewRenderer {
    fn new() -> Self {
        Self(create_single_sample_renderer(SIDE, SIDE, ViewMode::Albedo))
    }

    fn render_view(&mut self, scene: &Scene, view: ViewMode) -> Vec<Option<Vec3>> {
        self.0.settings.view = view;
        let pixels = self.0.render_values(scene).unwrap().pixels;
        pixels.into_iter().map(|pixel| (pixel[3] > 0.0).then_some(Vec4::from(pixel).truncate())).collect()
    }

    /// Renders `view`, and panics unless terrain covers every pixel.
    fn render_terrain(&mut self, scene: &Scene, view: ViewMode) -> Vec<Vec3> {
        self.render_view(scene, view).into_iter().map(|pixel| pixel.expect("terrain must cover every pixel")).collect()
    }

    fn render_weight(&mut self, scene: &Scene, name: &str) -> Vec<f32> {
        self.render_terrain(scene, ViewMode::Weight(name.into())).iter().map(|pixel| pixel.x).collect()
    }
}

fn compute_mean(values: impl ExactSizeIterator<Item = f32>) -> f32 {
    let count = values.len() as f32;
    values.sum::<f32>() / count
}

/// A top-down camera whose view is `width` metres wide at `target`.
fn make_top_down_camera(target: DVec3, width: f64) -> Camera {
    Camera { eye: target + DVec3::Y * width, target, fov: 2.0 * 0.5_f64.atan().to_degrees() }
}

/// A heightfield 1,280 m across, seen from above.
fn make_heightfield_scene(surface: Surface, width: f64, height: fn(DVec2) -> f64) -> Scene {
    let map = Heightmap::from_fn(UVec2::splat(129), DVec2::splat(10.0), |coord| {
        height(10.0 * coord.as_dvec2() - 640.0) as f32
    });
    let (landscape, environment) = (Some(Landscape::new(map.unwrap())), Environment::Flat(FlatLight::default()));
    Scene { camera: make_top_down_camera(DVec3::ZERO, width), landscape, environment, surface, ..Scene::default() }
}

/// A voxel ball of radius 8 at the origin, seen from `direction`.
fn make_sphere_scene(surface: Surface, direction: DVec3) -> Scene {
    let shapes = vec![Shape::sphere(DVec3::ZERO, 8.0)];
    let voxels = Some(VoxelWorld { ground: -500.0, view_distance: 60.0, shapes, ..VoxelWorld::default() });
    let camera = Camera { eye: 30.0 * direction, target: DVec3::ZERO, fov: 33.0 };
    Scene { camera, voxels, environment: Environment::Flat(FlatLight::default()), surface, ..Scene::default() }
}

/// One solid-color terrain type for each entry of `types`, named by its index.
fn make_solid_color_surface(types: impl IntoIterator<Item = (Vec3, Vec<Mask>)>) -> Surface {
    let make_entry = |(id, (color, masks)): (usize, _)| {
        let name = id.to_string();
        (TerrainMaterial::plain(&name, color), TerrainType { masks, ..TerrainType::new(&name, &name) })
    };
    let (materials, types) = types.into_iter().enumerate().map(make_entry).unzip();
    Surface::new(materials, types)
}

fn make_textured_surface(set: TextureSet, size: f32) -> Surface {
    let material =
        TerrainMaterial { size, variation: 0.0, ..TerrainMaterial::new("own", Maps::Textures(Arc::new(set))) };
    Surface::new(vec![material], vec![TerrainType::new("own", "own")])
}

fn smoothstep(from: f32, to: f32, x: f32) -> f32 {
    let t = ((x - from) / (to - from)).clamp(0.0, 1.0);
    t * t * (3.0 - 2.0 * t)
}

#[test]
fn only_weighted_type_is_visible_at_any_weight() {
    let mut renderer = ViewRenderer::new();
    for weight in [1.0, 0.1] {
        let make_entry = |id| match id {
            5 => (Vec3::Y, vec![Mask { weight, ..Mask::default() }]),
            _ => (Vec3::X, vec![Mask { weight: 0.0, ..Mask::default() }]),
        };
        let surface = make_solid_color_surface((0..8).map(make_entry));
        for scene in [
            make_heightfield_scene(surface.clone(), 500.0, |coord| 9.0 * (coord.x / 30.0).sin()),
            make_sphere_scene(surface, DVec3::Z),
        ] {
            for (view, expected) in [(ViewMode::Albedo, Vec3::Y), (ViewMode::Weight("5".into()), Vec3::ONE)] {
                let visible: Vec<_> = renderer.render_view(&scene, view).into_iter().flatten().collect();
                assert!(
                    visible.len() > 1000 && visible.iter().all(|value| value.abs_diff_eq(expected, 0.01)),
                    "{:?}",
                    visible[0]
                );
            }
        }
    }
}

#[test]
fn sphere_blends_top_side_and_bottom_materials_without_seams() {
    let mut surface = make_solid_color_surface([Vec3::X, Vec3::Y, Vec3::Z].map(|color| (color, vec![])));
    surface.types = vec![TerrainType { side: "1".into(), bottom: "2".into(), ..TerrainType::new("ball", "0") }];
    let (mut renderer, scene) = (ViewRenderer::new(), make_sphere_scene(surface, DVec3::new(0.6, 0.0, 0.8)));
    let mut counts = [0; 3];
    for pair in
        renderer.render_view(&scene, ViewMode::Normal).into_iter().zip(renderer.render_view(&scene, ViewMode::Albedo))
    {
        let (Some(normal), Some(albedo)) = pair else { continue };
        assert!((albedo.element_sum() - 1.0).abs() < 0.02, "{albedo}");
        let channel = match normal.y {
            0.83.. => 0,
            -0.43..=0.43 => 1,
            ..=-0.83 => 2,
            _ => continue,
        };
        assert!(albedo[channel] > 0.99, "{albedo} where the normal is {normal}");
        counts[channel] += 1;
    }
    assert!(counts.iter().all(|&count| count > 20), "{counts:?}");
}

#[test]
fn exported_voxel_colors_use_the_shaders_triplanar_weights() {
    let mut surface = make_solid_color_surface([Vec3::X, Vec3::Y, Vec3::Z].map(|color| (color, vec![])));
    surface.types = vec![TerrainType { side: "1".into(), bottom: "2".into(), ..TerrainType::new("ball", "0") }];
    let (mut renderer, scene) = (ViewRenderer::new(), make_sphere_scene(surface, DVec3::new(0.6, 0.0, 0.8)));
    let vertex = renderer.0.voxel_region_mesh(&scene, [DVec3::ZERO, DVec3::splat(10.0)], 0).unwrap().vertices[0];
    let export_color = |normal: Vec3| {
        let vertices = Vec3::AXES.map(|axis| VoxelVertex { position: axis.as_dvec3(), normal, ..vertex }).to_vec();
        let mesh = ExportMesh::from_voxels(VoxelMesh { vertices, triangles: vec![[0, 1, 2]] }, &scene.surface);
        let Some(BakedColor::Vertices(colors)) = mesh.unwrap().color else { panic!("expected vertex colors") };
        colors[0]
    };

    // Top and side materials blend between slopes of 35 and 55 degrees only.
    for (degrees, expected) in
        [(30.0_f32, Vec3::X), (45.0, Vec3::new(0.5, 0.5, 0.0)), (60.0, Vec3::Y), (150.0, Vec3::Z)]
    {
        let actual = export_color(Vec3::new(degrees.to_radians().sin(), degrees.to_radians().cos(), 0.0));
        assert!(actual.abs_diff_eq(expected, 1e-4), "{actual} on a slope of {degrees} degrees, expected {expected}");
    }
    let normals = renderer.render_view(&scene, ViewMode::Normal).into_iter().flatten();
    let albedos: Vec<_> = renderer.render_view(&scene, ViewMode::Albedo).into_iter().flatten().collect();
    assert!(albedos.len() > 1000);
    for (normal, rendered) in normals.zip(albedos) {
        let exported = export_color(normal);
        assert!(exported.abs_diff_eq(rendered, 0.02), "normal {normal}: exported {exported}, rendered {rendered}");
    }
}

#[test]
fn height_scale_does_not_change_masks_or_side_materials() {
    // A 25 degree slope that faces north. Exaggerated 2.5 times it has 49 degrees, and at 0.3 times 8.
    let (sine, tangent) = (25_f32.to_radians().sin(), 25_f32.to_radians().tan());
    let mask = Mask {
        slope: Some(Ramp::Band(20.0, 23.0, 27.0, 30.0)),
        northness: Some(Ramp::Band(sine - 0.1, sine - 0.05, sine + 0.05, sine + 0.1)),
        ..Mask::default()
    };
    let mut surface = make_solid_color_surface([(Vec3::X, vec![Mask::default()]), (Vec3::Y, vec![mask])]);
    surface.types[0].subtract = vec!["1".into()];
    surface.types[1].side = "0".into();
    let ramp =
        Heightmap::from_fn(UVec2::splat(600), DVec2::splat(30.0), |coord| (coord.y as f32 - 299.5) * 30.0 * tangent);
    let mut scene =
        Scene { landscape: Some(Landscape::new(ramp.unwrap())), ..make_heightfield_scene(surface, 1.0, |_| 0.0) };
    let mut renderer = ViewRenderer::new();
    // Materials are evaluated per pixel from 100 m, and baked from 30 km.
    for (height_scale, distance) in [1.0, 2.5, 0.3].into_iter().flat_map(|scale| [(scale, 100.0), (scale, 30e3)]) {
        scene.landscape.as_mut().unwrap().height_scale = height_scale;
        scene.camera = Camera { fov: 20.0, ..make_top_down_camera(DVec3::ZERO, distance) };
        for (view, expected) in [(ViewMode::Albedo, Vec3::Y), (ViewMode::Weight("1".into()), Vec3::ONE)] {
            for actual in renderer.render_terrain(&scene, view.clone()) {
                assert!(
                    actual.abs_diff_eq(expected, 0.01),
                    "{view} is {actual} at scale {height_scale} from {distance} m"
                );
            }
        }
    }
}

#[test]
fn normal_map_orientation_is_consistent_on_all_triplanar_axes() {
    let mut renderer = ViewRenderer::new();
    // Normals tilted 30 degrees toward the right or the top of the texture.
    for (texel, axis) in [([191, 128, 238], 0), ([128, 191, 238], 1)] {
        let surface = make_textured_surface(
            TextureSet { normal: Some(RgbImage::from_pixel(4, 4, Rgb(texel))), ..TextureSet::default() },
            16.0,
        );
        for direction in [DVec3::X, DVec3::NEG_X, DVec3::Y, DVec3::Z, DVec3::NEG_Z] {
            let mut scene = make_sphere_scene(surface.clone(), direction);
            scene.environment =
                Environment::Flat(FlatLight { ambient: Vec3::ZERO, reflections: false, ..FlatLight::default() });
            let tilt_direction = scene.camera.axes()[axis];
            let [facing, averted] = [1.0, -1.0].map(|sign| {
                scene.sun.direction = (direction + sign * 0.577 * tilt_direction).as_vec3();
                renderer.render_view(&scene, ViewMode::Lit)[(SIDE * SIDE / 2 + SIDE / 2) as usize].unwrap().x
            });
            // Lambert: the sun is along the tilted normal, then 60 degrees from it.
            assert!((averted / facing - 0.5).abs() < 0.1, "from {direction}, axis {axis}: {averted} / {facing}");
        }
    }
}

#[test]
fn ramps_multiply_masks_add_and_types_subtract() {
    let masks = vec![
        Mask { height: Some(Ramp::Band(5.0, 20.0, 30.0, 60.0)), slope: Some(Ramp::Step(30.0, 5.0)), ..Mask::default() },
        Mask { weight: 0.4, northness: Some(Ramp::Step(0.0, 0.3)), ..Mask::default() },
    ];
    let mut surface = make_solid_color_surface([(Vec3::X, vec![Mask::default()]), (Vec3::Y, masks)]);
    surface.types[0].subtract = vec!["1".into()];
    let (mut renderer, scene) =
        (ViewRenderer::new(), make_heightfield_scene(surface, 900.0, |coord| coord.length_squared() / 3000.0));
    let (positions, normals) =
        (renderer.render_terrain(&scene, ViewMode::Position), renderer.render_terrain(&scene, ViewMode::Normal));
    for ((position, normal), weight) in positions.into_iter().zip(normals).zip(renderer.render_weight(&scene, "1")) {
        let band = smoothstep(5.0, 20.0, position.y) * smoothstep(60.0, 30.0, position.y);
        let sum =
            band * smoothstep(30.0, 5.0, normal.y.min(1.0).acos().to_degrees()) + 0.4 * smoothstep(0.0, 0.3, -normal.z);
        // The tolerance covers the LOD error between the mesh and the heights that the masks sample.
        assert!((weight - sum.min(1.0)).abs() < 0.06, "{weight} at {position}, expected {sum}");
    }
}

#[test]
fn msaa_does_not_extrapolate_mask_inputs_at_triangle_edges() {
    let high = vec![Mask { height: Some(Ramp::Step(1.0, 2.0)), ..Mask::default() }];
    let mut scene =
        make_heightfield_scene(make_solid_color_surface([(Vec3::X, vec![]), (Vec3::Y, high)]), 0.0, |_| 0.0);
    scene.camera = Camera { eye: DVec3::new(0.0, 400.0, 700.0), target: DVec3::ZERO, fov: 25.0 };
    let mut renderer = ViewRenderer::new();
    renderer.0.settings.msaa = 4;
    assert!(renderer.render_weight(&scene, "1").iter().all(|&weight| weight == 0.0));
}

#[test]
fn baked_albedo_matches_masks_and_updates_after_edits() {
    let above_zero = vec![Mask { height: Some(Ramp::Step(-1.0, 1.0)), ..Mask::default() }];
    let mut surface = make_solid_color_surface([(Vec3::X, vec![Mask::default()]), (Vec3::Y, above_zero)]);
    surface.types[0].subtract = vec!["1".into()];
    // Cells of 30 m, each well under a pixel wide.
    let map = Heightmap::from_fn(UVec2::splat(600), DVec2::splat(30.0), |coord| coord.x as f32 - 299.5).unwrap();
    let mut scene = Scene { landscape: Some(Landscape::new(map)), ..make_heightfield_scene(surface, 15e3, |_| 0.0) };
    let mut renderer = ViewRenderer::new();
    let mut assert_albedo = |scene: &Scene, [west, east]: [Vec3; 2]| {
        for (index, albedo) in (0..).zip(renderer.render_terrain(scene, ViewMode::Albedo)) {
            let column = index % SIDE;
            assert!(
                (29..35).contains(&column) || albedo.abs_diff_eq(if column < 32 { west } else { east }, 0.01),
                "{albedo}"
            );
        }
    };
    assert_albedo(&scene, [Vec3::X, Vec3::Y]);
    scene.surface.materials[1].tint = Vec3::Z;
    assert_albedo(&scene, [Vec3::X, Vec3::Z]);
    let map = &mut scene.landscape.as_mut().unwrap().heightmap;
    map.write(UVec2::ZERO, UVec2::new(300, 600), &vec![50.0; 300 * 600]).unwrap();
    assert_albedo(&scene, [Vec3::Z, Vec3::Z]);
}

#[test]
fn patch_coverage_matches_requested_fraction() {
    let mut renderer = ViewRenderer::new();
    renderer.0.settings.size = UVec2::splat(256);
    // Pixels are 4.7 m wide, so these sizes read the noise at mip levels of about 1, 2, 3 and 3.5.
    for (size, cover) in
        [70.0, 35.0, 19.0, 13.0].into_iter().flat_map(|size| [0.15, 0.5, 0.8].map(|cover| (size, cover)))
    {
        let patches = Some(Patches { size, cover, softness: 0.05, seed: 1 });
        let mut surface = make_solid_color_surface([
            (Vec3::X, vec![Mask::default()]),
            (Vec3::Y, vec![Mask { patches, ..Mask::default() }]),
        ]);
        surface.types[0].subtract = vec!["1".into()];
        let covered =
            compute_mean(renderer.render_weight(&make_heightfield_scene(surface, 1200.0, |_| 0.0), "1").into_iter());
        assert!((covered - cover).abs() < 0.04, "patches of {size} m cover {covered}, expected {cover}");
    }
}

#[test]
fn blend_of_sixteen_types_is_continuous() {
    let mut rng = fastrand::Rng::with_seed(1);
    let make_entry = |seed| {
        let patches = Some(Patches { size: 4000.0, cover: 0.5, softness: 2.0, seed });
        let height = Some(Ramp::Band(-9.0, rng.f32() * 2.0 - 1.0, 1.0, 2.0 + 8.0 * rng.f32()));
        (Vec3::new(rng.f32(), rng.f32(), rng.f32()), vec![Mask { patches, height, ..Mask::default() }])
    };
    let mut scene =
        make_heightfield_scene(make_solid_color_surface((0..16).map(make_entry)), 100.0, |coord| 0.04 * coord.x);
    let mut renderer = ViewRenderer::new();
    // Differences between adjacent pixels scale with pixel size if the blend is continuous, and not at a discontinuity.
    let [coarse, fine] = [SIDE, 8 * SIDE].map(|width| {
        renderer.0.settings.size = UVec2::new(width, width / 8);
        scene.camera = make_top_down_camera(DVec3::ZERO, 12.0);
        let albedo = renderer.render_terrain(&scene, ViewMode::Albedo);
        let steps = albedo.chunks(width as usize).flat_map(|row| row.windows(2).map(|pair| pair[0].distance(pair[1])));
        steps.fold(0.0, f32::max)
    });
    assert!(coarse > 0.02 && fine < 0.5 * coarse, "{coarse}, then {fine}");
}

#[test]
fn height_blend_favors_the_higher_texel() {
    let height = Some(GrayImage::from_fn(64, 64, |x, _| Luma([if x < 32 { 255 } else { 0 }])));
    let color = Some(RgbImage::from_fn(32, 32, |x, _| Rgb(if x < 16 { [255, 0, 0] } else { [0, 0, 255] })));
    let mut surface = make_textured_surface(TextureSet { color, height, ..TextureSet::default() }, 2.0);
    surface.materials.push(TerrainMaterial::plain("green", Vec3::Y));
    surface.types.push(TerrainType::new("green", "green"));
    surface.types.iter_mut().for_each(|kind| kind.masks = vec![Mask::default()]);
    let albedo = ViewRenderer::new().render_terrain(&make_heightfield_scene(surface, 4.0, |_| 0.0), ViewMode::Albedo);
    let [high, low] = [0, 2].map(|channel| compute_mean(albedo.iter().map(|color| color[channel])));
    assert!(high > 0.35 && low < 0.08, "{high} of the high stripes, {low} of the low");
}

#[test]
fn builtin_materials_have_declared_mean_albedo_and_variation() {
    let mut renderer = ViewRenderer::new();
    for (name, kind) in Builtin::ALL {
        let material = TerrainMaterial { variation: 0.0, ..TerrainMaterial::new(name, Maps::Builtin(kind)) };
        let surface = Surface::new(vec![material], vec![TerrainType::new(name, name)]);
        let albedo = renderer.render_terrain(&make_heightfield_scene(surface, 2.0, |_| 0.0), ViewMode::Albedo);
        let average = albedo.iter().sum::<Vec3>() / albedo.len() as f32;
        assert!((average / kind.albedo()).abs_diff_eq(Vec3::ONE, 0.15), "{name}: {average}");
        assert!(albedo.iter().any(|color| (color.y / average.y - 1.0).abs() > 0.005), "{name} has uniform albedo");
    }
}

#[test]
fn texture_detail_is_preserved_10_000_km_from_origin() {
    let mut renderer = ViewRenderer::new();
    let [near, far] = [0.0, 1e7].map(|x| {
        let voxels = Some(VoxelWorld { view_distance: 20.0, ..VoxelWorld::default() });
        let surface = Surface::new(vec![], vec![TerrainType::new("gravel", "gravel")]);
        let scene =
            Scene { camera: make_top_down_camera(DVec3::new(x, 0.0, -x), 1.0), voxels, surface, ..Scene::default() };
        let albedo = renderer.render_terrain(&scene, ViewMode::Albedo);
        let steps: Vec<_> = albedo.windows(2).map(|pair| (pair[0].y / pair[1].y).ln().abs()).collect();
        // An f32 position would be quantized to 1 m here, making adjacent pixels equal.
        assert!(steps.iter().filter(|&&step| step == 0.0).count() < steps.len() / 10);
        compute_mean(steps.into_iter())
    });
    assert!(near > 0.05 && (far / near - 1.0).abs() < 0.25, "{near} at the origin, {far} far out");
}

#[test]
fn draped_image_is_oriented_north_up() {
    let image =
        RgbImage::from_fn(64, 32, |x, y| Rgb([if x < 32 { 0 } else { 255 }, if y < 16 { 0 } else { 255 }, 188]));
    let surface =
        Surface { overlay: Some(Overlay::Picture(image.into())), ..make_solid_color_surface([(Vec3::ONE, vec![])]) };
    let (mut renderer, scene) = (ViewRenderer::new(), make_heightfield_scene(surface, 1200.0, |_| 0.0));
    for (position, albedo) in renderer
        .render_terrain(&scene, ViewMode::Position)
        .into_iter()
        .zip(renderer.render_terrain(&scene, ViewMode::Albedo))
    {
        let expected = Vec3::new(f32::from(position.x > 0.0), f32::from(position.z > 0.0), 0.5);
        assert!(
            position.x.abs().min(position.z.abs()) < 60.0 || albedo.abs_diff_eq(expected, 0.02),
            "{albedo} at {position}"
        );
    }
}

#[test]
fn map_overlay_colors_and_contours_match_heights() {
    let overlay = Some(Overlay::Map { colors: vec![Vec3::X, Vec3::Y], contour_interval: Some(20.0) });
    let surface = Surface { overlay, ..make_solid_color_surface([(Vec3::ONE, vec![])]) };
    let (mut renderer, scene) = (ViewRenderer::new(), make_heightfield_scene(surface, 1000.0, |coord| 0.1 * coord.x));
    let mut contour_pixel_count = 0;
    for (position, albedo) in renderer
        .render_terrain(&scene, ViewMode::Position)
        .into_iter()
        .zip(renderer.render_terrain(&scene, ViewMode::Albedo))
    {
        let (fraction, contour_distance) =
            (0.5 + position.y / 128.0, (position.y - 20.0 * (position.y / 20.0).round()).abs());
        if contour_distance > 3.0 {
            assert!(albedo.abs_diff_eq(Vec3::new(1.0 - fraction, fraction, 0.0), 0.02), "{albedo} at {position}");
        } else if contour_distance < 0.5 {
            assert!(albedo.x + albedo.y < 0.75, "{albedo} at {position}");
            contour_pixel_count += 1;
        }
    }
    assert!(contour_pixel_count >= SIDE);
}

#[test]
fn preview_selects_material_or_type_by_name() {
    let meadow = Scene::meadow();
    assert_eq!(meadow.preview("grass").unwrap().surface.types[0].side, meadow.surface.types[0].side);
    assert!(meadow.preview("snoww").unwrap_err().to_string().contains("did you mean `snow`?"));
    let visible: Vec<_> = ViewRenderer::new()
        .render_view(&meadow.preview("snow").unwrap(), ViewMode::Albedo)
        .into_iter()
        .flatten()
        .collect();
    assert!(visible.len() > 1000 && visible.iter().all(|albedo| albedo.min_element() > 0.6));
}
