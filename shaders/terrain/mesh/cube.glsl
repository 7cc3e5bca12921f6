// A cube of side 1 around the origin, with its 36 vertices made from the index.

// From a face on the X axis to this vertex's face.
vec3 rotate_to_face(vec3 vector) {
    int face = gl_VertexIndex / 6;
    vector.xy *= face < 3 ? 1.0 : -1.0;
    return face % 3 == 0 ? vector : face % 3 == 1 ? vector.zxy : vector.yzx;
}

vec3 get_cube_normal() {
    return rotate_to_face(vec3(1.0, 0.0, 0.0));
}

vec3 get_cube_corner() {
    // One bit for each of a face's six vertices: two counter-clockwise triangles.
    ivec2 corner = ivec2(0x16, 0x34) >> (gl_VertexIndex % 6) & 1;
    return rotate_to_face(vec3(1.0, corner) - 0.5);
}
