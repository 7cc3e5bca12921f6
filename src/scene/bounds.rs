//! AABBs and frusta, for frustum culling.

use glam::{DAffine3, DVec3, DVec4};

/// An axis-aligned bounding box (AABB), in metres.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Bounds {
    /// The lowest corner.
    pub min: DVec3,
    /// The highest corner.
    pub max: DVec3,
}

impl Bounds {
    /// The smallest box that holds `points`, if there are any.
    pub fn around(points: impl IntoIterator<Item = DVec3>) -> Option<Self> {
        points.into_iter().map(|point| Self { min: point, max: point }).reduce(Self::union)
    }

    /// The smallest box that holds both.
    pub fn union(self, other: Self) -> Self {
        Self { min: self.min.min(other.min), max: self.max.max(other.max) }
    }

    /// The center.
    pub fn center(&self) -> DVec3 {
        self.min.midpoint(self.max)
    }

    /// The lengths of its sides.
    pub fn size(&self) -> DVec3 {
        self.max - self.min
    }

    /// Whether `other` lies wholly inside.
    pub fn contains(&self, other: &Self) -> bool {
        self.union(*other) == *self
    }

    pub(crate) fn from_center_size(center: DVec3, size: DVec3) -> Self {
        Self { min: center - 0.5 * size, max: center + 0.5 * size }
    }

    pub(crate) fn expand_by(self, margin: f64) -> Self {
        Self { min: self.min - margin, max: self.max + margin }
    }

    pub(crate) fn apply_transform(self, transform: DAffine3) -> Self {
        Self::from_center_size(transform.transform_point3(self.center()), transform.matrix3.abs() * self.size())
    }

    /// The corner farthest along `direction`.
    pub(crate) fn get_support_point(&self, direction: DVec3) -> DVec3 {
        DVec3::select(direction.cmpge(DVec3::ZERO), self.max, self.min)
    }
}

/// A convex region: four sides and one end. The camera's has no far end, and a shadow cascade's none toward the sun.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Frustum {
    /// Unit normals that point inward, with `normal . point + w` the distance inside.
    pub planes: [DVec4; 5],
}

fn make_plane(normal: DVec3, point: DVec3) -> DVec4 {
    normal.normalize().extend(-normal.normalize().dot(point))
}

impl Frustum {
    /// From each plane's inward normal and a point on it.
    pub fn new(planes: [(DVec3, DVec3); 5]) -> Self {
        Self { planes: planes.map(|(normal, point)| make_plane(normal, point)) }
    }

    /// Replaces the end plane.
    pub fn with_end_plane(mut self, normal: DVec3, point: DVec3) -> Self {
        self.planes[4] = make_plane(normal, point);
        self
    }

    /// Conservative frustum-AABB test: no false negatives, and few false positives.
    pub fn intersects_aabb(&self, bounds: &Bounds) -> bool {
        self.planes.iter().all(|plane| plane.dot(bounds.get_support_point(plane.truncate()).extend(1.0)) >= 0.0)
    }

    pub fn intersects_sphere(&self, center: DVec3, radius: f64) -> bool {
        self.planes.iter().all(|plane| plane.dot(center.extend(1.0)) >= -radius)
    }
}
