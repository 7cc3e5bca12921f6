//! Heightfield simplification with a bound on the vertical error at every sample.
//!
//! Greedy insertion (Garland and Heckbert, "Fast Polygonal Approximation of Terrains and Height Fields", 1995): add
//! the sample that is furthest from the mesh, measure the triangles that this changes, and repeat. Each triangle is
//! measured against all samples under it, so the bound is exact.

use std::collections::BinaryHeap;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use glam::UVec2;
use rayon::prelude::*;

use super::blocks;
use super::decimate::decimate_vertices;
use super::delaunay::{Triangulation, compute_double_area};
use super::grid::Grid;
use crate::error::{Result, ensure};

/// Every sample of a grid of 4097 x 4097. A `.glb` of this many is near 1 GiB.
const MAX_TRIANGLES: usize = 1 << 25;
/// Decimation takes several times as long as insertion, so it is skipped above this triangle count.
const MAX_DECIMATED_TRIANGLES: usize = 1 << 21;

/// A triangle's maximum-error sample. Ordered by error first.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Candidate {
    /// The bits of a positive float, which sort as the float does.
    error: u32,
    triangle: u32,
    /// The triangle's newest corner. It differs if the slot has been reused, which marks the candidate as stale.
    apex: u32,
    sample: [u32; 2],
}

/// Triangles between samples, clockwise from above. Not every point need be in use.
#[derive(Default)]
pub struct GridMesh {
    pub points: Vec<UVec2>,
    pub triangles: Vec<[u32; 3]>,
}

impl GridMesh {
    /// The triangles of `mesh` outside nodata. If it has every nodata boundary sample, none overlaps a hole.
    pub fn from_triangulation(grid: &Grid, mesh: Triangulation) -> Self {
        let valid_triangles =
            (0..mesh.get_triangle_count()).filter(|&triangle| grid.has_data_under(mesh.get_corners(triangle)));
        Self { triangles: valid_triangles.map(|triangle| mesh.get_indices(triangle)).collect(), points: mesh.points }
    }
}

pub fn simplify_grid(grid: &Grid, max_error: f64) -> Result<GridMesh> {
    let (blocks, triangle_count) = (blocks::split_grid(grid.size), AtomicUsize::new(0));
    let refine_block = |&block| {
        let faces = triangulate_block(grid, block, max_error);
        ensure!(
            triangle_count.fetch_add(faces.triangles.len(), Relaxed) + faces.triangles.len() <= MAX_TRIANGLES,
            "an error of {max_error} m takes over {MAX_TRIANGLES} triangles: raise --max-error, or pass --region"
        );
        Ok(faces)
    };
    let mut meshes: Vec<GridMesh> = blocks.par_iter().with_max_len(1).map(refine_block).collect::<Result<_>>()?;
    if triangle_count.into_inner() > MAX_DECIMATED_TRIANGLES {
        return Ok(blocks::merge_meshes(grid, &blocks, meshes).0);
    }
    meshes
        .par_iter_mut()
        .with_max_len(1)
        .for_each(|faces| decimate_vertices(grid, faces, 0..faces.points.len() as u32, max_error));
    let (mut faces, seam_vertices) = blocks::merge_meshes(grid, &blocks, meshes);
    decimate_vertices(grid, &mut faces, seam_vertices, max_error);
    Ok(faces)
}

pub fn triangulate_block(grid: &Grid, block: [UVec2; 2], max_error: f64) -> GridMesh {
    // An edge between adjacent samples is in every Delaunay triangulation that has both, so holes need no constraints.
    let fixed_points = [grid.find_nodata_boundary(block), blocks::simplify_seams(grid, block, max_error)].concat();
    let mut mesh = Triangulation::from_points(block, fixed_points);
    let find_candidate = |mesh: &Triangulation, triangle| {
        let corners = Some(mesh.get_corners(triangle))
            .filter(|&corners| compute_double_area(corners) > 1 && grid.has_data_under(corners))?;
        let (error, sample) = grid.find_max_error_sample(corners, f64::INFINITY);
        let (apex, sample) = (mesh.get_indices(triangle)[2], sample.as_uvec2());
        // Seams are already within `max_error`, up to rounding. A new vertex on one would be a T-junction.
        (error > max_error && !blocks::is_on_seam(grid, block, sample)).then_some(Candidate {
            error: (error as f32).to_bits(),
            triangle,
            apex,
            sample: sample.into(),
        })
    };
    let mut queue: BinaryHeap<_> =
        (0..mesh.get_triangle_count()).filter_map(|triangle| find_candidate(&mesh, triangle)).collect();
    while let Some(Candidate { triangle, apex, sample, .. }) = queue.pop() {
        if mesh.get_indices(triangle)[2] == apex {
            mesh.insert_point(sample.into(), triangle);
            queue.extend(mesh.changed.iter().filter_map(|&triangle| find_candidate(&mesh, triangle)));
        }
    }
    GridMesh::from_triangulation(grid, mesh)
}
