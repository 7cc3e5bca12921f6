//! The one error type.

use std::fmt::Display;
use std::path::{Path, PathBuf};

/// The result of an operation that invalid input or a device failure can abort.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// The crate's error type. Each message names the cause and, where there is one, the fix.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A file could not be read, understood or written.
    #[error("{}: {cause}", path.display())]
    File {
        /// The file, as the caller named it.
        path: PathBuf,
        /// What is wrong with it.
        cause: String,
    },
    /// A value in a scene or a setting cannot be used.
    #[error("{0}")]
    Invalid(String),
    /// There is no Vulkan driver, or the device lacks something that was asked for.
    #[error("{0}")]
    Unsupported(String),
    /// The device or the host has no memory left.
    #[error("out of GPU memory: lower --size, --scale or --msaa, or close other programs that use the GPU")]
    OutOfMemory,
    /// The driver reset the device. Nothing made on it can be used again.
    #[error("the GPU was reset or removed (device lost): start again, and update the driver if it recurs")]
    DeviceLost,
    /// Any other failure that the driver reports.
    #[error("the Vulkan driver failed ({0}): update it, or choose another with --device")]
    Driver(String),
    /// The validation layer, which runs only on request, found a misuse of Vulkan.
    #[error("Vulkan validation: {0}")]
    Validation(String),
    /// The caller cancelled the operation through its [`CancellationToken`](crate::CancellationToken).
    #[error("the operation was cancelled")]
    Cancelled,
}

impl Error {
    pub(crate) fn file(path: impl AsRef<Path>, cause: impl Display) -> Self {
        Self::File { path: path.as_ref().to_owned(), cause: cause.to_string() }
    }

    /// Attributes an [`Error::Invalid`] to a file, for readers that do not know its path.
    pub(crate) fn in_file(self, path: impl AsRef<Path>) -> Self {
        match self {
            Self::Invalid(cause) => Self::file(path, cause),
            other => other,
        }
    }
}

/// Returns [`Error::Invalid`] with a formatted message unless the condition holds.
macro_rules! ensure {
    ($condition:expr, $($message:tt)+) => {
        let is_satisfied: bool = $condition;
        if !is_satisfied {
            return Err($crate::error::Error::Invalid(format!($($message)+)));
        }
    };
}
pub(crate) use ensure;
