//! `cuesta scene`: a scene file to start from.

use std::io::Write;

use cuesta::{Result, SceneFile};

use crate::output::write_stdout;

/// Print a commented scene file to start from
#[derive(clap::Args)]
pub struct Args {
    #[arg(value_parser = SceneFile::BUILTIN)]
    name: String,
}

pub fn run_command(args: &Args) -> Result<()> {
    let text = SceneFile::builtin_text(&args.name)?;
    write_stdout(|out| out.write_all(text.as_bytes()))
}
