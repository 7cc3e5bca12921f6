// Sun visibility and ambient occlusion of the heightfield, and sun visibility at arbitrary points. The data is a
// clipmap: nested levels of increasing extent around the camera.
#ifndef HEIGHTFIELD_VISIBILITY_GLSL
#define HEIGHTFIELD_VISIBILITY_GLSL

#include "lib/float.glsl"

const uint MAX_WINDOWS = 8;

struct VisibilityWindow {
    vec4 fade; // Scale and offset from a position to its distance from the middle, in widths of the fading border.
    vec4 uv;   // Scale and offset to texture coordinates.
    float reach; // In widths of the border.
    ivec2 last_texel; // That lies on the map.
};

struct VisibilityWindows {
    VisibilityWindow windows[MAX_WINDOWS]; // The finest first. The last covers the map.
    uint last;
    float softness;      // Added to every penumbra, to hide the texel grid.
    vec4 map_bounds;     // The least and the greatest X and Z, relative to the camera.
    vec2 sun_bearing;    // The unit X and Z toward the sun.
    vec2 sun_slopes;     // Of the rays from the top and from the bottom of its disc.
    vec2 spacing;        // Metres between the texels of the finest clipmap level.
    float step_metres;   // The unit of the finest clipmap level's shadow heights. It doubles with each clipmap level.
    vec2 y_from_height;  // Scale and offset from a stored height to Y relative to the camera.
    float nodata_height; // The stored height that the sweep takes for nodata.
};

layout(binding = AUTO, scalar) uniform VisibilityBlock { VisibilityWindows visibility_windows; };
// Height above the umbra, penumbra height, ambient occlusion and curvature.
layout(binding = AUTO) uniform sampler2DArray visibility_map;
layout(binding = AUTO) uniform sampler2DArray visibility_heights;

layout(constant_id = AUTO) const bool HAS_HEIGHTFIELD = false;

vec3 sample_clipmap_level(uint level, vec2 position_xz) {
    vec4 uv = visibility_windows.windows[level].uv;
    vec4 texel = textureLod(visibility_map, vec3(position_xz * uv.xy + uv.zw, level), 0.0);
    // Heights are interpolated and then compared, so a shadow's edge is sharper than the samples.
    return vec3(smoothstep(-visibility_windows.softness, texel.y + visibility_windows.softness, texel.x), texel.zw);
}

// The finest level that contains `position_xz`. If `weight` is in (0, 1), the next level has the remainder.
uint find_clipmap_level(vec2 position_xz, out float weight) {
    // WORKAROUND(lavapipe 26): it crashes on a buffer that is first read in a loop which some lanes never enter.
    uint level = 0, last = visibility_windows.last;
    weight = 1.0;
    for (; level < last; level++) {
        vec4 fade = visibility_windows.windows[level].fade;
        vec2 center_distance = abs(position_xz * fade.xy + fade.zw);
        weight = visibility_windows.windows[level].reach - max(center_distance.x, center_distance.y);
        if (weight > 0.0) break;
    }
    return level;
}

// Returns sun visibility, sky visibility and curvature (-1 convex, 1 concave). These depend on `position_xz` only, not
// on the rendered height, so shadows are stable under LOD changes.
vec3 sample_ground_visibility(vec2 position_xz) {
    float weight;
    uint level = find_clipmap_level(position_xz, weight);
    vec3 visibility = sample_clipmap_level(level, position_xz);
    if (weight > 0.0 && weight < 1.0) {
        visibility = mix(sample_clipmap_level(level + 1, position_xz), visibility, weight);
    }
    return visibility;
}

float fetch_clipmap_height(uint level, ivec2 texel) {
    texel = clamp(texel, ivec2(0), visibility_windows.windows[level].last_texel);
    float height = texelFetch(visibility_heights, ivec3(texel, level), 0).r;
    return is_nan(height) ? visibility_windows.nodata_height : height;
}

// The Y of the ground, of the top of the umbra and of the top of the penumbra; and in `w` the softness, in metres.
vec4 sample_shadow_heights(uint level, vec2 position_xz) {
    vec2 uv = position_xz * visibility_windows.windows[level].uv.xy + visibility_windows.windows[level].uv.zw;
    // Filtered by hand, since Vulkan does not require linear filtering of 32-bit floats.
    vec2 texel = uv * vec2(textureSize(visibility_heights, 0).xy) - 0.5, fraction = fract(texel);
    ivec2 first = ivec2(floor(texel));
    vec2 west = vec2(fetch_clipmap_height(level, first), fetch_clipmap_height(level, first + ivec2(0, 1)));
    vec2 east = vec2(fetch_clipmap_height(level, first + ivec2(1, 0)), fetch_clipmap_height(level, first + 1));
    vec2 rows = mix(west, east, fraction.x);
    float ground = dot(vec2(mix(rows.x, rows.y, fraction.y), 1.0), visibility_windows.y_from_height);

    float step_metres = visibility_windows.step_metres * exp2(float(level));
    vec2 shadow = textureLod(visibility_map, vec3(uv, level), 0.0).xy * step_metres;
    return vec4(ground, ground - shadow.x, ground - shadow.x + shadow.y, visibility_windows.softness * step_metres);
}

// The fraction of the sun's disc that the heightfield leaves visible from `position`, which is relative to the camera
// and may be above the ground or beside the map.
float sample_sun_visibility(vec3 position) {
    if (!HAS_HEIGHTFIELD) return 1.0;
    // The slab test gives the horizontal distance at which the ray to the sun enters the map: 0 over the map.
    vec2 bearing = visibility_windows.sun_bearing;
    vec2 divisor = mix(bearing, vec2(1e-9), lessThan(abs(bearing), vec2(1e-9)));
    vec4 slabs = (visibility_windows.map_bounds - position.xzxz) / divisor.xyxy;
    vec2 entries = min(slabs.xy, slabs.zw), exits = max(slabs.xy, slabs.zw);
    float entry = max(max(entries.x, entries.y), 0.0);
    if (entry > min(exits.x, exits.y)) return 1.0;

    vec2 position_xz = position.xz + entry * bearing;
    float weight;
    uint level = find_clipmap_level(position_xz, weight);
    vec4 heights = sample_shadow_heights(level, position_xz);
    if (weight > 0.0 && weight < 1.0) heights = mix(sample_shadow_heights(level + 1, position_xz), heights, weight);
    // Outside the map, its edge is an occluder too, and shadow heights keep descending. Inside, `y` is clamped to the
    // interpolated terrain height.
    vec2 shadow_heights = entry > 0.0 ? max(heights.yz, heights.x) - entry * visibility_windows.sun_slopes : heights.yz;
    float y = entry > 0.0 ? position.y : max(position.y, heights.x);
    return smoothstep(-heights.w, shadow_heights.y - shadow_heights.x + heights.w, y - shadow_heights.x);
}

#endif
