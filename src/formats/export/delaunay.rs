//! A Delaunay triangulation of samples on a grid, by incremental insertion (Bowyer 1981; Watson 1981).
//!
//! Coordinates are integers, so every predicate is exact. Triangles have a positive signed area.

use glam::{I64Vec2, UVec2};

const NO_NEIGHBOR: u32 = u32::MAX;

#[derive(Clone, Copy)]
struct Triangle {
    corners: [u32; 3],
    /// The triangle across the edge from each corner to the next, or `NO_NEIGHBOR`.
    neighbors: [u32; 3],
}

pub struct Triangulation {
    pub points: Vec<UVec2>,
    triangles: Vec<Triangle>,
    /// The triangles that the last insertion made.
    pub changed: Vec<u32>,
    /// The boundary of the last insertion's cavity: each edge's endpoints, and the triangle outside it.
    cavity_boundary: Vec<[u32; 3]>,
}

/// Twice the signed area.
pub fn compute_double_area([a, b, c]: [I64Vec2; 3]) -> i64 {
    (b - a).perp_dot(c - a)
}

/// Whether `point` lies strictly inside the circle through a triangle's corners.
///
/// A cell's four corners are cocircular, which makes its diagonal ambiguous. The metric is therefore slightly
/// shorter from (+X, -Z) to (-X, +Z), so that cells have the same diagonal as in the renderer.
fn is_in_circumcircle(corners: [I64Vec2; 3], point: I64Vec2) -> bool {
    let [a, b, c] = corners.map(|corner| corner - point);
    let compute_term =
        |p: I64Vec2, q: I64Vec2, r| i128::from(16 * p.length_squared() + p.x * p.y) * i128::from(q.perp_dot(r));
    compute_term(a, b, c) + compute_term(b, c, a) + compute_term(c, a, b) > 0
}

impl Triangulation {
    /// The triangulation of `points` and the corners of a rectangle that holds them.
    pub fn from_points(corners: [UVec2; 2], mut points: Vec<UVec2>) -> Self {
        // Insert coarse to fine, to avoid long fans along a line, and in 64 x 64 tiles, to shorten point location.
        points.sort_by_key(|point| (point.y / 64, point.x / 64));
        let mut order: Vec<usize> = (0..points.len()).collect();
        order.sort_by_key(|index| std::cmp::Reverse(index.trailing_zeros()));
        let mut mesh = Self::from_rectangle(corners);
        for index in order {
            mesh.insert_point(points[index], mesh.changed[0]);
        }
        mesh
    }

    fn from_rectangle([first, last]: [UVec2; 2]) -> Self {
        let points = vec![first, last.with_y(first.y), last.with_x(first.x), last];
        let triangles = vec![
            Triangle { corners: [0, 1, 2], neighbors: [NO_NEIGHBOR, 1, NO_NEIGHBOR] },
            Triangle { corners: [3, 2, 1], neighbors: [NO_NEIGHBOR, 0, NO_NEIGHBOR] },
        ];
        Self { points, triangles, changed: vec![0, 1], cavity_boundary: Vec::new() }
    }

    pub fn get_triangle_count(&self) -> u32 {
        self.triangles.len() as u32
    }

    /// A triangle's corners, as indices of `points`.
    pub fn get_indices(&self, triangle: u32) -> [u32; 3] {
        self.triangles[triangle as usize].corners
    }

    pub fn get_corners(&self, triangle: u32) -> [I64Vec2; 3] {
        self.get_indices(triangle).map(|index| self.points[index as usize].as_i64vec2())
    }

    /// Inserts `point` unless it is already a vertex. Point location starts at `start_triangle`.
    pub fn insert_point(&mut self, point: UVec2, start_triangle: u32) {
        let position = point.as_i64vec2();
        let first = self.locate_triangle(position, start_triangle);
        if self.get_corners(first).contains(&position) {
            return;
        }
        self.find_cavity(position, first);
        let apex = self.points.len() as u32;
        self.points.push(point);

        // Connect each cavity edge to the point. This adds two triangles, or one if the point is on the border.
        let count = self.cavity_boundary.len();
        self.changed.extend((self.triangles.len() as u32..).take(count - self.changed.len()));
        for (index, &[from, to, outside]) in self.cavity_boundary.iter().enumerate() {
            let (slot, next, previous) = (self.changed[index], (index + 1) % count, (index + count - 1) % count);
            let after = if self.cavity_boundary[next][0] == to { self.changed[next] } else { NO_NEIGHBOR };
            let before = if self.cavity_boundary[previous][1] == from { self.changed[previous] } else { NO_NEIGHBOR };
            let triangle = Triangle { corners: [from, to, apex], neighbors: [outside, after, before] };
            match self.triangles.get_mut(slot as usize) {
                Some(old) => *old = triangle,
                None => self.triangles.push(triangle),
            }
            if outside != NO_NEIGHBOR {
                let edge = self.find_edge_from(outside, to);
                self.triangles[outside as usize].neighbors[edge] = slot;
            }
        }
    }

    /// Point location by visibility walk: crosses any edge that separates `triangle` from `point`.
    fn locate_triangle(&self, point: I64Vec2, mut triangle: u32) -> u32 {
        loop {
            let corners = self.get_corners(triangle);
            match (0..3).find(|&edge| compute_double_area([corners[edge], corners[(edge + 1) % 3], point]) < 0) {
                Some(edge) => triangle = self.triangles[triangle as usize].neighbors[edge],
                None => return triangle,
            }
        }
    }

    /// Finds the Bowyer-Watson cavity (the triangles whose circumcircles contain `point`) and its ordered boundary.
    /// The cavity's dual graph is a tree, so no triangle is visited twice.
    fn find_cavity(&mut self, point: I64Vec2, first: u32) {
        self.changed.clear();
        self.cavity_boundary.clear();
        self.changed.push(first);
        let mut edges = vec![(first, 2), (first, 1), (first, 0)];
        while let Some((triangle, edge)) = edges.pop() {
            let Triangle { corners, neighbors } = self.triangles[triangle as usize];
            let (from, to, outside) = (corners[edge], corners[(edge + 1) % 3], neighbors[edge]);
            let get_point = |index: u32| self.points[index as usize].as_i64vec2();
            if outside != NO_NEIGHBOR && is_in_circumcircle(self.get_corners(outside), point) {
                self.changed.push(outside);
                let entry = self.find_edge_from(outside, to);
                edges.extend([(outside, (entry + 2) % 3), (outside, (entry + 1) % 3)]);
            } else if compute_double_area([get_point(from), get_point(to), point]) > 0 {
                // Only the border edge that `point` splits gives a zero area.
                self.cavity_boundary.push([from, to, outside]);
            }
        }
    }

    fn find_edge_from(&self, triangle: u32, corner: u32) -> usize {
        self.get_indices(triangle)
            .iter()
            .position(|&index| index == corner)
            .expect("neighbours share their edge's ends")
    }
}
