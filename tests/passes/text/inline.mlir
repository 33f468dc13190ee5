// RUN: lanewise opt --inline --canonicalize

// CHECK-NOT: @swap
// CHECK: memref.global "private" @counts
memref.global "private" @counts : memref<4xi32> = dense<0>

func.func private @swap(%a: i32, %b: i32) -> (i32, i32) {
  return %b, %a : i32, i32
}

// Outside a kernel, recursion is allowed.
// CHECK: func.func private @forever
// CHECK:   call @forever
func.func private @forever(%a: i32) -> i32 {
  %r = func.call @forever(%a) : (i32) -> i32
  return %r : i32
}

// CHECK-LABEL: @caller
// CHECK-SAME: (%[[A:.*]]: i32, %[[B:.*]]: i32)
// CHECK:      %[[R:.*]] = {{.*}}call @forever(%[[B]])
// CHECK-NEXT: return %[[R]], %[[A]]
// CHECK-NOT: @swap
func.func @caller(%a: i32, %b: i32) -> (i32, i32, memref<4xi32>) {
  %counts = memref.get_global @counts : memref<4xi32>
  %x, %y = func.call @swap(%a, %b) : (i32, i32) -> (i32, i32)
  %r = func.call @forever(%x) : (i32) -> i32
  return %r, %y, %counts : i32, i32, memref<4xi32>
}
