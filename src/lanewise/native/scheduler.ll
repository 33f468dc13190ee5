; Shares the work-groups of a launch among threads. `simd/abi.py` describes the launch block.
;
; The calling thread always works. Idle workers join it if they wake in time, so it never waits
; for one that has nothing to do. The pool serves one launch at a time; others run alone.

%Launch = type { ptr, i64, i64, i64, i64, i64, i64 } ; entry, threads, arena size, longest chunk, groups
%Job = type { i64, i64, [48 x i8], i32, [60 x i8], i8 } ; next group, tickets, stop, first arena
%Pool = type { i64, i64, ptr, ptr, i64, ptr } ; state, epoch, launch, job, workers, first worker
%Worker = type { ptr, ptr, i64 } ; pool, lock, asleep

; A pool's state has 1 if a launch owns it, 2 while workers may join, and 4 for each that has.

declare i32 @PyThread_acquire_lock(ptr, i32)
declare void @PyThread_release_lock(ptr)
declare ptr @PyOS_setsig(i32, ptr)
declare i32 @sched_yield()

@interruptible = internal global ptr null
@displaced = internal global ptr null ; the handler that @on_interrupt stands in for

define internal void @on_interrupt(i32 %signal) {
  %stop = load volatile ptr, ptr @interruptible
  store volatile i32 2, ptr %stop
  ret void
}

define void @restore_handler() {
  %handler = load volatile ptr, ptr @displaced
  %is_displaced = icmp ne ptr %handler, null
  br i1 %is_displaced, label %restore, label %done
restore:
  call ptr @PyOS_setsig(i32 2, ptr %handler)
  store volatile ptr null, ptr @displaced
  br label %done
done:
  ret void
}

; Gives 0, 1 after a fault, or 2 after Ctrl-C. With %catches, it stands in for Python's handler,
; which could not run until the launch had ended.
define i32 @launch(ptr %launch, ptr %job, ptr %pool, i32 %catches) {
  %stop = getelementptr %Job, ptr %job, i32 0, i32 3
  store <2 x i64> zeroinitializer, ptr %job
  store i32 0, ptr %stop
  %catching = icmp ne i32 %catches, 0
  br i1 %catching, label %catch, label %plain
catch:
  store volatile ptr %stop, ptr @interruptible
  %handler = call ptr @PyOS_setsig(i32 2, ptr @on_interrupt)
  %handled = icmp ugt ptr %handler, inttoptr (i64 1 to ptr) ; neither SIG_DFL nor SIG_IGN
  br i1 %handled, label %caught, label %uncaught
caught:
  store volatile ptr %handler, ptr @displaced
  call void @share(ptr %launch, ptr %job, ptr %pool)
  call void @restore_handler()
  br label %done
uncaught:
  call ptr @PyOS_setsig(i32 2, ptr %handler)
  br label %plain
plain:
  call void @share(ptr %launch, ptr %job, ptr %pool)
  br label %done
done:
  %status = load volatile i32, ptr %stop
  ret i32 %status
}

define internal void @share(ptr %launch, ptr %job, ptr %pool) {
  %has_pool = icmp ne ptr %pool, null
  br i1 %has_pool, label %claim, label %alone
claim:
  %attempt = cmpxchg ptr %pool, i64 0, i64 1 seq_cst seq_cst
  %owns = extractvalue { i64, i1 } %attempt, 1
  br i1 %owns, label %publish, label %alone
alone:
  call void @work(ptr %launch, ptr %job)
  ret void
publish:
  %epoch = getelementptr %Pool, ptr %pool, i32 0, i32 1
  %launch.at = getelementptr %Pool, ptr %pool, i32 0, i32 2
  %job.at = getelementptr %Pool, ptr %pool, i32 0, i32 3
  %count.at = getelementptr %Pool, ptr %pool, i32 0, i32 4
  %workers.at = getelementptr %Pool, ptr %pool, i32 0, i32 5
  store ptr %launch, ptr %launch.at
  store ptr %job, ptr %job.at
  %count = load i64, ptr %count.at
  %workers = load ptr, ptr %workers.at
  atomicrmw or ptr %pool, i64 2 seq_cst
  atomicrmw add ptr %epoch, i64 1 seq_cst
  br label %visit
visit:
  %i = phi i64 [0, %publish], [%next, %visited]
  %asleep = getelementptr %Worker, ptr %workers, i64 %i, i32 2
  %was = atomicrmw xchg ptr %asleep, i64 0 seq_cst
  %sleeps = icmp ne i64 %was, 0
  br i1 %sleeps, label %wake, label %visited
wake:
  %lock.at = getelementptr %Worker, ptr %workers, i64 %i, i32 1
  %lock = load ptr, ptr %lock.at
  call void @PyThread_release_lock(ptr %lock)
  br label %visited
visited:
  %next = add i64 %i, 1
  %more = icmp ult i64 %next, %count
  br i1 %more, label %visit, label %run
run:
  call void @work(ptr %launch, ptr %job)
  atomicrmw and ptr %pool, i64 -3 seq_cst
  br label %release
release:
  %last = cmpxchg ptr %pool, i64 1, i64 0 seq_cst seq_cst
  %released = extractvalue { i64, i1 } %last, 1
  br i1 %released, label %done, label %wait
wait:
  call i32 @sched_yield()
  br label %release
done:
  ret void
}

