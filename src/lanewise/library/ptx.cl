// Built-ins for NVIDIA's GPUs. A prototype named __llvm_a_b stands for the intrinsic llvm.a.b.

uint __llvm_nvvm_read_ptx_sreg_tid_x(void);
uint __llvm_nvvm_read_ptx_sreg_tid_y(void);
uint __llvm_nvvm_read_ptx_sreg_tid_z(void);
uint __llvm_nvvm_read_ptx_sreg_ntid_x(void);
uint __llvm_nvvm_read_ptx_sreg_ntid_y(void);
uint __llvm_nvvm_read_ptx_sreg_ntid_z(void);
uint __llvm_nvvm_read_ptx_sreg_ctaid_x(void);
uint __llvm_nvvm_read_ptx_sreg_ctaid_y(void);
uint __llvm_nvvm_read_ptx_sreg_ctaid_z(void);
uint __llvm_nvvm_read_ptx_sreg_nctaid_x(void);
uint __llvm_nvvm_read_ptx_sreg_nctaid_y(void);
uint __llvm_nvvm_read_ptx_sreg_nctaid_z(void);
void __llvm_nvvm_barrier_cta_sync_aligned_all(uint barrier);
void __llvm_nvvm_bar_warp_sync(uint lanes);
uint __llvm_nvvm_shfl_sync_idx_i32(uint lanes, uint x, uint lane, uint last);
bool __llvm_nvvm_vote_any_sync(uint lanes, bool x);
float __llvm_nvvm_ex2_approx_f32(float x);
float __llvm_nvvm_lg2_approx_f(float x);
float __llvm_nvvm_sin_approx_f(float x);
float __llvm_nvvm_cos_approx_f(float x);
float __llvm_nvvm_rsqrt_approx_f(float x);
float __llvm_nvvm_sqrt_approx_f(float x);
float __llvm_nvvm_div_approx_f(float x, float y);

size_t get_local_id(uint d) {
    return d == 0 ? __llvm_nvvm_read_ptx_sreg_tid_x()
         : d == 1 ? __llvm_nvvm_read_ptx_sreg_tid_y()
         : d == 2 ? __llvm_nvvm_read_ptx_sreg_tid_z() : 0;
}

size_t get_local_size(uint d) {
    return d == 0 ? __llvm_nvvm_read_ptx_sreg_ntid_x()
         : d == 1 ? __llvm_nvvm_read_ptx_sreg_ntid_y()
         : d == 2 ? __llvm_nvvm_read_ptx_sreg_ntid_z() : 1;
}

size_t get_group_id(uint d) {
    return d == 0 ? __llvm_nvvm_read_ptx_sreg_ctaid_x()
         : d == 1 ? __llvm_nvvm_read_ptx_sreg_ctaid_y()
         : d == 2 ? __llvm_nvvm_read_ptx_sreg_ctaid_z() : 0;
}

size_t get_num_groups(uint d) {
    return d == 0 ? __llvm_nvvm_read_ptx_sreg_nctaid_x()
         : d == 1 ? __llvm_nvvm_read_ptx_sreg_nctaid_y()
         : d == 2 ? __llvm_nvvm_read_ptx_sreg_nctaid_z() : 1;
}

// A CUDA launch has whole groups, no offset, and no number of dimensions other than its shape's.
size_t get_enqueued_local_size(uint d) { return get_local_size(d); }
size_t get_global_size(uint d) { return get_num_groups(d) * get_local_size(d); }
size_t get_global_offset(uint d) { return 0; }
uint get_work_dim(void) { return get_global_size(2) > 1 ? 3 : get_global_size(1) > 1 ? 2 : 1; }

// This instruction also orders the group's accesses to all memory.
void barrier(uint flags) { __llvm_nvvm_barrier_cta_sync_aligned_all(0); }

uint __wave_size(void) { return 32; }
uint __lanes(void) { return ~0u >> (32 - get_sub_group_size()); }
void __wave_barrier(void) { __llvm_nvvm_bar_warp_sync(__lanes()); }
bool __any_lane(bool x) { return __llvm_nvvm_vote_any_sync(__lanes(), x); }

uint __shuffle_word(uint x, uint lane) {
    return __llvm_nvvm_shfl_sync_idx_i32(__lanes(), x, lane, 31);
}

// These two instructions are within the bounds of the full functions.
float rsqrt(float x) { return __llvm_nvvm_rsqrt_approx_f(x); }
float exp2(float x) { return __llvm_nvvm_ex2_approx_f32(x); }

float native_log2(float x) { return __llvm_nvvm_lg2_approx_f(x); }
float native_sin(float x) { return __llvm_nvvm_sin_approx_f(x); }
float native_cos(float x) { return __llvm_nvvm_cos_approx_f(x); }
float native_sqrt(float x) { return __llvm_nvvm_sqrt_approx_f(x); }
float native_divide(float x, float y) { return __llvm_nvvm_div_approx_f(x, y); }
float native_recip(float x) { return native_divide(1.0f, x); }
