// The shadow memory of check="full": who last wrote and read each piece of each object, and when.
//
// Work-items run one after another on one thread. Two accesses race if they are by different
// work-items, one writes, they are not both atomic, and nothing orders them. A barrier orders
// those of a group. Atomics order two accesses if the first work-item releases after its access
// and the second acquires before its own; which atomic variables they use is not tracked.
//
// `runtime/shadow.py` allocates what these structs describe, and `simd/watch.py` makes the calls.

enum { WRITES = 1, IS_ATOMIC = 2, NEEDS_VALUE = 4, ACQUIRES = 8, RELEASES = 16, CHANGES_NOTHING = 32 };
enum { GLOBAL_SPACE, LOCAL_SPACE, PRIVATE_SPACE };
enum { FINE, UNINITIALIZED, RACE };

typedef struct {
    uint item;  // counted from 1, group after group; 0 for nobody
    uint time;
    uint what;  // the site, above eight bits that say how
} Stamp;

// Reads need not be ordered among themselves, nor need atomics. Two such sharers are kept, so that
// whoever comes next finds one that is another work-item's.
typedef struct { Stamp write, sharers[2]; } Cell;

typedef struct {
    global Cell *cells;  // null if the object is not watched
    ulong shift;         // the base 2 logarithm of the bytes that a cell stands for
    ulong pitch;         // the cells for each work-item of a group, if they have one copy each
    ulong space;
} Watched;

typedef struct {
    global Watched *objects;
    global uint *item_released;   // when each work-item last released
    global uint *group_released;  // for each group, the last barrier before one of those releases
    ulong group_size;
    Stamp other;  // the other side of a race
    uint group, local_id, item, first_item;
    uint clock, acquired, group_acquired, barrier_acquired;
    uint last_barrier[2];  // for global and for local memory
} State;

// A work-item starts the kernel, or goes on after a barrier with these fences.
void __shadow_resume(global State *s, ulong group, ulong local_id, uint starts, uint fences) {
    if (local_id == 0) {
        s->clock++;
        if (starts) s->group_acquired = 0;
        if (starts || fences & CLK_GLOBAL_MEM_FENCE) s->last_barrier[GLOBAL_SPACE] = s->clock;
        if (starts || fences & CLK_LOCAL_MEM_FENCE) s->last_barrier[LOCAL_SPACE] = s->clock;
        s->barrier_acquired = s->group_acquired;
    }
    s->group = group;
    s->local_id = local_id;
    s->first_item = group * s->group_size + 1;
    s->item = s->first_item + local_id;
    s->acquired = s->barrier_acquired;
}

static bool in_this_group(global State *s, Stamp stamp) {
    return stamp.item - s->first_item < s->group_size;
}

static bool is_concurrent(global State *s, Stamp stamp, ulong space) {
    if (stamp.item == 0 || stamp.item == s->item) return false;
    if (in_this_group(s, stamp) ? stamp.time < s->last_barrier[space] : space == LOCAL_SPACE)
        return false;
    if (s->acquired <= stamp.time) return true;
    return s->item_released[stamp.item - 1] <= stamp.time &&
           s->group_released[(stamp.item - 1) / s->group_size] <= stamp.time;
}

static bool races(global State *s, Stamp stamp, uint how, ulong space) {
    bool conflicts = (how | stamp.what) & WRITES && !(how & stamp.what & IS_ATOMIC);
    if (!conflicts || !is_concurrent(s, stamp, space)) return false;
    s->other = stamp;
    return true;
}

// Of concurrent accesses the first are kept: the later work-item may race with them yet.
static void share(global State *s, global Stamp *sharers, Stamp now, ulong space) {
    bool is_other_kind = sharers[0].item == s->item && (sharers[0].what ^ now.what) & (WRITES | IS_ATOMIC);
    if (!is_other_kind && !is_concurrent(s, sharers[0], space)) sharers[0] = now;
    else if (!is_concurrent(s, sharers[1], space)) sharers[1] = now;
}

static uint touch(global State *s, global Cell *cell, Stamp now, ulong space) {
    if (space == PRIVATE_SPACE) {
        if (now.what & NEEDS_VALUE && cell->write.item != s->item) return UNINITIALIZED;
        if (now.what & WRITES) cell->write = now;
        return FINE;
    }
    bool is_written = space == LOCAL_SPACE ? in_this_group(s, cell->write) : cell->write.item != 0;
    if (now.what & NEEDS_VALUE && space == LOCAL_SPACE && !is_written) return UNINITIALIZED;
    // Writing what is already there is a race by the letter, but an idiom that always works.
    if (!(now.what & CHANGES_NOTHING) && races(s, cell->write, now.what, space)) return RACE;
    if (races(s, cell->sharers[0], now.what, space) || races(s, cell->sharers[1], now.what, space))
        return RACE;
    if (now.what & IS_ATOMIC || !(now.what & WRITES)) share(s, cell->sharers, now, space);
    // An atomic must not hide a plain write, which races with the atomics of other work-items.
    bool hides = is_written && now.what & IS_ATOMIC && !(cell->write.what & IS_ATOMIC);
    if (now.what & WRITES && !hides && !is_concurrent(s, cell->write, space)) cell->write = now;
    return FINE;
}

uint __shadow_watch(global State *s, ulong object, ulong offset, uint size, uint how, uint site) {
    if (how & ACQUIRES) s->acquired = s->group_acquired = ++s->clock;
    Watched watched = s->objects[object];
    if (watched.cells) {
        Stamp now = {s->item, s->clock, site << 8 | how};
        global Cell *cells = watched.cells + s->local_id * watched.pitch;
        for (ulong i = offset >> watched.shift; i <= (offset + size - 1) >> watched.shift; i++) {
            uint verdict = touch(s, cells + i, now, watched.space);
            if (verdict != FINE) return verdict;
        }
    }
    if (how & RELEASES) {
        s->item_released[s->item - 1] = ++s->clock;
        s->group_released[s->group] = s->last_barrier[GLOBAL_SPACE];
    }
    return FINE;
}
