//! CPU-only tests of LOD selection and stitching.

use std::collections::HashMap;

use glam::{DVec2, DVec3, IVec2, UVec2, dvec3, ivec2, uvec2};

use super::quadtree::{NodeState, Quadtree};
use super::residency::Residency;
use super::seams;
use crate::error::Result;
use crate::frame::Viewpoint;
use crate::scene::camera::Camera;
use crate::scene::landscape::tile::PATCH;
use crate::scene::landscape::{Cache, Heightmap, Landscape};
use crate::shaders::GroundStitch;

/// A vertex: its sample coordinates and the bits of its morph factor, which together determine its height.
type Vertex = (IVec2, u32);

/// A noisy 1000 m step next to flat ground, so that adjacent patches differ by many levels.
fn make_step_heightmap() -> Result<Heightmap> {
    let get_roughness = |position: UVec2| (position.x * 7 + position.y * position.y) as f32 % 5.0;
    Heightmap::from_fn(UVec2::splat(1025), DVec2::splat(10.0), |position| {
        if position.x > 512 { 1000.0 + get_roughness(position) } else { 0.0 }
    })
}

fn make_random_view(rng: &mut fastrand::Rng) -> Viewpoint {
    let mut random_point = |top: f64| dvec3(12e3 * (rng.f64() - 0.5), top * rng.f64(), 12e3 * (rng.f64() - 0.5));
    Viewpoint::new(&Camera { eye: random_point(3000.0), target: random_point(1000.0), fov: 60.0 }, uvec2(320, 180))
}

/// The boundary edges of patches and stitches that have no matching edge in the opposite direction.
fn find_unpaired_edges(tree: &Quadtree, stitches: &[GroundStitch]) -> Vec<[Vertex; 2]> {
    let mut winding_counts = HashMap::new();
    let mut add_loop = |outline: &[Vertex]| {
        for (&from, &to) in outline.iter().zip(outline.iter().cycle().skip(1)).filter(|(from, to)| from != to) {
            let forward = (from.0.to_array(), from.1) < (to.0.to_array(), to.1);
            *winding_counts.entry(if forward { [from, to] } else { [to, from] }).or_insert(0) +=
                if forward { 1 } else { -1 };
        }
    };
    let (side, unmorphed) = (PATCH as i32, 1.0_f32.to_bits());
    for patch in &tree.patches[..tree.get_drawn_count() as usize] {
        let sides = [
            (ivec2(0, 0), IVec2::Y),
            (ivec2(0, side), IVec2::X),
            (ivec2(side, side), -IVec2::Y),
            (ivec2(side, 0), -IVec2::X),
        ];
        let vertex = |position: IVec2| {
            let morph = if (position.x | position.y) & 1 == 1 { patch.morph.to_bits() } else { unmorphed };
            (patch.first_sample + (position << patch.level), morph)
        };
        add_loop(
            &sides
                .iter()
                .flat_map(|&(from, direction)| (0..side).map(move |i| from + i * direction))
                .map(vertex)
                .collect::<Vec<_>>(),
        );
    }
    for stitch in stitches {
        let patch = tree.patches[stitch.patch_index as usize];
        let [x, z, step_x, step_z] = stitch.packed_position.to_le_bytes().map(|byte| i32::from(byte) << patch.level);
        let (middle, step) = (patch.first_sample + ivec2(x, z), ivec2(step_x, step_z));
        let start = (middle - step, unmorphed);
        let [left, right] =
            stitch.morphs.to_array().map(|morph| if morph < 0.0 { start } else { (middle, morph.to_bits()) });
        add_loop(&[start, right, (middle + step, unmorphed), left]);
    }
    winding_counts.into_iter().filter(|&(_, winding)| winding != 0).map(|(edge, _)| edge).collect()
}

