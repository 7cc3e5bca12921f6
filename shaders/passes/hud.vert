#version 460
#extension GL_EXT_scalar_block_layout : require

struct HudVertex {
    vec2 position; // Pixels.
    vec2 uv;
    uint color;
};

layout(binding = AUTO, scalar) readonly buffer Vertices { HudVertex vertices[]; };
layout(push_constant, scalar) uniform Params { vec2 size; } params;

layout(location = 0) out vec2 uv;
layout(location = 1) out vec4 tint;

void main() {
    HudVertex vertex = vertices[gl_VertexIndex];
    uv = vertex.uv;
    tint = unpackUnorm4x8(vertex.color);
    gl_Position = vec4(2.0 * vertex.position / params.size - 1.0, 0.0, 1.0);
}
