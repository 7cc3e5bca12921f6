//! Holds files that must be unpacked or decoded whole: in memory up to a budget, and beyond it in one temporary file.

use std::fs::{self, File};
use std::io::{self, Read};
use std::sync::{Arc, Mutex, Weak};

use bytemuck::Pod;

use super::bytes::{Bytes, Storage};
use crate::error::{Error, Result, ensure};
use crate::scene::landscape::Cache;
use crate::scene::positioned_io::{read_exact_at, write_all_at};

const MAX_MEMORY_BYTES: u64 = 48 << 20;
/// This many buffers stay in memory whatever their size, so that a single file and its unpacked text never spill.
const MIN_MEMORY_BUFFERS: usize = 2;
/// A stream is moved to the temporary file in chunks of this size.
const STREAM_CHUNK_BYTES: u64 = 64 << 20;
/// The limit on one unpacked file.
pub const MAX_STREAM_BYTES: u64 = 4 << 30;
const MAX_SPILLED_BYTES: u64 = 32 << 30;

#[derive(Default)]
pub struct BufferPool {
    memory: Mutex<MemoryBuffers>,
    /// The temporary file and its length. It has no name, so nothing is left behind by a killed process.
    spill_file: Mutex<Option<(Arc<File>, u64)>>,
}

#[derive(Default)]
struct MemoryBuffers {
    /// Each with its length. Some may have been dropped since they were counted.
    buffers: Vec<(Weak<dyn Storage>, u64)>,
    total_bytes: u64,
}

impl Storage for File {
    fn read_exact_at(&self, buffer: &mut [u8], offset: u64) -> io::Result<()> {
        read_exact_at(self, buffer, offset)
    }
}

impl BufferPool {
    pub fn store_buffer<T: Pod + Send + Sync>(&self, buffer: Vec<T>) -> Result<Bytes> {
        let (mut memory, length) =
            (self.memory.lock().expect("nothing panics while holding it"), size_of_val(&*buffer) as u64);
        if memory.total_bytes + length > MAX_MEMORY_BYTES {
            memory.buffers.retain(|(buffer, _)| buffer.strong_count() > 0);
            memory.total_bytes = memory.buffers.iter().map(|(_, length)| length).sum();
        }
        if memory.total_bytes + length > MAX_MEMORY_BYTES && memory.buffers.len() >= MIN_MEMORY_BUFFERS {
            drop(memory);
            return self.spill_buffer(buffer);
        }
        let buffer: Arc<dyn Storage> = Arc::new(buffer);
        memory.buffers.push((Arc::downgrade(&buffer), length));
        memory.total_bytes += length;
        Ok(Bytes::new(buffer, 0, length))
    }

    /// Reads `stream` to its end.
    pub fn store_stream(&self, mut stream: impl Read) -> Result<Bytes> {
        let mut read_chunk = || {
            let mut chunk = Vec::new();
            let result = stream.by_ref().take(STREAM_CHUNK_BYTES).read_to_end(&mut chunk);
            result.map(|_| chunk).map_err(|cause| Error::Invalid(format!("it is cut short or damaged ({cause})")))
        };
        let mut first_chunk = read_chunk()?;
        if (first_chunk.len() as u64) < STREAM_CHUNK_BYTES {
            first_chunk.shrink_to_fit();
            return self.store_buffer(first_chunk);
        }
        let later_chunks =
            std::iter::repeat_with(read_chunk).take_while(|chunk| !chunk.as_ref().is_ok_and(Vec::is_empty));
        self.spill_chunks([Ok(first_chunk)].into_iter().chain(later_chunks))
    }

    /// Moves `buffer` to the temporary file.
    pub fn spill_buffer<T: Pod>(&self, buffer: Vec<T>) -> Result<Bytes> {
        self.spill_chunks([Ok(buffer)].into_iter())
    }

    fn spill_chunks<T: Pod>(&self, chunks: impl Iterator<Item = Result<Vec<T>>>) -> Result<Bytes> {
        // The cache directory is preferred because the system's temporary one is often in memory.
        let directory = Cache::default().folder;
        let make_error = |cause: io::Error| {
            Error::file(
                &directory,
                format_args!("cannot write a temporary file ({cause}): free space or set CUESTA_CACHE"),
            )
        };
        let mut spill_file = self.spill_file.lock().expect("nothing panics while holding it");
        if spill_file.is_none() {
            let file = fs::create_dir_all(&directory).and_then(|()| tempfile::tempfile_in(&directory));
            *spill_file = Some((Arc::new(file.or_else(|_| tempfile::tempfile()).map_err(make_error)?), 0));
        }
        let (file, end) = spill_file.as_mut().expect("it was just created");
        let start = *end;
        for chunk in chunks {
            let chunk = chunk?;
            let new_end = *end + size_of_val(&*chunk) as u64;
            ensure!(
                new_end - start <= MAX_STREAM_BYTES && new_end <= MAX_SPILLED_BYTES,
                "it unpacks to over {} GiB in one file or {} GiB in all: convert it to tiled GeoTIFFs",
                MAX_STREAM_BYTES >> 30,
                MAX_SPILLED_BYTES >> 30
            );
            write_all_at(file, bytemuck::cast_slice(&chunk), *end).map_err(make_error)?;
            *end = new_end;
        }
        Ok(Bytes::new(file.clone(), start, *end - start))
    }
}
