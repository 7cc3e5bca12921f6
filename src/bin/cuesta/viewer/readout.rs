//! What the viewer measures: frame times, the heading, and the ground under the cursor.

use std::collections::VecDeque;
use std::time::{Duration, Instant};

use cuesta::glam::{DVec2, DVec3, Vec3Swizzles};
use cuesta::{Camera, LoadedScene, Renderer, Result, Scene, Stats};
use egui::ecolor::Hsva;
use egui::{Align2, Color32, FontId, Rect, Sense, Ui, pos2, vec2};

use super::layout::{Layout, WindowDescription};

/// Frames in the graph.
const HISTORY_FRAME_COUNT: usize = 100;
/// In points.
const GRAPH_WIDTH: f32 = 200.0;
const FRAME_TIMES: WindowDescription = WindowDescription {
    name: "Frame",
    has_title_bar: true,
    alignment: Align2::RIGHT_TOP,
    max_width: GRAPH_WIDTH,
    max_height_fraction: 1.0,
};
const POSITION: WindowDescription = WindowDescription {
    name: "Position",
    has_title_bar: false,
    alignment: Align2::RIGHT_BOTTOM,
    max_width: 310.0,
    max_height_fraction: 0.4,
};
/// Debounce of the voxel type query, which blocks on the GPU: the cursor and image must be static this long.
const HOVER_DELAY: Duration = Duration::from_millis(100);

#[derive(Default)]
pub struct Readout {
    device: String,
    /// In chronological order.
    frames: VecDeque<Stats>,
    /// The names of all passes so far. A pass's index determines its color.
    passes: Vec<String>,
    /// The ray that `ground_info` describes.
    ray: Option<[DVec3; 2]>,
    ground_info: Vec<String>,
    /// The position and deadline of the pending voxel type query.
    pending_query: Option<(DVec3, Instant)>,
}

impl Readout {
    pub fn update_measurements(
        &mut self,
        renderer: &mut Renderer,
        scene: &Scene,
        loaded: &LoadedScene,
        cursor: Option<DVec2>,
    ) -> Result<()> {
        let mut stats = renderer.stats();
        stats.gpu.passes.retain(|(name, _)| !name.contains('/'));
        for (name, _) in &stats.gpu.passes {
            self.passes.extend((!self.passes.contains(name)).then(|| name.clone()));
        }
        self.frames.drain(..self.frames.len().saturating_sub(HISTORY_FRAME_COUNT - 1));
        self.frames.push_back(stats);
        self.device.clone_from(&renderer.device().name);

        let ray = cursor.map(|cursor| [scene.camera.eye, scene.camera.ray(cursor, renderer.settings.size)]);
        if std::mem::replace(&mut self.ray, ray) != ray || !renderer.is_settled() {
            let hit = ray.and_then(|[eye, direction]| scene.cast_ray(eye, direction, f64::INFINITY));
            self.ground_info = hit.map_or(Vec::new(), |hit| describe_point(hit.position, scene, loaded));
            self.pending_query =
                hit.filter(|_| scene.voxels.is_some()).map(|hit| (hit.position, Instant::now() + HOVER_DELAY));
        }
        if let Some((point, _)) = self.pending_query.take_if(|(_, deadline)| *deadline <= Instant::now())
            && scene.voxels.is_some()
        {
            self.ground_info.extend(query_voxel_types(point, renderer, scene)?);
        }
        Ok(())
    }

    pub fn show_windows(&self, layout: &mut Layout, camera: &Camera) {
        if self.pending_query.is_some() {
            layout.context.request_repaint_after(HOVER_DELAY);
        }
        layout.show_window(
            &POSITION,
            |window| window.interactable(false),
            |ui| {
                ui.horizontal(|ui| {
                    draw_compass(ui, camera);
                    ui.vertical(|ui| self.ground_info.iter().for_each(|line| _ = ui.label(line)));
                });
            },
        );
        layout.show_window(
            &FRAME_TIMES,
            |window| window,
            |ui| {
                ui.set_width(GRAPH_WIDTH);
                self.show_frame_times(ui);
            },
        );
    }

    fn get_pass_color(&self, pass: &str) -> Color32 {
        let index = self.passes.iter().position(|name| name == pass).unwrap_or(0);
        Hsva::new((0.618 * index as f32).fract(), 0.7, 0.7, 1.0).into()
    }

