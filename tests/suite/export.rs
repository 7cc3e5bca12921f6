//! Mesh export, checked against the source samples.

use std::collections::{HashMap, HashSet};
use std::path::Path;

use cuesta::glam::{DVec2, DVec3, UVec2, Vec2, Vec3, Vec3Swizzles};
use cuesta::image::{GrayImage, RgbImage};
use cuesta::{BakedColor, ExportMesh, Heightmap, Landscape, Simplification};
use serde_json::Value;

use crate::harness::{create_command, get_stderr};

fn make_landscape(size: [u32; 2], get_height: impl Fn(UVec2) -> f32 + Send + Sync) -> Landscape {
    Landscape::new(Heightmap::from_fn(size.into(), DVec2::new(2.0, 3.0), get_height).unwrap())
}

fn hash_to_unit(coord: UVec2, seed: u64) -> f32 {
    fastrand::Rng::with_seed(u64::from(coord.x) << 40 ^ u64::from(coord.y) << 20 ^ seed).f32()
}

fn compute_hill_height(coord: UVec2) -> f32 {
    let (x, y) = (coord.x as f32, coord.y as f32);
    40.0 * (x / 13.0).sin() * (y / 9.0).cos() + 9.0 * ((x + 2.0 * y) / 5.0).sin().abs() + hash_to_unit(coord, 0)
}

/// Hills with a circular nodata region, and nodata samples dense enough to produce non-manifold vertices.
fn make_landscape_with_nodata(seed: u64) -> Landscape {
    let is_nodata = |coord: UVec2| {
        coord.as_vec2().distance([30.0, 12.0].into()) < 7.0 || (coord.x < 20 && hash_to_unit(coord, seed) < 0.2)
    };
    make_landscape([47, 31], |coord| if is_nodata(coord) { f32::NAN } else { compute_hill_height(coord) })
}

fn iter_triangles(mesh: &ExportMesh) -> impl Iterator<Item = [DVec3; 3]> {
    mesh.triangles.iter().map(|triangle| triangle.map(|index| mesh.origin + mesh.positions[index as usize].as_dvec3()))
}

/// Height of `mesh` at `coord`, by brute-force search of its triangles.
fn find_mesh_height(mesh: &ExportMesh, coord: DVec2) -> Option<f64> {
    iter_triangles(mesh).find_map(|[a, b, c]| {
        let weights = DVec3::from([[b, c], [c, a], [a, b]].map(|[p, q]| (q.xz() - coord).perp_dot(p.xz() - coord)));
        (weights.min_element() >= 0.0).then(|| weights.dot(DVec3::new(a.y, b.y, c.y)) / weights.element_sum())
    })
}

fn iter_sample_coords(landscape: &Landscape) -> impl Iterator<Item = UVec2> {
    let size = landscape.heightmap.size();
    (0..size.y).flat_map(move |y| (0..size.x).map(move |x| UVec2::new(x, y)))
}

fn simplify_landscape(landscape: &Landscape, max_error: f64) -> ExportMesh {
    ExportMesh::from_landscape(landscape, &Simplification::within(max_error)).unwrap()
}

/// Asserts that the mesh is watertight and consistently oriented, and returns its signed volume.
fn compute_watertight_volume(triangles: &[[Vec3; 3]]) -> f64 {
    let mut edges = HashSet::new();
    for [a, b, c] in triangles.iter().map(|triangle| triangle.map(|corner| corner.to_array().map(f32::to_bits))) {
        assert!([[a, b], [b, c], [c, a]].into_iter().all(|edge| edges.insert(edge)), "duplicate directed edge");
    }
    assert!(edges.iter().all(|&[from, to]| from != to && edges.contains(&[to, from])), "mesh has a boundary edge");
    triangles.iter().map(|[a, b, c]| a.as_dvec3().dot(b.as_dvec3().cross(c.as_dvec3())) / 6.0).sum()
}

fn save_to_bytes(mesh: &ExportMesh, name: &str) -> Vec<u8> {
    let directory = tempfile::tempdir().unwrap();
    mesh.save(directory.path().join(name)).unwrap();
    std::fs::read(directory.path().join(name)).unwrap()
}

fn parse_stl(file: &[u8]) -> Vec<[Vec3; 3]> {
    assert_eq!(file.len(), 84 + 50 * bytemuck::pod_read_unaligned::<u32>(&file[80..84]) as usize);
    file[84..].chunks(50).map(|record| bytemuck::pod_read_unaligned(&record[12..48])).collect()
}

