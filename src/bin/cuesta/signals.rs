//! Removes unfinished outputs when the program is interrupted.

use cuesta::remove_temporary_files;

/// The process still ends by the signal, so that a shell stops the script that ran it.
#[cfg(unix)]
pub fn install_handler() -> std::io::Result<()> {
    use signal_hook::consts::{SIGINT, SIGTERM};

    let mut signals = signal_hook::iterator::Signals::new([SIGINT, SIGTERM])?;
    std::thread::Builder::new().spawn(move || {
        for signal in signals.forever() {
            remove_temporary_files(|| _ = signal_hook::low_level::emulate_default_handler(signal));
        }
    })?;
    Ok(())
}

#[cfg(windows)]
pub fn install_handler() -> Result<(), ctrlc::Error> {
    /// 128 + SIGINT, as shells report it.
    const EXIT_STATUS: i32 = 130;
    ctrlc::set_handler(|| remove_temporary_files(|| std::process::exit(EXIT_STATUS)))
}
