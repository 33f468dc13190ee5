// args: -cl-std=CL3.0
// launch: 8 8
// expect: 12 16 7 7
// One atomic operation reaches local or global memory, as each work-item's pointer says.
void count(atomic_int *total, atomic_float *latest, int value) {
  atomic_fetch_add_explicit(total, value, memory_order_relaxed, memory_scope_work_group);
  atomic_store(latest, 7.5f);
}

kernel void check(global int *out) {
  local atomic_int odd;
  local atomic_float latest;
  int id = get_local_id(0);
  if (id == 0) atomic_init(&odd, 0);
  barrier(CLK_LOCAL_MEM_FENCE);
  count(id % 2 ? (atomic_int *)&odd : (atomic_int *)out, &latest, id);
  barrier(CLK_LOCAL_MEM_FENCE);
  if (id == 0) out[1] = atomic_load(&odd);
  if (id == 2 || id == 3) out[id] = atomic_load(&latest);
}
