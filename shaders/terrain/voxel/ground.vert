#version 460
#extension GL_EXT_scalar_block_layout : require
// Vertex pulling, once per quad corner. Remaps the shared vertex's weights to the quad's palette order, so that each
// interpolated component belongs to one type.

#include "view.glsl"
#include "terrain/materials/triplanar.glsl"
#include "terrain/voxel/chunk_instance.glsl"
#include "terrain/voxel/quad.glsl"
#include "terrain/voxel/grass_coverage.glsl"

layout(binding = AUTO, scalar) readonly buffer VisibleQuads { uint visible_quads[]; };

layout(location = 0) centroid out vec4 normal_and_sky;
layout(location = 1) centroid out vec4 weights;
layout(location = 2) centroid out vec2 uv;
layout(location = 3) flat out uvec4 primitive;
layout(location = 4) centroid out vec4 noise_footprint_cover;

layout(push_constant, scalar) uniform Params {
    uint debug_type_id;   // In the weight view.
    float grass_distance; // Metres; zero if there are no blades.
} params;

void main() {
    uint quad = visible_quads[gl_VertexIndex >> 2], corner = uint(gl_VertexIndex) & 3u;
    ChunkInstance chunk = chunks[gl_InstanceIndex];
    uvec4 vertex = vertices[chunk.first + unpack_halves(quads[quad].corners)[corner]];

    vec3 position = get_camera_relative_position(chunk, vertex, camera.eye_metres, camera.eye_fraction);
    normal_and_sky = vec4(unpack_vertex_normal(vertex), unpack_vertex_sky_visibility(vertex));
    weights = unpack_palette_weights(quads[quad], corner, vertex.w, 0u);
    uv = vec2(corner == 1u || corner == 2u, corner >= 2u);
    primitive = uvec4(quads[quad].types, quad, gl_InstanceIndex);
    float cover = compute_grass_coverage(quad, corner, vertex, position, params.grass_distance);
    float footprint = compute_pixel_footprint(vertex, position, cover);
    noise_footprint_cover =
        vec4(sample_macro_noise(camera.eye_metres, position + camera.eye_fraction, footprint).xy, footprint, cover);
    gl_Position = camera.clip_from_world * vec4(position, 1.0);
}