#[test]
fn mesh_is_watertight_while_tiles_load() -> Result<()> {
    let directory = tempfile::tempdir().unwrap();
    let cache = Cache { folder: directory.path().into(), max_samples_in_memory: 0, ..Cache::default() };
    let landscape =
        Landscape::new(Heightmap::cached(&make_step_heightmap()?, DVec2::splat(10.0), &cache, "", &|_| ())?);
    let (mut tree, mut stitches, mut rng) = (Quadtree::default(), Vec::new(), fastrand::Rng::with_seed(3));
    let mut tiles = Residency::new(&landscape.heightmap, 4096);
    let (mut loading, mut max_stitch_level) = (0, 0);
    for pose in 0..200 {
        if pose % 4 == 0 {
            tiles = Residency::new(&landscape.heightmap, 4096);
        }
        // One blocking frame, then three non-blocking frames that start from its resident tiles.
        tiles.begin_frame(pose % 4 == 0)?;
        tree.select_lod(&landscape, &make_random_view(&mut rng), &mut tiles)?;
        seams::build_stitches(&mut tree, &mut tiles, &mut stitches)?;
        loading += u32::from(tiles.is_incomplete);
        max_stitch_level = stitches
            .iter()
            .map(|stitch| tree.patches[stitch.patch_index as usize].level)
            .fold(max_stitch_level, i32::max);

        let culled: Vec<_> = tree.nodes.iter().filter(|tree_node| tree_node.state == NodeState::Culled).collect();
        for [(from, _), (to, _)] in find_unpaired_edges(&tree, &stitches) {
            let (low, high) = (from.min(to).as_uvec2(), from.max(to).as_uvec2());
            let is_boundary = high.min_element() == 0 || low.max_element() == 1024;
            let is_culled = culled.iter().any(|tree_node| {
                low.cmpge(tree_node.origin).all() && high.cmple(tree_node.origin + (PATCH << tree_node.level)).all()
            });
            assert!(is_boundary || is_culled, "pose {pose}: the edge from {from} to {to} is open");
        }
    }
    assert!(
        loading > 20 && max_stitch_level >= 2,
        "{loading} poses were loading; stitches reached level {max_stitch_level}"
    );
    Ok(())
}

#[test]
fn occlusion_horizon_culls_patches_behind_ridge() -> Result<()> {
    let count_drawn = |ridge: f32| -> Result<u32> {
        let height = |position: UVec2| {
            if (400..440).contains(&position.y) { ridge } else { (position.x ^ position.y) as f32 % 3.0 }
        };
        let landscape = Landscape::new(Heightmap::from_fn(UVec2::splat(513), DVec2::ONE, height)?);
        let camera = Camera { eye: dvec3(0.0, 10.0, 240.0), target: DVec3::ZERO, fov: 40.0 };
        let (mut tree, mut tiles) = (Quadtree::default(), Residency::new(&landscape.heightmap, 4096));
        tree.select_lod(&landscape, &Viewpoint::new(&camera, uvec2(640, 360)), &mut tiles)
            .map(|()| tree.get_drawn_count())
    };
    assert!(
        count_drawn(20.0)? * 8 < count_drawn(0.0)?,
        "{} patches with the ridge, {} without",
        count_drawn(20.0)?,
        count_drawn(0.0)?
    );
    Ok(())
}

#[test]
fn full_atlas_falls_back_to_coarser_lod_and_recovers() -> Result<()> {
    let landscape = Landscape { pixel_error: 0.0, ..Landscape::new(make_step_heightmap()?) };
    // The atlas holds 31 of the 85 tiles.
    let (mut tree, mut tiles) = (Quadtree::default(), Residency::new(&landscape.heightmap, 131));
    let mut select = |eye: DVec3| -> Result<(i32, i32)> {
        tiles.begin_frame(true)?;
        let view = Viewpoint::new(&Camera { eye, target: eye.with_y(0.0), fov: 60.0 }, uvec2(100, 100));
        tree.select_lod(&landscape, &view, &mut tiles)?;
        let levels = || tree.patches.iter().map(|patch| patch.level);
        Ok((levels().map(|level| 64 << (2 * level)).sum(), levels().max().unwrap_or(-1)))
    };
    let (cells, coarsest) = select(dvec3(0.0, 2e4, 0.0))?;
    assert!(cells == 1024 * 1024 && coarsest > 0, "{cells} cells are covered, up to level {coarsest}");
    for corner in [-4000.0, 4000.0] {
        assert_eq!(select(dvec3(corner, 1500.0, corner))?.1, 0);
    }
    Ok(())
}
