//! A range of bytes in a file or in memory, readable at any offset from many threads.

use std::borrow::Cow;
use std::io::{self, BufReader, Read, Seek, SeekFrom};
use std::sync::Arc;

use bytemuck::Pod;

use crate::error::{Error, Result, ensure};

/// Where bytes are kept.
pub trait Storage: Send + Sync {
    fn read_exact_at(&self, buffer: &mut [u8], offset: u64) -> io::Result<()>;

    /// All of the bytes, if they are in memory.
    fn as_slice(&self) -> Option<&[u8]> {
        None
    }
}

impl<T: Pod + Send + Sync> Storage for Vec<T> {
    fn read_exact_at(&self, buffer: &mut [u8], offset: u64) -> io::Result<()> {
        buffer.copy_from_slice(&bytemuck::cast_slice(self)[offset as usize..][..buffer.len()]);
        Ok(())
    }

    fn as_slice(&self) -> Option<&[u8]> {
        Some(bytemuck::cast_slice(self))
    }
}

/// Clones share their storage.
#[derive(Clone)]
pub struct Bytes {
    storage: Arc<dyn Storage>,
    start: u64,
    length: u64,
}

impl Bytes {
    pub fn new(storage: Arc<dyn Storage>, start: u64, length: u64) -> Self {
        Self { storage, start, length }
    }

    pub fn len(&self) -> u64 {
        self.length
    }

    /// Fails unless there are `length` bytes at `start`.
    pub fn check_range(&self, start: u64, length: u64) -> Result<()> {
        let (end, available) = (start.saturating_add(length), self.length);
        ensure!(
            end <= available,
            "it is cut short, at {available} bytes where {end} are needed: fetch or export it again"
        );
        Ok(())
    }

    pub fn select_range(&self, start: u64, length: u64) -> Result<Self> {
        self.check_range(start, length)?;
        Ok(Self::new(self.storage.clone(), self.start + start, length))
    }

    /// Exactly `length` bytes from `start`. A file is read into `scratch`, which saves an allocation for each row.
    pub fn read_range<'a>(&'a self, start: u64, length: usize, scratch: &'a mut Vec<u8>) -> Result<&'a [u8]> {
        self.check_range(start, length as u64)?;
        if let Some(bytes) = self.storage.as_slice() {
            return Ok(&bytes[(self.start + start) as usize..][..length]);
        }
        scratch.resize(length, 0);
        let result = self.storage.read_exact_at(scratch, self.start + start);
        result.map_err(|cause| Error::Invalid(format!("cannot read it: {cause}")))?;
        Ok(scratch)
    }

    /// Up to `max_length` bytes from the start.
    pub fn read_prefix(&self, max_length: u64) -> Result<Cow<'_, [u8]>> {
        let length = max_length.min(self.length) as usize;
        if let Some(bytes) = self.storage.as_slice() {
            return Ok(Cow::Borrowed(&bytes[self.start as usize..][..length]));
        }
        let mut prefix = vec![0; length];
        self.read_range(0, length, &mut prefix)?;
        Ok(Cow::Owned(prefix))
    }

    /// Up to `max_length` bytes from the start, decoded as UTF-8, or as UTF-16 after its byte-order mark.
    pub fn read_text(&self, max_length: u64) -> Result<String> {
        Ok(encoding_rs::UTF_8.decode(&self.read_prefix(max_length)?).0.into_owned())
    }

    pub fn create_cursor(&self) -> Cursor {
        Cursor { bytes: self.clone(), position: 0 }
    }

    pub fn create_reader(&self) -> BufReader<Cursor> {
        BufReader::new(self.create_cursor())
    }
}

impl From<Vec<u8>> for Bytes {
    fn from(bytes: Vec<u8>) -> Self {
        let length = bytes.len() as u64;
        Self::new(Arc::new(bytes), 0, length)
    }
}

/// A read position, for decoders that need a stream.
#[derive(Clone)]
pub struct Cursor {
    bytes: Bytes,
    position: u64,
}

impl Read for Cursor {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.bytes.length.saturating_sub(self.position).min(buffer.len() as u64) as usize;
        if count > 0 {
            self.bytes.storage.read_exact_at(&mut buffer[..count], self.bytes.start + self.position)?;
        }
        self.position += count as u64;
        Ok(count)
    }
}

impl Seek for Cursor {
    fn seek(&mut self, target: SeekFrom) -> io::Result<u64> {
        let position = match target {
            SeekFrom::Start(offset) => Some(offset),
            SeekFrom::End(offset) => self.bytes.length.checked_add_signed(offset),
            SeekFrom::Current(offset) => self.position.checked_add_signed(offset),
        };
        self.position = position.ok_or(io::ErrorKind::InvalidInput)?;
        Ok(self.position)
    }
}
