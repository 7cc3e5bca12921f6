#version 460
#extension GL_EXT_scalar_block_layout : require

layout(binding = AUTO) uniform sampler2D color;
layout(binding = AUTO) uniform sampler2D depth;

vec3 fetch_color(ivec2 pixel, int index) { return texelFetch(color, pixel, 0).rgb; }
float fetch_depth(ivec2 pixel, int index) { return texelFetch(depth, pixel, 0).r; }

#include "passes/resolve_samples.glsl"
