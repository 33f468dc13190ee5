// RUN: lanewise opt --cse --loop-invariant-code-motion

// CHECK-LABEL: @scopes
// CHECK:      %[[P:.*]] = arith.muli
// CHECK-NEXT: scf.if
// CHECK-NEXT:   "some.use"(%[[P]])
// CHECK:      "some.closure"
// CHECK-NEXT:   arith.muli
func.func @scopes(%a: i32, %b: i32, %c: i1) {
  %p = arith.muli %a, %b : i32
  scf.if %c {
    %q = arith.muli %b, %a : i32
    "some.use"(%q) : (i32) -> ()
  }
  "some.closure"() ({
    %r = arith.muli %a, %b : i32
    "some.end"(%r) : (i32) -> ()
  }) : () -> ()
  return
}

// CHECK-LABEL: @nest
// CHECK-NEXT: arith.muli
// CHECK-NEXT: scf.for
// CHECK-NEXT:   arith.addi
// CHECK-NEXT:   scf.for
// CHECK-NEXT:     arith.divui
// CHECK-NEXT:     memref.store
func.func @nest(%m: memref<?xindex>, %a: index, %n: index) {
  scf.for %i = %a to %n step %a {
    scf.for %j = %a to %n step %a {
      %square = arith.muli %n, %n : index
      %sum = arith.addi %square, %i : index
      %risky = arith.divui %sum, %n : index
      memref.store %risky, %m[%j] : memref<?xindex>
    }
  }
  return
}

// The attribution is an argument of the entry block, but no parameter.
// CHECK-LABEL: gpu.func @attributed
// CHECK:      %[[V:.*]] = memref.load
// CHECK-NEXT: arith.addf %[[V]], %[[V]]
gpu.module @kernels {
  gpu.func @attributed(%i: index) workgroup(%tile: memref<4xf32, 3>) kernel {
    %a = memref.load %tile[%i] : memref<4xf32, 3>
    %b = memref.load %tile[%i] : memref<4xf32, 3>
    %c = arith.addf %a, %b : f32
    memref.store %c, %tile[%i] : memref<4xf32, 3>
    gpu.return
  }
}
