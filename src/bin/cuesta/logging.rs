//! Notes and warnings on standard error.

use std::cell::Cell;
use std::io::Write;

use log::{Level, LevelFilter, Log, Metadata, Record};

thread_local! {
    static HAS_DIALOG_FAILED: Cell<bool> = const { Cell::new(false) };
}

pub fn install_logger() {
    let logger = env_logger::Builder::from_env(env_logger::Env::default().default_filter_or("cuesta=info"))
        .format(|out, record| writeln!(out, "cuesta: {}", record.args()))
        .build();
    log::set_max_level(logger.filter().max(LevelFilter::Error));
    log::set_logger(Box::leak(Box::new(Logger(logger)))).expect("no other logger is installed");
}

/// Whether a file dialog could not open on this thread. `rfd` returns `None` for that as for a cancelled dialog, and
/// tells them apart only by logging that its last fallback, `zenity`, failed.
pub fn has_dialog_failed() -> bool {
    HAS_DIALOG_FAILED.get()
}

struct Logger(env_logger::Logger);

impl Log for Logger {
    fn enabled(&self, metadata: &Metadata) -> bool {
        self.0.enabled(metadata)
    }

    fn log(&self, record: &Record) {
        if record.level() == Level::Error && record.target().starts_with("rfd") {
            HAS_DIALOG_FAILED.set(record.args().to_string().contains("zenity"));
        }
        self.0.log(record);
    }

    fn flush(&self) {
        self.0.flush();
    }
}
