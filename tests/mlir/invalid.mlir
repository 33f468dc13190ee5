func.func @f(%a: i32) {
  // expected-error @below {{operand #1 does not dominate this use}}
  %b = arith.addi %a, %c : i32
  %c = arith.addi %a, %a : i32
  return
}

// -----

func.func @reduction() {
  // expected-error @below {{result type cannot match reduction attribute}}
  %0 = affine.parallel (%i) = (0) to (4) reduce ("addf") -> i32 {
    %c = arith.constant 1 : i32
    affine.yield %c : i32
  }
  return
}

// -----

func.func @basis(%n: index) {
  // expected-error @below {{an index for each basis element}}
  %0 = affine.linearize_index [%n] by (2, 3) : index
  return
}

// -----

func.func @matrix(%a: vector<6xf32>) {
  // expected-error @below {{the matrix must have type 'vector<4xf32>'}}
  %0 = llvm.intr.matrix.transpose %a {rows = 2 : i32, columns = 2 : i32}
      : vector<6xf32> into vector<6xf32>
  return
}

// -----

func.func @f(%a: i32) {
  // expected-error @below {{use of undeclared SSA value name '%nowhere'}}
  %b = arith.addi %a, %nowhere : i32
  return
}

// -----

func.func @f(%a: i32) {
  // expected-error @below {{redefinition of SSA value '%a'}}
  %a = arith.constant 0 : i32
  return
}

// -----

func.func @f(%a: i32) {
  // expected-error @below {{result #0 must be floating-point-like, but got 'i32'}}
  %b = arith.addf %a, %a : i32
  return
}

// -----

func.func @f(%a: i32) {
  // expected-error @below {{are cast incompatible}}
  %b = arith.extsi %a : i32 to i8
  return
}

// -----

func.func @f(%a: i32) {
  // expected-error @below {{integer constant out of range}}
  %b = arith.constant 300 : i8
  return
}

// -----

func.func @f(%a: i32) {
  // expected-error @below {{successor operand #0 must have type 'i64', but has 'i32'}}
  cf.br ^next(%a : i32)
  ^next(%b: i64):
  return
}

// -----

func.func @f(%a: i32) {
  // expected-error @below {{reference to an undefined block}}
  cf.br ^nowhere
  return
}

// -----

func.func @f(%a: i32) {
  // expected-error @below {{incorrect number of operands (0) for callee (expecting: 1)}}
  func.call @f() : () -> ()
  return
}

// -----

func.func @f(%a: i32) {
  // expected-error @below {{'g' does not reference a symbol}}
  func.call @g() : () -> ()
  return
}

// -----

func.func @f(%c: i1) {
  // expected-error @below {{must have an else block}}
  %r = scf.if %c -> i1 { scf.yield %c : i1 }
  return
}

// -----

func.func @f(%m: memref<4x4xf32>, %i: index) {
  // expected-error @below {{incorrect number of indices}}
  %x = memref.load %m[%i] : memref<4x4xf32>
  return
}

// -----

func.func @f(%m: memref<4xf32>) {
  // expected-error @below {{slice runs out-of-bounds}}
  %v = memref.subview %m[3] [2] [1] : memref<4xf32> to memref<2xf32, strided<[1], offset: 3>>
  return
}

// -----

func.func @f(%m: memref<4xf32>) {
  // expected-error @below {{mismatch of result layout}}
  %v = memref.subview %m[1] [2] [1] : memref<4xf32> to memref<2xf32>
  return
}

// -----

func.func @f(%m: memref<4xf32>) {
  // expected-error @below {{different memory spaces}}
  %v = memref.cast %m : memref<4xf32> to memref<4xf32, 1>
  return
}

// -----

func.func @f(%v: vector<2x3xf32>) {
  // expected-error @below {{different number of elements}}
  %w = vector.shape_cast %v : vector<2x3xf32> to vector<5xf32>
  return
}

// -----

func.func @f(%v: vector<3xf32>) {
  // expected-error @below {{unsupported reduction type}}
  %w = vector.reduction <xor>, %v : vector<3xf32> into f32
  return
}

// -----

func.func @f(%p: !llvm.ptr<1>) {
  // expected-error @below {{address space 1 (global) is not 3 (local)}}
  %q = llvm.addrspacecast %p : !llvm.ptr<1> to !llvm.ptr<3>
  return
}

// -----

func.func @f(%p: !llvm.ptr<1>) {
  // expected-error @below {{use 'llvm.addrspacecast' instead}}
  %q = llvm.bitcast %p : !llvm.ptr<1> to !llvm.ptr
  return
}

// -----

func.func @f(%p: !llvm.ptr, %i: i32) {
  // expected-error @below {{indexing a struct to be constant}}
  %q = llvm.getelementptr %p[0, %i] : (!llvm.ptr, i32) -> !llvm.ptr, !llvm.struct<(i8)>
  return
}

// -----

func.func @f(%p: !llvm.ptr, %x: i24) {
  // expected-error @below {{expected LLVM IR integer type}}
  %y = llvm.atomicrmw add %p, %x monotonic : !llvm.ptr, i24
  return
}

// -----

func.func @f(%p: !llvm.ptr<i64>, %x: f64) {
  // expected-error @below {{element type for operand #0 to match}}
  %y = llvm.atomicrmw fadd %p, %x monotonic : !llvm.ptr<i64>, f64
  return
}

// -----

func.func @f(%p: !llvm.ptr, %x: i8) {
  // expected-error @below {{failure ordering cannot be 'release'}}
  %y = llvm.cmpxchg %p, %x, %x seq_cst release : !llvm.ptr, i8
  return
}

// -----

func.func @f(%p: !llvm.ptr) {
  // expected-error @below {{unsupported ordering 'acq_rel'}}
  %y = llvm.load %p atomic acq_rel {alignment = 4} : !llvm.ptr -> i32
  return
}

// -----

func.func @f(%p: !llvm.ptr) {
  // expected-error @below {{alignment must be a power of two}}
  %y = llvm.load %p {alignment = 3} : !llvm.ptr -> i32
  return
}

// -----

func.func @f(%a: i32) -> i64 {
  return %a : i32
  // expected-error-re @-1 {{operand #{{[0-9]}} must have type 'i64'}}
}

// -----

func.func private @f()
func.func private @f()  // expected-error {{redefinition of symbol named 'f'}}
