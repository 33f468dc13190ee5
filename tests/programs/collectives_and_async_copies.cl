// args: -cl-std=CL2.0
// launch: 8,2 4,2
// expect: 99 0 184 0 -13 2 99 5 184 1 -13 2 99 7 184 1 -13 2 99 6 184 1 -13 2 100 0 -15 0 -12 1 100 6 -15 1 -12 1 100 9 -15 1 -12 1 100 9 -15 1 -12 1 99 2 184 1 -13 2 99 -5 184 1 -13 2 99 -15 184 1 -13 2 99 -28 184 1 -13 2 100 6 -15 1 -12 1 100 0 -15 1 -12 1 100 -9 -15 1 -12 1 100 -21 -15 1 -12 1
// Work-group collectives by sign, and strided copies to and from local memory.
kernel void check(global int *out) {
  local int2 tile[8];
  int item = get_local_linear_id(), group = get_group_id(0), value = 5 - 3 * item + group;
  global int2 *spare = (global int2 *)out + 512 + 64 * group;
  tile[item] = (int2)(value, item);
  barrier(CLK_LOCAL_MEM_FENCE);
  event_t stored = async_work_group_strided_copy(spare, tile, 8, 3, 0);
  wait_group_events(1, &stored);
  barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
  event_t loaded = async_work_group_copy(tile, spare + 3, 4, 0);
  wait_group_events(1, &loaded);
  barrier(CLK_LOCAL_MEM_FENCE);

  out += 6 * get_global_linear_id();
  out[0] = tile[3].x + 100 * tile[0].y;
  out[1] = work_group_scan_exclusive_add(value);
  out[2] = work_group_reduce_min(value) + 100 * work_group_reduce_min((uint)value);
  out[3] = work_group_scan_inclusive_max(0.5f * item * value);
  out[4] = work_group_broadcast(value, 2, 1);
  out[5] = !work_group_all(value) + 2 * !work_group_any(value > 5);
}
