#version 460
#extension GL_EXT_scalar_block_layout : require
// Extrudes the boundary skirt downward from each edge of the heightfield's outline.

#include "view.glsl"

// Seen from outside, `left` is on the left. Each end is a column, a stored height and a row.
struct OutlineEdge {
    vec3 left;
    vec3 right;
    vec2 outward;
};

layout(binding = AUTO, scalar) readonly buffer Outline { OutlineEdge edges[]; };

layout(push_constant, scalar) uniform Params {
    vec3 scale;  // From the outline's units to metres.
    vec3 origin;
    float base;  // Y of the skirt's bottom edge.
    float lift;  // Pixels.
    float water; // Its Y, or far below everything.
    float strata_per_metre;
} params;

layout(location = 0) centroid out vec4 position_and_stratum;
layout(location = 1) flat out vec2 outward;

void main() {
    const int CORNERS[] = {0, 1, 3, 0, 3, 2}; // Bit 0: at the bottom. Bit 1: on the right.
    int corner = CORNERS[gl_VertexIndex % 6];
    OutlineEdge edge = edges[gl_VertexIndex / 6];
    vec3 position = params.origin + params.scale * (corner < 2 ? edge.left : edge.right);

    // The terrain has a few pixels of screen-space error, so the top edge is raised to prevent cracks. Not under water,
    // where it would protrude through the surface.
    float lift = params.lift * camera.pixel_angle * length(position);
    float top = position.y + (position.y > params.water ? lift : 0.0);
    position.y = corner % 2 == 0 ? top : params.base;
    position_and_stratum = vec4(position, (position.y - params.base) * params.strata_per_metre);
    outward = edge.outward;
    gl_Position = camera.clip_from_world * vec4(position, 1.0);
}
