#version 460
#extension GL_EXT_scalar_block_layout : require

#include "terrain/voxel/chunk_instance.glsl"

layout(binding = AUTO, scalar) readonly buffer VisibleQuads { uint visible_quads[]; };
layout(push_constant, scalar) uniform Params {
    mat4 clip_from_world;
    ivec3 eye_metres;
    vec3 eye_fraction;
    float texel; // Metres.
} params;

// Metres.
const float MAX_DILATION = 2.5;

void main() {
    ChunkInstance chunk = chunks[gl_InstanceIndex];
    uvec4 corners = chunk.first + unpack_halves(quads[visible_quads[gl_VertexIndex >> 2]].corners);
    uvec4 vertex = vertices[corners[gl_VertexIndex & 3]];
    vec3 position = get_camera_relative_position(chunk, vertex, params.eye_metres, params.eye_fraction);

    // The shadow map has only back faces, so a PCF kernel that extends past a cave's outline would leak light. Quads
    // with low sky visibility are therefore dilated by a few texels, which in a concavity extends them into solid rock.
    float enclosure = 1.0 - smoothstep(0.25, 0.45, unpack_vertex_sky_visibility(vertex));
    if (enclosure > 0.0) {
        vec3 outward =
            vec3(unpack_vertex_position(vertex) - unpack_vertex_position(vertices[corners[gl_VertexIndex + 2 & 3]]));
        position += enclosure * clamp(5.0 * params.texel, 0.4, MAX_DILATION) * outward / max(length(outward), 1.0);
    }
    gl_Position = params.clip_from_world * vec4(position, 1.0);
}
