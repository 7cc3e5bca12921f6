// Grass blade vertices, as written by grass_generate.comp.
#ifndef VOXEL_BLADE_GLSL
#define VOXEL_BLADE_GLSL

// A blade is a folded quad. Its corners are left, root, right and tip.
struct BladeCorner {
    vec3 position; // Relative to the camera.
    vec3 color;    // Lit.
};

#endif
