// Camera uniforms and the view mode. "World" positions in shaders are camera-relative, so that FP32 suffices at any
// distance from the origin.
#ifndef VIEW_GLSL
#define VIEW_GLSL

// Metres. Depth is NEAR / distance along the view axis: reversed-Z with an infinite far plane.
const float NEAR = 0.05;

struct Camera {
    mat4 clip_from_world;          // Jittered.
    mat4 previous_clip_from_world; // The last frame's camera, without jitter.
    vec3 forward;
    vec3 right;                    // To the image's edge, one metre ahead.
    vec3 down;
    ivec3 eye_metres;              // The camera's true position is the sum of these two.
    vec3 eye_fraction;
    vec2 size;         // Pixels, at the internal resolution.
    vec2 jitter;       // Pixels.
    float pixel_angle; // The width of a pixel one metre ahead.
    uint frame;        // Frames since the last history reset; always 0 without TAA.
};

layout(binding = AUTO, scalar) uniform CameraBlock { Camera camera; };

const uint VIEW_LIT = 0;
const uint VIEW_ALBEDO = 1;
const uint VIEW_NORMAL = 2;
const uint VIEW_POSITION = 3;
const uint VIEW_WEIGHT = 4;
const uint VIEW_WIREFRAME = 5;
const uint VIEW_LOD = 6;
const uint VIEW_LIGHTS = 7;
const uint VIEW_SLOPE = 8;
const uint VIEW_SHADOWS = 9;
const uint VIEW_MOTION = 10;

layout(constant_id = AUTO) const uint VIEW = 0;

// Ray through `pixel`, with pixel centers at half-integers. Its length along the view axis is 1.
vec3 compute_view_ray(vec2 pixel) {
    vec2 ndc = 2.0 * (pixel - camera.jitter) / camera.size - 1.0;
    return camera.forward + ndc.x * camera.right + ndc.y * camera.down;
}

// Motion vector in pixels, from `pixel` to the same point's position in the previous frame.
vec2 compute_motion_vector(vec4 previous_clip, vec2 pixel) {
    return (0.5 * previous_clip.xy / previous_clip.w + 0.5) * camera.size - (pixel - camera.jitter);
}

// Interleaved gradient noise (Jimenez 2014), 0..1, stepped by the golden ratio so that TAA averages it away.
float compute_pixel_noise(vec2 pixel) {
    return fract(52.9829189 * fract(dot(pixel, vec2(0.06711056, 0.00583715))) + 0.618034 * float(camera.frame % 64));
}

#endif
