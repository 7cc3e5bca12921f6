//! Infers a map's role from its file name, as ambientCG, Poly Haven, Substance, Unreal and Terrain3D write them.

use std::path::Path;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    Color,
    NormalOpenGl,
    NormalDirectX,
    Normal,
    Roughness,
    Smoothness,
    Metallic,
    Height,
    Occlusion,
    /// Occlusion, roughness and metalness in one image.
    Arm,
    /// Color, with height in alpha.
    ColorAndHeight,
    /// An OpenGL normal, with roughness in alpha.
    NormalAndRoughness,
}

/// Where a map comes in several formats, the first is taken.
const EXTENSIONS: [&str; 8] = ["png", "jpg", "jpeg", "webp", "tga", "tif", "tiff", "exr"];

/// A file's role, and the rank of its format.
///
/// Only the end of the name counts, less any resolution: `rough_metal_diff_4k.jpg` is a colour map.
pub fn classify_map(path: &Path) -> Option<(Role, usize)> {
    let extension = path.extension()?.to_str()?.to_lowercase();
    let rank = EXTENSIONS.iter().position(|known| *known == extension)?;
    let stem = path.file_stem()?.to_string_lossy().to_lowercase();
    // macOS leaves a `._NAME` beside each file that it zips.
    if stem.starts_with('.') {
        return None;
    }
    let is_ignored_suffix = |word: &&str| {
        ["map", "png", "jpg"].contains(word) || word.trim_end_matches('k').chars().all(|c| c.is_ascii_digit())
    };
    let is_unreal_name = stem.starts_with("t_") || stem.starts_with("tx_");
    let mut words = stem.rsplit(['_', '-', ' ', '.']).skip_while(is_ignored_suffix);
    let role = match (words.next()?, words.next()) {
        ("normalgl", _) | ("gl" | "ogl" | "opengl", Some("nor" | "normal")) => Role::NormalOpenGl,
        ("normaldx", _) | ("dx" | "directx", Some("nor" | "normal")) => Role::NormalDirectX,
        ("ht" | "height", Some("alb" | "albedo")) | ("albedoheight", _) => Role::ColorAndHeight,
        ("rgh" | "rough" | "roughness", Some("nrm" | "normal")) | ("normalroughness", _) => Role::NormalAndRoughness,
        // Unreal's one-letter suffixes are too common in other names to count without its prefix.
        (suffix @ ("d" | "bc" | "c" | "n" | "r" | "m" | "h"), Some(_)) if is_unreal_name => match suffix {
            "n" => Role::NormalDirectX,
            "r" => Role::Roughness,
            "m" => Role::Metallic,
            "h" => Role::Height,
            _ => Role::Color,
        },
        (word, _) => match word {
            "color" | "colour" | "col" | "basecolor" | "albedo" | "alb" | "diff" | "diffuse" => Role::Color,
            "normal" | "normals" | "nor" | "nrm" => Role::Normal,
            "roughness" | "rough" | "rgh" => Role::Roughness,
            "smoothness" | "gloss" | "glossiness" => Role::Smoothness,
            "metalness" | "metallic" | "metal" => Role::Metallic,
            "displacement" | "disp" | "height" => Role::Height,
            "ambientocclusion" | "occlusion" | "ao" => Role::Occlusion,
            "arm" | "orm" | "occlusionroughnessmetallic" => Role::Arm,
            _ => return None,
        },
    };
    Some((role, rank))
}
