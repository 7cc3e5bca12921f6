//! An LRU cache of decoded TIFF strips and tiles ("chunks"), shared by all files of a mosaic.
//!
//! Readers scan from north to south, so the working set is one row of chunks. The capacity starts small and grows
//! whenever a chunk has to be decoded again. A chunk whose last sample has been read is evicted first.
//! If even `MAX_CAPACITY` does not hold a row, LRU would miss on every
//! access, so such chunks are kept in the temporary file instead.

use std::collections::{BTreeMap, HashMap};
use std::sync::atomic::{AtomicU8, Ordering};
use std::sync::{Arc, Mutex, OnceLock};

use super::buffer_pool::BufferPool;
use super::bytes::Bytes;
use crate::error::{Error, Result};

const MIN_CAPACITY: usize = 24 << 20;
const MAX_CAPACITY: usize = 144 << 20;
/// A larger chunk spills when it is decoded for the second time, and a smaller one for the third: two passes over a
/// file are not thrashing.
const LARGE_CHUNK_BYTES: usize = 4 << 20;

/// Filled by the first thread that needs the chunk, while any others wait.
type Slot = Arc<OnceLock<Result<Bytes, String>>>;
/// An image's ID and the chunk's index in it.
pub type ChunkKey = (u64, usize);

/// Whether a scan still needs the chunk, and the time of its last use. The least is evicted first.
type EvictionRank = (bool, u64);

pub struct ChunkRequest<'a> {
    pub key: ChunkKey,
    pub decoded_bytes: usize,
    /// Of all the chunks that one row of the image passes through.
    pub row_bytes: usize,
    /// Whether the read includes the chunk's last sample, after which a scan needs it no more.
    pub is_last_read: bool,
    /// How often this chunk has entered the cache. The image owns it, so that the cache holds no history.
    pub decode_count: &'a AtomicU8,
}

#[derive(Default)]
pub struct ChunkCache(Mutex<State>);

#[derive(Default)]
struct State {
    /// Each chunk with its rank. Spilled chunks have none, and are never evicted.
    entries: HashMap<ChunkKey, (Slot, Option<EvictionRank>)>,
    /// The key and size of each chunk in memory.
    lru_order: BTreeMap<EvictionRank, (ChunkKey, usize)>,
    clock: u64,
    total_bytes: usize,
    capacity: usize,
    is_thrashing: bool,
}

impl ChunkCache {
    pub fn contains_chunk(&self, key: ChunkKey) -> bool {
        self.0.lock().expect("nothing panics while holding it").entries.contains_key(&key)
    }

    /// The chunk, from the cache or else from `decode`.
    pub fn get_chunk(
        &self,
        request: &ChunkRequest,
        buffers: &BufferPool,
        decode: impl FnOnce() -> Result<Vec<u8>>,
    ) -> Result<Bytes> {
        let (slot, spills) = self.0.lock().expect("nothing panics while holding it").claim_slot(request);
        let store = |decoded: Vec<u8>| if spills { buffers.spill_buffer(decoded) } else { Ok(decoded.into()) };
        slot.get_or_init(|| decode().and_then(store).map_err(|error| error.to_string())).clone().map_err(Error::Invalid)
    }
}

impl State {
    /// The chunk's slot, and whether its content belongs in the temporary file.
    fn claim_slot(&mut self, request: &ChunkRequest) -> (Slot, bool) {
        let ChunkRequest { key, decoded_bytes, row_bytes, is_last_read, decode_count } = *request;
        self.clock += 1;
        let rank = (!is_last_read, self.clock);
        if let Some((slot, last_use)) = self.entries.get_mut(&key) {
            if let Some(last_use) = last_use {
                self.lru_order.remove(&std::mem::replace(last_use, rank));
                self.lru_order.insert(rank, (key, decoded_bytes));
            }
            return (slot.clone(), last_use.is_none());
        }
        let earlier_decodes = decode_count.load(Ordering::Relaxed);
        decode_count.store(earlier_decodes.saturating_add(1), Ordering::Relaxed);
        let is_large = decoded_bytes > LARGE_CHUNK_BYTES;
        self.is_thrashing |= self.capacity == MAX_CAPACITY && earlier_decodes >= if is_large { 1 } else { 2 };
        // The newest chunk is never evicted, so a row of one chunk always fits.
        let spills = (self.is_thrashing && !is_last_read) || (is_large && row_bytes > MAX_CAPACITY.max(decoded_bytes));
        let slot = Slot::default();
        self.entries.insert(key, (slot.clone(), (!spills).then_some(rank)));
        if spills {
            return (slot, true);
        }
        let growth = if earlier_decodes > 0 { decoded_bytes } else { 0 };
        self.capacity = (self.capacity.max(row_bytes) + growth).clamp(MIN_CAPACITY, MAX_CAPACITY);
        self.total_bytes += decoded_bytes;
        while self.total_bytes > self.capacity
            && let Some((_, (evicted_key, evicted_bytes))) = self.lru_order.pop_first()
        {
            self.entries.remove(&evicted_key);
            self.total_bytes -= evicted_bytes;
        }
        self.lru_order.insert(rank, (key, decoded_bytes));
        (slot, false)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Scans `chunk_count` chunks of a mosaic 20 times, as 20 rows of windows would, and returns the decodes per chunk.
    fn count_decodes(chunk_count: usize, decoded_bytes: usize, row_bytes: usize) -> usize {
        let (cache, buffers, mut decode_total) = (ChunkCache::default(), BufferPool::default(), 0);
        let decode_counts: Vec<_> = (0..chunk_count).map(|_| AtomicU8::new(0)).collect();
        for index in (0..20).flat_map(|_| 0..chunk_count) {
            let request = ChunkRequest {
                key: (0, index),
                decoded_bytes,
                row_bytes,
                is_last_read: false,
                decode_count: &decode_counts[index],
            };
            let decode = || {
                decode_total += 1;
                Ok(index.to_le_bytes().to_vec())
            };
            assert_eq!(
                *cache.get_chunk(&request, &buffers, decode).unwrap().read_prefix(8).unwrap(),
                index.to_le_bytes()
            );
            assert!(cache.0.lock().unwrap().total_bytes <= MAX_CAPACITY.max(decoded_bytes));
        }
        usize::div_ceil(decode_total, chunk_count)
    }

    #[test]
    fn large_chunks_of_one_file_are_decoded_once() {
        for chunk_count in [1, 2, 8] {
            assert_eq!(count_decodes(chunk_count, 64 << 20, chunk_count * (64 << 20)), 1);
        }
    }

    #[test]
    fn cyclic_scan_of_mosaic_does_not_thrash() {
        assert_eq!(count_decodes(10, 1 << 20, 1 << 20), 1);
        assert_eq!(count_decodes(100, 1 << 20, 1 << 20), 2);
        assert!(count_decodes(1000, 1 << 20, 1 << 20) <= 3);
        assert!(count_decodes(8, 50 << 20, 50 << 20) <= 3);
    }
}
