//! The `cuesta` program. It sees only the library's public API.

mod bench;
mod devices;
mod draw_options;
mod export;
mod info;
mod logging;
mod look_options;
mod output;
mod read_options;
mod render;
mod scene;
mod scene_options;
mod signals;
mod viewer;

use std::io::Write;
use std::process::ExitCode;

use clap::{CommandFactory, Parser, Subcommand};

const EXAMPLES: &str = "Examples:
  cuesta                                  fly over generated mountains
  cuesta canyon.tif --sun 250,15          open an elevation file
  cuesta meadow                           an endless voxel world; H lists the keys
  cuesta render canyon.tif -o canyon.png  draw it with no display
  cuesta scene meadow > mine.toml         start a scene file, then: cuesta mine.toml
  cuesta bench exhibit --lights 256       time each pass
  cuesta export canyon.tif -o canyon.glb --max-error 5";

#[derive(Parser)]
#[command(version, about, after_help = EXAMPLES, args_conflicts_with_subcommands = true)]
struct Cli {
    #[command(subcommand)]
    command: Option<Command>,
    #[command(flatten)]
    view: viewer::Args,
}

#[derive(Subcommand)]
enum Command {
    View(viewer::Args),
    Render(render::Args),
    Bench(bench::Args),
    Info(info::Args),
    Export(export::Args),
    Scene(scene::Args),
    /// List the Vulkan devices, best first
    Devices,
    /// Print a script that completes commands and options in a shell
    Completions {
        shell: clap_complete::Shell,
    },
}

fn main() -> ExitCode {
    logging::install_logger();
    if let Err(error) = signals::install_handler() {
        log::warn!("an interrupted save will leave its temporary file: {error}");
    }
    let cli = Cli::parse();
    let result = match cli.command.unwrap_or(Command::View(cli.view)) {
        Command::View(args) => viewer::run_command(&args),
        Command::Render(args) => render::run_command(&args),
        Command::Bench(args) => bench::run_command(&args),
        Command::Info(args) => info::run_command(&args),
        Command::Export(args) => export::run_command(&args),
        Command::Scene(args) => scene::run_command(&args),
        Command::Devices => devices::run_command(),
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Cli::command(), "cuesta", &mut script);
            output::write_stdout(|out| out.write_all(&script))
        }
    };
    if let Err(error) = result {
        _ = writeln!(std::io::stderr(), "cuesta: {error}");
        return ExitCode::FAILURE;
    }
    ExitCode::SUCCESS
}
