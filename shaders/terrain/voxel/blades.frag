#version 460
#extension GL_EXT_scalar_block_layout : require

#include "lighting.glsl"

layout(location = 0) centroid in vec3 lit;
layout(location = 0) out vec4 color;

void main() {
    color = vec4(PACKED_COLOR ? dither_packed_color(lit, compute_pixel_noise(gl_FragCoord.xy)) : lit, 1.0);
}
