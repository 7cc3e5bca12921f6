//! `cuesta info`.

use std::process::{Command, Output};

use serde_json::{Value, json};

use super::*;

const PROGRAM: &str = env!("CARGO_BIN_EXE_cuesta");

fn run_info(name: &str, file: impl AsRef<[u8]>, options: &str) -> Output {
    Command::new(PROGRAM)
        .arg("info")
        .arg(TestDirectory::new().write(name, file))
        .args(options.split_whitespace())
        .output()
        .unwrap()
}

#[test]
fn info_reports_as_json_and_as_text() {
    let options = "--raw-size 3x2 --height-range -10,65525 --spacing 2,3 --nodata 9 --sample 1,0 --sample 2,1";
    let file = encode_little_endian(&[0, 10, 20, 30, 40, 9]);
    let report: Value =
        serde_json::from_slice(&run_info("map.raw", &file, &format!("{options} --json")).stdout).unwrap();
    let expected = json!({
        "width": 3, "height": 2, "min": -10.0, "max": 30.0, "mean": 10.0, "nodata_count": 1,
        "spacing_m": [2.0, 3.0], "samples": [0.0, null], "unit": "m", "epsg": null, "center_longitude_latitude": null,
        "notes": [],
    });
    assert_eq!(report, expected);
    let text = String::from_utf8(run_info("map.raw", &file, options).stdout).unwrap();
    assert!(["3 x 2 samples", "-10 to 30 m", "2,1: void"].iter().all(|part| text.contains(part)), "{text}");
}

#[test]
fn usage_error_exits_with_2_and_invalid_file_with_1() {
    for options in
        ["--spacing 0", "--spacing nan", "--height-range 5", "--raw-size 3", "--encoding rgb", "--sample -1,0"]
    {
        assert_eq!(run_info("map.asc", text::GRID, options).status.code(), Some(2), "{options}");
    }
    for output in [run_info("map.asc", text::GRID, "--sample 3,0"), run_info("map.asc", "ncols 3", "")] {
        assert!(output.status.code() == Some(1) && output.stdout.is_empty());
        assert!(String::from_utf8_lossy(&output.stderr).contains("map.asc: "));
    }
}

/// With this address-space limit, allocating the size that a header declares would abort the process.
#[cfg(target_os = "linux")]
#[test]
fn oversized_header_is_rejected_without_large_allocation() {
    for (name, file) in [1_000_000, 20_000].into_iter().flat_map(fuzz::make_oversized_headers) {
        let (directory, script) = (TestDirectory::new(), r#"ulimit -v 300000; exec "$0" info "$1""#);
        let output =
            Command::new("sh").args(["-c", script, PROGRAM]).arg(directory.write(name, file)).output().unwrap();
        let message = String::from_utf8_lossy(&output.stderr);
        assert!(output.status.code() == Some(1) && message.contains(name), "{name}: {message}");
    }
}
