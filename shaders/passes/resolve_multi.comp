#version 460
#extension GL_EXT_scalar_block_layout : require

layout(binding = AUTO) uniform sampler2DMS color;
layout(binding = AUTO) uniform sampler2DMS depth;

vec3 fetch_color(ivec2 pixel, int index) { return texelFetch(color, pixel, index).rgb; }
float fetch_depth(ivec2 pixel, int index) { return texelFetch(depth, pixel, index).r; }

#include "passes/resolve_samples.glsl"
