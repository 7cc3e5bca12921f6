// A draped image as a virtual texture: an atlas of tiles, and a page table that says which tile is in which slot
// (Barrett 2008, "Sparse Virtual Textures"). Texels hold premultiplied alpha.
#ifndef HEIGHTFIELD_DRAPE_GLSL
#define HEIGHTFIELD_DRAPE_GLSL

const uint DRAPE_NONE = 0u;
const uint DRAPE_OPAQUE = 1u;  // It hides the materials everywhere.
const uint DRAPE_PARTIAL = 2u;
layout(constant_id = AUTO) const uint DRAPE_COVERAGE = 0;

const uint DRAPE_TILE_TEXELS = 128u;
// Each slot repeats this many texels of its neighbors, so that a filter's footprint stays inside it.
const uint DRAPE_BORDER_TEXELS = 4u;
const uint DRAPE_SLOT_TEXELS = 136u;
const float DRAPE_MAX_ANISOTROPY = 6.0;
const uint DRAPE_MAX_LEVELS = 20u;
// A page table entry is this, or a slot's column plus 65536 times its row.
const uint DRAPE_ABSENT = 4294967295u;

struct DrapeUniforms {
    uvec4 levels[DRAPE_MAX_LEVELS]; // The index of the level's first page table entry, and its columns of tiles.
    vec2 texels_per_metre;          // From a camera-relative position to level 0, whose corner is at (0, 0).
    vec2 texel_at_eye;
    vec2 size;        // Texels on level 0.
    vec2 atlas_texel; // In texture coordinates.
    uint top_level;   // Its one tile is always resident.
};

layout(binding = AUTO) uniform sampler2D drape_atlas;
layout(binding = AUTO, scalar) uniform DrapeBlock { DrapeUniforms drape; };
layout(binding = AUTO, scalar) readonly buffer DrapePageTable { uint drape_pages[]; };

uint read_drape_page(vec2 texel, uint level) {
    uvec2 tile = (uvec2(texel) >> level) / DRAPE_TILE_TEXELS;
    return drape_pages[drape.levels[level].x + tile.y * drape.levels[level].y + tile.x];
}

// `texel` and its screen-space derivatives, the columns of `gradients`, are on level 0.
vec4 sample_drape_level(vec2 texel, mat2 gradients, uint level, uint page) {
    float scale = exp2(-float(level));
    vec2 slot_origin = vec2(uvec2(page & 0xffffu, page >> 16) * DRAPE_SLOT_TEXELS + DRAPE_BORDER_TEXELS);
    vec2 uv = (slot_origin + mod(texel * scale, float(DRAPE_TILE_TEXELS))) * drape.atlas_texel;
    // Bilinear filtering adds half a texel to each end of the footprint.
    float major_axis = sqrt(dot(gradients[0], gradients[0]) + dot(gradients[1], gradients[1]));
    gradients *= min(scale, (2.0 * float(DRAPE_BORDER_TEXELS) - 1.0) / max(major_axis, 1e-20));
    return textureGrad(drape_atlas, uv, gradients[0] * drape.atlas_texel, gradients[1] * drape.atlas_texel);
}

// Trilinear and anisotropic. Takes derivatives: call it in uniform control flow.
vec4 sample_drape(vec2 position) {
    vec2 unclamped = position * drape.texels_per_metre + drape.texel_at_eye;
    vec2 texel = clamp(unclamped, vec2(0.0), drape.size - 0.05);
    mat2 gradients = mat2(dFdx(position) * drape.texels_per_metre, dFdy(position) * drape.texels_per_metre);
    if (DRAPE_COVERAGE == DRAPE_PARTIAL && distance(texel, unclamped) > 0.1) return vec4(0.0);

    // The footprint is an ellipse whose axes multiply to the determinant.
    float major_axis = max(max(length(gradients[0]), length(gradients[1])), 1e-20);
    float minor_axis = max(abs(determinant(gradients)) / major_axis, major_axis / DRAPE_MAX_ANISOTROPY);
    float lod = clamp(log2(minor_axis), 0.0, float(drape.top_level));

    uint level = uint(lod), page = read_drape_page(texel, level);
    while (page == DRAPE_ABSENT && level < drape.top_level) page = read_drape_page(texel, ++level);
    vec4 color = sample_drape_level(texel, gradients, level, page);
    // The table lists a tile only together with its parent.
    float parent_weight = lod - float(level);
    if (parent_weight > 0.0) {
        vec4 parent = sample_drape_level(texel, gradients, level + 1u, read_drape_page(texel, level + 1u));
        color = mix(color, parent, parent_weight);
    }
    return DRAPE_COVERAGE == DRAPE_OPAQUE ? vec4(color.rgb, 1.0) : color;
}

#endif
