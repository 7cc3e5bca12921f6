#version 460
#extension GL_EXT_scalar_block_layout : require
// Bloom upsampling: blends the smaller mip levels into `level` (Jimenez 2014). The weights sum to 1, which conserves
// energy.

layout(local_size_x = 8, local_size_y = 8) in;

layout(binding = AUTO) uniform sampler2D source;
layout(binding = AUTO, rgba16f) uniform image2D level;

// Blend weight of the smaller levels.
const float UPSAMPLE_WEIGHT = 0.7;

void main() {
    ivec2 pixel = ivec2(gl_GlobalInvocationID.xy);
    if (any(greaterThanEqual(pixel, imageSize(level)))) return;
    vec2 uv = (vec2(pixel) + 0.5) / vec2(imageSize(level));
    vec3 blur = vec3(0.0);
    for (int corner = 0; corner < 4; corner++) {
        blur += 0.25 * textureLod(source, uv + (vec2(corner & 1, corner >> 1) - 0.5) * 1.4
                                  / vec2(textureSize(source, 0)), 0.0).rgb;
    }
    imageStore(level, pixel, vec4(mix(imageLoad(level, pixel).rgb, blur, UPSAMPLE_WEIGHT), 1.0));
}
