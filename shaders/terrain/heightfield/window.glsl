// One level of the height clipmap, as input to the sweeps.
#ifndef HEIGHTFIELD_WINDOW_GLSL
#define HEIGHTFIELD_WINDOW_GLSL

#include "lib/float.glsl"

struct HeightWindow {
    ivec2 size;   // Texels that lie on the map.
    vec2 spacing; // Metres between them.
    int layer;
    float metres_per_unit;
    float nodata_height; // Replaces nodata, so that it casts no shadow.
};

layout(binding = AUTO, scalar) uniform WindowBlock { HeightWindow window; };
layout(binding = AUTO) uniform sampler2DArray window_heights;

// Fetches issued together to hide latency: a sweep's steps are serially dependent, but its fetches are not.
const int SWEEP_BATCH = 8;

// In metres. The callers stay within the layer.
float fetch_layer_height(ivec2 texel, int layer) {
    float height = texelFetch(window_heights, ivec3(texel, layer), 0).r;
    return (is_nan(height) ? window.nodata_height : height) * window.metres_per_unit;
}

float fetch_level_height(ivec2 texel) {
    return fetch_layer_height(clamp(texel, ivec2(0), window.size - 1), window.layer);
}

#endif
