#ifndef FLOAT_GLSL
#define FLOAT_GLSL

// Without SignedZeroInfNanPreserve a driver may assume that no float is NaN: the built-in test may return false, and
// arithmetic need not propagate a NaN. So test the bits, of a value as it was loaded.
bool is_nan(float value) {
    return (floatBitsToUint(value) & 0x7FFFFFFFu) > 0x7F800000u;
}

bvec4 is_nan(vec4 values) {
    return bvec4(is_nan(values.x), is_nan(values.y), is_nan(values.z), is_nan(values.w));
}

#endif
