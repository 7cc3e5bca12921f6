//! Copies the output image to the window. It is a draw, not a blit: Vulkan guarantees only that a swapchain image can be
//! a color attachment, and some drivers cannot blit to their 10-bit surface format.

use crate::error::Result;
use crate::gpu::{AccessState, Commands, Cull, Depth, DrawState, Image, Presenter, Sampler};
use crate::shaders::passes::present;

/// Submits the recording. Returns whether `image`, which has the window's size, was presented.
pub fn present_image(cmd: &mut Commands, presenter: &mut Presenter, image: &Image, vsync: bool) -> Result<bool> {
    cmd.transition_image(image, AccessState::FRAGMENT_READ);
    let state = DrawState { cull: Cull::None, depth: Depth::Off, ..DrawState::OPAQUE };
    let bindings = present::Bindings { output_image: image.as_sampled(Sampler::Nearest) };
    presenter.present_frame(cmd, image.get_size(), vsync, &|pass| {
        pass.bind_program(state, &bindings, ())?;
        pass.draw(0..3, 0..1);
        Ok(())
    })
}
