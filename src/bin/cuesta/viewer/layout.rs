//! Positions the interface's windows so that none covers another.

use egui::{Align2, Context, Rect, ScrollArea, Ui, Window, vec2};

/// Points between windows, and between a window and the edge of the screen.
const MARGIN: f32 = 8.0;
/// Points that egui's frame adds to the width and to the height of a window's contents.
const FRAME_SIZE: f32 = 14.0;
const TITLE_BAR_HEIGHT: f32 = 30.0;
/// A window is left out if fewer points of height are free for its contents.
const MIN_CONTENT_HEIGHT: f32 = 20.0;

pub struct WindowDescription {
    pub name: &'static str,
    pub has_title_bar: bool,
    pub alignment: Align2,
    /// Of the contents, in points.
    pub max_width: f32,
    /// As a fraction of the screen's height. Taller contents scroll.
    pub max_height_fraction: f32,
}

/// One frame's windows. Those that are shown first have priority.
pub struct Layout {
    pub context: Context,
    /// The name and the rectangle of each window so far.
    pub windows: Vec<(&'static str, Rect)>,
}

impl Layout {
    pub fn new(context: &Context) -> Self {
        Self { context: context.clone(), windows: Vec::new() }
    }

    /// Shows a window above or below the earlier ones in its column, or not at all if there is no space.
    pub fn show_window(
        &mut self,
        description: &WindowDescription,
        configure: impl FnOnce(Window<'static>) -> Window<'static>,
        show: impl FnOnce(&mut Ui),
    ) {
        let WindowDescription { name, has_title_bar, alignment, max_width, max_height_fraction } = *description;
        let screen = self.context.content_rect();
        let free = self.find_free_rect(screen.shrink(MARGIN), alignment, max_width + FRAME_SIZE);
        let decoration_height = FRAME_SIZE + if has_title_bar { TITLE_BAR_HEIGHT } else { 0.0 };
        let height = free.height().min(max_height_fraction * screen.height()) - decoration_height;
        if height < MIN_CONTENT_HEIGHT || free.width() <= FRAME_SIZE {
            return;
        }
        let offset = alignment.pos_in_rect(&free) - alignment.pos_in_rect(&screen);
        let window = Window::new(name).title_bar(has_title_bar).anchor(alignment, offset).auto_sized();
        let response = configure(window.max_width(free.width())).show(&self.context, |ui| {
            ScrollArea::vertical().min_scrolled_height(height).max_height(height).show(ui, show);
        });
        self.windows.extend(response.map(|response| (name, response.response.rect)));
    }

    fn find_free_rect(&self, bounds: Rect, alignment: Align2, width: f32) -> Rect {
        let column = alignment.align_size_within_rect(vec2(width.min(bounds.width()), bounds.height()), bounds);
        let obstacles = self.windows.iter().filter(|(_, rect)| rect.x_range().intersects(column.x_range()));
        obstacles.fold(column, |free, (_, obstacle)| {
            let above = free.with_max_y(free.bottom().min(obstacle.top() - MARGIN));
            let below = free.with_min_y(free.top().max(obstacle.bottom() + MARGIN));
            if above.height() > below.height() { above } else { below }
        })
    }
}
