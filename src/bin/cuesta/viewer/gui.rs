//! Integrates egui with the window and the renderer's HUD.

use std::sync::Arc;
use std::time::Duration;

use cuesta::glam::{UVec2, Vec2};
use cuesta::{Hud, HudMesh, Picture};
use egui::epaint::{ClippedPrimitive, ImageData, ImageDelta, Primitive};
use egui::{Color32, Context, FontId, Shadow, TextStyle, ViewportId};
use winit::window::Window;

/// The minimum `maxImageDimension2D` that Vulkan guarantees.
const MAX_ATLAS_SIZE: usize = 4096;

pub struct Gui {
    pub state: egui_winit::State,
    /// The font atlas, which is the UI's only texture.
    atlas: Arc<Picture<u8>>,
}

impl Gui {
    pub fn new(window: &Window) -> Self {
        let state =
            egui_winit::State::new(Context::default(), ViewportId::ROOT, window, None, None, Some(MAX_ATLAS_SIZE));
        set_style(state.egui_ctx());
        Self { state, atlas: Arc::new(Picture { size: UVec2::ZERO, pixels: Vec::new() }) }
    }

    /// Runs one egui pass. Returns its meshes, and the delay until the next repaint if there is no input.
    pub fn build_hud(&mut self, window: &Window, mut show: impl FnMut(&Context)) -> (Hud, Duration) {
        let context = self.state.egui_ctx().clone();
        let mut output = context.run_ui(self.state.take_egui_input(window), |ui| show(ui.ctx()));
        self.state.handle_platform_output(window, output.platform_output);
        output.textures_delta.set.values().flatten().for_each(|delta| self.patch_atlas(delta));
        output.textures_delta.clear();

        let scale = output.pixels_per_point;
        let meshes = context
            .tessellate(output.shapes, scale)
            .into_iter()
            .filter_map(|clipped| convert_to_hud_mesh(clipped, scale))
            .collect();
        (Hud { atlas: self.atlas.clone(), meshes }, output.viewport_output[&ViewportId::ROOT].repaint_delay)
    }

    fn patch_atlas(&mut self, ImageDelta { image: ImageData::Color(image), pos, .. }: &ImageDelta) {
        let atlas = Arc::make_mut(&mut self.atlas);
        if pos.is_none() {
            atlas.size = UVec2::new(image.width() as u32, image.height() as u32);
            atlas.pixels.resize(image.pixels.len(), [0; 4]);
        }
        let [left, top] = pos.unwrap_or_default();
        for (destination, source) in
            atlas.pixels.chunks_mut(atlas.size.x as usize).skip(top).zip(image.pixels.chunks(image.width()))
        {
            destination[left..]
                .iter_mut()
                .zip(source)
                .for_each(|(destination, source)| *destination = source.to_array());
        }
    }
}

pub fn set_style(context: &Context) {
    context.set_theme(egui::Theme::Dark);
    context.all_styles_mut(|style| {
        style.text_styles.insert(TextStyle::Heading, FontId::proportional(14.0));
        style.visuals.window_fill = Color32::from_rgba_unmultiplied(22, 24, 28, 235);
        style.visuals.window_shadow = Shadow::NONE;
        style.visuals.widgets.noninteractive.fg_stroke.color = Color32::from_gray(190);
    });
}

fn convert_to_hud_mesh(ClippedPrimitive { clip_rect, primitive }: ClippedPrimitive, scale: f32) -> Option<HudMesh> {
    let Primitive::Mesh(mesh) = primitive else { return None };
    let to_vec2 = |point: egui::Pos2| Vec2::new(point.x, point.y);
    Some(HudMesh {
        clip: [clip_rect.min, clip_rect.max].map(|corner| (to_vec2(corner) * scale).round().as_uvec2()),
        vertices: mesh
            .vertices
            .iter()
            .map(|vertex| (to_vec2(vertex.pos) * scale, to_vec2(vertex.uv), vertex.color.to_array()))
            .collect(),
        indices: mesh.indices,
    })
}
