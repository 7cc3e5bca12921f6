//! Corrupt files must load or return an error, without a panic, a hang or an unbounded allocation.

use super::tiff_writer::{SampleType, TagValue, Tiff};
use super::*;

/// Set `CUESTA_FUZZ_ROUNDS` for a longer run.
const DEFAULT_ROUND_COUNT: u64 = 150;

fn make_binary_seeds() -> Vec<(&'static str, Vec<u8>)> {
    let heights = make_hill_heights(24, 24);
    let add_metadata = |tiff: Tiff| {
        let metadata = TagValue::Text(r#"<Item name="SCALE" sample="0" role="scale">2</Item>"#);
        tiff.with_geo_keys(&[(1024, 1), (3072, 3857), (3075, 15), (3076, 9001), (4096, 6360)])
            .with_tag(42112, metadata)
            .to_bytes()
    };
    let tiffs =
        geotiff::make_tiffs_in_every_encoding().into_iter().step_by(9).map(|tiff| ("map.tif", add_metadata(tiff)));
    let others = [
        (
            "map.tif",
            Tiff::new(2, [1; 4], SampleType::U16)
                .with_tag(277, TagValue::Shorts(vec![1]))
                .with_tag(284, TagValue::Shorts(vec![2]))
                .to_bytes(),
        ),
        ("map.png", images::encode_gray_png(24, &heights)),
        ("map.jpg", images::make_jpeg()),
        ("map.exr", images::encode_exr(&[("A", [1.0; 4]), ("Y", [0.5; 4])])),
        ("map.pgm", [b"P5 24 24 9000\n", &encode_big_endian(&heights)[..]].concat()),
        ("N10E010.hgt.gz", encode_gzip(&encode_big_endian(&heights))),
        ("map.zip", encode_zip(&[("map.asc", text::GRID.as_bytes()), ("map.prj", b"Projection UTM\nUnits FEET")])),
    ];
    tiffs.chain(others).collect()
}

fn make_text_and_raw_seeds() -> Vec<(&'static str, Vec<u8>)> {
    let heights = make_hill_heights(17, 17);
    vec![
        ("map.asc", text::GRID.into()),
        ("map.xyz", text::POINTS.into()),
        ("map.csv", format!("x;y;z\n{}", text::POINTS.replace(' ', ";").replace('.', ",")).into()),
        ("map.pgm", b"P2\n# remark\n2 2\n255\n1 2\n3 4\n".into()),
        ("map.raw", encode_little_endian(&heights)),
        ("map.r32", heights.iter().flat_map(|&height| f32::from(height).to_le_bytes()).collect()),
        ("N10E010.hgt", encode_big_endian(&heights)),
    ]
}

fn mutate_file(file: &mut Vec<u8>, rng: &mut fastrand::Rng) {
    const DICTIONARY: [&[u8]; 14] = [
        b"\0\0\0\0",
        b"\xff\xff\xff\xff",
        b"\xff\xff\xff\x7f",
        b"\0\x80",
        b"\x01\0",
        b"1e308",
        b"-",
        b"nan",
        b"inf",
        b"99999",
        b"\n",
        b"\"",
        b",",
        "−é".as_bytes(),
    ];
    // Bias mutations toward both ends of the file, which hold the headers and directories.
    let depth = rng.usize(..file.len().min([64, 256, usize::MAX][rng.clone().usize(..3)]));
    let offset = if rng.bool() { depth } else { file.len() - 1 - depth };
    let token = DICTIONARY[rng.usize(..DICTIONARY.len())];
    match rng.u8(..8) {
        0 | 1 => file[offset] ^= 1 << rng.u8(..8),
        2 => file[offset] = rng.u8(..),
        3 => file[offset] = rng.u8(..17),
        4 | 5 => file[offset..].iter_mut().zip(token).for_each(|(byte, new)| *byte = *new),
        6 => drop(file.splice(offset..offset, token.iter().copied())),
        _ => drop(file.drain(offset..(offset + rng.usize(1..9)).min(file.len() - 1))),
    }
}

#[test]
fn mutated_files_never_panic() {
    let rounds = std::env::var("CUESTA_FUZZ_ROUNDS").map_or(DEFAULT_ROUND_COUNT, |rounds| rounds.parse().unwrap());
    let (directory, mut opened_count) = (TestDirectory::new(), 0);
    for (index, (name, seed)) in (0..).zip(make_binary_seeds().into_iter().chain(make_text_and_raw_seeds())) {
        for round in 0..rounds {
            let (mut file, mut rng) = (seed.clone(), fastrand::Rng::with_seed(index << 32 | round));
            (0..rng.usize(1..4)).for_each(|_| mutate_file(&mut file, &mut rng));
            let path = directory.write(name, file);
            let result = std::panic::catch_unwind(|| {
                let map = Elevation::open(&[&path], &Default::default())?;
                Ok::<_, cuesta::Error>((map.statistics()?, map.spacing))
            });
            match result.unwrap_or_else(|_| panic!("seed {index} ({name}), round {round}")) {
                Ok((statistics, spacing)) => {
                    assert!(
                        !statistics.min.is_infinite()
                            && !statistics.max.is_infinite()
                            && spacing.is_none_or(DVec2::is_finite)
                    );
                    opened_count += 1;
                }
                Err(error) => assert!(error.to_string().contains(name), "{error}"),
            }
        }
    }
    assert!(opened_count > rounds, "too few mutated files pass header validation");
}

#[test]
fn truncated_file_is_rejected() {
    let grid = ("map.asc", text::GRID.trim_end().into());
    let seeds = make_binary_seeds().into_iter().chain([grid, ("map.hgt", vec![0; 2 * 101 * 101])]);
    for (name, file) in seeds {
        for tenths in 0..10 {
            assert_rejected(name, &file[..file.len() * tenths / 10], &[]);
        }
    }
}

/// Files of a few hundred bytes whose headers declare `side` x `side` samples.
pub fn make_oversized_headers(side: u32) -> Vec<(&'static str, Vec<u8>)> {
    let tiff = |compression| {
        let tiff = Tiff { compression, ..Tiff::new(2, [1; 4], SampleType::F32) };
        [256, 257, 278].into_iter().fold(tiff, |tiff, tag| tiff.with_tag(tag, TagValue::Longs(vec![side]))).to_bytes()
    };
    let png = images::encode_gray_png(2, &[1; 4]);
    let header = images::encode_png_chunk(b"IHDR", &[&side.to_be_bytes(), &side.to_be_bytes(), &png[24..29]].concat());
    let mut exr = images::encode_exr(&[("Y", [0.5; 4])]);
    let window = exr.windows(17).position(|name| name == b"dataWindow\0box2i\0").unwrap() + 29;
    exr[window..window + 8].copy_from_slice(&[(side - 1).to_le_bytes(); 2].concat());
    vec![
        ("plain.tif", tiff(1)),
        ("packed.tif", tiff(8)),
        ("map.png", [&png[..8], &header, &png[33..]].concat()),
        ("map.exr", exr),
        ("binary.pgm", format!("P5 {side} {side} 65535\n0123").into()),
        ("plain.pgm", format!("P2 {side} {side} 65535\n1 2 3").into()),
        ("map.asc", format!("ncols {side}\nnrows {side}\ncellsize 30\n1 2 3").into()),
        ("map.xyz", format!("0 0 1\n1 1 1\n{side} {side} 1").into()),
    ]
}
