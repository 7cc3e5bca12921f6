//! The samples to export, and which part of the ground they cover.
//!
//! As in the renderer, a cell is two triangles, and each exists if its three corners are not nodata.

use glam::{I64Vec2, UVec2};

use super::delaunay::compute_double_area;

/// Offsets of the six samples that share a triangle with a sample, in cyclic order.
const NEIGHBOR_OFFSETS: [[i64; 2]; 6] = [[1, 0], [0, 1], [-1, 1], [-1, 0], [0, -1], [1, -1]];

pub struct Grid {
    pub size: UVec2,
    /// Metres, in row-major order. Nodata is NaN.
    pub heights: Vec<f32>,
}

impl Grid {
    pub fn get_row(&self, row: i64) -> &[f32] {
        &self.heights[row as usize * self.size.x as usize..][..self.size.x as usize]
    }

    pub fn get_height(&self, position: I64Vec2) -> f32 {
        self.get_row(position.y)[position.x as usize]
    }

    fn contains_sample(&self, position: I64Vec2) -> bool {
        position.min_element() >= 0 && position.cmplt(self.size.as_i64vec2()).all()
    }

    pub fn are_on_same_border(&self, points: [I64Vec2; 3]) -> bool {
        let last = self.size.as_i64vec2() - 1;
        let are_on_line = |axis: usize, line| points.iter().all(|point| point[axis] == line);
        (0..2).any(|axis| are_on_line(axis, 0) || are_on_line(axis, last[axis]))
    }

    fn is_valid(&self, position: I64Vec2) -> bool {
        self.contains_sample(position) && !self.get_height(position).is_nan()
    }

    /// Whether the grid triangle under the centroid of `corners` has no nodata corner.
    pub fn has_data_under(&self, corners: [I64Vec2; 3]) -> bool {
        let corner_sum: I64Vec2 = corners.into_iter().sum();
        let cell = corner_sum / 3;
        let apex = if (corner_sum % 3).element_sum() <= 3 { cell } else { cell + 1 };
        [apex, cell + I64Vec2::X, cell + I64Vec2::Y].into_iter().all(|corner| self.is_valid(corner))
    }

    /// Which of the six triangles around a sample exist. Each lies between two consecutive `NEIGHBOR_OFFSETS`.
    fn get_valid_sectors(&self, position: I64Vec2) -> [bool; 6] {
        let valid = NEIGHBOR_OFFSETS.map(|step| self.is_valid(position + I64Vec2::from(step)));
        std::array::from_fn(|sector| valid[sector] && valid[(sector + 1) % 6])
    }

    /// Whether a sample is on the edge of a hole.
    pub fn is_on_nodata_boundary(&self, position: I64Vec2) -> bool {
        let is_nodata = |&step: &[i64; 2]| {
            let neighbor = position + I64Vec2::from(step);
            self.contains_sample(neighbor) && self.get_height(neighbor).is_nan()
        };
        self.is_valid(position)
            && NEIGHBOR_OFFSETS.iter().any(is_nodata)
            && self.get_valid_sectors(position).contains(&true)
    }

    /// The samples on a nodata boundary in the inclusive rectangle from `first` to `last`.
    pub fn find_nodata_boundary(&self, [first, last]: [UVec2; 2]) -> Vec<UVec2> {
        let (min_corner, max_corner) = (first.saturating_sub(UVec2::ONE), (last + 1).min(self.size - 1));
        let has_nodata = |y: u32| {
            self.get_row(y.into())[min_corner.x as usize..=max_corner.x as usize].iter().any(|height| height.is_nan())
        };
        if !(min_corner.y..=max_corner.y).any(has_nodata) {
            return Vec::new();
        }
        let samples = (first.y..=last.y).flat_map(|y| (first.x..=last.x).map(move |x| UVec2::new(x, y)));
        samples.filter(|position| self.is_on_nodata_boundary(position.as_i64vec2())).collect()
    }

    /// If `position` is a non-manifold vertex, an offset into the triangle fan that lies in `direction`.
    pub fn find_non_manifold_offset(&self, position: I64Vec2, direction: I64Vec2) -> Option<I64Vec2> {
        let sectors = self.get_valid_sectors(position);
        let is_fan_start = |sector: &usize| sectors[*sector] && !sectors[(sector + 5) % 6];
        if (0..6).filter(is_fan_start).count() < 2 {
            return None;
        }
        let get_offset = |index: usize| I64Vec2::from(NEIGHBOR_OFFSETS[index % 6]);
        let containing_sector =
            (0..6).find(|&i| get_offset(i).perp_dot(direction) >= 0 && direction.perp_dot(get_offset(i + 1)) > 0)?;
        let start = (0..6).map(|back| (containing_sector + 6 - back) % 6).find(is_fan_start)?;
        Some(get_offset(start) + get_offset(start + 1))
    }

    /// The maximum vertical error over the samples that a triangle covers, and its sample. The search stops early
    /// once the error exceeds `early_out_error`.
    pub fn find_max_error_sample(&self, corners: [I64Vec2; 3], early_out_error: f64) -> (f64, I64Vec2) {
        let [a, b, c] = corners;
        let (min_corner, max_corner) = (a.min(b).min(c), a.max(b).max(c));
        let [base, height_b, height_c] = corners.map(|corner| f64::from(self.get_height(corner)));
        let (double_area, height_delta_b, height_delta_c) =
            (compute_double_area(corners) as f64, height_b - base, height_c - base);
        // The edges opposite a, b and c. Their edge functions are unnormalized integer barycentric weights.
        let edges = [[b, c], [c, a], [a, b]];
        let steps = edges.map(|[from, to]| from.y - to.y);
        let (mut max_scaled_error, mut sample) = (0.0, a);
        for y in min_corner.y..=max_corner.y {
            let weights = edges.map(|[from, to]| compute_double_area([from, to, I64Vec2::new(0, y)]));
            let (mut left, mut right) = (min_corner.x, max_corner.x);
            for (weight, step) in weights.into_iter().zip(steps) {
                match step {
                    1.. => left = left.max(-weight.div_euclid(step)),
                    ..0 => right = right.min(weight.div_euclid(-step)),
                    0 => {}
                }
            }
            let row = self.get_row(y);
            for x in left..=right {
                let (weight_b, weight_c) = ((weights[1] + steps[1] * x) as f64, (weights[2] + steps[2] * x) as f64);
                // Scaled by `double_area` to avoid a rounded division, so that the error at a corner is exactly zero.
                let error = (weight_b * height_delta_b + weight_c * height_delta_c
                    - double_area * (f64::from(row[x as usize]) - base))
                    .abs();
                if error > max_scaled_error {
                    (max_scaled_error, sample) = (error, I64Vec2::new(x, y));
                }
            }
            if max_scaled_error / double_area > early_out_error {
                break;
            }
        }
        (max_scaled_error / double_area, sample)
    }
}
