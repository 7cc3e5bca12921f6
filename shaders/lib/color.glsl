#ifndef COLOR_GLSL
#define COLOR_GLSL

// Of linear Rec. 709.
float compute_luminance(vec3 color) {
    return dot(color, vec3(0.2126, 0.7152, 0.0722));
}

// Karis average weight: inverse luminance above 1, so that one firefly does not alias an edge (Karis 2014).
float compute_karis_weight(vec3 color) {
    return 1.0 / max(compute_luminance(color), 1.0);
}

// The color of the covered part of a pixel. Below the lower bound of `coverage`, that part is too small to see.
vec3 unpremultiply_color(vec3 color, float coverage) {
    return color / max(coverage, 1e-4);
}

vec3 encode_srgb(vec3 color) {
    return mix(12.92 * color, 1.055 * pow(color, vec3(1.0 / 2.4)) - 0.055, greaterThan(color, vec3(0.0031308)));
}

// Blue at 0, through green, to red at 1.
vec3 evaluate_heatmap(float value) {
    vec3 color = clamp(1.5 - abs(4.0 * clamp(value, 0.0, 1.0) - vec3(3.0, 2.0, 1.0)), 0.0, 1.0);
    return color * color;
}

#endif
