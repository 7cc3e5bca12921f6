//! Bytes of sRGB, to and from linear light.

use std::sync::LazyLock;

use crate::scene::light::srgb;

/// The linear value of a byte of sRGB.
pub fn linear_from_srgb(byte: u8) -> f32 {
    srgb(f32::from(byte) / 255.0, 0.0, 0.0).x
}

/// The sRGB byte nearest to a linear value. Uses a LUT, since `powf` would dominate texture generation.
pub fn encode_srgb(value: f32) -> u8 {
    const STEPS: f32 = 8191.0;
    static BYTES: LazyLock<Vec<u8>> = LazyLock::new(|| {
        let thresholds: Vec<_> =
            (0..255).map(|byte| 0.5 * (linear_from_srgb(byte) + linear_from_srgb(byte + 1)) * STEPS).collect();
        (0..=STEPS as usize)
            .map(|step| thresholds.partition_point(|&threshold| threshold < step as f32) as u8)
            .collect()
    });
    BYTES[(value.min(1.0) * STEPS + 0.5) as usize]
}
