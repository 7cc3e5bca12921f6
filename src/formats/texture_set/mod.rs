//! Texture sets in the layouts of libraries such as ambientCG and Poly Haven.

mod decode;
mod names;

use std::fs::{self, File};
use std::io::Read;
use std::path::{Path, PathBuf};

use image::{DynamicImage, GrayImage, RgbImage};
use names::{Role, classify_map};
use rayon::prelude::*;
use zip::ZipArchive;

use self::decode::decode_map;
use super::raster::input::Input;
use super::raster::limits::MAX_DECODED_BYTES;
use crate::error::{Error, Result};
use crate::scene::surface::description::TextureFiles;
use crate::scene::surface::{TextureSet, encode_srgb};

/// A map that has been found, but not read.
struct MapSource {
    role: Role,
    /// The file, or the archive that holds it.
    file: PathBuf,
    member: Option<String>,
}

impl MapSource {
    fn get_path(&self) -> PathBuf {
        self.member.as_ref().map_or_else(|| self.file.clone(), |member| self.file.join(member))
    }

    fn read_image(&self) -> Result<DynamicImage> {
        let read_bytes = || -> std::io::Result<_> {
            let Some(member) = &self.member else { return fs::read(&self.file) };
            let mut bytes = Vec::new();
            ZipArchive::new(File::open(&self.file)?)?
                .by_name(member)?
                .take(MAX_DECODED_BYTES)
                .read_to_end(&mut bytes)?;
            Ok(bytes)
        };
        let name = self.get_path();
        let bytes = read_bytes().map_err(|cause| Error::file(&name, format_args!("cannot read: {cause}")))?;
        decode_map(&Input::from_bytes(&name, bytes.into())).map_err(|error| error.in_file(&name))
    }
}

impl TextureSet {
    /// The set in a directory or a `.zip`, as downloaded from ambientCG or Poly Haven.
    pub fn open(directory: impl AsRef<Path>) -> Result<Self> {
        Self::from_files(&TextureFiles { folder: Some(directory.as_ref().to_owned()), ..TextureFiles::default() })
    }

    /// The set that these files make up.
    pub fn from_files(files: &TextureFiles) -> Result<Self> {
        Ok(read_texture_set(files, Path::new(""))?.0)
    }
}

/// Reads a set whose paths are relative to `base_directory`. Also returns the files that it came from.
pub fn read_texture_set(files: &TextureFiles, base_directory: &Path) -> Result<(TextureSet, Vec<PathBuf>)> {
    use Role::*;
    let named = [
        (Color, &files.color),
        (NormalOpenGl, &files.normal_opengl),
        (NormalDirectX, &files.normal_directx),
        (Normal, &files.normal),
        (Roughness, &files.roughness),
        (Smoothness, &files.smoothness),
        (Metallic, &files.metallic),
        (Height, &files.height),
        (Occlusion, &files.occlusion),
        (Arm, &files.arm),
    ];
    let make_source = |(role, path): (Role, &Option<PathBuf>)| {
        Some(MapSource { role, file: super::resolve_relative_path(base_directory, path.as_ref()?), member: None })
    };
    let named: Vec<_> = named.into_iter().filter_map(make_source).collect();
    let directory = files.folder.as_ref().map(|directory| super::resolve_relative_path(base_directory, directory));
    let (found, ignored_names) = directory.as_deref().map(find_maps).transpose()?.unwrap_or_default();

    // For each map, the roles that can serve as it, best first. Named files come before the directory's.
    let role_priorities: [&[Role]; 6] = [
        &[Color, ColorAndHeight],
        &[NormalOpenGl, NormalAndRoughness, NormalDirectX, Normal],
        &[Roughness, Smoothness, Arm, NormalAndRoughness],
        &[Metallic, Arm],
        &[Height, ColorAndHeight],
        &[Occlusion, Arm],
    ];
    let selected = role_priorities.map(|roles| {
        [&named, &found]
            .into_iter()
            .find_map(|list| roles.iter().find_map(|&role| list.iter().find(|source| source.role == role)))
    });
    if let Some(directory) = directory.filter(|_| selected[0].is_none()) {
        let ignored = if ignored_names.is_empty() { "none".into() } else { ignored_names.join(", ") };
        let hint = "its name should end like _Color.jpg or _diff_1k.jpg, or else name each map";
        return Err(Error::file(directory, format_args!("no color map found (ignored files: {ignored}): {hint}")));
    }
    let images =
        selected.par_iter().map(|source| source.map(|source| Ok((source.role, source.read_image()?))).transpose());
    let mut images = images.collect::<Result<Vec<_>>>()?.into_iter();
    let mut take_next_image = || images.next().flatten();
    let set = TextureSet {
        color: take_next_image().map(|(_, image)| convert_color_map(image)),
        normal: take_next_image().map(|(role, image)| convert_normal_map(role, image.into_rgb8())),
        roughness: take_next_image().and_then(|(role, image)| match role {
            NormalAndRoughness => extract_alpha(image),
            _ => Some(extract_scalar_map((role, image), 1)),
        }),
        metallic: take_next_image()
            .map(|map| extract_scalar_map(map, 2))
            .filter(|map| map.iter().any(|&value| value > 0)),
        height: take_next_image().and_then(|(role, image)| match role {
            ColorAndHeight => extract_alpha(image).map(|alpha| normalize_height_map(alpha.into())),
            _ => Some(normalize_height_map(image)),
        }),
        occlusion: take_next_image().map(|map| extract_scalar_map(map, 0)),
    };
    Ok((set, selected.into_iter().flatten().map(|source| source.file.clone()).collect()))
}

