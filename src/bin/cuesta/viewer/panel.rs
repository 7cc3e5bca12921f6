//! The settings panel, the help, and messages.

use std::time::{Duration, Instant};

use cuesta::glam::Vec3;
use cuesta::{Environment, Scene, Settings, Sun, ToneMapper};
use egui::{Align2, CollapsingHeader, ComboBox, Context, Modal, ProgressBar, Slider, SliderClamping, Ui};

use super::actions::{Action, KEYS, PROMPT_KEYS, list_views};
use super::controls::Mode;
use super::layout::{Layout, WindowDescription};
use crate::scene_options::{get_height_scale, set_height_scale};

const MESSAGES: WindowDescription = WindowDescription {
    name: "Messages",
    has_title_bar: false,
    alignment: Align2::CENTER_BOTTOM,
    max_width: 560.0,
    max_height_fraction: 0.35,
};
const HELP: WindowDescription = WindowDescription {
    name: "Help",
    has_title_bar: false,
    alignment: Align2::CENTER_CENTER,
    max_width: 430.0,
    max_height_fraction: 1.0,
};
const SETTINGS: WindowDescription = WindowDescription {
    name: "cuesta",
    has_title_bar: true,
    alignment: Align2::LEFT_TOP,
    max_width: 270.0,
    max_height_fraction: 1.0,
};
/// The color picker's round trip through HSV changes a channel by less than this.
const COLOR_TOLERANCE: f32 = 1e-5;
/// A notice's display time is proportional to its length.
const NOTICE_DURATION_PER_CHARACTER: Duration = Duration::from_millis(70);

const POINTER_HELP: [(&str, &str); 5] = [
    ("Drag", "orbit the point under the cursor, or look around"),
    ("Right drag", "pan"),
    ("Wheel", "zoom to the cursor, or change speed"),
    ("W A S D, arrows", "move; Shift is faster"),
    ("Q E", "down, up"),
];

pub struct Panel {
    pub is_open: bool,
    pub shows_help: bool,
    /// Stays until it is dismissed or a scene loads.
    pub error: Option<String>,
    /// The text and its expiry time.
    notice: Option<(String, Instant)>,
}

impl Default for Panel {
    fn default() -> Self {
        Self { is_open: true, shows_help: false, error: None, notice: None }
    }
}

impl Panel {
    pub fn show_notice(&mut self, text: String) {
        log::info!("{text}");
        self.set_notice(text);
    }

    /// Shows `text` without logging it.
    pub fn set_notice(&mut self, text: String) {
        let expiry_time = Instant::now() + NOTICE_DURATION_PER_CHARACTER * text.len().clamp(40, 300) as u32;
        self.notice = Some((text, expiry_time));
    }

    /// Edits the scene and the settings in place, and returns the action of a clicked button.
    pub fn show_windows(
        &mut self,
        layout: &mut Layout,
        scene: &mut Scene,
        settings: &mut Settings,
        msaa_counts: &[u32],
        mode: Mode,
    ) -> Option<Action> {
        if self.shows_help {
            layout.show_window(
                &HELP,
                |window| window,
                |ui| {
                    self.shows_help = !ui.button("Close the help").clicked();
                    show_help(ui);
                },
            );
        }
        let mut action = None;
        if self.is_open {
            layout.show_window(
                &SETTINGS,
                |window| window,
                |ui| {
                    ui.set_min_width(SETTINGS.max_width);
                    action = show_action_buttons(ui, mode);
                    show_section(ui, "Terrain", true, |ui| show_terrain_settings(ui, scene));
                    show_section(ui, "Materials", false, |ui| show_material_settings(ui, scene));
                    show_section(ui, "Light", true, |ui| show_lighting_settings(ui, scene));
                    show_section(ui, "Picture", true, |ui| show_render_settings(ui, scene, settings, msaa_counts));
                },
            );
        }
        action
    }

