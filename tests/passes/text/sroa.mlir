// RUN: lanewise opt --sroa --canonicalize

// CHECK-LABEL: @high_half
// CHECK-SAME: (%[[F:.*]]: f32)
// CHECK:      %[[BITS:.*]] = llvm.bitcast %[[F]] : f32 to i32
// CHECK-NEXT: %[[HIGH:.*]] = llvm.lshr %[[BITS]]
// CHECK-NEXT: %[[HALF:.*]] = llvm.trunc %[[HIGH]] : i32 to i16
// CHECK-NEXT: llvm.return %[[HALF]]
llvm.func @high_half(%f: f32) -> i16 {
  %one = llvm.mlir.constant(1 : i32) : i32
  %x = llvm.alloca %one x f32 : (i32) -> !llvm.ptr
  llvm.store %f, %x : f32, !llvm.ptr
  %p = llvm.getelementptr %x[2] : (!llvm.ptr) -> !llvm.ptr, i8
  %h = llvm.load %p : !llvm.ptr -> i16
  llvm.return %h : i16
}

// CHECK-LABEL: @one_field_of_a_copy
// CHECK-SAME: (%[[FROM:.*]]: !llvm.ptr)
// CHECK-NOT:  alloca
// CHECK:      %[[AT:.*]] = llvm.getelementptr %[[FROM]][8]
// CHECK-NEXT: %[[V:.*]] = llvm.load %[[AT]] {{.*}} -> f64
// CHECK-NEXT: llvm.return %[[V]]
llvm.func @one_field_of_a_copy(%from: !llvm.ptr) -> f64 {
  %one = llvm.mlir.constant(1 : i32) : i32
  %size = llvm.mlir.constant(16 : i64) : i64
  %x = llvm.alloca %one x !llvm.struct<(i8, f64)> : (i32) -> !llvm.ptr
  "llvm.intr.memcpy"(%x, %from, %size) <{isVolatile = false}> : (!llvm.ptr, !llvm.ptr, i64) -> ()
  %p = llvm.getelementptr %x[0, 1] : (!llvm.ptr) -> !llvm.ptr, !llvm.struct<(i8, f64)>
  %v = llvm.load %p : !llvm.ptr -> f64
  llvm.return %v : f64
}
