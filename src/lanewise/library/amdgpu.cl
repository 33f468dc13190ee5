// Built-ins for AMD's GPUs. A prototype named __llvm_a_b stands for the intrinsic llvm.a.b.

uint __llvm_amdgcn_workitem_id_x(void);
uint __llvm_amdgcn_workitem_id_y(void);
uint __llvm_amdgcn_workitem_id_z(void);
uint __llvm_amdgcn_workgroup_id_x(void);
uint __llvm_amdgcn_workgroup_id_y(void);
uint __llvm_amdgcn_workgroup_id_z(void);
constant char *__llvm_amdgcn_implicitarg_ptr(void);
void __llvm_amdgcn_s_barrier(void);
void __llvm_amdgcn_wave_barrier(void);
uint __llvm_amdgcn_wavefrontsize(void);
uint __llvm_amdgcn_ds_bpermute(uint address, uint x);
ulong __llvm_amdgcn_ballot_i64(bool x);
float __llvm_amdgcn_exp2_f32(float x);
float __llvm_amdgcn_log_f32(float x);
float __llvm_amdgcn_sin_f32(float turns);
float __llvm_amdgcn_cos_f32(float turns);
float __llvm_amdgcn_rsq_f32(float x);
float __llvm_amdgcn_sqrt_f32(float x);
float __llvm_amdgcn_rcp_f32(float x);

size_t get_local_id(uint d) {
    return d == 0 ? __llvm_amdgcn_workitem_id_x()
         : d == 1 ? __llvm_amdgcn_workitem_id_y()
         : d == 2 ? __llvm_amdgcn_workitem_id_z() : 0;
}

size_t get_group_id(uint d) {
    return d == 0 ? __llvm_amdgcn_workgroup_id_x()
         : d == 1 ? __llvm_amdgcn_workgroup_id_y()
         : d == 2 ? __llvm_amdgcn_workgroup_id_z() : 0;
}

// The hidden arguments that follow a kernel's own, from version 5 of the code object on.
constant void *__hidden(int offset) { return __llvm_amdgcn_implicitarg_ptr() + offset; }
size_t __whole_groups(uint d) { return d < 3 ? ((constant uint *)__hidden(0))[d] : 1; }
size_t get_enqueued_local_size(uint d) { return d < 3 ? ((constant ushort *)__hidden(12))[d] : 1; }
size_t __left_over(uint d) { return d < 3 ? ((constant ushort *)__hidden(18))[d] : 0; }
size_t get_global_offset(uint d) { return d < 3 ? ((constant ulong *)__hidden(40))[d] : 0; }
uint get_work_dim(void) { return *(constant ushort *)__hidden(64); }

size_t get_num_groups(uint d) { return __whole_groups(d) + (__left_over(d) != 0); }

size_t get_global_size(uint d) {
    return __whole_groups(d) * get_enqueued_local_size(d) + __left_over(d);
}

size_t get_local_size(uint d) {
    size_t whole = get_enqueued_local_size(d), last = __left_over(d);
    return get_group_id(d) < __whole_groups(d) ? whole : last;
}

void barrier(uint flags) {
    write_mem_fence(flags);
    __llvm_amdgcn_s_barrier();
    read_mem_fence(flags);
}

uint __wave_size(void) { return __llvm_amdgcn_wavefrontsize(); }
void __wave_barrier(void) { __llvm_amdgcn_wave_barrier(); }
bool __any_lane(bool x) { return __llvm_amdgcn_ballot_i64(x) != 0; }
uint __shuffle_word(uint x, uint lane) { return __llvm_amdgcn_ds_bpermute(4 * lane, x); }

// Before RDNA, the sine and cosine instructions take no more than 256 turns.
float __turns(float x) {
    float turns = x * (0.5f * M_1_PI_F);
    return turns - rint(turns);
}

float native_exp2(float x) { return __llvm_amdgcn_exp2_f32(x); }
float native_log2(float x) { return __llvm_amdgcn_log_f32(x); }
float native_sin(float x) { return __llvm_amdgcn_sin_f32(__turns(x)); }
float native_cos(float x) { return __llvm_amdgcn_cos_f32(__turns(x)); }
float native_rsqrt(float x) { return __llvm_amdgcn_rsq_f32(x); }
float native_sqrt(float x) { return __llvm_amdgcn_sqrt_f32(x); }
float native_recip(float x) { return __llvm_amdgcn_rcp_f32(x); }
float native_divide(float x, float y) { return x * native_recip(y); }