struct Glb {
    json: Value,
    binary: Vec<u8>,
}

impl Glb {
    fn parse(file: &[u8]) -> Self {
        let [magic, version, total, text]: [u32; 4] = bytemuck::pod_read_unaligned(&file[..16]);
        assert_eq!((&magic.to_le_bytes(), version, total as usize, text % 4), (b"glTF", 2, file.len(), 0));
        let (json, binary) = file[20..].split_at(text as usize);
        Self { json: serde_json::from_slice(json).unwrap(), binary: binary[8..].to_vec() }
    }

    fn get_buffer_view(&self, owner: &Value) -> &[u8] {
        let to_usize = |value: &Value| value.as_u64().unwrap() as usize;
        let view = &self.json["bufferViews"][to_usize(&owner["bufferView"])];
        &self.binary[to_usize(&view["byteOffset"])..][..to_usize(&view["byteLength"])]
    }

    fn read_accessor<T: bytemuck::Pod>(&self, name: &str) -> Vec<T> {
        let accessor = self.json.pointer(&format!("/meshes/0/primitives/0/{name}")).unwrap().as_u64().unwrap();
        bytemuck::pod_collect_to_vec(self.get_buffer_view(&self.json["accessors"][accessor as usize]))
    }
}

#[test]
fn simplified_mesh_is_within_max_error_at_every_sample() {
    let mut scaled = make_landscape([53, 29], compute_hill_height);
    (scaled.height_scale, scaled.origin) = (2.5, DVec3::new(1e7, -40.0, 3e6));
    let spike = make_landscape([40, 40], |coord| if coord == UVec2::new(17, 23) { 500.0 } else { 0.0 });
    for landscape in [
        scaled,
        spike,
        make_landscape([2, 300], compute_hill_height),
        make_landscape([21, 17], |coord| 9.0 * hash_to_unit(coord, 1)),
    ] {
        let mut counts = Vec::new();
        for max_error in [0.0, 0.5, 3.0, 20.0] {
            let mesh = simplify_landscape(&landscape, max_error);
            for sample in iter_sample_coords(&landscape).map(|coord| landscape.position(coord).unwrap()) {
                let error =
                    (find_mesh_height(&mesh, sample.xz()).expect("the mesh must cover every sample") - sample.y).abs();
                assert!(error <= max_error + 1e-4, "{error} m at {sample}");
            }
            assert!(mesh.normals.iter().all(|normal| normal.is_normalized() && normal.y > 0.0));
            counts.push(mesh.triangles.len());
        }
        assert!(counts.is_sorted_by(|a, b| a >= b), "{counts:?}");
    }
}

#[test]
fn planar_terrain_simplifies_to_minimal_triangle_count() {
    let plane = simplify_landscape(&make_landscape([300, 130], |coord| coord.x as f32), 0.0);
    assert_eq!(plane.triangles.len(), 2);
    assert!(plane.normals.iter().all(|normal| normal.abs_diff_eq(Vec3::new(-0.4472, 0.8944, 0.0), 1e-4)));
    assert_eq!(simplify_landscape(&make_landscape([900, 800], |coord| coord.y as f32), 0.0).triangles.len(), 2);
    assert!(
        simplify_landscape(&make_landscape([101, 101], |coord| (coord.x as f32 - 37.0).abs()), 0.01).triangles.len()
            <= 8
    );
}

#[test]
fn export_and_queries_use_the_same_cell_diagonal() {
    let saddle = make_landscape([2, 2], |coord| if coord.x == coord.y { 1.0 } else { -1.0 });
    for landscape in [saddle, make_landscape([9, 7], |coord| 50.0 * hash_to_unit(coord, 2))] {
        let mesh = simplify_landscape(&landscape, 0.0);
        for cell in iter_sample_coords(&landscape).filter(|coord| coord.min_element() > 0) {
            let center = landscape.to_world(cell.as_dvec2() - 0.5);
            assert!(
                (find_mesh_height(&mesh, center).unwrap() - landscape.height(center.x, center.y).unwrap()).abs() < 1e-3
            );
        }
    }
}

