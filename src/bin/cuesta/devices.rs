//! `cuesta devices`

use std::io::Write;

use cuesta::{DeviceInfo, Result};

use crate::output::write_stdout;

pub fn run_command() -> Result<()> {
    for (index, DeviceInfo { name, kind, msaa, missing, .. }) in cuesta::devices()?.iter().enumerate() {
        let state = if missing.is_empty() { format!("MSAA {msaa:?}") } else { format!("lacks {}", missing.join(", ")) };
        write_stdout(|out| writeln!(out, "{index}  {name} ({kind}): {state}"))?;
    }
    Ok(())
}
