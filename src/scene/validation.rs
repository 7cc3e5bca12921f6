//! Validation errors with a key path, from which a scene file reports the line.

use std::fmt::Display;
use std::ops::RangeInclusive;

use crate::error::Error;

/// An invalid value and its key path.
#[derive(Debug)]
pub(crate) struct ValidationError {
    /// Dotted, with indices into lists as parts of their own: `types.2.top`.
    pub key: String,
    pub message: String,
}

impl ValidationError {
    pub fn new(key: impl Display, message: impl Display) -> Self {
        Self { key: key.to_string(), message: message.to_string() }
    }

    /// A name that is none of the `known` ones.
    pub fn from_unknown_name<'a>(
        key: impl Display,
        category: &str,
        name: &str,
        known: impl IntoIterator<Item = &'a str>,
    ) -> Self {
        Self::new(key, format_args!("unknown {category} `{name}`{}", format_suggestion(name, known)))
    }

    /// Prefixes the key path with `parent`.
    pub fn with_parent_key(self, parent: impl Display) -> Self {
        Self { key: format!("{parent}.{}", self.key), ..self }
    }
}

impl From<ValidationError> for Error {
    fn from(validation_error: ValidationError) -> Self {
        Self::Invalid(format!("{}: {}", validation_error.key, validation_error.message))
    }
}

/// Returns a [`ValidationError`] with a formatted key and message unless the condition holds.
macro_rules! require {
    ($condition:expr, $key:literal, $($message:tt)+) => {
        let is_satisfied: bool = $condition;
        if !is_satisfied {
            return Err(ValidationError::new(format_args!($key), format_args!($($message)+)));
        }
    };
}
pub(crate) use require;

/// The suffix of an unknown-name error: the most similar valid name (Jaro-Winkler), then all valid names.
fn format_suggestion<'a>(name: &str, known: impl IntoIterator<Item = &'a str>) -> String {
    let known: Vec<_> = known.into_iter().collect();
    let compute_similarity = |other: &str| strsim::jaro_winkler(&name.to_lowercase(), other);
    match known.iter().max_by(|a, b| compute_similarity(a).total_cmp(&compute_similarity(b))) {
        Some(nearest) => format!("; did you mean `{nearest}`? (valid: {})", known.join(", ")),
        None => String::new(),
    }
}

pub(crate) fn check_range<T: PartialOrd + Display>(
    key: &str,
    value: T,
    range: RangeInclusive<T>,
) -> Result<(), ValidationError> {
    if range.contains(&value) {
        return Ok(());
    }
    Err(ValidationError::new(key, format_args!("must be from {} to {}, not {value}", range.start(), range.end())))
}
