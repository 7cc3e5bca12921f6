//! Cancelling a load from another thread.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use glam::UVec2;

use crate::error::{Error, Result};
use crate::scene::raster::{Raster, Texel};

/// A flag that stops a load with [`Error::Cancelled`]. Clones share it.
#[derive(Clone, Debug, Default)]
pub struct CancellationToken(Arc<AtomicBool>);

impl CancellationToken {
    /// Makes the load fail at its next read of a raster or its next step.
    pub fn cancel(&self) {
        self.0.store(true, Ordering::Relaxed);
    }

    /// Whether [`cancel`](Self::cancel) has been called.
    pub fn is_cancelled(&self) -> bool {
        self.0.load(Ordering::Relaxed)
    }

    pub(super) fn check_cancelled(&self) -> Result<()> {
        if self.is_cancelled() { Err(Error::Cancelled) } else { Ok(()) }
    }

    /// `raster`, with reads that fail after cancellation.
    pub(super) fn wrap_raster<T: Texel>(&self, raster: Arc<dyn Raster<T>>) -> Arc<dyn Raster<T>> {
        Arc::new(CancellableRaster { raster, token: self.clone() })
    }
}

struct CancellableRaster<T> {
    raster: Arc<dyn Raster<T>>,
    token: CancellationToken,
}

impl<T> Raster<T> for CancellableRaster<T> {
    fn size(&self) -> UVec2 {
        self.raster.size()
    }

    fn block(&self) -> UVec2 {
        self.raster.block()
    }

    fn read(&self, origin: UVec2, size: UVec2, values: &mut [T]) -> Result<()> {
        self.token.check_cancelled()?;
        self.raster.read(origin, size, values)
    }

    fn may_have_data(&self, origin: UVec2, size: UVec2) -> bool {
        self.raster.may_have_data(origin, size)
    }
}
