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
    ulong item;  // counted from 1, group after group; 0 for nobody
    uint time;
    uint what;  // the site, above eight bits that say how
} Stamp;

typedef struct { Stamp write, read; } Cell;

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
    ulong group, local_id, item;
    uint clock, acquired, group_acquired, barrier_acquired;
    uint last_barrier[2];  // for global and for local memory
} State;

// A work-item starts the kernel, or goes on after a barrier with these fences.
void lanewise_resume(global State *s, ulong group, ulong local_id, uint starts, uint fences) {
    if (local_id == 0) {
        s->clock++;
        if (starts) s->group_acquired = 0;
        if (starts || fences & CLK_GLOBAL_MEM_FENCE) s->last_barrier[GLOBAL_SPACE] = s->clock;
        if (starts || fences & CLK_LOCAL_MEM_FENCE) s->last_barrier[LOCAL_SPACE] = s->clock;
        s->barrier_acquired = s->group_acquired;
    }
    s->group = group;
    s->local_id = local_id;
    s->item = group * s->group_size + local_id + 1;
    s->acquired = s->barrier_acquired;
}

static bool in_this_group(global State *s, Stamp stamp) {
    return stamp.item - 1 - s->group * s->group_size < s->group_size;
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
    if (how & stamp.what & IS_ATOMIC || !is_concurrent(s, stamp, space)) return false;
    s->other = stamp;
    return true;
}

static uint touch(global State *s, global Cell *cell, Stamp now, ulong space) {
    if (now.what & NEEDS_VALUE && space != GLOBAL_SPACE) {
        bool is_mine = cell->write.item == s->item;
        if (!(space == LOCAL_SPACE ? in_this_group(s, cell->write) : is_mine)) return UNINITIALIZED;
    }
    if (space != PRIVATE_SPACE) {
        // Writing what is already there is a race by the letter, but an idiom that always works.
        if (!(now.what & CHANGES_NOTHING) && races(s, cell->write, now.what, space)) return RACE;
        if (now.what & WRITES && races(s, cell->read, now.what, space)) return RACE;
    }
    // Of two concurrent accesses the first is kept: the second may race with it yet.
    global Stamp *last = now.what & WRITES ? &cell->write : &cell->read;
    if (space == PRIVATE_SPACE || !is_concurrent(s, *last, space)) *last = now;
    return FINE;
}

uint lanewise_watch(global State *s, ulong object, ulong offset, uint size, uint how, uint site) {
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