; Takes an arena, then runs chunks of groups until none is left. Chunks start large, which keeps
; threads off one another's cache lines, and shrink, so that all finish together.
define internal void @work(ptr %launch, ptr %job) {
start:
  %fields = load %Launch, ptr %launch
  %entry = extractvalue %Launch %fields, 0
  %threads = extractvalue %Launch %fields, 1
  %arena_size = extractvalue %Launch %fields, 2
  %longest = extractvalue %Launch %fields, 3
  %nx = extractvalue %Launch %fields, 4
  %ny = extractvalue %Launch %fields, 5
  %nz = extractvalue %Launch %fields, 6
  %plane = mul i64 %nx, %ny
  %total = mul i64 %plane, %nz
  %stop = getelementptr %Job, ptr %job, i32 0, i32 3
  %tickets = getelementptr %Job, ptr %job, i32 0, i32 1
  %ticket = atomicrmw add ptr %tickets, i64 1 monotonic
  %offset = mul i64 %ticket, %arena_size
  %arenas = getelementptr %Job, ptr %job, i32 0, i32 5
  %arena = getelementptr i8, ptr %arenas, i64 %offset
  %others = sub i64 %threads, 1
  %spare = mul i64 %others, 4
  %shares = add i64 %spare, 1
  %wanted = icmp ult i64 %ticket, %threads
  br i1 %wanted, label %clear, label %done
clear:
  store i64 0, ptr %arena
  br label %claim
claim:
  %taken = load atomic i64, ptr %job monotonic, align 8
  %left = call i64 @llvm.usub.sat.i64(i64 %total, i64 %taken)
  %share = udiv i64 %left, %shares
  %some = add i64 %share, 1
  %chunk = call i64 @llvm.umin.i64(i64 %some, i64 %longest)
  %first = atomicrmw add ptr %job, i64 %chunk monotonic
  %beyond = add i64 %first, %chunk
  %end = call i64 @llvm.umin.i64(i64 %beyond, i64 %total)
  %any = icmp ult i64 %first, %total
  br i1 %any, label %row, label %done
row:
  %group = phi i64 [%first, %claim], [%following, %run]
  %stopped = load volatile i32, ptr %stop
  %goes_on = icmp eq i32 %stopped, 0
  br i1 %goes_on, label %run, label %done
run:
  %x = urem i64 %group, %nx
  %rows = udiv i64 %group, %nx
  %y = urem i64 %rows, %ny
  %z = udiv i64 %rows, %ny
  %in_row = sub i64 %nx, %x
  %in_chunk = sub i64 %end, %group
  %length = call i64 @llvm.umin.i64(i64 %in_row, i64 %in_chunk)
  %x_end = add i64 %x, %length
  call i32 %entry(ptr %launch, ptr %arena, ptr %stop, i64 %x, i64 %x_end, i64 %y, i64 %z)
  %following = add i64 %group, %length
  %unfinished = icmp ult i64 %following, %end
  br i1 %unfinished, label %row, label %claim
done:
  ret void
}

; A worker thread. It watches for a launch for a short while, and then sleeps until woken.
define void @serve(ptr %worker) {
start:
  %pool = load ptr, ptr %worker
  %lock.at = getelementptr %Worker, ptr %worker, i32 0, i32 1
  %lock = load ptr, ptr %lock.at
  %asleep = getelementptr %Worker, ptr %worker, i32 0, i32 2
  %epoch = getelementptr %Pool, ptr %pool, i32 0, i32 1
  %launch.at = getelementptr %Pool, ptr %pool, i32 0, i32 2
  %job.at = getelementptr %Pool, ptr %pool, i32 0, i32 3
  br label %idle
idle:
  %seen = phi i64 [0, %start], [%now, %join], [%now, %help], [%seen, %sleep], [%seen, %retract]
  br label %watch
watch:
  %tries = phi i32 [0, %idle], [%tried, %pause]
  %now = load atomic i64, ptr %epoch seq_cst, align 8
  %news = icmp ne i64 %now, %seen
  br i1 %news, label %join, label %pause
pause:
  call i32 @sched_yield()
  %tried = add i32 %tries, 1
  %patient = icmp ult i32 %tried, 400
  br i1 %patient, label %watch, label %doze
doze:
  store atomic i64 1, ptr %asleep seq_cst, align 8
  %again = load atomic i64, ptr %epoch seq_cst, align 8
  %missed = icmp ne i64 %again, %seen
  br i1 %missed, label %retract, label %sleep
retract: ; if the flag is gone, a launch has released the lock, and it must be taken
  %flag = atomicrmw xchg ptr %asleep, i64 0 seq_cst
  %unnoticed = icmp ne i64 %flag, 0
  br i1 %unnoticed, label %idle, label %sleep
sleep:
  call i32 @PyThread_acquire_lock(ptr %lock, i32 1)
  br label %idle
join:
  %state = load atomic i64, ptr %pool seq_cst, align 8
  %gate = and i64 %state, 2
  %open = icmp ne i64 %gate, 0
  br i1 %open, label %enter, label %idle
enter:
  %entered = add i64 %state, 4
  %attempt = cmpxchg ptr %pool, i64 %state, i64 %entered seq_cst seq_cst
  %joined = extractvalue { i64, i1 } %attempt, 1
  br i1 %joined, label %help, label %join
help:
  %launch = load ptr, ptr %launch.at
  %job = load ptr, ptr %job.at
  call void @work(ptr %launch, ptr %job)
  atomicrmw sub ptr %pool, i64 4 seq_cst
  br label %idle
}
