//! The passes of a frame. Each takes its inputs as arguments and depends on neither terrain nor another pass.

pub mod hud;
pub mod light_culling;
pub mod outline;
pub mod post;
pub mod present;
pub mod resolve;
pub mod shadows;
pub mod sky;
pub mod taa;
pub mod water;
