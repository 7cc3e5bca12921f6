//! The `VkPipelineCache`, which is kept in the cache directory from one run to the next.
//!
//! It only saves time, so a file that cannot be read or written is ignored.

use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::{fs, mem};

use ash::vk;
use xxhash_rust::xxh3::xxh3_64;

use super::device::Device;
use crate::error::Result;
use crate::scene::landscape::Cache;

/// A driver's cache only grows, so a larger one is deleted and starts again.
const MAX_DATA_BYTES: usize = 64 << 20;
/// Data of this size holds no pipeline: lavapipe never writes more.
const HEADER_BYTES: usize = mem::size_of::<vk::PipelineCacheHeaderVersionOne>();

pub struct PipelineCache {
    device: Arc<Device>,
    pub raw: vk::PipelineCache,
    path: PathBuf,
    loaded_length: usize,
}

impl PipelineCache {
    pub fn open(device: &Arc<Device>) -> Result<Self> {
        // One file for each model of device. After an update, a driver ignores data with its old UUID.
        let path = Cache::default()
            .folder
            .join(format!("cuesta-{:016x}.pipelines", xxh3_64(device.get_info().name.as_bytes())));
        let data = read_data(&path).unwrap_or_default();
        let info = vk::PipelineCacheCreateInfo::default().initial_data(&data);
        // SAFETY: the checksum shows that the data is what `vkGetPipelineCacheData` returned.
        let raw = device.set_debug_name(unsafe { device.raw.create_pipeline_cache(&info, None) }?, "pipeline cache");
        Ok(Self { device: device.clone(), raw, path, loaded_length: data.len() })
    }
}

impl Drop for PipelineCache {
    fn drop(&mut self) {
        // SAFETY: the cache is live, and no pipeline is being compiled with it.
        let data = unsafe { self.device.raw.get_pipeline_cache_data(self.raw) }.unwrap_or_default();
        // SAFETY: as above.
        unsafe { self.device.raw.destroy_pipeline_cache(self.raw, None) };
        if data.len() > MAX_DATA_BYTES {
            let _ = fs::remove_file(&self.path);
        } else if data.len() > HEADER_BYTES && data.len() != self.loaded_length {
            let _ = write_data(&self.path, &data);
        }
    }
}

/// `None` if the file is missing or corrupt. Drivers check only the header, and may crash on the rest.
fn read_data(path: &Path) -> Option<Vec<u8>> {
    let bytes = fs::read(path).ok()?;
    let (checksum, data) = bytes.split_first_chunk()?;
    (u64::from_le_bytes(*checksum) == xxh3_64(data)).then(|| data.to_vec())
}

/// Replaces the file atomically, since other processes may be reading it.
fn write_data(path: &Path, data: &[u8]) -> io::Result<()> {
    let directory = path.parent().expect("the path ends with a file name");
    fs::create_dir_all(directory)?;
    let mut file = tempfile::NamedTempFile::new_in(directory)?;
    file.write_all(&[&xxh3_64(data).to_le_bytes(), data].concat())?;
    Ok(file.persist(path).map(drop)?)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_intact_data_is_read_back() {
        let directory = tempfile::tempdir().unwrap();
        let path = directory.path().join("new/test.pipelines");
        assert_eq!(read_data(&path), None);
        write_data(&path, b"compiled code").unwrap();
        assert_eq!(read_data(&path).unwrap(), b"compiled code");
        let bytes = fs::read(&path).unwrap();
        for length in [0, 4, bytes.len() - 1] {
            fs::write(&path, &bytes[..length]).unwrap();
            assert_eq!(read_data(&path), None);
        }
    }
}
