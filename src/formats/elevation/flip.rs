//! A raster with its columns or rows in reverse order.

use std::sync::Arc;

use glam::{BVec2, UVec2};

use crate::error::Result;
use crate::scene::raster::Raster;

pub fn flip_raster(source: Arc<dyn Raster>, axes: BVec2) -> Arc<dyn Raster> {
    Arc::new(Flipped { source, axes })
}

struct Flipped {
    source: Arc<dyn Raster>,
    axes: BVec2,
}

impl Flipped {
    fn get_source_origin(&self, origin: UVec2, size: UVec2) -> UVec2 {
        UVec2::select(self.axes, self.size() - origin - size, origin)
    }
}

impl Raster for Flipped {
    fn size(&self) -> UVec2 {
        self.source.size()
    }

    fn block(&self) -> UVec2 {
        self.source.block()
    }

    fn read(&self, origin: UVec2, size: UVec2, heights: &mut [f32]) -> Result<()> {
        self.source.read(self.get_source_origin(origin, size), size, heights)?;
        // Reversing the whole window flips it both ways; reversing each row then restores or flips the columns.
        if self.axes.y {
            heights.reverse();
        }
        if self.axes.x != self.axes.y {
            heights.chunks_mut(size.x as usize).for_each(<[f32]>::reverse);
        }
        Ok(())
    }

    fn may_have_data(&self, origin: UVec2, size: UVec2) -> bool {
        self.source.may_have_data(self.get_source_origin(origin, size), size)
    }
}
