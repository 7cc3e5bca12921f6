//! Draws the UI over the output image.

use std::sync::Arc;

use glam::{UVec2, Vec2};

use crate::error::{Result, ensure};
use crate::gpu::{
    AccessState, Blend, Commands, Cull, Depth, DrawState, Format, Image, ImageDesc, LoadOp, Region, RenderTarget,
    Sampler,
};
use crate::picture::Picture;
use crate::shaders::HudVertex;
use crate::shaders::passes::hud;

/// Flat triangles with one texture, as egui and Dear ImGui make them. Colours are sRGB with premultiplied alpha.
#[derive(Clone, Debug)]
pub struct Hud {
    /// The texture atlas. It is uploaded again when the `Arc` pointer changes.
    pub atlas: Arc<Picture<u8>>,
    /// Back to front.
    pub meshes: Vec<HudMesh>,
}

/// Triangles that share a scissor rectangle.
#[derive(Clone, Debug)]
pub struct HudMesh {
    /// The top left and bottom right corners, in pixels.
    pub clip: [UVec2; 2],
    /// Per vertex: position in pixels, atlas UV from 0 to 1, and color.
    pub vertices: Vec<(Vec2, Vec2, [u8; 4])>,
    /// Three indices per triangle.
    pub indices: Vec<u32>,
}

#[derive(Default)]
pub struct HudPass {
    atlas: Option<(Arc<Picture<u8>>, Image)>,
}

impl HudPass {
    pub fn draw_hud(&mut self, cmd: &mut Commands, hud: &Hud, output_image: &Image) -> Result<()> {
        let atlas = match self.atlas.take().filter(|(source, _)| Arc::ptr_eq(source, &hud.atlas)) {
            Some(atlas) => atlas,
            None => (hud.atlas.clone(), upload_atlas(cmd, &hud.atlas)?),
        };
        let atlas = self.atlas.insert(atlas).1.as_sampled(Sampler::Linear);
        let state = DrawState { cull: Cull::None, depth: Depth::Off, blend: Blend::Premultiplied, lines: false };

        let to_vertex = |&(position, uv, color): &_| HudVertex { position, uv, color: u32::from_le_bytes(color) };
        let vertices =
            cmd.upload(&hud.meshes.iter().flat_map(|mesh| &mesh.vertices).map(to_vertex).collect::<Vec<_>>())?;

        cmd.transition_image(output_image, AccessState::COLOR_ATTACHMENT_WRITE);
        cmd.record_render_pass(
            "ui",
            RenderTarget { color: Some((output_image.as_attachment(), LoadOp::Load)), ..Default::default() },
            |pass| {
                pass.bind_program(
                    state,
                    &hud::Bindings { vertices, atlas },
                    hud::Params { size: output_image.get_size().as_vec2() },
                )?;
                let mut base_vertex = 0;
                for mesh in &hud.meshes {
                    let vertex_count = mesh.vertices.len() as u32;
                    ensure!(
                        mesh.indices.iter().all(|&index| index < vertex_count),
                        "a HUD mesh has an index out of range for its {vertex_count} vertices"
                    );
                    let indices =
                        pass.upload(&mesh.indices.iter().map(|index| base_vertex + index).collect::<Vec<_>>())?;
                    let [clip_min, clip_max] = mesh.clip.map(|corner| corner.min(output_image.get_size()));
                    pass.set_scissor(clip_min, clip_max.saturating_sub(clip_min));
                    pass.draw_indexed(indices.slice(0..mesh.indices.len()), 0..1);
                    base_vertex += vertex_count;
                }
                Ok(())
            },
        )
    }
}

fn upload_atlas(cmd: &mut Commands, atlas: &Picture<u8>) -> Result<Image> {
    let is_within_limit = atlas.size.max_element() <= cmd.device.get_limits().max_image_dimension2_d;
    let is_valid = is_within_limit
        && !atlas.pixels.is_empty()
        && atlas.pixels.len() as u64 == atlas.size.as_u64vec2().element_product();
    ensure!(
        is_valid,
        "`hud.atlas.size` {} must be nonzero, fit maxImageDimension2D and match the {} pixels",
        atlas.size,
        atlas.pixels.len()
    );
    let image = Image::new(&cmd.device, "ui atlas", ImageDesc::new(Format::R8G8B8A8_UNORM, atlas.size))?;
    cmd.write_image(&image, Region::from_image(&image), &atlas.pixels)?;
    cmd.transition_image(&image, AccessState::FRAGMENT_READ);
    Ok(image)
}
