// The map style: colors by elevation and contour lines, in place of a heightfield's materials.
#ifndef TERRAIN_OVERLAY_GLSL
#define TERRAIN_OVERLAY_GLSL

#include "terrain/materials/tables.glsl"

layout(constant_id = AUTO) const bool IS_MAP_STYLE = false;

// Pixel coverage of contour lines `pixels` wide. They fade out where dense enough to alias, and on flat terrain, where
// one line would cover the whole area.
float compute_contour_coverage(float elevation, float elevation_per_pixel, float interval, float pixels) {
    float spacing = interval / max(elevation_per_pixel, 1e-20);
    float line_distance = abs(fract(elevation / interval + 0.5) - 0.5) * spacing;
    float line = clamp(0.5 * pixels + 0.5 - line_distance, 0.0, 1.0);
    return line * smoothstep(2.5, 6.0, spacing) * step(spacing, 1e5);
}

vec3 compute_map_style_color(float elevation) {
    float ramp_position = terrain_tables.ramp_steps
        * clamp(elevation * terrain_tables.relative_height.x + terrain_tables.relative_height.y, 0.0, 1.0);
    int low = min(int(ramp_position), 6);
    vec3 color = mix(terrain_tables.ramp[low], terrain_tables.ramp[low + 1], ramp_position - float(low));

    float interval = terrain_tables.contour_interval;
    if (interval == 0.0) return color;
    float elevation_delta = length(vec2(dFdx(elevation), dFdy(elevation)));
    float line_opacity = max(0.5 * compute_contour_coverage(elevation, elevation_delta, interval, 1.0),
                             0.8 * compute_contour_coverage(elevation, elevation_delta, 5.0 * interval, 1.6));
    return mix(color, vec3(0.05, 0.025, 0.012), line_opacity);
}

#endif
