//! A text file's bytes beside its decoded text, so that an edit changes no other byte.

use std::ops::Range;

use encoding_rs::{Encoding, UTF_8, UTF_16BE};

/// Replaces a range of the decoded text.
pub struct Splice {
    pub range: Range<usize>,
    /// With `\n` for a line ending.
    pub text: String,
}

/// UTF-8, or UTF-16 after a byte order mark. Invalid sequences, such as Latin-1 in comments, decode as U+FFFD.
#[derive(Clone, Default)]
pub struct EncodedText {
    pub bytes: Vec<u8>,
    pub text: String,
}

impl EncodedText {
    pub fn from_bytes(bytes: Vec<u8>) -> Self {
        Self { text: UTF_8.decode(&bytes).0.into_owned(), bytes }
    }

    /// Applies splices that are in ascending order. New text takes the file's encoding and its first line's ending.
    pub fn apply_splices(&self, splices: &[Splice]) -> Self {
        let (encoding, bom_length) = Encoding::for_bom(&self.bytes).unwrap_or((UTF_8, 0));
        let has_crlf = self.text.split_once('\n').is_some_and(|(first_line, _)| first_line.ends_with('\r'));
        let mut bytes = self.bytes[..bom_length].to_vec();
        let (mut text_offset, mut byte_offset) = (0, bom_length);
        let mut take_bytes_until = |end: usize| {
            let start = byte_offset;
            for character in self.text[text_offset..end.max(text_offset)].chars() {
                byte_offset += get_encoded_length(character, &self.bytes[byte_offset..], encoding);
            }
            text_offset = end.max(text_offset);
            &self.bytes[start..byte_offset]
        };
        for Splice { range, text } in splices {
            bytes.extend(take_bytes_until(range.start));
            take_bytes_until(range.end);
            let text = if has_crlf { &text.replace('\n', "\r\n") } else { text };
            if encoding == UTF_8 {
                bytes.extend(text.bytes());
            } else {
                let to_bytes = if encoding == UTF_16BE { u16::to_be_bytes } else { u16::to_le_bytes };
                bytes.extend(text.encode_utf16().flat_map(to_bytes));
            }
        }
        bytes.extend(take_bytes_until(self.text.len()));
        Self::from_bytes(bytes)
    }
}

/// The number of bytes at the start of `bytes` that decoded to `character`.
fn get_encoded_length(character: char, bytes: &[u8], encoding: &'static Encoding) -> usize {
    if encoding != UTF_8 {
        return bytes.len().min(2 * character.len_utf16());
    }
    match bytes[..bytes.len().min(4)].utf8_chunks().next() {
        Some(chunk) if chunk.valid().is_empty() => chunk.invalid().len(),
        _ => character.len_utf8(),
    }
}
