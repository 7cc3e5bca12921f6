//! Vertex decimation: removes the vertices that later insertions made redundant.
//!
//! Greedy insertion never removes a vertex, and Delaunay edges ignore heights. So for each vertex, all triangulations
//! of its one-ring are searched (Klincsek, "Minimal Triangulations of Polygonal Domains", 1980) for one
//! that keeps every sample within the error.

use std::collections::VecDeque;

use glam::I64Vec2;

use super::delaunay::compute_double_area;
use super::grid::Grid;
use super::simplify::GridMesh;

/// The minimum ratio of a new triangle's height to its longest edge. A sliver could cover no samples.
const MIN_TRIANGLE_QUALITY: f64 = 0.05;
/// The maximum size of a one-ring. The search is cubic in it.
const MAX_VALENCE: usize = 12;

/// Tries to remove each of `initial_vertices`, and then the neighbors of each removed vertex.
pub fn decimate_vertices(
    grid: &Grid,
    faces: &mut GridMesh,
    initial_vertices: impl IntoIterator<Item = u32>,
    max_error: f64,
) {
    let points = &faces.points;
    // For each vertex, the opposite edge of each of its triangles.
    let mut stars = vec![Vec::new(); points.len()];
    let add_triangle = |stars: &mut [Vec<[u32; 2]>], [a, b, c]: [u32; 3]| {
        [(a, [b, c]), (b, [c, a]), (c, [a, b])]
            .into_iter()
            .for_each(|(corner, opposite_edge)| stars[corner as usize].push(opposite_edge));
    };
    faces.triangles.iter().for_each(|&triangle| add_triangle(&mut stars, triangle));

    let mut queue: VecDeque<u32> = initial_vertices.into_iter().collect();
    let mut is_queued = vec![false; points.len()];
    queue.iter().for_each(|&vertex| is_queued[vertex as usize] = true);
    while let Some(vertex) = queue.pop_front() {
        is_queued[vertex as usize] = false;
        let Some(ring) = order_one_ring(&stars[vertex as usize]) else { continue };
        let get_point = |index: u32| points[index as usize].as_i64vec2();
        let corners: Vec<I64Vec2> = ring.iter().map(|&index| get_point(index)).collect();
        // An open ring may be closed only along the map's border: holes and seams keep their outline.
        let is_closed = ring.len() == stars[vertex as usize].len();
        let ends = [corners[0], get_point(vertex), corners[ring.len() - 1]];
        if !(is_closed || grid.are_on_same_border(ends)) {
            continue;
        }
        let Some(triangulation) =
            triangulate_polygon(&corners, |triangle| grid.find_max_error_sample(triangle, max_error).0 <= max_error)
        else {
            continue;
        };
        stars[vertex as usize] = Vec::new();
        for &neighbor in &ring {
            stars[neighbor as usize].retain(|opposite_edge| !opposite_edge.contains(&vertex));
            if !std::mem::replace(&mut is_queued[neighbor as usize], true) {
                queue.push_back(neighbor);
            }
        }
        triangulation.into_iter().for_each(|triangle| add_triangle(&mut stars, triangle.map(|corner| ring[corner])));
    }
    // Each triangle is in three stars, and is taken from that of its lowest vertex.
    let all = (0..).zip(stars).flat_map(|(a, star)| star.into_iter().map(move |[b, c]| [a, b, c]));
    faces.triangles = all.filter(|&[a, b, c]| a < b && a < c).collect();
}

/// A vertex's neighbors in order, if its triangles form one fan with 3 to `MAX_VALENCE` neighbors.
fn order_one_ring(star: &[[u32; 2]]) -> Option<Vec<u32>> {
    let open_end = star.iter().find(|[from, _]| star.iter().all(|[_, to]| to != from));
    let mut ring = vec![open_end.or(star.first())?[0]];
    while let Some(&[_, next]) = star.iter().find(|[from, to]| ring.last() == Some(from) && *to != ring[0]) {
        ring.push(next);
    }
    (ring.len() == star.len() + usize::from(open_end.is_some()) && (3..=MAX_VALENCE).contains(&ring.len()))
        .then_some(ring)
}

/// The triangulation of `polygon` that maximizes the minimum quality, among those that pass `is_within_error`.
fn triangulate_polygon(polygon: &[I64Vec2], is_within_error: impl Fn([I64Vec2; 3]) -> bool) -> Option<Vec<[usize; 3]>> {
    // For the subpolygon from corner `i` to `j`: its minimum triangle quality, and the apex over the edge `i`-`j`.
    let mut best = [[(0.0, 0); MAX_VALENCE]; MAX_VALENCE];
    for span in 1..polygon.len() {
        for (i, j) in (0..).zip(span..polygon.len()) {
            best[i][j].0 = if span == 1 { f64::INFINITY } else { 0.0 };
            for apex in i + 1..j {
                let triangle @ [a, b, c] = [i, apex, j].map(|corner| polygon[corner]);
                let max_length_squared = a.distance_squared(b).max(b.distance_squared(c)).max(c.distance_squared(a));
                let quality = (compute_double_area(triangle) as f64 / max_length_squared as f64)
                    .min(best[i][apex].0)
                    .min(best[apex][j].0);
                if quality > best[i][j].0.max(MIN_TRIANGLE_QUALITY) && is_within_error(triangle) {
                    best[i][j] = (quality, apex);
                }
            }
        }
    }
    let (mut triangles, mut parts) = (Vec::new(), vec![(0, polygon.len() - 1)]);
    while let Some((i, j)) = parts.pop() {
        if j > i + 1 {
            let (_, apex) = Some(best[i][j]).filter(|part| part.0 > 0.0)?;
            triangles.push([i, apex, j]);
            parts.extend([(i, apex), (apex, j)]);
        }
    }
    Some(triangles)
}
