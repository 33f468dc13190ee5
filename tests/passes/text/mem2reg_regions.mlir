// RUN: lanewise opt --mem2reg

// CHECK-LABEL: @if_without_else
// CHECK-SAME: (%[[C:.*]]: i1, %[[A:.*]]: i32, %[[B:.*]]: i32)
// CHECK-NEXT: %[[R:.*]] = scf.if %[[C]] -> (i32) {
// CHECK-NEXT:   scf.yield %[[B]]
// CHECK-NEXT: } else {
// CHECK-NEXT:   scf.yield %[[A]]
// CHECK:      return %[[R]]
func.func @if_without_else(%c: i1, %a: i32, %b: i32) -> i32 {
  %x = memref.alloca() : memref<i32>
  memref.store %a, %x[] : memref<i32>
  scf.if %c {
    memref.store %b, %x[] : memref<i32>
  }
  %r = memref.load %x[] : memref<i32>
  return %r : i32
}

// The element that is only read is not carried.
// CHECK-LABEL: @elements_in_a_loop
// CHECK-SAME: (%[[A:.*]]: f32, %[[B:.*]]: f32)
// CHECK-NEXT: %[[R:.*]] = affine.for {{.*}} iter_args(%[[X:.*]] = %[[A]]) -> (f32) {
// CHECK-NEXT:   %[[Y:.*]] = arith.mulf %[[X]], %[[B]]
// CHECK-NEXT:   affine.yield %[[Y]]
// CHECK:      return %[[R]]
func.func @elements_in_a_loop(%a: f32, %b: f32) -> f32 {
  %m = memref.alloca() : memref<2x3xf32>
  affine.store %a, %m[0, 1] : memref<2x3xf32>
  affine.store %b, %m[1, 0] : memref<2x3xf32>
  affine.for %i = 0 to 10 {
    %x = affine.load %m[0, 1] : memref<2x3xf32>
    %y = affine.load %m[1, 0] : memref<2x3xf32>
    %z = arith.mulf %x, %y : f32
    affine.store %z, %m[0, 1] : memref<2x3xf32>
  }
  %r = affine.load %m[0, 1] : memref<2x3xf32>
  return %r : f32
}

// CHECK-LABEL: @while_with_a_result
// CHECK-SAME: (%[[A:.*]]: i32, %[[N:.*]]: i32)
// CHECK:      %[[R:.*]]:2 = scf.while (%[[I:.*]] = %[[N]], %[[X:.*]] = %[[A]])
// CHECK:        scf.condition({{.*}}) %[[I]], %[[X]]
// CHECK:      ^{{.*}}(%[[J:.*]]: i32, %[[Y:.*]]: i32):
// CHECK-NEXT:   %[[Z:.*]] = arith.addi %[[Y]], %[[J]]
// CHECK-NEXT:   scf.yield %[[J]], %[[Z]]
// CHECK:      return %[[R]]#0, %[[R]]#1
func.func @while_with_a_result(%a: i32, %n: i32) -> (i32, i32) {
  %one = llvm.mlir.constant(1 : i32) : i32
  %x = llvm.alloca %one x i32 : (i32) -> !llvm.ptr
  llvm.store %a, %x : i32, !llvm.ptr
  %last = scf.while (%i = %n) : (i32) -> i32 {
    %v = llvm.load %x : !llvm.ptr -> i32
    %more = arith.cmpi slt, %v, %n : i32
    scf.condition(%more) %i : i32
  } do {
  ^bb0(%j: i32):
    %v = llvm.load %x : !llvm.ptr -> i32
    %w = arith.addi %v, %j : i32
    llvm.store %w, %x : i32, !llvm.ptr
    scf.yield %j : i32
  }
  %r = llvm.load %x : !llvm.ptr -> i32
  return %last, %r : i32, i32
}

// CHECK-LABEL: @must_stay
// CHECK: %[[SHARED:.*]] = memref.alloca() : memref<i32>
// CHECK: %[[HIDDEN:.*]] = memref.alloca() : memref<i32>
// CHECK: %[[INDEXED:.*]] = memref.alloca() : memref<4xi32>
// CHECK: memref.store %{{.*}}, %[[SHARED]][]
// CHECK: memref.load %[[HIDDEN]][]
// CHECK: memref.store %{{.*}}, %[[INDEXED]][
func.func @must_stay(%v: i32, %n: index) {
  %shared = memref.alloca() : memref<i32>
  %hidden = memref.alloca() : memref<i32>
  %indexed = memref.alloca() : memref<4xi32>
  scf.forall (%i) in (%n) {
    memref.store %v, %shared[] : memref<i32>
  }
  "some.later"() ({
    %x = memref.load %hidden[] : memref<i32>
    "some.end"(%x) : (i32) -> ()
  }) : () -> ()
  memref.store %v, %indexed[%n] : memref<4xi32>
  return
}
