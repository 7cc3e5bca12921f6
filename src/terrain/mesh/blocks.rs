//! Draws boxes: one instanced draw for each pass.

use super::{CUBE_VERTICES, MeshItem, ShadowBounds, make_transform, select_items, sort_front_to_back};
use crate::error::Result;
use crate::frame::View;
use crate::gpu::{Cull, Depth, DrawState, Pass, Program, Sampled};
use crate::passes::shadows::Cascade;
use crate::scene::block::Block;
use crate::shaders::terrain::mesh::{block, block_motion, block_shadow, instances};
use crate::shaders::{BlockInstance, lighting};

#[derive(Default)]
pub struct Blocks {
    pub(super) items: Vec<MeshItem<BlockInstance>>,
}

impl Blocks {
    pub fn update_items(&mut self, view: &View, blocks: &[Block], previous: &[Block], shadow_bounds: &ShadowBounds) {
        self.items.clear();
        for (index, block) in blocks.iter().enumerate() {
            let previous_block = previous.get(index).unwrap_or(block);
            let [transform, previous] =
                [block, previous_block].map(|block| make_transform(view, block.position, block.rotation));
            let Block { size, albedo, roughness, metallic, .. } = *block;
            let recolored = albedo != previous_block.albedo;
            let draw =
                BlockInstance { transform, previous, size, albedo, roughness, metallic, recolored: recolored.into() };
            let bounds = block.bounds();
            self.items.push(MeshItem {
                bounds,
                tight_bounds: bounds,
                shadow: (!shadow_bounds.is_floor(bounds)).then(|| shadow_bounds.extrude_along_light(bounds)),
                has_moved: transform != previous || recolored,
                draw,
            });
        }
        sort_front_to_back(&mut self.items, view);
    }

    pub fn draw_opaque(&self, pass: &mut Pass, view: &View, lighting: lighting::Bindings) -> Result<u64> {
        let visible = select_items(pass, &self.items, |item| item.is_in_view(view));
        draw_instances(pass, &visible, DrawState::OPAQUE, (), |instances| block::Bindings {
            view: view.bindings,
            lighting,
            instances,
        })
    }

    pub fn draw_depth(&self, pass: &mut Pass, cascade: &Cascade) -> Result<()> {
        let params = block_shadow::Params { clip_from_world: cascade.clip_from_world };
        let state = DrawState { cull: Cull::Back, ..DrawState::SHADOW };
        let casters = select_items(pass, &self.items, |item| item.casts_shadow_into(cascade));
        draw_instances(pass, &casters, state, params, |instances| block_shadow::Bindings { instances }).map(drop)
    }

    pub fn draw_motion(&self, pass: &mut Pass, view: &View, resolved: Sampled, include_static: bool) -> Result<()> {
        let moving =
            select_items(pass, &self.items, |item| (item.has_moved || include_static) && item.is_in_view(view));
        let state = DrawState { depth: Depth::Off, ..DrawState::OPAQUE };
        draw_instances(pass, &moving, state, (), |instances| block_motion::Bindings {
            view: view.bindings,
            resolved,
            instances,
        })
        .map(drop)
    }
}

/// Returns the number of triangles.
fn draw_instances<P: Program>(
    pass: &mut Pass,
    blocks: &[&BlockInstance],
    state: DrawState,
    params: P::Params,
    bindings: impl FnOnce(instances::Bindings) -> P,
) -> Result<u64> {
    let instances: Vec<_> = blocks.iter().map(|&&block| block).collect();
    if !instances.is_empty() {
        pass.record_labeled("blocks", |pass| {
            let bindings = bindings(instances::Bindings { blocks: pass.upload(&instances)? });
            pass.bind_program(state, &bindings, params)?;
            pass.draw(0..CUBE_VERTICES, 0..instances.len() as u32);
            Ok(())
        })?;
    }
    Ok(instances.len() as u64 * u64::from(CUBE_VERTICES / 3))
}
