//! Debian 12's `libshaderc.so` leaves glslang's symbols undefined, and crashes if they are supplied.
//! Its static archives are sound, so this links them where the whole set is installed.

use std::{env, path::Path};

/// What `libshaderc_combined.a` lacks there. Later releases, whose shared library works, have no `OGLCompiler`.
const MISSING: [&str; 8] = [
    "glslang",
    "SPIRV",
    "MachineIndependent",
    "GenericCodeGen",
    "OSDependent",
    "OGLCompiler",
    "SPIRV-Tools-opt",
    "SPIRV-Tools",
];

fn main() {
    let mut user_chose_a_library = false;
    for variable in ["SHADERC_LIB_DIR", "VULKAN_SDK"] {
        println!("cargo::rerun-if-env-changed={variable}");
        user_chose_a_library |= env::var_os(variable).is_some();
    }
    let folder = format!("/usr/lib/{}-linux-gnu", env::consts::ARCH);
    let installed = |name: &str| Path::new(&folder).join(format!("lib{name}.a")).exists();
    if user_chose_a_library || !installed("shaderc_combined") || !MISSING.into_iter().all(installed) {
        return;
    }
    println!("cargo::rustc-link-search=native={folder}");
    println!("cargo::rustc-link-lib=static:-bundle,+whole-archive=shaderc_combined");
    for name in MISSING {
        println!("cargo::rustc-link-lib=static:-bundle={name}");
    }
    println!("cargo::rustc-link-lib=stdc++");
}