    /// Call it before any other window is shown, so that none covers a message.
    pub fn show_messages(&mut self, layout: &mut Layout, progress: Option<f32>) {
        self.notice.take_if(|(_, expiry_time)| *expiry_time <= Instant::now());
        if self.error.is_none() && self.notice.is_none() && progress.is_none() {
            return;
        }
        layout.show_window(
            &MESSAGES,
            |window| window,
            |ui| {
                if let Some(fraction) = progress {
                    ui.add(ProgressBar::new(fraction).desired_width(240.0).text("Reading"));
                }
                if let Some(error) = &self.error {
                    ui.colored_label(ui.visuals().error_fg_color, error);
                    self.error.take_if(|_| ui.button("Dismiss").clicked());
                }
                if let Some((text, expiry_time)) = &self.notice {
                    ui.label(text);
                    ui.ctx().request_repaint_after(expiry_time.saturating_duration_since(Instant::now()));
                }
            },
        );
    }
}

/// Asks what to do with unsaved changes, and returns the answer once a button is clicked.
pub fn show_save_prompt(context: &Context) -> Option<Action> {
    let show_contents = |ui: &mut Ui| {
        ui.strong("The scene has unsaved changes.");
        let show_buttons = |ui: &mut Ui| {
            PROMPT_KEYS.map(|(key, action, label)| ui.button(format!("{label} ({key})")).clicked().then_some(action))
        };
        ui.horizontal(show_buttons).inner.into_iter().flatten().next()
    };
    Modal::new("save prompt".into()).show(context, show_contents).inner
}

fn show_help(ui: &mut Ui) {
    egui::Grid::new("keys").striped(true).show(ui, |ui| {
        for (key, description) in POINTER_HELP.into_iter().chain(KEYS.map(|(key, _, description)| (key, description))) {
            ui.strong(key);
            ui.label(description);
            ui.end_row();
        }
    });
}

fn show_section(ui: &mut Ui, name: &str, is_open: bool, show: impl FnOnce(&mut Ui)) {
    CollapsingHeader::new(name).default_open(is_open).show(ui, show);
}

/// A value from a file may lie outside the slider's range, and merely showing it must not change it.
fn show_slider<T: egui::emath::Numeric>(
    ui: &mut Ui,
    name: &str,
    value: &mut T,
    range: std::ops::RangeInclusive<T>,
) -> bool {
    let decimals = if range.end().to_f64() > 50.0 { 0 } else { 2 };
    let format = move |value: f64, _| format!("{value:.decimals$}");
    ui.add(Slider::new(value, range).text(name).custom_formatter(format).clamping(SliderClamping::Edits)).changed()
}

fn show_color_picker(ui: &mut Ui, name: &str, color: &mut Vec3) {
    ui.horizontal(|ui| {
        let mut edited = color.to_array();
        if ui.color_edit_button_rgb(&mut edited).changed() {
            let edited = Vec3::from(edited);
            *color = Vec3::select((edited - *color).abs().cmpgt(Vec3::splat(COLOR_TOLERANCE)), edited, *color);
        }
        ui.label(name);
    });
}

fn show_action_buttons(ui: &mut Ui, mode: Mode) -> Option<Action> {
    let cameras = [("Orbit", Mode::Orbit), ("Fly", Mode::Fly), ("Walk", Mode::Walk)]
        .map(|(name, mode)| (name, Action::Camera(mode)));
    let rows: [&[_]; 3] = [
        &[("Open", Action::Open), ("Save", Action::Save), ("Screenshot", Action::Screenshot), ("Help", Action::Help)],
        &[
            ("Copy camera", Action::CopyCamera),
            ("Capture", Action::Capture),
            ("Capture rebuild", Action::CaptureRebuild),
        ],
        &cameras,
    ];
    let mut clicked = None;
    for row in rows {
        ui.horizontal(|ui| {
            for &(name, action) in row {
                let (key, _, description) =
                    KEYS.into_iter().find(|key| key.1 == action).expect("every action has a key");
                let button = ui.add(egui::Button::new(name).selected(action == Action::Camera(mode)));
                clicked = clicked.or(button.on_hover_text(format!("{key}: {description}")).clicked().then_some(action));
            }
        });
    }
    clicked
}

