typedef struct { float3 centre; float radius; } Sphere;

kernel void rays(global const Sphere *spheres, int count, global float *shade) {
    float2 screen = (float2)(get_global_id(0), get_global_id(1)) / get_global_size(0) - 0.5f;
    float3 direction = normalize((float3)(screen, 1));
    float nearest = INFINITY, light = 0;
    for (int i = 0; i < count; i++) {
        float along = dot(spheres[i].centre, direction);
        float3 aside = spheres[i].centre - along * direction;
        float inside = spheres[i].radius * spheres[i].radius - dot(aside, aside);
        if (inside <= 0) continue;
        float distance = along - sqrt(inside);
        if (distance < nearest) {
            nearest = distance;
            light = -normalize(distance * direction - spheres[i].centre).z;
        }
    }
    shade[get_global_id(1) * get_global_size(0) + get_global_id(0)] = light;
}