#[test]
fn simplification_preserves_nodata_boundaries() {
    for landscape in (1..5).map(make_landscape_with_nodata) {
        let mesh = simplify_landscape(&landscape, 4.0);
        for cell in iter_sample_coords(&landscape) {
            for coord in [0.25, 0.75].map(|fraction| landscape.to_world(cell.as_dvec2() + fraction)) {
                assert_eq!(
                    find_mesh_height(&mesh, coord).is_some(),
                    landscape.height(coord.x, coord.y).is_some(),
                    "{cell}"
                );
            }
            if let Some(actual) = find_mesh_height(&mesh, landscape.to_world(cell.as_dvec2())) {
                assert!((actual - landscape.position(cell).unwrap().y).abs() <= 4.0001);
            }
        }
    }
}

#[test]
fn solid_export_is_watertight_around_nodata() {
    let solid = Simplification { solid: true, ..Simplification::within(1.0) };
    for landscape in (1..30)
        .map(make_landscape_with_nodata)
        .chain([make_landscape([2, 2], compute_hill_height), make_landscape([60, 45], compute_hill_height)])
    {
        let mesh = ExportMesh::from_landscape(&landscape, &solid).unwrap();
        let base_height = mesh.positions.iter().fold(f64::INFINITY, |low, position| low.min(position.y.into()));
        let compute_prism_volume =
            |[a, b, c]: [DVec3; 3]| (b - a).cross(c - a).y / 2.0 * ((a.y + b.y + c.y) / 3.0 - base_height);
        let expected: f64 = iter_triangles(&simplify_landscape(&landscape, 1.0)).map(compute_prism_volume).sum();
        let volume = compute_watertight_volume(&parse_stl(&save_to_bytes(&mesh, "solid.STL")));
        assert!(expected > 0.0 && (volume / expected - 1.0).abs() < 1e-3, "{volume}, expected {expected}");
    }
}

/// Large maps are simplified in blocks, here 3 x 2. Nodata lies on block seams and around a corner shared by four
/// blocks.
#[test]
fn block_seams_are_watertight_and_within_max_error() {
    let is_nodata = |coord: UVec2| {
        coord.as_vec2().distance([267.0, 195.0].into()) < 9.0
            || (coord.x.abs_diff(533) < 4 && hash_to_unit(coord, 7) < 0.1)
    };
    for has_holes in [false, true] {
        let landscape = make_landscape([801, 391], |coord| {
            if has_holes && is_nodata(coord) { f32::NAN } else { compute_hill_height(coord) }
        });
        let solid =
            ExportMesh::from_landscape(&landscape, &Simplification { solid: true, ..Simplification::within(6.0) });
        compute_watertight_volume(&parse_stl(&save_to_bytes(&solid.unwrap(), "solid.stl")));

        let mut area = 0.0;
        for triangle in iter_triangles(&simplify_landscape(&landscape, 6.0)) {
            let [a, b, c] = triangle.map(|corner| landscape.to_samples(corner.xz()).round());
            let (low, high) = (a.min(b).min(c).as_uvec2(), a.max(b).max(c).as_uvec2());
            area += (c - a).perp_dot(b - a);
            for coord in (low.y..=high.y).flat_map(|y| (low.x..=high.x).map(move |x| UVec2::new(x, y))) {
                let compute_weight = |[p, q]: [DVec2; 2]| (q - coord.as_dvec2()).perp_dot(p - coord.as_dvec2());
                let weights = DVec3::from([[b, c], [c, a], [a, b]].map(compute_weight));
                if weights.min_element() >= 0.0 {
                    let actual = weights.dot(triangle.map(|corner| corner.y).into()) / weights.element_sum();
                    assert!(
                        (actual - landscape.position(coord).expect("no triangle may cover nodata").y).abs() <= 6.0001,
                        "{coord}"
                    );
                }
            }
        }
        let triangle_probes = iter_sample_coords(&landscape)
            .flat_map(|cell| [0.25, 0.75].map(|fraction| landscape.to_world(cell.as_dvec2() + fraction)));
        assert_eq!(area, triangle_probes.filter(|coord| landscape.height(coord.x, coord.y).is_some()).count() as f64);
    }
}