    /// Draws a stacked bar of pass times per frame, then a table of the last frame's statistics.
    fn show_frame_times(&self, ui: &mut Ui) {
        let Some(last) = self.frames.back() else { return };
        let (area, painter) = ui.allocate_painter(vec2(GRAPH_WIDTH, 56.0), Sense::hover());
        // Twice the median, so that one long upload does not flatten the rest.
        let mut totals: Vec<f64> = self.frames.iter().map(|stats| stats.gpu.total_ms).collect();
        let full_scale_ms = 2.0 * totals.select_nth_unstable_by(self.frames.len() / 2, f64::total_cmp).1.max(0.01);
        painter.rect_filled(area.rect, 2.0, ui.visuals().extreme_bg_color);
        let bar_width = GRAPH_WIDTH / HISTORY_FRAME_COUNT as f32;
        for (age, stats) in self.frames.iter().rev().enumerate() {
            let mut corner = area.rect.right_bottom() - vec2(bar_width * age as f32, 0.0);
            for (name, ms) in &stats.gpu.passes {
                let top = corner.y - area.rect.height() * (ms / full_scale_ms) as f32;
                painter.rect_filled(
                    Rect::from_min_max(pos2(corner.x - bar_width, top), corner),
                    0.0,
                    self.get_pass_color(name),
                );
                corner.y = top;
            }
        }
        painter.text(
            area.rect.left_top(),
            Align2::LEFT_TOP,
            format!("{full_scale_ms:.1} ms"),
            FontId::monospace(9.0),
            Color32::WHITE,
        );

        let show_row = |ui: &mut Ui, name: &str, color: Color32, value: String| {
            egui::Sides::new().height(12.0).show(ui, |ui| ui.colored_label(color, name), |ui| ui.monospace(value));
        };
        last.gpu
            .passes
            .iter()
            .for_each(|(name, ms)| show_row(ui, name, self.get_pass_color(name), format!("{ms:.2} ms")));
        ui.separator();
        let text_color = ui.visuals().strong_text_color();
        show_row(ui, "GPU", text_color, format!("{:.2} ms", last.gpu.total_ms));
        show_row(ui, "CPU", text_color, format!("{:.2} ms", last.cpu_ms));
        show_row(ui, "triangles", text_color, last.triangles.to_string());
        show_row(ui, "GPU memory", text_color, format!("{} MiB", last.gpu_memory_bytes >> 20));
        ui.small(&self.device);
    }
}

/// Draws a compass rose, rotated so that the camera's heading points up.
fn draw_compass(ui: &mut Ui, camera: &Camera) {
    let (area, painter) = ui.allocate_painter(vec2(56.0, 56.0), Sense::hover());
    let (center, right) = (area.rect.center(), camera.axes()[0].as_vec3());
    let (north, east) = (vec2(-right.z, -right.x), vec2(right.x, -right.z));
    painter.circle_stroke(center, 27.0, ui.visuals().window_stroke);
    painter.arrow(center - 11.0 * north, 22.0 * north, (1.5, Color32::LIGHT_RED));
    for (letter, direction) in [("N", north), ("E", east), ("S", -north), ("W", -east)] {
        painter.text(
            center + 19.0 * direction,
            Align2::CENTER_CENTER,
            letter,
            FontId::proportional(11.0),
            ui.visuals().text_color(),
        );
    }
}

fn describe_point(point: DVec3, scene: &Scene, loaded: &LoadedScene) -> Vec<String> {
    let mut lines = vec![format!("x {:.2}   y {:.2}   z {:.2}", point.x, point.y, point.z)];
    if let Some(landscape) = &scene.landscape {
        let sample = landscape.to_samples(point.xz());
        // The file's own elevation, whatever the exaggeration.
        let unscaled = cuesta::Landscape { height_scale: 1.0, ..landscape.clone() };
        lines.extend(
            unscaled.height(point.x, point.z).map(|height| format!("elevation {:.1} m", height - landscape.origin.y)),
        );
        lines.push(format!("column {:.0}, row {:.0}", sample.x, sample.y));
        lines.extend(loaded.georeference.as_ref().map(|georeference| georeference.describe(sample)));
    }
    lines
}

/// One line per terrain type at `point`, by descending weight.
fn query_voxel_types(point: DVec3, renderer: &mut Renderer, scene: &Scene) -> Result<Vec<String>> {
    let mut types: Vec<_> = renderer.voxels_at(scene, &[point])?[0].types.iter().collect();
    types.sort_by(|a, b| b.1.total_cmp(&a.1));
    let get_type_name = |id: u16| &scene.surface.types[usize::from(id)].name;
    Ok(types.into_iter().map(|(id, weight)| format!("{:.0}% {}", 100.0 * weight, get_type_name(id))).collect())
}
