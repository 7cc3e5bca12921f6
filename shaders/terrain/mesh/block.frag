#version 460
#extension GL_EXT_scalar_block_layout : require

#include "helper.glsl"
#include "lighting.glsl"

layout(location = 0) centroid in vec3 position;
layout(location = 1) flat in vec4 normal_and_metallic;
layout(location = 2) flat in vec4 albedo_and_roughness;

layout(location = 0) out vec4 color;

void main() {
    if (can_skip_helper_invocation()) return;
    vec3 normal = normal_and_metallic.xyz, albedo = VIEW == VIEW_WEIGHT ? vec3(0.0) : albedo_and_roughness.rgb;
    if (VIEW == VIEW_ALBEDO) albedo *= 1.0 - normal_and_metallic.w; // Diffuse alone, as in the reference images.
    color = shade_surface(gl_FragCoord.xy, Surface(position, normal, normal, albedo, albedo_and_roughness.a,
                                                   normal_and_metallic.w, 1.0, 1.0));
}
