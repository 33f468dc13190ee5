#ifndef LANEWISE_LAUNCH_H
#define LANEWISE_LAUNCH_H

#include <stdint.h>
#include <stdlib.h>
#include <string.h>

/* Sizes of 0 are left to lanewise if they are local; dimensions beyond `dimensions` are ignored. */
typedef struct {
    unsigned dimensions;
    size_t global_size[3], local_size[3], global_offset[3];
} lanewise_range;

/* A launch gives LANEWISE_OK, one of the other two, or after a fault the line that it was on. */
enum { LANEWISE_OK = 0, LANEWISE_BAD_LAUNCH = -1, LANEWISE_NO_MEMORY = -2 };

/* The rest is internal. Its prefix differs from that of the kernels' symbols. */
typedef int lw_entry(void *, void *, volatile int *, uint64_t, uint64_t, uint64_t, uint64_t);

typedef struct {
    lw_entry *entry;
    uint64_t width, has_barriers, local_bytes, private_bytes, required_size[3];
    const int *lines;
} lw_kernel;

static inline uint64_t lw_round_up(uint64_t size, uint64_t unit) {
    return (size + unit - 1) / unit * unit;
}

/* Work-groups run on the calling thread or, when built with OpenMP, on all of its threads. */
static inline int lw_run(const lw_kernel *kernel, lanewise_range range, uint64_t *block,
                               uint64_t local_arguments) {
    uint64_t *groups = block + $groups, *group = block + $local_size;
    if (range.dimensions < 1 || range.dimensions > 3) return LANEWISE_BAD_LAUNCH;
    for (unsigned d = 0; d < 3; d++) {
        int is_used = d < range.dimensions;
        uint64_t size = is_used ? range.global_size[d] : 1, required = kernel->required_size[d];
        group[d] = !is_used ? 1 : range.local_size[d] ? range.local_size[d] : required;
        if (!group[d]) for (group[d] = d ? 1 : 256; size % group[d];) group[d]--;
        if (group[d] > $max_group || (required && group[d] != required)) return LANEWISE_BAD_LAUNCH;
        groups[d] = (size + group[d] - 1) / group[d];
        block[$global_size + d] = size;
        block[$global_offset + d] = is_used ? range.global_offset[d] : 0;
    }
    if (group[0] * group[1] * group[2] > $max_group) return LANEWISE_BAD_LAUNCH;
    uint64_t copies = kernel->width;
    if (kernel->has_barriers) copies = lw_round_up(group[0], copies) * group[1] * group[2];
    block[$work_dim] = range.dimensions;
    block[$local_offset] = lw_round_up(kernel->local_bytes, $alignment);
    block[$private_offset] = block[$local_offset] + local_arguments;
    size_t size = lw_round_up(block[$private_offset] + copies * kernel->private_bytes, $alignment);

    volatile int stop = 0, status = LANEWISE_OK;
#ifdef _OPENMP
#pragma omp parallel
#endif
    {
        uint64_t *arena = (uint64_t *)aligned_alloc($alignment, size);
        if (arena) arena[0] = 0;
        else stop = status = LANEWISE_NO_MEMORY;
#ifdef _OPENMP
#pragma omp for schedule(guided)
#endif
        for (uint64_t n = 0; n < groups[0] * groups[1] * groups[2]; n++) {
            uint64_t x = n % groups[0], row = n / groups[0];
            if (!stop) kernel->entry(block, arena, &stop, x, x + 1, row % groups[1], row / groups[1]);
        }
        if (arena && arena[0]) status = kernel->lines[arena[0]];
        free(arena);
    }
    return status;
}

#endif
