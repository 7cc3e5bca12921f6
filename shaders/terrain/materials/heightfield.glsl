// Evaluates a heightfield's material: from the rules, or from the map style.
#ifndef TERRAIN_HEIGHTFIELD_LOOK_GLSL
#define TERRAIN_HEIGHTFIELD_LOOK_GLSL

#include "terrain/materials/overlay.glsl"
#include "terrain/materials/rules.glsl"
#include "terrain/materials/triplanar.glsl"

// Takes derivatives: call it from a fragment shader, in uniform control flow.
MaterialSample evaluate_heightfield_material(TerrainPoint point) {
    if (IS_MAP_STYLE) return MaterialSample(compute_map_style_color(point.elevation), point.normal, 1.0, 0.0, 1.0);
    return evaluate_terrain_material(point, evaluate_terrain_rules(point));
}

#endif
