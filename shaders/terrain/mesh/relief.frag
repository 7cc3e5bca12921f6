#version 460
#extension GL_EXT_scalar_block_layout : require

#include "helper.glsl"
#include "lighting.glsl"
#include "lib/grid.glsl"
#include "terrain/mesh/transform.glsl"
#include "terrain/mesh/relief.glsl"

// Under MSAA a pixel's center can lie outside the triangle, where extrapolated values cause fireflies.
layout(location = 0) centroid in vec3 position;
layout(location = 1) centroid in vec3 normal;
layout(location = 2) centroid in vec4 ground;

layout(location = 0) out vec4 color;

const vec3 SNOW = vec3(0.74, 0.76, 0.73);
const float METALLIC = 0.02;

void main() {
    if (can_skip_helper_invocation()) return;
    float altitude = ground.z, slope = ground.w;
    vec3 albedo = mix(material.low_color, material.rock_color, smoothstep(0.08, 0.3, slope));
    albedo = mix(albedo, SNOW, smoothstep(0.7, 0.95, altitude));
    albedo *= 0.94 + 0.06 * sin(115.0 * altitude + sin(25.0 * ground.x));
    albedo *= params.tint;
    if (VIEW == VIEW_WIREFRAME) {
        vec2 cell = ground.xy * params.cells;
        albedo = vec3(0.8 - 0.75 * compute_wireframe_coverage(cell, fwidth(vec3(cell, cell.x + cell.y))));
    }
    if (VIEW == VIEW_WEIGHT) albedo = vec3(0.0);

    vec3 unit_normal = normalize(normal);
    color = shade_surface(gl_FragCoord.xy,
                          Surface(position, unit_normal, unit_normal, albedo, material.roughness, METALLIC, 1.0, 1.0));
}