#[test]
fn exported_region_keeps_world_coordinates() {
    let landscape = make_landscape([41, 41], compute_hill_height);
    let export_region = |a: [f64; 2], b: [f64; 2]| {
        ExportMesh::from_landscape(
            &landscape,
            &Simplification { region: Some([a.into(), b.into()]), ..Simplification::within(0.0) },
        )
    };
    let mesh = export_region([10.0, 500.0], [-5.0, 9.0]).unwrap();
    let (low, high) = mesh.positions.iter().fold((Vec3::MAX, Vec3::MIN), |(low, high), &p| (low.min(p), high.max(p)));
    assert_eq!([low.x, high.x, low.z, high.z], [-4.0, 10.0, 9.0, 60.0]);
    assert!(
        (find_mesh_height(&mesh, DVec2::new(2.0, 30.0)).unwrap() - landscape.height(2.0, 30.0).unwrap()).abs() < 1e-4
    );
    assert!(export_region([900.0, 0.0], [950.0, 9.0]).is_err() && export_region([f64::NAN, 0.0], [9.0, 9.0]).is_err());
}

#[test]
fn glb_and_obj_files_round_trip_the_mesh() {
    let mut mesh = simplify_landscape(&make_landscape_with_nodata(1), 2.0);
    mesh.origin = DVec3::new(1e7, 0.5, -3.0);
    mesh.color = Some(BakedColor::Vertices(mesh.normals.iter().map(|normal| normal.abs()).collect()));

    let glb = Glb::parse(&save_to_bytes(&mesh, "land.glb"));
    let read = ExportMesh {
        origin: serde_json::from_value(glb.json["nodes"][0]["translation"].clone()).unwrap(),
        positions: glb.read_accessor("attributes/POSITION"),
        normals: glb.read_accessor("attributes/NORMAL"),
        triangles: glb.read_accessor("indices"),
        color: Some(BakedColor::Vertices(glb.read_accessor("attributes/COLOR_0"))),
    };
    assert_eq!(read, mesh);

    let mut lines: HashMap<&str, Vec<Vec<f64>>> = HashMap::new();
    let obj = String::from_utf8(save_to_bytes(&mesh, "land.obj")).unwrap();
    for (kind, rest) in obj.lines().filter_map(|line| line.split_once(' ')) {
        let numbers = rest.split(' ').filter_map(|word| word.split('/').next()?.parse().ok());
        lines.entry(kind).or_default().push(numbers.collect());
    }
    let face = |face: &Vec<f64>| [0, 1, 2].map(|corner| DVec3::from_slice(&lines["v"][face[corner] as usize - 1]));
    assert!(lines["f"].iter().map(face).eq(iter_triangles(&mesh)) && lines["vn"].len() == lines["v"].len());
}

#[test]
fn invalid_export_is_rejected_and_preserves_existing_file() {
    let landscape = make_landscape([5, 5], compute_hill_height);
    for max_error in [-1.0, f64::NAN] {
        assert!(ExportMesh::from_landscape(&landscape, &Simplification::within(max_error)).is_err());
    }
    let isolated_columns = make_landscape([5, 5], |coord| if coord.x % 2 == 0 { 1.0 } else { f32::NAN });
    assert!(ExportMesh::from_landscape(&isolated_columns, &Simplification::within(1.0)).is_err());

    let (directory, mut mesh) = (tempfile::tempdir().unwrap(), simplify_landscape(&landscape, 1.0));
    assert!(mesh.save(directory.path().join("land.fbx")).unwrap_err().to_string().contains(".glb, .obj or .stl"));
    let path = directory.path().join("land.stl");
    std::fs::write(&path, "old").unwrap();
    mesh.triangles[0][0] = u32::MAX;
    assert!(mesh.save(&path).is_err() && std::fs::read(&path).unwrap() == b"old");
}

/// Triangle count from recursively bisecting the right triangle with hypotenuse `a`-`b`, as in Mapbox's Martini (RTIN)
/// but without its crack-preventing splits. This is a lower bound on Martini's count.
fn count_bisection_triangles([a, b, c]: [UVec2; 3], max_error: f32) -> usize {
    if (a + b) % 2 != UVec2::ZERO {
        return 1;
    }
    let middle = (a + b) / 2;
    let halves =
        count_bisection_triangles([c, a, middle], max_error) + count_bisection_triangles([b, c, middle], max_error);
    if halves == 2
        && ((compute_hill_height(a) + compute_hill_height(b)) / 2.0 - compute_hill_height(middle)).abs() <= max_error
    {
        1
    } else {
        halves
    }
}

