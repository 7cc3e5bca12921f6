//! The tile cache: reuse, invalidation, eviction, and recovery from abandoned or corrupt files.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};

use cuesta::glam::{DVec2, DVec3, UVec2, uvec2};
use cuesta::{Cache, Elevation, Heightmap, Landscape, Raster, ReadOptions, Result};

use crate::queries::compute_rough_height;

const SIZE: UVec2 = uvec2(300, 260);

fn make_cache(directory: &Path) -> Cache {
    Cache { folder: directory.join("cache"), max_samples_in_memory: 0, ..Cache::default() }
}

fn list_cache_files(cache: &Cache) -> Vec<PathBuf> {
    fs::read_dir(&cache.folder).unwrap().map(|entry| entry.unwrap().path()).collect()
}

/// Opens a fixed heightmap under `key`. The flag is true on a cache miss.
fn open_cached(cache: &Cache, key: &str) -> Result<(Heightmap, bool)> {
    let (source, read) = (Heightmap::from_fn(SIZE, DVec2::ONE, compute_rough_height)?, AtomicBool::new(false));
    let map = Heightmap::cached(&source, DVec2::ONE, cache, key, &|_| read.store(true, Ordering::Relaxed))?;
    Ok((map, read.into_inner()))
}

fn read_heights(map: &Heightmap) -> Result<Vec<f32>> {
    let mut heights = vec![0.0; SIZE.element_product() as usize];
    map.read(UVec2::ZERO, SIZE, &mut heights).map(|()| heights)
}

#[test]
fn cached_heightmap_is_read_once_and_matches_in_memory_one() -> Result<()> {
    let directory = tempfile::tempdir().unwrap();
    let cache = make_cache(directory.path());
    assert!(open_cached(&cache, "a")?.1);
    let (mut cached, read_again) = open_cached(&cache, "a")?;
    let in_memory = Heightmap::from_fn(SIZE, DVec2::ONE, compute_rough_height)?;
    assert!(!read_again && read_heights(&cached)? == read_heights(&in_memory)?);
    let cast_ray = |map| Landscape::new(map).cast_ray(DVec3::new(-140.0, 60.0, 0.0), DVec3::new(4.0, -1.0, 1.0), 1e3);
    assert_eq!(cast_ray(cached.clone()).unwrap(), cast_ray(in_memory).unwrap());
    assert!(cached.write(UVec2::ZERO, UVec2::ONE, &[0.0]).is_err());
    Ok(())
}

#[test]
fn replaced_source_with_same_size_and_mtime_invalidates_cache() -> Result<()> {
    let directory = tempfile::tempdir().unwrap();
    let path = directory.path().join("map.r32");
    let options = ReadOptions { spacing: Some([1.0; 2]), height_range: Some([0.0, 1.0]), ..ReadOptions::default() };
    for height in [5.0_f32, 7.0] {
        let temporary_path = directory.path().join("draft");
        fs::write(&temporary_path, height.to_le_bytes().repeat(64 * 64)).unwrap();
        fs::File::options().write(true).open(&temporary_path).unwrap().set_modified(std::time::UNIX_EPOCH).unwrap();
        fs::rename(&temporary_path, &path).unwrap();
        let (landscape, note) =
            Elevation::open(&[&path], &options)?.landscape(&make_cache(directory.path()), &|_| ())?;
        assert_eq!((landscape.height(0.0, 0.0), note), (Some(height.into()), None));
    }
    Ok(())
}

#[test]
fn tile_cache_evicts_least_recently_used_file() -> Result<()> {
    let directory = tempfile::tempdir().unwrap();
    let mut cache = make_cache(directory.path());
    open_cached(&cache, "a")?;
    let file_size = fs::metadata(&list_cache_files(&cache)[0]).unwrap().len();
    cache.max_bytes = 2 * file_size;
    let misses = ["b", "a", "c", "a", "b"].map(|key| open_cached(&cache, key).unwrap().1);
    assert_eq!((misses, list_cache_files(&cache).len()), ([true, false, true, false, true], 2));
    cache.max_bytes = file_size - 1;
    assert!(open_cached(&cache, "d").is_err_and(|error| error.to_string().contains("limit")));
    Ok(())
}

