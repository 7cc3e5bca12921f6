//! Compiles `shaders/` to SPIR-V and writes the Rust side of each program's interface. See `src/shaders.rs`.

#[path = "tools/build/compile.rs"]
mod compile;
#[path = "tools/build/emit.rs"]
mod emit;
#[path = "tools/build/numbering.rs"]
mod numbering;
#[path = "tools/build/reflect.rs"]
mod reflect;

use std::path::{Path, PathBuf};
use std::{env, fs, process};

use cuesta_shaderc_link as _;

type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

fn main() {
    println!("cargo::rerun-if-changed=shaders");
    if let Err(error) = build_shaders() {
        error.to_string().lines().for_each(|line| println!("cargo::error={line}"));
        process::exit(1);
    }
}

fn build_shaders() -> Result<()> {
    let out = PathBuf::from(env::var("OUT_DIR")?);
    let sources = compile::Sources::read_directory(Path::new("shaders"))?;
    let programs = sources.compile_programs(&out)?;
    fs::write(out.join("shaders.rs"), emit::generate_rust(&sources, &programs)?)?;
    Ok(())
}
