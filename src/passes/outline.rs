//! Draws AABB wireframes for the `bounds` view.

use crate::error::Result;
use crate::frame::View;
use crate::gpu::{DrawState, Pass};
use crate::scene::bounds::Bounds;
use crate::shaders::Outline;
use crate::shaders::passes::outline;

pub fn draw_aabbs(pass: &mut Pass, view: &View, boxes: impl IntoIterator<Item = Bounds>) -> Result<()> {
    let to_outline = |bounds: Bounds| Outline {
        aabb_min: view.to_camera_relative(bounds.min),
        aabb_max: view.to_camera_relative(bounds.max),
    };
    let outlines: Vec<_> = boxes.into_iter().map(to_outline).collect();
    pass.record_labeled("bounds", |pass| {
        let bindings = outline::Bindings { view: view.bindings, outlines: pass.upload(&outlines)? };
        pass.bind_program(DrawState::LINES, &bindings, ())?;
        pass.draw(0..24, 0..outlines.len() as u32);
        Ok(())
    })
}
