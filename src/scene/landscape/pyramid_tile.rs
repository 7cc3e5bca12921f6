//! What a pyramid and its cache file need to know about a tile.

use std::sync::Arc;

use bytemuck::Pod;

use crate::scene::raster::Texel;

/// A square of `TILE` x `TILE` cells on one level of a pyramid: heights, or the colors of a drape.
pub trait PyramidTile: Pod + Send + Sync {
    type Texel: Texel;
    /// Texels along a side. Tiles of vertices have one more than `TILE`, which they share with the next tile.
    const TEXELS_PER_SIDE: u32;

    /// The texels, in rows from north to south.
    fn get_texels(&self) -> &[Self::Texel];

    fn get_texels_mut(&mut self) -> &mut [Self::Texel];

    /// Derives the rest of a full-resolution tile from its texels.
    fn complete_leaf(&mut self) {}

    /// Makes this the tile one level above `children`, which are in row-major order and absent beyond the map.
    fn merge_children(&mut self, children: [Option<&Self>; 4]);

    /// Whether all that it covers is nodata.
    fn is_empty(&self) -> bool;

    /// The one tile that stands for every empty one.
    fn get_empty() -> &'static Arc<Self>;

    /// A tile on the heap, filled in place.
    fn create_with<R>(fill: impl FnOnce(&mut Self) -> R) -> (Arc<Self>, R) {
        let mut tile = Arc::new(Self::zeroed());
        let result = fill(Arc::make_mut(&mut tile));
        (tile, result)
    }
}
