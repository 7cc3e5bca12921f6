//! Standard output, which may be a full disk or a closed pipe.

use std::io::{self, ErrorKind, StdoutLock, Write};

use cuesta::{Error, Result};

/// Calls `write` and flushes. `BrokenPipe`, as when piped to `head`, is not an error.
pub fn write_stdout(write: impl FnOnce(&mut StdoutLock) -> io::Result<()>) -> Result<()> {
    let mut out = io::stdout().lock();
    match write(&mut out).and_then(|()| out.flush()) {
        Err(cause) if cause.kind() != ErrorKind::BrokenPipe => {
            Err(Error::File { path: "standard output".into(), cause: format!("cannot write: {cause}") })
        }
        _ => Ok(()),
    }
}
