//! Color notations: linear `[r, g, b]`, and sRGB `"#rrggbb"`.

use std::fmt;

use glam::Vec3;
use serde::de::value::SeqAccessDeserializer;
use serde::de::{Error, SeqAccess, Unexpected, Visitor};
use serde::{Deserialize, Deserializer};

/// Decodes an sRGB colour. Every colour in a [`Scene`](crate::Scene) is linear.
pub fn srgb(red: f32, green: f32, blue: f32) -> Vec3 {
    Vec3::new(red, green, blue).map(|c| if c <= 0.04045 { c / 12.92 } else { ((c + 0.055) / 1.055).powf(2.4) })
}

/// A linear color that deserializes from either notation.
#[derive(Clone, Copy)]
pub struct Color(pub Vec3);

impl<'de> Deserialize<'de> for Color {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        // Binary formats do not support `deserialize_any`.
        match deserializer.is_human_readable() {
            true => deserializer.deserialize_any(ColorVisitor).map(Self),
            false => Vec3::deserialize(deserializer).map(Self),
        }
    }
}

pub fn deserialize_color<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec3, D::Error> {
    Ok(Color::deserialize(deserializer)?.0)
}

pub fn deserialize_optional_color<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<Vec3>, D::Error> {
    Ok(Option::<Color>::deserialize(deserializer)?.map(|color| color.0))
}

struct ColorVisitor;

impl<'de> Visitor<'de> for ColorVisitor {
    type Value = Vec3;

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("linear [r, g, b] or sRGB \"#rrggbb\"")
    }

    fn visit_seq<A: SeqAccess<'de>>(self, channels: A) -> Result<Vec3, A::Error> {
        Vec3::deserialize(SeqAccessDeserializer::new(channels))
    }

    fn visit_str<E: Error>(self, text: &str) -> Result<Vec3, E> {
        let digits: Option<Vec<u32>> =
            text.strip_prefix('#').and_then(|digits| digits.chars().map(|digit| digit.to_digit(16)).collect());
        let Some(digits) = digits.filter(|digits| digits.len() == 6) else {
            return Err(E::invalid_value(Unexpected::Str(text), &self));
        };
        let [red, green, blue] = [0, 2, 4].map(|index| (16 * digits[index] + digits[index + 1]) as f32 / 255.0);
        Ok(srgb(red, green, blue))
    }
}
