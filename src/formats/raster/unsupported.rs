//! Recognizes the raster formats that have no reader, so that they are never misread as text or as bare samples.

use super::input::Input;
use crate::error::{Error, Result};

/// A format's name, its extensions and its signatures.
type Format = (&'static str, &'static [&'static str], &'static [&'static [u8]]);

const FORMATS: [Format; 13] = [
    (
        "netCDF or HDF",
        &["nc", "nc4", "h5", "hdf", "bag"],
        &[b"CDF\x01", b"CDF\x02", b"CDF\x05", b"\x89HDF", b"\x0e\x03\x13\x01"],
    ),
    ("DTED", &["dt0", "dt1", "dt2"], &[b"UHL1"]),
    ("USGS DEM", &["dem"], &[]),
    ("ERDAS Imagine", &["img"], &[b"EHFA_HEADER_TAG"]),
    ("GeoPackage or MBTiles", &["gpkg", "mbtiles"], &[b"SQLite format 3"]),
    ("Surfer", &["grd"], &[b"DSAA", b"DSBB", b"DSRB"]),
    ("GDAL VRT", &["vrt"], &[b"<VRTDataset"]),
    ("JPEG 2000", &["jp2", "j2k"], &[b"\0\0\0\x0cjP  ", b"\xff\x4f\xff\x51"]),
    ("ArcInfo binary grid", &["adf"], &[]),
    ("ECW or MrSID", &["ecw", "sid"], &[]),
    ("SAGA or Idrisi", &["sdat", "rst"], &[]),
    ("Terragen", &["ter"], &[b"TERRAGEN"]),
    ("VTP Binary Terrain", &["bt"], &[b"binterr"]),
];

/// Those that are likely to hold heights.
pub const EXTENSIONS: &[&str] = &["nc", "dt0", "dt1", "dt2", "dem", "img", "gpkg", "grd", "adf", "sdat", "bag", "vrt"];

/// Fails, with the command that converts the file, if its signature or its extension is one of these formats'.
pub fn reject_unsupported_format(input: &Input) -> Result<()> {
    let (prefix, extension) = (input.bytes.read_prefix(64)?, input.get_extension());
    let prefix = prefix.strip_prefix(b"\xef\xbb\xbf").unwrap_or(&prefix).trim_ascii_start();
    let by_signature = FORMATS.iter().find(|format| format.2.iter().any(|signature| prefix.starts_with(signature)));
    let Some((name, ..)) = by_signature.or_else(|| FORMATS.iter().find(|format| format.1.contains(&&*extension)))
    else {
        return Ok(());
    };
    Err(Error::Invalid(format!("{name} files are not read: convert it with `gdal_translate -co TILED=YES IN OUT.tif`")))
}
