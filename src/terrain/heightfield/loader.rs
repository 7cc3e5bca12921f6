//! Synchronous and asynchronous reads of heightmap regions.

use std::sync::mpsc::{Receiver, TryRecvError, sync_channel};

use glam::{IVec2, UVec2};

use crate::error::Result;
use crate::scene::landscape::Heightmap;

/// The result of a task on the Rayon thread pool.
pub struct PendingLoad<T>(Receiver<Result<T>>);

impl<T: Send + 'static> PendingLoad<T> {
    pub fn spawn(task: impl FnOnce() -> Result<T> + Send + 'static) -> Self {
        let (sender, receiver) = sync_channel(1);
        // The receiver may have been dropped before the task completes.
        rayon::spawn(move || drop(sender.send(task())));
        Self(receiver)
    }

    /// Returns the result if the task has completed. Never blocks.
    pub fn poll_result(&self) -> Option<Result<T>> {
        match self.0.try_recv() {
            Err(TryRecvError::Empty) => None,
            received => Some(received.expect("the work ends by sending, and is polled no more after that")),
        }
    }
}

/// Reads a region of `level` in row-major order.
pub fn read_region(map: &Heightmap, level: u32, origin: IVec2, size: UVec2) -> Result<Vec<f32>> {
    let mut heights = vec![0.0; size.element_product() as usize];
    map.read_level(level, origin, size, &mut heights).map(|()| heights)
}
