#version 460
#extension GL_EXT_scalar_block_layout : require
// Runs after the resolve, so that motion costs no multisampled attachment.

#include "view.glsl"
#include "lib/resolved.glsl"

layout(binding = AUTO) uniform sampler2D resolved;

layout(location = 0) in vec4 previous_clip;
layout(location = 1) flat in uint recolored;
layout(location = 0) out vec2 motion;

void main() {
    // The resolved depth is the nearest sample's, so the test allows for slope as well as rounding.
    float depth = gl_FragCoord.z, nearest = unpack_depth(texelFetch(resolved, ivec2(gl_FragCoord.xy), 0).a);
    if ((1.0 + DEPTH_ROUNDING) * depth + fwidth(depth) < nearest) discard;
    motion = recolored != 0 ? vec2(NO_HISTORY) : compute_motion_vector(previous_clip, gl_FragCoord.xy);
}
