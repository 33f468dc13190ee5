typedef struct { float x, y, z, vx, vy, vz; int bounces; float mass; } Particle;

kernel void particles(global Particle *all, float dt, uint count) {
    uint i = get_global_id(0);
    if (i >= count) return;
    Particle p = all[i];
    p.vy -= 9.81f * dt / p.mass;
    p.x += p.vx * dt;
    p.y += p.vy * dt;
    p.z += p.vz * dt;
    if (p.y < 0) {
        p.y = -p.y;
        p.vy *= -0.9f;
        p.bounces++;
    }
    all[i] = p;
}