/// Whether a file of this name in a set's directory is taken as a map.
pub fn is_map_name(name: &Path) -> bool {
    classify_map(name).is_some()
}

/// The maps in an archive, or in a directory and its `textures` subdirectory, by format rank; and the first few names
/// of other files.
fn find_maps(directory: &Path) -> Result<(Vec<MapSource>, Vec<String>)> {
    const MAX_IGNORED_NAMES: usize = 12;
    let list_entries = || -> std::io::Result<Vec<(PathBuf, Option<String>)>> {
        if directory.is_file() {
            let mut archive = ZipArchive::new(File::open(directory)?)?;
            let get_member =
                |index| Ok((directory.to_owned(), Some(archive.by_index_raw(index)?.name()?.into_owned())));
            return (0..ZipArchive::new(File::open(directory)?)?.len()).map(get_member).collect();
        }
        let subdirectory_entries = fs::read_dir(directory.join("textures")).into_iter().flatten();
        fs::read_dir(directory)?.chain(subdirectory_entries).map(|entry| Ok((entry?.path(), None))).collect()
    };
    let entries = list_entries().map_err(|cause| {
        Error::file(directory, format_args!("cannot read it as a folder or a .zip of maps: {cause}"))
    })?;
    let (mut found, mut ignored_names) = (Vec::new(), Vec::new());
    for (file, member) in entries {
        let name = member.as_ref().map_or(file.as_path(), Path::new);
        match classify_map(name) {
            Some((role, rank)) => found.push((rank, MapSource { role, file, member })),
            None => ignored_names.extend(name.file_name().map(|name| name.to_string_lossy().into_owned())),
        }
    }
    ignored_names.sort();
    ignored_names.truncate(MAX_IGNORED_NAMES);
    found.sort_by_key(|(rank, source)| (*rank, source.role as u8, source.get_path()));
    if let Some([(_, a), (_, b)]) =
        found.windows(2).find(|pair| (pair[0].0, pair[0].1.role) == (pair[1].0, pair[1].1.role))
    {
        let (a, b) = (a.get_path(), b.get_path());
        let cause = format!(
            "{} and {} are the same kind of map: keep one set to a folder, or name each map",
            a.display(),
            b.display()
        );
        return Err(Error::file(directory, cause));
    }
    Ok((found.into_iter().map(|(_, source)| source).collect(), ignored_names))
}

fn extract_alpha(image: DynamicImage) -> Option<GrayImage> {
    let image = image.color().has_alpha().then(|| image.into_rgba8())?;
    Some(GrayImage::from_fn(image.width(), image.height(), |x, y| [image.get_pixel(x, y)[3]].into()))
}

/// Floats are linear light; anything else is already sRGB.
fn convert_color_map(image: DynamicImage) -> RgbImage {
    match image {
        DynamicImage::ImageRgb32F(_) | DynamicImage::ImageRgba32F(_) => {
            let linear = image.into_rgb32f();
            RgbImage::from_fn(linear.width(), linear.height(), |x, y| linear.get_pixel(x, y).0.map(encode_srgb).into())
        }
        other => other.into_rgb8(),
    }
}

/// One value per texel: `channel` of a packed ARM image, or else red. Smoothness is inverted to roughness.
fn extract_scalar_map((role, image): (Role, DynamicImage), channel: usize) -> GrayImage {
    let image = image.into_rgb8();
    GrayImage::from_fn(image.width(), image.height(), |x, y| {
        let texel = image.get_pixel(x, y).0;
        [match role {
            Role::Arm => texel[channel],
            Role::Smoothness => 255 - texel[0],
            _ => texel[0],
        }]
        .into()
    })
}

/// Normalizes the value range to 0..=255: displacement maps often use a small part of their 16-bit range.
fn normalize_height_map(image: DynamicImage) -> GrayImage {
    let image = image.to_luma32f();
    let finite = image.iter().filter(|value| value.is_finite());
    let (low, high) = finite.fold((f32::MAX, f32::MIN), |(low, high), &value| (low.min(value), high.max(value)));
    let normalize = |value: f32| (255.0 * (value - low) / (high - low)).round() as u8;
    GrayImage::from_fn(image.width(), image.height(), |x, y| [normalize(image.get_pixel(x, y).0[0])].into())
}

fn convert_normal_map(role: Role, mut map: RgbImage) -> RgbImage {
    if role == Role::NormalDirectX || role == Role::Normal && is_green_down(&map) {
        map.pixels_mut().for_each(|texel| texel.0[1] = 255 - texel.0[1]);
    }
    map
}

/// Detects the DirectX convention. A height gradient has zero curl, so the vertical derivative of red and the
/// horizontal derivative of green correlate positively if green points down, and negatively if it points up.
fn is_green_down(map: &RgbImage) -> bool {
    let mut correlation = 0_i64;
    for y in 1..map.height() {
        for x in 1..map.width() {
            let get_2x2_block = |channel: usize| {
                [(1, 1), (0, 1), (1, 0), (0, 0)].map(|(u, v)| i64::from(map.get_pixel(x - u, y - v).0[channel]))
            };
            let (red, green) = (get_2x2_block(0), get_2x2_block(1));
            correlation += (red[2] + red[3] - red[0] - red[1]) * (green[1] + green[3] - green[0] - green[2]);
        }
    }
    correlation > 0
}
