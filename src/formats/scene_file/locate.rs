//! Formats a validation or parse error with its line number and key path.

use toml::Spanned;
use toml::de::DeValue;

use crate::scene::validation::ValidationError;

/// Formats a validation error by its key path. If `text` omits that key, the line is that of its table.
pub fn format_by_key(text: &str, ValidationError { key, message }: ValidationError) -> String {
    let (root, _) = parse_partial_document(text);
    let (mut value, mut offset) = (root.get_ref(), None);
    for part in key.split('.') {
        let Some(inner) = part.parse::<usize>().map_or(value.get(part), |index| value.get(index)) else { break };
        (value, offset) = (inner.get_ref(), Some(inner.span().start));
    }
    format_message(text, offset, &key, &message)
}

/// Formats a parser or serde error by its byte span.
pub fn format_by_span(text: &str, error: &toml::de::Error) -> String {
    let offset = error.span().map(|span| span.start);
    let (root, is_toml) = parse_partial_document(text);
    let key =
        offset.filter(|_| is_toml).and_then(|offset| find_key_at_offset(root.get_ref(), offset)).unwrap_or_default();
    // serde writes: unknown field `name`, expected one of `a`, `b`
    let quoted: Vec<_> = error.message().split('`').skip(1).step_by(2).collect();
    let message = match (error.message().split(" `").next(), &quoted[..]) {
        (Some("unknown field"), [name, known @ ..]) => {
            ValidationError::from_unknown_name("", "key", name, known.iter().copied()).message
        }
        (Some("unknown variant"), [name, known @ ..]) => {
            ValidationError::from_unknown_name("", "value", name, known.iter().copied()).message
        }
        (Some("missing field"), [name]) => format!("`{name}` is missing"),
        _ if error.message().contains("escape") || error.message().contains("unicode") => {
            format!("{}; write a Windows path in single quotes, or with /", error.message())
        }
        _ => translate_serde_message(error.message()),
    };
    format_message(text, offset, &key, &message)
}

fn translate_serde_message(message: &str) -> String {
    let replacements = [
        ("expected f32", "expected a number"),
        ("expected f64", "expected a number"),
        ("expected u32", "expected a whole number, 0 or more"),
        ("expected a sequence of 3 f32 values", "expected three numbers, as in [1, 2, 3]"),
        ("expected a sequence of 3 f64 values", "expected three numbers, as in [1, 2, 3]"),
        ("expected a sequence", "expected a list in [], or [[double brackets]] round the table's name"),
        ("type: map", "type: table"),
        ("type: sequence", "type: list"),
    ];
    let message = replacements
        .iter()
        .fold(message.to_owned(), |message, (serde_term, toml_term)| message.replace(serde_term, toml_term));
    match message.split_once("expected struct") {
        Some((start, _)) => format!("{start}expected a table"),
        None => message,
    }
}

/// Parses with error recovery. Also returns whether there were no syntax errors.
fn parse_partial_document(text: &str) -> (Spanned<DeValue<'_>>, bool) {
    let (table, errors) = toml::de::DeTable::parse_recoverable(text);
    (Spanned::new(table.span(), DeValue::Table(table.into_inner())), errors.is_empty())
}

/// The dotted key of the innermost entry whose span contains `offset`.
fn find_key_at_offset(value: &DeValue, offset: usize) -> Option<String> {
    let entries: Vec<_> = match value {
        DeValue::Table(table) => {
            table.iter().map(|(key, value)| (key.get_ref().to_string(), key.span(), value)).collect()
        }
        DeValue::Array(list) => {
            list.iter().enumerate().map(|(index, value)| (index.to_string(), 0..0, value)).collect()
        }
        _ => Vec::new(),
    };
    // A table's span is only its header, so each is searched whether or not it holds the byte.
    entries.into_iter().find_map(|(name, key_span, value)| match find_key_at_offset(value.get_ref(), offset) {
        Some(inner) => Some(format!("{name}.{inner}")),
        None => (key_span.contains(&offset) || value.span().contains(&offset)).then_some(name),
    })
}

fn format_message(text: &str, offset: Option<usize>, key: &str, message: &str) -> String {
    let line =
        offset.map(|offset| format!("line {}: ", 1 + text.bytes().take(offset).filter(|&byte| byte == b'\n').count()));
    format!("{}{key}{}{message}", line.unwrap_or_default(), if key.is_empty() { "" } else { ": " })
}