fn show_terrain_settings(ui: &mut Ui, scene: &mut Scene) {
    let max_height_scale = if scene.landscape.is_some() { 10.0 } else { 2.0 };
    if let Some(mut scale) = get_height_scale(scene)
        && show_slider(ui, "height scale", &mut scale, 0.0..=max_height_scale)
    {
        set_height_scale(scene, scale);
    }
    if let Some(landscape) = &mut scene.landscape {
        show_slider(ui, "pixel error", &mut landscape.pixel_error, 0.25..=16.0);
    }
    if let Some(world) = &mut scene.voxels {
        show_slider(ui, "pixels a cell", &mut world.cell_pixels, 2.0..=32.0);
    }
    if let Some(water) = &mut scene.water {
        ui.add(egui::DragValue::new(&mut water.level).prefix("water at ").suffix(" m"));
    }
    show_slider(ui, "field of view", &mut scene.camera.fov, 5.0..=120.0);
    for (index, relief) in scene.reliefs.iter_mut().enumerate() {
        show_section(ui, &format!("Relief {index}"), false, |ui| {
            show_color_picker(ui, "tint", &mut relief.tint);
            relief.cull_margin.iter_mut().for_each(|margin| _ = show_slider(ui, "cull margin", margin, 0.0..=4.0));
            if ui.button(format!("Duplicate material {}", relief.material)).clicked() {
                scene.materials.push(scene.materials[relief.material].clone());
                relief.material = scene.materials.len() - 1;
            }
        });
    }
}

fn show_material_settings(ui: &mut Ui, scene: &mut Scene) {
    for (index, material) in scene.materials.iter_mut().enumerate() {
        show_section(ui, &format!("Material {index}"), true, |ui| {
            show_color_picker(ui, "low ground", &mut material.low_color);
            show_color_picker(ui, "rock", &mut material.rock_color);
            show_slider(ui, "roughness", &mut material.roughness, 0.0..=1.0);
            show_slider(ui, "height scale", &mut material.height_scale, 0.0..=2.0);
        });
    }
    if scene.landscape.is_none() && scene.voxels.is_none() {
        return;
    }
    // If listing fails, rendering fails too and reports the error.
    for original in scene.surface.list_used_materials().unwrap_or_default() {
        let mut material = original.clone();
        show_section(ui, &original.name, false, |ui| {
            show_color_picker(ui, "tint", &mut material.tint);
            show_slider(ui, "metres a repeat", &mut material.size, 0.1..=20.0);
            show_slider(ui, "roughness", &mut material.roughness, 0.0..=1.0);
            show_slider(ui, "normal map", &mut material.normal_strength, 0.0..=2.0);
            show_slider(ui, "occlusion", &mut material.occlusion_strength, 0.0..=1.0);
        });
        if material != original {
            scene.surface.set_material(material);
        }
    }
}

