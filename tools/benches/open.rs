//! Opens a GeoTIFF as a landscape with an empty cache, against GDAL building its overviews. If the map is reprojected
//! at load, GDAL reprojects it first, to the same projection and cell size.
//!
//! `cargo bench --bench open -- FILE.tif`

use std::error::Error;
use std::path::Path;
use std::process::Command;
use std::time::Instant;

use cuesta::glam::DVec2;
use cuesta::{Cache, Elevation, Heightmap};

const RUN_COUNT: usize = 3;

fn main() -> Result<(), Box<dyn Error>> {
    let file = std::env::args().skip(1).find(|argument| !argument.starts_with("--")).ok_or("name a GeoTIFF")?;
    let (mut own_times, mut gdal_times, mut gdal_programs) = (Vec::new(), Vec::new(), "gdaladdo -ro");
    for _ in 0..RUN_COUNT {
        // Both read a copy in a new directory, so each run starts with the file in memory and nothing built.
        let directory = tempfile::tempdir()?;
        let mut path = directory.path().join("map.tif");
        std::fs::copy(&file, &path)?;

        let (start, cache) = (Instant::now(), Cache { folder: directory.path().into(), ..Cache::default() });
        let elevation = Elevation::open(&[&path], &Default::default())?;
        let heightmap = elevation.landscape(&cache, &|_| {})?.0.heightmap;
        own_times.push(start.elapsed());

        let start = Instant::now();
        if heightmap.size() != elevation.raster.size() {
            let source = std::mem::replace(&mut path, directory.path().join("reprojected.tif"));
            run_command(&mut create_gdalwarp_command(&heightmap, &source, &path).ok_or("the map has no CRS")?)?;
            gdal_programs = "gdalwarp -multi -r bilinear and gdaladdo -ro";
        }
        run_command(Command::new("gdaladdo").args(["-q", "-ro"]).arg(&path))?;
        gdal_times.push(start.elapsed());
    }
    let [own, gdal] = [own_times, gdal_times].map(|mut times| times.select_nth_unstable(RUN_COUNT / 2).1.as_secs_f64());
    println!("median of {RUN_COUNT}: cuesta {own:.2} s, {gdal_programs} {gdal:.2} s, {:.2} times as fast", gdal / own);
    Ok(())
}

/// On all cores, to uncompressed tiles, as the cache is.
fn create_gdalwarp_command(target: &Heightmap, source_path: &Path, output_path: &Path) -> Option<Command> {
    let center_sample = (target.size() - 1).as_dvec2() / 2.0;
    let DVec2 { x, y } = target.get_georeference()?.compute_longitude_latitude(center_sample)?;
    let mut command = Command::new("gdalwarp");
    command.args("-q -multi -r bilinear -wo NUM_THREADS=ALL_CPUS -co TILED=YES -t_srs".split(' '));
    command.arg(format!("+proj=laea +lon_0={x} +lat_0={y} +datum=WGS84"));
    command
        .arg("-tr")
        .args(target.spacing().to_array().map(|metres| metres.to_string()))
        .args([source_path, output_path]);
    Some(command)
}

fn run_command(command: &mut Command) -> Result<(), Box<dyn Error>> {
    if command.status()?.success() { Ok(()) } else { Err(format!("{command:?} failed").into()) }
}
