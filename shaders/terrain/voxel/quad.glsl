// A quad's palette, as packing.glsl lays it out. The includer has included chunk_instance.glsl.

layout(binding = AUTO, scalar) readonly buffer PaletteOverflow { uvec2 palette_overflow[]; };

// How many further groups of four IDs each quad has room for.
layout(constant_id = AUTO) const uint OVERFLOW_GROUPS = 0;

uvec4 get_palette_types(uint quad, uint group) {
    return unpack_halves(group == 0u ? quads[quad].types : palette_overflow[quad * OVERFLOW_GROUPS + group - 1u]);
}

uint get_corner_type(uint quad, uint corner, uint slot) {
    uint palette_index = unpack_halves(quads[quad].palette_indices)[corner] >> 4u * slot & 15u;
    return get_palette_types(quad, palette_index / 4u)[palette_index % 4u];
}

// Whether it has more than four types.
bool has_wide_palette(uint quad) {
    return ((quads[quad].palette_indices.x | quads[quad].palette_indices.y) & 0xCCCCCCCCu) != 0u;
}

// Barycentric weights of the corners (0, 0), (1, 0), (1, 1) and (0, 1) at `uv`.
vec4 get_barycentric_weights(vec2 uv) {
    return max(vec4(1.0 - max(uv.x, uv.y), uv.x - uv.y, min(uv.x, uv.y), uv.y - uv.x), 0.0);
}