fn show_lighting_settings(ui: &mut Ui, scene: &mut Scene) {
    let (mut azimuth, mut elevation) = scene.sun.angles();
    // The elevation stops at 89 degrees, since the azimuth is undefined at the zenith.
    if show_slider(ui, "sun azimuth", &mut azimuth, 0.0..=359.0)
        | show_slider(ui, "sun elevation", &mut elevation, -20.0..=89.0)
    {
        scene.sun.direction = Sun::direction_at(azimuth, elevation);
    }
    if let Environment::Sky(atmosphere) = &mut scene.environment {
        show_slider(ui, "haze", &mut atmosphere.haze, 0.0..=10.0);
        show_slider(ui, "clouds", &mut atmosphere.clouds, 0.0..=1.0);
    }
    let post = &mut scene.post;
    show_slider(ui, "exposure", &mut post.exposure, -5.0..=5.0);
    show_section(ui, "Grading", false, |ui| {
        ui.checkbox(&mut post.auto_exposure, "automatic exposure");
        ui.horizontal(|ui| {
            for (mapper, name) in
                [(ToneMapper::Agx, "AgX"), (ToneMapper::PbrNeutral, "PBR Neutral"), (ToneMapper::Linear, "linear")]
            {
                ui.selectable_value(&mut post.tone_mapper, mapper, name);
            }
        });
        show_slider(ui, "bloom", &mut post.bloom, 0.0..=0.3);
        show_slider(ui, "white, kelvin", &mut post.white_balance, 2000.0..=15000.0);
        show_slider(ui, "contrast", &mut post.contrast, 0.5..=2.0);
        show_slider(ui, "shadows", &mut post.shadows, 0.0..=4.0);
        show_slider(ui, "saturation", &mut post.saturation, 0.0..=2.0);
        show_slider(ui, "sharpen", &mut post.sharpen, 0.0..=1.0);
    });
}

fn show_render_settings(ui: &mut Ui, scene: &Scene, settings: &mut Settings, msaa_counts: &[u32]) {
    ComboBox::from_label("view").selected_text(settings.view.to_string()).show_ui(ui, |ui| {
        for view in list_views(scene) {
            ui.selectable_value(&mut settings.view, view.clone(), view.to_string());
        }
    });
    ui.horizontal(|ui| {
        msaa_counts.iter().for_each(|&count| _ = ui.selectable_value(&mut settings.msaa, count, format!("{count}x")));
        ui.label("MSAA");
    });
    show_slider(ui, "render scale", &mut settings.scale, 0.5..=2.0);
    ui.horizontal(|ui| {
        ui.checkbox(&mut settings.taa, "TAA");
        ui.checkbox(&mut settings.vsync, "vsync");
        ui.checkbox(&mut settings.freeze_culling, "freeze culling");
    });
}

#[cfg(test)]
mod tests {
    use cuesta::glam::{DVec2, UVec2};
    use cuesta::{Heightmap, Landscape, Style, Surface};
    use egui::{Event, PointerButton, Pos2, RawInput, Rect, Shape, Vec2, vec2};

    use super::*;
    use crate::viewer::readout::Readout;

    /// Runs the interface with no window.
    struct Harness {
        context: Context,
        screen_size: Vec2,
        /// Each text that the last frame drew, with its rectangle.
        texts: Vec<(String, Rect)>,
    }

    impl Harness {
        fn new(screen_size: Vec2) -> Self {
            let context = Context::default();
            crate::viewer::gui::set_style(&context);
            Self { context, screen_size, texts: Vec::new() }
        }

        /// Sends `events`, then runs until animations and sizes have converged.
        fn run_frames(&mut self, mut events: Vec<Event>, show: &mut impl FnMut(&mut Ui)) {
            for _ in 0..30 {
                let screen_rect = Some(Rect::from_min_size(Pos2::ZERO, self.screen_size));
                let input = RawInput { screen_rect, events: std::mem::take(&mut events), ..RawInput::default() };
                let mut output = self.context.run_ui(input, &mut *show);
                output.textures_delta.clear();
                let get_text = |shape| match shape {
                    Shape::Text(text) => Some((text.galley.text().to_owned(), text.visual_bounding_rect())),
                    _ => None,
                };
                self.texts = output.shapes.into_iter().filter_map(|clipped| get_text(clipped.shape)).collect();
            }
        }

        /// Clicks `offset` points from the start of the text `label`.
        fn click_label(&mut self, label: &str, offset: Vec2, show: &mut impl FnMut(&mut Ui)) {
            self.run_frames(Vec::new(), show);
            let pos = self.texts.iter().find(|(text, _)| text == label).expect(label).1.left_center() + offset;
            let (button, modifiers) = (PointerButton::Primary, egui::Modifiers::NONE);
            self.run_frames(vec![Event::PointerMoved(pos)], show);
            for pressed in [true, false] {
                self.run_frames(vec![Event::PointerButton { pos, button, pressed, modifiers }], show);
            }
        }

