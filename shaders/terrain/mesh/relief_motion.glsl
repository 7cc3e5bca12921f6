// A relief's motion vectors are drawn like a deferred decal: its bounding box is rasterized, and each pixel
// reconstructs its position from depth.

#include "view.glsl"
#include "lib/resolved.glsl"
#include "terrain/mesh/transform.glsl"

// This frame's, then the last frame's. A size's Y is the height scale.
layout(push_constant, scalar) uniform Params {
    RigidTransform transforms[2];
    vec3 sizes[2];
    uint recolored;
} params;

// Maximum error of a position reconstructed from the resolved depth, in metres.
float compute_position_error(float distance) {
    return distance * (DEPTH_ROUNDING + camera.pixel_angle);
}
