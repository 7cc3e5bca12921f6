// After the MSAA resolve, alpha holds the square root of depth, which half floats keep to 0.1% over 10,000 km.
#ifndef RESOLVED_GLSL
#define RESOLVED_GLSL

// Maximum relative error of a packed depth.
const float DEPTH_ROUNDING = 0.002;

// Marks a pixel of the motion image that no mesh wrote.
const float NO_MOTION = 60000.0;
// An off-screen motion vector, which rejects the TAA history of a mesh whose color has changed.
const float NO_HISTORY = -60000.0;

float pack_depth(float depth) {
    return sqrt(depth);
}

float unpack_depth(float alpha) {
    return alpha * alpha;
}

#endif