        fn count_texts(&self, label: &str) -> usize {
            self.texts.iter().filter(|(text, _)| text == label).count()
        }
    }

    fn create_temperate_scene() -> Scene {
        let heightmap = Heightmap::from_fn(UVec2::splat(2), DVec2::ONE, |_| 0.0).unwrap();
        let surface = Surface::for_heightmap(&heightmap, Style::Temperate);
        Scene { landscape: Some(Landscape::new(heightmap)), surface, ..Scene::default() }
    }

    #[test]
    fn materials_panel_lists_and_edits_built_in_materials() {
        let (mut harness, mut scene) = (Harness::new(vec2(900.0, 900.0)), create_temperate_scene());
        harness.click_label("snow", Vec2::ZERO, &mut |ui| show_material_settings(ui, &mut scene));
        for name in ["pasture", "heath", "forest", "scree", "rock", "snow"] {
            assert_eq!(harness.count_texts(name), 1, "{name}");
        }
        assert_eq!(scene.surface, create_temperate_scene().surface);

        harness.click_label("roughness", vec2(-110.0, 0.0), &mut |ui| show_material_settings(ui, &mut scene));
        let snow = scene.surface.materials.iter().find(|material| material.name == "snow").unwrap();
        assert!(snow.roughness < 0.9, "{}", snow.roughness);
    }

    #[test]
    fn opening_color_picker_preserves_color() {
        for original in
            [Vec3::ONE, Vec3::new(0.95, 0.9259259, 1.0), Vec3::new(1.45, 1.0, 1.5), Vec3::new(0.1, 0.7, 0.3)]
        {
            let (mut harness, mut tint) = (Harness::new(vec2(900.0, 900.0)), original);
            harness.click_label("tint", vec2(-25.0, 0.0), &mut |ui| show_color_picker(ui, "tint", &mut tint));
            assert!(egui::Popup::is_any_open(&harness.context));
            assert_eq!(tint, original);
        }
    }

    #[test]
    fn grading_has_one_shadows_slider() {
        let (mut harness, mut scene) = (Harness::new(vec2(900.0, 900.0)), Scene::default());
        harness.click_label("Grading", Vec2::ZERO, &mut |ui| show_lighting_settings(ui, &mut scene));
        assert_eq!(harness.count_texts("shadows"), 1);
    }

    #[test]
    fn windows_stay_on_the_screen_and_do_not_overlap() {
        for screen_size in [vec2(1280.0, 720.0), vec2(900.0, 560.0), vec2(640.0, 360.0), vec2(400.0, 300.0)] {
            for (word_count, shows_help) in [(3, false), (60, false), (900, false), (60, true)] {
                let mut panel = Panel { error: Some("word ".repeat(word_count)), shows_help, ..Panel::default() };
                let (mut scene, mut windows) = (create_temperate_scene(), Vec::new());
                Harness::new(screen_size).run_frames(Vec::new(), &mut |ui| {
                    let mut layout = Layout::new(ui.ctx());
                    panel.show_messages(&mut layout, None);
                    panel.show_windows(&mut layout, &mut scene, &mut Settings::default(), &[1, 4], Mode::Orbit);
                    Readout::default().show_windows(&mut layout, &scene.camera);
                    windows = layout.windows;
                });
                assert!(windows.len() >= if shows_help || screen_size.x < 640.0 { 2 } else { 4 }, "{windows:?}");
                for (index, (_, rect)) in windows.iter().enumerate() {
                    assert!(Rect::from_min_size(Pos2::ZERO, screen_size).contains_rect(*rect), "{windows:?}");
                    assert!(windows[..index].iter().all(|(_, other)| !other.intersects(*rect)), "{windows:?}");
                }
            }
        }
    }
}
