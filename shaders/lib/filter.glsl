#ifndef FILTER_GLSL
#define FILTER_GLSL

// Catmull-Rom from five bilinear taps, leaving out the corners (Jimenez 2016). Alpha is only bilinear.
// It can overshoot, below zero too.
vec4 sample_catmull_rom(sampler2D image, vec2 pixel, vec2 size) {
    vec2 center = floor(pixel - 0.5) + 0.5, f = pixel - center;
    vec2 before = -0.5 * f * (1.0 - f) * (1.0 - f), after = -0.5 * f * f * (1.0 - f);
    vec2 inner = 1.0 - before - after;
    vec2 middle = (center + f * (0.5 + f * (2.0 - 1.5 * f)) / inner) / size;
    vec2 low = (center - 1.0) / size, high = (center + 2.0) / size;

    vec4 core = textureLod(image, middle, 0.0);
    vec4 sum = vec4(core.rgb, 1.0) * (inner.x * inner.y);
    sum += vec4(textureLod(image, vec2(low.x, middle.y), 0.0).rgb, 1.0) * (before.x * inner.y);
    sum += vec4(textureLod(image, vec2(high.x, middle.y), 0.0).rgb, 1.0) * (after.x * inner.y);
    sum += vec4(textureLod(image, vec2(middle.x, low.y), 0.0).rgb, 1.0) * (inner.x * before.y);
    sum += vec4(textureLod(image, vec2(middle.x, high.y), 0.0).rgb, 1.0) * (inner.x * after.y);
    return vec4(sum.rgb / sum.a, core.a);
}

#endif
