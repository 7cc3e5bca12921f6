//! Finds the Vulkan loader, and says how to install Vulkan on each operating system.

use std::env;
use std::path::{Path, PathBuf};

use crate::error::{Error, Result};

/// Loads the loader from the dynamic linker's search path, or else from [`list_fallback_paths`].
pub fn load_entry() -> Result<ash::Entry> {
    let sdk_directory = env::var_os("VULKAN_SDK").map(PathBuf::from);
    let paths = list_fallback_paths(env::consts::OS, sdk_directory.as_deref(), env::home_dir().as_deref());
    // SAFETY: loading the Vulkan loader runs only its own initializers.
    let entry =
        unsafe { ash::Entry::load().ok().or_else(|| paths.iter().find_map(|path| ash::Entry::load_from(path).ok())) };
    entry.ok_or_else(make_no_driver_error)
}

/// macOS has no system loader, and `dlopen` searches none of the directories that installers use.
fn list_fallback_paths(os: &str, sdk_directory: Option<&Path>, home_directory: Option<&Path>) -> Vec<PathBuf> {
    if os != "macos" {
        return Vec::new();
    }
    // Homebrew on Apple silicon; Homebrew on Intel and the SDK's system-wide installation; MacPorts.
    let system_prefixes = ["/opt/homebrew", "/usr/local", "/opt/local"].map(PathBuf::from);
    // The SDK's default location is `~/VulkanSDK/VERSION/macOS`. Newest version first.
    let sdk_entries = home_directory.and_then(|home| home.join("VulkanSDK").read_dir().ok());
    let mut sdk_entries: Vec<_> = sdk_entries.into_iter().flatten().flatten().collect();
    sdk_entries.sort_by_cached_key(|entry| {
        entry.file_name().to_string_lossy().split('.').map(|part| part.parse::<u32>().ok()).collect::<Vec<_>>()
    });
    let sdk_prefixes = sdk_entries.iter().rev().map(|entry| entry.path().join("macOS"));
    let prefixes = sdk_directory.map(Path::to_owned).into_iter().chain(system_prefixes).chain(sdk_prefixes);
    prefixes.map(|prefix| prefix.join("lib/libvulkan.1.dylib")).collect()
}

pub fn make_no_driver_error() -> Error {
    Error::Unsupported(format!("no Vulkan driver was found: {}", get_driver_hint(env::consts::OS)))
}

fn get_driver_hint(os: &str) -> &'static str {
    match os {
        "macos" => "install MoltenVK (brew install molten-vk vulkan-loader), or the Vulkan SDK from vulkan.lunarg.com",
        "windows" => "install the current graphics driver from your GPU's vendor",
        _ => {
            "install your GPU's driver, or one that runs on the CPU \
             (Debian and Ubuntu: apt install libvulkan1 mesa-vulkan-drivers)"
        }
    }
}

pub fn get_validation_layer_hint(os: &str) -> &'static str {
    match os {
        "macos" => "brew install vulkan-validationlayers, or install the Vulkan SDK from vulkan.lunarg.com",
        "windows" => "install the Vulkan SDK from vulkan.lunarg.com",
        _ => "Debian and Ubuntu: apt install vulkan-validationlayers",
    }
}

pub fn get_renderdoc_hint(os: &str) -> &'static str {
    match os {
        "macos" => "RenderDoc does not support macOS",
        "windows" => "install RenderDoc from renderdoc.org",
        _ => "Debian and Ubuntu: apt install renderdoc",
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn macos_searches_vulkan_sdk_then_package_managers_then_newest_sdk_in_home() {
        let home = tempfile::tempdir().unwrap();
        let [older, newer] = ["1.4.99.0", "1.4.321.1"].map(|version| home.path().join("VulkanSDK").join(version));
        [&older, &newer].iter().for_each(|directory| std::fs::create_dir_all(directory).unwrap());

        let actual = list_fallback_paths("macos", Some(Path::new("/sdk/macOS")), Some(home.path()));

        let prefixes = ["/sdk/macOS", "/opt/homebrew", "/usr/local", "/opt/local"].map(PathBuf::from);
        let prefixes = prefixes.into_iter().chain([newer.join("macOS"), older.join("macOS")]);
        assert_eq!(actual, prefixes.map(|prefix| prefix.join("lib/libvulkan.1.dylib")).collect::<Vec<_>>());
    }

    #[test]
    fn installation_hints_name_apt_on_linux_only() {
        for get_hint in [get_driver_hint, get_validation_layer_hint, get_renderdoc_hint] {
            assert_eq!(["linux", "macos", "windows"].map(|os| get_hint(os).contains("apt ")), [true, false, false]);
        }
    }
}
