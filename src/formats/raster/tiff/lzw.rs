//! TIFF's LZW (TIFF 6.0, section 13).
//!
//! Elevations compress poorly, so most codes stand for one to three bytes and a general decoder spends its time on
//! mispredicted branches. Here the table holds each string's first eight bytes, which are stored whatever its length.

const CLEAR_CODE: usize = 256;
const END_CODE: usize = 257;
const CODE_COUNT: usize = 4096;

#[derive(Clone, Copy, Default)]
struct Phrase {
    /// Its first eight bytes, little-endian.
    head: u64,
    /// The offset of its last occurrence in the output.
    start: u32,
    len: u32,
}

/// Decodes until the codes end or `out` is full, and returns the bytes written. `None` if a code is undefined.
pub fn decode_lzw(stored: &[u8], out: &mut [u8]) -> Option<usize> {
    let mut table = [Phrase::default(); CODE_COUNT];
    for (byte, phrase) in (0..256).zip(&mut table) {
        *phrase = Phrase { head: byte, start: 0, len: 1 };
    }
    let (mut bit_offset, mut written, mut next_code, mut previous) = (0, 0, END_CODE + 1, Phrase::default());
    while written < out.len() {
        // Codes widen one entry before they have to.
        let width = ((next_code + 1).ilog2() as usize + 1).min(12);
        let word = match stored[bit_offset / 8..] {
            [a, b, c, d, ..] => u32::from_be_bytes([a, b, c, d]),
            _ if bit_offset + width > 8 * stored.len() => break,
            ref tail => u32::from_be_bytes(std::array::from_fn(|index| tail.get(index).copied().unwrap_or(0))),
        };
        let code = (word << (bit_offset % 8) >> (32 - width)) as usize % CODE_COUNT;
        bit_offset += width;
        match code {
            CLEAR_CODE => {
                (next_code, previous) = (END_CODE + 1, Phrase::default());
                continue;
            }
            END_CODE => break,
            _ => {}
        }
        // The new entry is the previous phrase and the first byte of this one, which may be that very entry.
        if previous.len > 0 && next_code < CODE_COUNT {
            table[next_code] = Phrase { len: previous.len + 1, ..previous };
            table[next_code].head |= (table[code].head & 0xff).unbounded_shl(8 * previous.len);
            next_code += 1;
        }
        if code >= next_code {
            return None;
        }
        let Phrase { head, start, len } = table[code];
        match out[written..].first_chunk_mut() {
            Some(destination) if len <= 8 => *destination = head.to_le_bytes(),
            _ => {
                let (start, count) = (start as usize, (len as usize).min(out.len() - written));
                if len <= 8 {
                    out[written..][..count].copy_from_slice(&head.to_le_bytes()[..count]);
                } else {
                    // The last byte is copied separately, because it may be the first of this copy.
                    out.copy_within(start..start + count - 1, written);
                    out[written + count - 1] = out[start + count - 1];
                }
            }
        }
        previous = Phrase { head, start: written as u32, len };
        written += len as usize;
    }
    Some(written.min(out.len()))
}

#[cfg(test)]
mod tests {
    #[test]
    fn decodes_output_of_weezl_encoder() {
        let mut random = fastrand::Rng::with_seed(1);
        // One symbol makes the longest phrases; 256 fill the table soonest.
        for max_symbol in [0, 1, 3, 20, 255] {
            for len in [1, 7, 9, 300, 100_000] {
                let bytes: Vec<u8> = (0..len).map(|_| random.u8(..=max_symbol)).collect();
                let mut encoder = weezl::encode::Encoder::with_tiff_size_switch(weezl::BitOrder::Msb, 8);
                let stored = encoder.encode(&bytes).unwrap();
                for capacity in [len / 2, len, len + 20] {
                    let mut out = vec![0; capacity];
                    let written = super::decode_lzw(&stored, &mut out).unwrap();
                    assert!(
                        out[..written] == bytes[..len.min(capacity)],
                        "{len} of up to {max_symbol} into {capacity}"
                    );
                }
            }
        }
    }
}
