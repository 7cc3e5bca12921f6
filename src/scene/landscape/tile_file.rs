//! The format of a cache file, and reading it a tile at a time.
//!
//! | Part | Content |
//! |---|---|
//! | Header | `MAGIC` |
//! | Index | A `u32` per tile: its record number, or `EMPTY_RECORD`. Then a checksum |
//! | Records | A tile and its checksum, for each tile that is not empty |
//!
//! The checksums catch a power cut or a damaged disk without waiting for gigabytes to be flushed.

use std::collections::HashMap;
use std::fs::{self, File};
use std::io::{self, IoSlice, Seek, SeekFrom, Write};
use std::path::PathBuf;
use std::sync::{Arc, Mutex, mpsc};

use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::pyramid::Layout;
use super::pyramid_tile::PyramidTile;
use crate::error::{Error, Result};
use crate::scene::positioned_io::read_exact_at;
use crate::scene::raster::Raster;

/// Marks a file as one that cuesta created.
pub const MAGIC: [u8; 16] = *b"cuesta tile file";
const EMPTY_RECORD: u32 = u32::MAX;
const CHECKSUM_BYTES: u64 = 8;
/// Tiles of one file kept in memory: 140 MiB of heights.
const MAX_RECENT_TILES: usize = 2048;
/// Tiles that may wait to be written: 35 MiB of heights.
const MAX_QUEUED_TILES: usize = 512;

/// An open cache file, and the tiles last read from it.
pub struct TileFile<T> {
    path: PathBuf,
    file: File,
    /// A hash of the file's key, which makes the tiles of any other file fail their checksums.
    seed: u64,
    record_numbers: Vec<u32>,
    /// Two generations approximate an LRU list: a tile unused for a whole one is dropped.
    recent_tiles: Mutex<[HashMap<usize, Arc<T>>; 2]>,
}

impl<T: PyramidTile> TileFile<T> {
    /// The length of a file with `record_count` tiles that are not empty.
    pub fn compute_length(tile_count: usize, record_count: usize) -> u64 {
        let index_bytes = 4 * tile_count as u64 + CHECKSUM_BYTES;
        MAGIC.len() as u64 + index_bytes + record_count as u64 * (size_of::<T>() as u64 + CHECKSUM_BYTES)
    }

    /// `None` unless `file` is complete and was written with `seed`.
    pub fn open(path: PathBuf, file: File, seed: u64, tile_count: usize) -> Option<Self> {
        let mut record_numbers = vec![0_u32; tile_count];
        read_checked(&file, MAGIC.len() as u64, seed, bytemuck::cast_slice_mut(&mut record_numbers))?;
        let record_count = record_numbers.iter().filter(|&&number| number != EMPTY_RECORD).count();
        let is_complete = file.metadata().ok()?.len() == Self::compute_length(tile_count, record_count);
        is_complete.then(|| Self { path, file, seed, record_numbers, recent_tiles: Mutex::default() })
    }

    /// Writes the pyramid of `raster` into an empty file.
    pub fn write_pyramid(
        mut file: &File,
        seed: u64,
        layout: &Layout,
        raster: &dyn Raster<T::Texel>,
        progress: &dyn Fn(f64),
        make_error: &(dyn Fn(io::Error) -> Error + Sync),
    ) -> Result<()> {
        // One thread writes. The system lets only one at a time into a file, and the others would spin.
        let (sender, receiver) = mpsc::sync_channel::<(usize, Arc<T>, u64)>(MAX_QUEUED_TILES);
        let write_records = move || {
            let mut record_numbers = vec![EMPTY_RECORD; layout.get_tile_count()];
            file.write_all(&MAGIC)?;
            file.seek(SeekFrom::Start(Self::compute_length(layout.get_tile_count(), 0)))?;
            for (record_number, (index, tile, checksum)) in (0..).zip(receiver) {
                write_with_checksum(file, bytemuck::bytes_of(&*tile), checksum)?;
                record_numbers[index] = record_number;
            }
            let index = bytemuck::cast_slice(&record_numbers);
            file.seek(SeekFrom::Start(MAGIC.len() as u64))?;
            write_with_checksum(file, index, xxh3_64_with_seed(index, seed))
        };
        std::thread::scope(|scope| {
            let writer = scope.spawn(write_records);
            let built = layout.build_tiles(raster, progress, &move |index, tile: &Arc<T>| {
                if Arc::ptr_eq(tile, T::get_empty()) {
                    return Ok(());
                }
                let checksum = xxh3_64_with_seed(bytemuck::bytes_of(&**tile), seed ^ index as u64);
                sender.send((index, tile.clone(), checksum)).map_err(|_| make_error(io::ErrorKind::BrokenPipe.into()))
            });
            writer.join().expect("writing does not panic").map_err(make_error).and(built)
        })
    }

    pub fn get_tile(&self, index: usize) -> Result<Arc<T>> {
        if self.record_numbers[index] == EMPTY_RECORD {
            return Ok(T::get_empty().clone());
        }
        let lock = || self.recent_tiles.lock().expect("nothing panics while holding it");
        let older = {
            let [young, old] = &mut *lock();
            if let Some(tile) = young.get(&index) {
                return Ok(tile.clone());
            }
            old.remove(&index)
        };
        let tile = older.map_or_else(|| self.read_tile(index), Ok)?;
        let [young, old] = &mut *lock();
        if young.len() >= MAX_RECENT_TILES / 2 {
            *old = std::mem::take(young);
        }
        young.insert(index, tile.clone());
        Ok(tile)
    }

    fn read_tile(&self, index: usize) -> Result<Arc<T>> {
        let offset = Self::compute_length(self.record_numbers.len(), self.record_numbers[index] as usize);
        let seed = self.seed ^ index as u64;
        let (tile, outcome) =
            T::create_with(|tile| read_checked(&self.file, offset, seed, bytemuck::bytes_of_mut(tile)));
        outcome.map(|()| tile).ok_or_else(|| {
            let _ = fs::remove_file(&self.path);
            Error::file(&self.path, "this tile cache is damaged and has been deleted: open the map again to remake it")
        })
    }
}

fn write_with_checksum(mut file: &File, bytes: &[u8], checksum: u64) -> io::Result<()> {
    let checksum = checksum.to_le_bytes();
    let written = file.write_vectored(&[IoSlice::new(bytes), IoSlice::new(&checksum)])?;
    file.write_all(bytes.get(written..).unwrap_or_default())?;
    file.write_all(&checksum[written.saturating_sub(bytes.len())..])
}

/// Fills `bytes` from `offset`. `None` if that fails or the checksum that follows them differs.
fn read_checked(file: &File, offset: u64, seed: u64, bytes: &mut [u8]) -> Option<()> {
    let mut checksum = [0; CHECKSUM_BYTES as usize];
    read_exact_at(file, bytes, offset).ok()?;
    read_exact_at(file, &mut checksum, offset + bytes.len() as u64).ok()?;
    (u64::from_le_bytes(checksum) == xxh3_64_with_seed(bytes, seed)).then_some(())
}
