//! `cuesta info`: what was read from elevation files. Needs no GPU.

use std::io::{self, Write};
use std::path::PathBuf;

use cuesta::glam::{DVec2, UVec2};
use cuesta::{Elevation, Error, Result, Statistics};

use crate::output::write_stdout;
use crate::read_options::{ReadArgs, parse_numbers};

/// Report the size, heights and spacing of elevation files, taken as one landscape
#[derive(clap::Args, Debug)]
#[command(after_help = "Examples:
  cuesta info N44W072.hgt N44W071.hgt
  cuesta info island.r16 --raw-size 1025x513 --height-range -20,600 --sample 512,256 --json")]
pub struct Args {
    /// One elevation file, or adjacent tiles
    #[arg(value_name = "FILE", required = true)]
    files: Vec<PathBuf>,
    /// Print one JSON object
    #[arg(long)]
    json: bool,
    /// Also report the height of this sample; 0,0 is the north-west corner
    #[arg(long, value_name = "COL,ROW", value_parser = parse_sample_position, allow_hyphen_values = true)]
    sample: Vec<UVec2>,
    #[command(flatten)]
    read: ReadArgs,
}

fn parse_sample_position(text: &str) -> Result<UVec2, &'static str> {
    parse_numbers(text, &[',']).map(UVec2::from_array).ok_or("give a column and a row, counted from 0, as in 120,45")
}

/// A nodata sample (NaN) is serialized as `null`.
#[derive(serde::Serialize)]
struct Report {
    width: u32,
    height: u32,
    min: f32,
    max: f32,
    mean: f64,
    nodata_count: u64,
    spacing_m: Option<DVec2>,
    samples: Vec<f32>,
    unit: Option<&'static str>,
    epsg: Option<u16>,
    center_longitude_latitude: Option<DVec2>,
    notes: Vec<String>,
}

pub fn run_command(args: &Args) -> Result<()> {
    let elevation = Elevation::open(&args.files, &args.read.merge_with(Default::default()))?;
    let size = elevation.raster.size();
    let mut samples = vec![0.0; args.sample.len()];
    for (&position, height) in args.sample.iter().zip(samples.chunks_mut(1)) {
        if position.cmpge(size).any() {
            let cause = format!(
                "--sample {},{} is outside it: the last is {},{}",
                position.x,
                position.y,
                size.x - 1,
                size.y - 1
            );
            return Err(Error::File { path: args.files[0].clone(), cause });
        }
        elevation.raster.read(position, UVec2::ONE, height)?;
    }
    let Statistics { min, max, mean, voids } = elevation.statistics()?;
    let report = Report {
        width: size.x,
        height: size.y,
        min,
        max,
        mean,
        nodata_count: voids,
        spacing_m: elevation.spacing,
        samples,
        unit: elevation.in_metres.then_some("m"),
        epsg: elevation.georeference.as_ref().and_then(|georeference| georeference.epsg()),
        center_longitude_latitude: elevation
            .georeference
            .as_ref()
            .and_then(|grid| grid.compute_longitude_latitude((size - 1).as_dvec2() / 2.0)),
        notes: elevation.notes.iter().cloned().chain(elevation.describe_undeclared_nodata()).collect(),
    };
    write_stdout(|out| match args.json {
        true => writeln!(out, "{}", serde_json::to_string(&report)?),
        false => write_text_report(out, &report, &elevation, &args.sample),
    })
}

fn write_text_report(
    out: &mut impl Write,
    report: &Report,
    elevation: &Elevation,
    samples: &[UVec2],
) -> io::Result<()> {
    let Report { width, height, min, max, mean, nodata_count, .. } = *report;
    let (size, unit) = (elevation.raster.size().as_dvec2(), if elevation.in_metres { " m" } else { "" });
    writeln!(out, "Size      {width} x {height} samples")?;
    if min <= max {
        let hint = if elevation.in_metres { "" } else { " (no unit: --height-range LO,HI gives metres)" };
        writeln!(out, "Heights   {min} to {max}{unit}, mean {}{unit}{hint}", mean as f32)?;
    }
    writeln!(out, "Voids     {nodata_count} ({:.1}%)", 100.0 * nodata_count as f64 / size.element_product())?;
    if let Some(spacing) = elevation.spacing {
        let km = spacing * (size - 1.0) / 1000.0;
        let DVec2 { x, y } = spacing;
        writeln!(out, "Spacing   {} x {} m on the ground, {:.3} x {:.3} km in all", x as f32, y as f32, km.x, km.y)?;
    } else {
        writeln!(out, "Spacing   not in the file (--spacing X[,Y] gives metres)")?;
    }
    if let Some(georeference) = &elevation.georeference {
        let epsg_suffix = report.epsg.map(|code| format!(", EPSG:{code}")).unwrap_or_default();
        writeln!(
            out,
            "Corners   {} to {}{epsg_suffix}",
            georeference.describe(DVec2::ZERO),
            georeference.describe(size - 1.0)
        )?;
    }
    if let Some(DVec2 { x, y }) = report.center_longitude_latitude {
        writeln!(out, "Center    latitude {y:.5}, longitude {x:.5}")?;
    }
    for (position, value) in samples.iter().zip(&report.samples) {
        let value = if value.is_nan() { "void".into() } else { format!("{value}{unit}") };
        writeln!(out, "Sample    {},{}: {value}", position.x, position.y)?;
    }
    report.notes.iter().try_for_each(|note| writeln!(out, "Note      {note}"))
}