#[test]
fn abandoned_temporary_file_is_removed_but_a_locked_one_is_not() -> Result<()> {
    let directory = tempfile::tempdir().unwrap();
    let cache = make_cache(directory.path());
    open_cached(&cache, "a")?;
    let header = fs::read(&list_cache_files(&cache)[0]).unwrap()[..100].to_vec();
    let paths = ["cuesta-dead.tiles-draft", "cuesta-live.tiles-draft"].map(|name| cache.folder.join(name));
    paths.iter().for_each(|path| fs::write(path, &header).unwrap());
    let writer = fs::File::open(&paths[1]).unwrap();
    writer.lock().unwrap();
    open_cached(&cache, "b")?;
    assert_eq!(paths.map(|path| path.exists()), [false, true]);
    Ok(())
}

#[test]
fn eviction_deletes_only_files_that_the_cache_created() -> Result<()> {
    let directory = tempfile::tempdir().unwrap();
    let mut cache = make_cache(directory.path());
    open_cached(&cache, "a")?;
    let evicted = list_cache_files(&cache).remove(0);
    cache.max_bytes = fs::metadata(&evicted).unwrap().len();
    let paths =
        ["my-city.tiles", "plan.tiles-draft", "cuesta-plan.tiles", "notes.txt"].map(|name| cache.folder.join(name));
    paths.iter().for_each(|path| fs::write(path, [7; 1000]).unwrap());
    open_cached(&cache, "b")?;
    assert!(!evicted.exists() && paths.iter().all(|path| path.exists()));
    Ok(())
}

#[test]
fn one_source_keeps_one_cache_file() -> Result<()> {
    let directory = tempfile::tempdir().unwrap();
    let (cache, path) = (make_cache(directory.path()), directory.path().join("map.r32"));
    let open_with = |spacing: f64, max_height: f64| {
        let options =
            ReadOptions { spacing: Some([spacing; 2]), height_range: Some([0.0, max_height]), ..Default::default() };
        let (landscape, _) = Elevation::open(&[&path], &options)?.landscape(&cache, &|_| ())?;
        assert_eq!(landscape.heightmap.spacing().x, spacing);
        Ok::<_, cuesta::Error>(list_cache_files(&cache))
    };
    fs::write(&path, 0.5_f32.to_le_bytes().repeat(64 * 64)).unwrap();
    let first = open_with(1.0, 1.0)?;
    assert_eq!(open_with(2.0, 1.0)?, first);
    assert_eq!(open_with(1.0, 3.0)?.len(), 1);
    fs::write(&path, 0.7_f32.to_le_bytes().repeat(64 * 64)).unwrap();
    assert_eq!(open_with(1.0, 3.0)?.len(), 1);
    Ok(())
}

#[test]
fn corrupt_cache_file_is_detected_and_rebuilt() -> Result<()> {
    let directory = tempfile::tempdir().unwrap();
    let cache = make_cache(directory.path());
    let expected = read_heights(&open_cached(&cache, "a")?.0)?;
    let path = list_cache_files(&cache).remove(0);
    let mut bytes = fs::read(&path).unwrap();

    for corrupt in [&bytes[..bytes.len() / 2], &vec![0; bytes.len()]] {
        fs::write(&path, corrupt).unwrap();
        let (map, was_rebuilt) = open_cached(&cache, "a")?;
        assert!(was_rebuilt && read_heights(&map)? == expected);
    }
    bytes[1000] ^= 1;
    fs::write(&path, bytes).unwrap();
    assert!(read_heights(&open_cached(&cache, "a")?.0).is_err_and(|error| error.to_string().contains("damaged")));
    assert_eq!(read_heights(&open_cached(&cache, "a")?.0)?, expected);
    Ok(())
}

#[test]
fn cache_directory_creation_error_includes_a_hint() {
    let directory = tempfile::tempdir().unwrap();
    let cache = make_cache(directory.path());
    fs::write(&cache.folder, "a file in the way").unwrap();
    assert!(open_cached(&cache, "a").is_err_and(|error| error.to_string().contains("CUESTA_CACHE")));
}
