// Grass coverage and distance fade. The includer has included view.glsl, triplanar.glsl and quad.glsl.

uint get_top_material(uint type) {
    return get_material_index(type, 1, vec3(0.0, 1.0, 0.0));
}

float get_blade_height(uint type) {
    return terrain_materials[get_top_material(type)].blades;
}

// 1 near the camera, falling to 0 at `max_distance` metres.
float compute_blade_fade(float distance, float max_distance) {
    return 1.0 - smoothstep(0.3 * max_distance, max_distance, distance + 1.0);
}

// Grass coverage at a quad's corner, in 0..1.
float compute_grass_coverage(uint quad, uint corner, uvec4 vertex, vec3 position, float max_distance) {
    float distance_fade = max_distance > 0.0 ? compute_blade_fade(length(position), max_distance) : 0.0;
    if (distance_fade == 0.0) return 0.0;
    vec4 type_coverage;
    for (uint slot = 0u; slot < 4u; slot++) {
        type_coverage[slot] = min(5.0 * get_blade_height(get_corner_type(quad, corner, slot)), 1.0);
    }
    return distance_fade * dot(type_coverage, unpackUnorm4x8(vertex.w))
        * smoothstep(0.6, 0.8, unpack_vertex_normal(vertex).y);
}

// Pixel footprint at `vertex`, in metres. Screen-space derivatives would be discontinuous between triangles. `coverage`
// enlarges it, to skip texture detail that grass occludes.
float compute_pixel_footprint(uvec4 vertex, vec3 position, float coverage) {
    const float HIDDEN_DETAIL = 0.125;
    float distance = max(length(position), 1e-3), facing = abs(dot(unpack_vertex_normal(vertex), position)) / distance;
    float footprint = camera.pixel_angle * distance * inversesqrt(max(facing, 0.02));
    return max(footprint, min(footprint * (1.0 + coverage * clamp(distance - 3.0, 0.0, 4.0)), HIDDEN_DETAIL));
}
