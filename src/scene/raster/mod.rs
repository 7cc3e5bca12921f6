//! Grids of heights or colors that are read a window at a time.

mod resample;

use glam::{DVec2, IVec2, UVec2, Vec2};
use rayon::prelude::*;

pub use self::resample::{crop_raster, resample_raster};
use crate::error::{Result, ensure};

/// A grid of heights that is read a window at a time, so that it need not fit in memory.
pub trait Raster<T = f32>: Send + Sync {
    /// Columns and rows. Row 0 is north.
    fn size(&self) -> UVec2;

    /// The unit of storage: a window aligned to it decodes nothing twice.
    fn block(&self) -> UVec2;

    /// Fills `heights`, row by row, with the `size` samples from `origin`. Nodata is NaN.
    fn read(&self, origin: UVec2, size: UVec2, heights: &mut [T]) -> Result<()>;

    /// False only if the window is known to hold nothing but nodata, so that it need not be read.
    fn may_have_data(&self, _origin: UVec2, _size: UVec2) -> bool {
        true
    }
}

/// The value of one raster cell.
pub trait Texel: Copy + Send + Sync + 'static {
    const NODATA: Self;

    /// Bilinear interpolation between the north-west, north-east, south-west and south-east texels.
    /// The result is nodata exactly where the nearest of them is.
    fn interpolate_bilinear(corners: [Self; 4], fraction: Vec2) -> Self;
}

/// The corner nearest to `fraction`.
#[inline]
pub fn select_nearest<T: Copy>(corners: [T; 4], fraction: Vec2) -> T {
    corners[usize::from(fraction.x >= 0.5) + 2 * usize::from(fraction.y >= 0.5)]
}

impl Texel for f32 {
    const NODATA: Self = Self::NAN;

    #[inline]
    fn interpolate_bilinear(corners @ [a, b, c, d]: [Self; 4], fraction @ Vec2 { x, y }: Vec2) -> Self {
        let (north, south) = (a + x * (b - a), c + x * (d - c));
        let value = north + y * (south - north);
        if value.is_nan() { interpolate_beside_nodata(corners, fraction) } else { value }
    }
}

#[cold]
fn interpolate_beside_nodata(corners: [f32; 4], fraction @ Vec2 { x, y }: Vec2) -> f32 {
    // Differences from the nearest value keep level ground exactly level, and propagate its nodata.
    let nearest = select_nearest(corners, fraction);
    let weights = [(1.0 - x) * (1.0 - y), x * (1.0 - y), (1.0 - x) * y, x * y];
    let valid = corners.into_iter().zip(weights).filter(|(corner, _)| !corner.is_nan());
    let (sum, total) =
        valid.fold((0.0, 0.0), |(sum, total), (corner, weight)| (sum + weight * (corner - nearest), total + weight));
    nearest + sum / total
}

/// A window of `raster`, in a new vector.
pub fn read_window<T: Texel>(raster: &dyn Raster<T>, origin: UVec2, size: UVec2) -> Result<Vec<T>> {
    let mut values = vec![T::NODATA; size.x as usize * size.y as usize];
    raster.read(origin, size, &mut values)?;
    Ok(values)
}

/// All of `raster`, in rows, read on all cores.
pub fn read_rows_in_parallel<T: Texel>(raster: &dyn Raster<T>) -> Result<Vec<T>> {
    let (size, row_count) = (raster.size(), 16_u32.next_multiple_of(raster.block().y.clamp(1, 512)));
    let mut values = vec![T::NODATA; size.x as usize * size.y as usize];
    values.par_chunks_mut(size.x as usize * row_count as usize).enumerate().try_for_each(|(index, rows)| {
        let origin = UVec2::new(0, index as u32 * row_count);
        raster.read(origin, size.with_y(row_count.min(size.y - origin.y)), rows)
    })?;
    Ok(values)
}

/// As [`read_window`], for a window that may extend beyond the raster. There it is nodata.
pub fn read_padded_window<T: Texel>(raster: &dyn Raster<T>, origin: IVec2, size: UVec2) -> Result<Vec<T>> {
    let mut values = vec![T::NODATA; size.x as usize * size.y as usize];
    read_overlap(raster, origin, size, &mut values)?;
    Ok(values)
}

/// The origin and size of the part of a window that lies inside a grid of `grid_size`.
pub fn clip_window(grid_size: UVec2, origin: IVec2, size: UVec2) -> Option<(UVec2, UVec2)> {
    let (min, max) = (origin.max(IVec2::ZERO), origin.saturating_add_unsigned(size).min(grid_size.as_ivec2()));
    min.cmplt(max).all().then(|| (min.as_uvec2(), (max - min).as_uvec2()))
}

/// Reads the part of a window that lies inside `raster`, and leaves the rest of `values` unchanged.
pub fn read_overlap<T: Texel>(raster: &dyn Raster<T>, origin: IVec2, size: UVec2, values: &mut [T]) -> Result<()> {
    match clip_window(raster.size(), origin, size) {
        Some((origin, overlap_size)) if overlap_size == size => raster.read(origin, size, values),
        _ => merge_overlap(raster, origin, size, values, <[T]>::copy_from_slice),
    }
}

/// As [`read_overlap`], but `merge_row` combines each row of `values` with the row that was read.
pub fn merge_overlap<T: Texel>(
    raster: &dyn Raster<T>,
    origin: IVec2,
    size: UVec2,
    values: &mut [T],
    merge_row: impl Fn(&mut [T], &[T]),
) -> Result<()> {
    let Some((overlap_origin, overlap_size)) = clip_window(raster.size(), origin, size) else { return Ok(()) };
    let overlap = read_window(raster, overlap_origin, overlap_size)?;
    let offset = (overlap_origin.as_ivec2() - origin).as_usizevec2();
    let rows = values.chunks_mut(size.x as usize).skip(offset.y);
    for (row, source) in rows.zip(overlap.chunks(overlap_size.x as usize)) {
        merge_row(&mut row[offset.x..][..source.len()], source);
    }
    Ok(())
}

/// The rasters behind the public ones trust their window, so the public ones check it.
pub fn check_window(grid: UVec2, origin: UVec2, size: UVec2, heights: &[f32]) -> Result<()> {
    ensure!(
        origin.saturating_add(size).cmple(grid).all(),
        "window (origin {origin}, size {size}) is out of bounds for a raster of size {grid}"
    );
    let (count, given) = (size.as_u64vec2().element_product(), heights.len() as u64);
    ensure!(given == count, "{} x {} samples need {count} heights, not {given}", size.x, size.y);
    Ok(())
}

pub fn check_spacing(spacing: DVec2) -> Result<()> {
    let usable = spacing.to_array().iter().all(|metres| (1e-6..=1e7).contains(metres));
    ensure!(usable, "the spacing must be from 1e-6 to 1e7 metres, not {} by {}", spacing.x, spacing.y);
    Ok(())
}