#[test]
fn simplification_uses_fewer_triangles_than_martini() {
    let (landscape, [a, b, c, d]) =
        (make_landscape([129, 129], compute_hill_height), [[0, 0], [128, 128], [128, 0], [0, 128]].map(UVec2::from));
    for max_error in [0.5, 2.0, 8.0, 20.0] {
        let martini_count =
            count_bisection_triangles([a, b, c], max_error) + count_bisection_triangles([b, a, d], max_error);
        let triangle_count = simplify_landscape(&landscape, max_error.into()).triangles.len();
        assert!(
            4 * triangle_count < 3 * martini_count,
            "{triangle_count} triangles, Martini has {martini_count} at {max_error} m"
        );
    }
}

/// Runs `cuesta export` in `directory`, and returns the contents of the output file `name`.
fn run_export(directory: &Path, arguments: &str, name: &str) -> Vec<u8> {
    let output =
        create_command(&format!("export {arguments} --validate -o {name}")).current_dir(directory).output().unwrap();
    assert!(output.status.success(), "{}", get_stderr(&output));
    std::fs::read(directory.join(name)).unwrap()
}

/// A directory with `map.png` (65 x 33 samples) and `drape.png`, whose red increases eastward and green southward.
fn create_map_directory() -> tempfile::TempDir {
    let directory = tempfile::tempdir().unwrap();
    let map = GrayImage::from_fn(65, 33, |x, y| [(128.0 + 2.0 * compute_hill_height(UVec2::new(x, y))) as u8].into());
    map.save(directory.path().join("map.png")).unwrap();
    RgbImage::from_fn(200, 200, |x, y| [x as u8, y as u8, 90].into()).save(directory.path().join("drape.png")).unwrap();
    directory
}

#[test]
fn export_command_bakes_color_at_matching_uvs() {
    let arguments = "map.png --spacing 10 --height-range 0,300 --texture drape.png --max-error 3";
    let glb = Glb::parse(&run_export(create_map_directory().path(), arguments, "map.glb"));
    let texture = cuesta::image::load_from_memory(glb.get_buffer_view(&glb.json["images"][0])).unwrap().into_rgb8();
    let uvs: Vec<Vec2> = glb.read_accessor("attributes/TEXCOORD_0");
    assert!(uvs.len() > 100);
    for (position, uv) in glb.read_accessor::<Vec3>("attributes/POSITION").into_iter().zip(uvs) {
        let actual =
            cuesta::image::imageops::sample_bilinear(&texture, uv.x, uv.y).expect("UV must be within the texture");
        let expected = Vec3::new(100.0 + position.x / 3.2, 100.0 + position.z / 1.6, 90.0);
        assert!(Vec3::from(actual.0.map(f32::from)).abs_diff_eq(expected, 6.0), "{actual:?} at {position}");
    }
}

#[test]
fn export_command_writes_y_up_and_z_up_solids() {
    let (directory, arguments) = (create_map_directory(), "map.png --spacing 10 --height-range 0,300 --height-scale 2");
    let y_up = parse_stl(&run_export(directory.path(), arguments, "y.stl"));
    let z_up = parse_stl(&run_export(directory.path(), &format!("{arguments} --z-up"), "z.stl"));
    assert!(compute_watertight_volume(&y_up) > 0.0 && compute_watertight_volume(&z_up) > 0.0);
    assert!(y_up.as_flattened().iter().map(|coord| Vec3::new(coord.x, -coord.z, coord.y)).eq(z_up.into_flattened()));
    assert!(y_up.as_flattened().iter().any(|coord| coord.y > 450.0));
}

#[test]
fn exported_voxel_region_is_watertight() {
    // A sphere that spans eight chunks, with its cap clipped by the region.
    let (directory, radius, cap) = (tempfile::tempdir().unwrap(), 20.0, 8.0);
    let scene = "version = 1\n[voxels]\nground = -500\n[[voxels.shapes]]\ncentre = [0.3, 0.2, 0.1]\nradius = 20\n";
    std::fs::write(directory.path().join("ball.toml"), scene).unwrap();
    let arguments = "ball.toml --region -30,-30,-30,30,12.2,30";
    let volume = compute_watertight_volume(&parse_stl(&run_export(directory.path(), arguments, "ball.stl")));
    let expected = std::f64::consts::PI / 3.0 * (4.0 * radius * radius * radius - cap * cap * (3.0 * radius - cap));
    assert!((volume / expected - 1.0).abs() < 0.01, "{volume}, expected {expected}");

    let glb = Glb::parse(&run_export(directory.path(), arguments, "ball.glb"));
    let colors: Vec<Vec3> = glb.read_accessor("attributes/COLOR_0");
    assert!(
        colors.len() == glb.read_accessor::<Vec3>("attributes/NORMAL").len()
            && colors.iter().all(|color| color.y > 0.0)
    );
}

