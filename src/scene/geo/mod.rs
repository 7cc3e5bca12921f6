//! Georeferencing: coordinate reference systems (CRS), datums, and transformations between sample grids.

mod crs;
mod datum;
mod georeference;
mod local_grid;
mod transform;

pub use self::crs::{Crs, FOOT, HorizontalUnit, US_SURVEY_FOOT, VerticalUnit};
pub use self::datum::{Datum, Ellipsoid};
pub use self::georeference::Georeference;
pub use self::local_grid::fit_local_grid;
pub use self::transform::GridTransform;
