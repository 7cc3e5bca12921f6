// Rigid transform of a mesh.
struct RigidTransform {
    vec4 rotation; // A unit quaternion.
    vec3 position; // Relative to the camera.
};

vec3 rotate_vector(RigidTransform transform, vec3 vector) {
    vec4 q = transform.rotation;
    return vector + 2.0 * cross(q.xyz, cross(q.xyz, vector) + q.w * vector);
}

vec4 transform_point(RigidTransform transform, vec3 point) {
    return vec4(transform.position + rotate_vector(transform, point), 1.0);
}

vec3 inverse_transform_point(RigidTransform transform, vec3 point) {
    return rotate_vector(RigidTransform(vec4(-transform.rotation.xyz, transform.rotation.w), vec3(0.0)),
                         point - transform.position);
}