#[test]
fn voxel_export_splits_non_manifold_vertices() {
    let directory = tempfile::tempdir().unwrap();
    let scene = "version = 1\n[voxels]\nlumps = { amplitude = 12, noise = { wavelength = 4, octaves = 1 } }\n";
    std::fs::write(directory.path().join("froth.toml"), scene).unwrap();
    let triangles = parse_stl(&run_export(directory.path(), "froth.toml --region 1,-15,1,30,15,30", "froth.stl"));
    assert!((0.4..0.6).contains(&(compute_watertight_volume(&triangles) / (29.0 * 30.0 * 29.0))));
}

#[test]
fn export_command_rejects_invalid_options_and_scenes_without_terrain() {
    for (arguments, status) in [
        ("mountains -o a.fbx", 2),
        ("mountains -o a.obj --max-error -1", 2),
        ("meadow -o a.obj --region 0,0,0,9,9", 2),
        ("exhibit -o a.obj", 1),
        ("map.png -o a.obj --region 1e6,0,0,2e6,9,9", 1),
    ] {
        let directory = create_map_directory();
        let output = create_command(&format!("export {arguments}")).current_dir(&directory).output().unwrap();
        assert_eq!(output.status.code(), Some(status), "{arguments}: {}", get_stderr(&output));
        assert!(!directory.path().join("a.obj").exists());
    }
}

#[test]
fn metallic_material_bakes_its_base_color_at_planetary_scale() {
    let directory = create_map_directory();
    let scene = "version = 1
        heightfield = { files = ['map.png'], read = { spacing = [1e6, 1e6], height_range = [0, 300] } }
        materials = [{ name = 'gold', color = [1, 0.5, 0], metallic = 1, variation = 0 }]
        types = [{ name = 'gold' }]";
    std::fs::write(directory.path().join("gold.toml"), scene).unwrap();
    let glb = Glb::parse(&run_export(directory.path(), "gold.toml --color-size 32", "gold.glb"));
    let texture = cuesta::image::load_from_memory(glb.get_buffer_view(&glb.json["images"][0])).unwrap().into_rgb8();
    assert!(texture.pixels().all(|pixel| pixel[0] > 245 && pixel[1].abs_diff(188) < 8), "{:?}", texture[(9, 9)]);
}

/// Exports `heights`, 1 m apart, with the default error. Returns that error and the number of triangles.
fn export_with_default_error(side: u32, get_height: impl Fn(UVec2) -> f32, options: &str) -> (f64, usize) {
    let directory = tempfile::tempdir().unwrap();
    let heights = (0..side * side).map(|index| get_height(UVec2::new(index % side, index / side)));
    std::fs::write(directory.path().join("map.r32"), heights.flat_map(f32::to_le_bytes).collect::<Vec<_>>()).unwrap();
    let arguments = "export map.r32 --little-endian --spacing 1 --z-units metres --color-size 0 -o a.glb";
    let output = create_command(&format!("{arguments} {options}")).current_dir(&directory).output().unwrap();
    let message = get_stderr(&output);
    assert!(output.status.success(), "{message}");
    let get_word_after = |prefix: &str| message.split_once(prefix).unwrap().1.split_whitespace().next().unwrap();
    (get_word_after("chose --max-error ").parse().unwrap(), get_word_after("wrote ").parse().unwrap())
}

#[test]
fn default_error_follows_the_relief_of_the_region() {
    // A ramp of 0.5 m per metre, and a peak outside the region.
    let get_height = |sample: UVec2| if sample == UVec2::ZERO { 3000.0 } else { 0.5 * sample.x as f32 };
    assert_eq!(export_with_default_error(101, get_height, "--region -10,0,-10,10,0,10"), (10.0 / 500.0, 2));
    assert_eq!(export_with_default_error(101, get_height, "").0, 3000.0 / 500.0);
}

#[test]
fn default_error_does_not_triangulate_the_noise_of_level_ground() {
    let (max_error, triangle_count) = export_with_default_error(1500, |sample| 0.03 * hash_to_unit(sample, 5), "");
    assert!(max_error < 0.06 && triangle_count < 1_500_000, "{triangle_count} triangles at {max_error} m");
}
