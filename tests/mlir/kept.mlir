// Operations that must read back in both forms, whether or not they can run.

llvm.module_flags [#llvm.mlir.module_flag<error, "wchar_size", 4 : i32>]
llvm.linker_options ["-lm"]

llvm.func @pointers(%p: !llvm.ptr, %n: i64, %h: f16) {
  %0 = llvm.load %p dereferenceable<bytes = 4> : !llvm.ptr -> !llvm.ptr
  %1 = llvm.inttoptr %n dereferenceable<bytes = 4, mayBeNull = true> : i64 to !llvm.ptr
  %2 = llvm.intr.ptrmask %p, %n : (!llvm.ptr, i64) -> !llvm.ptr
  %3 = llvm.dso_local_equivalent @pointers : !llvm.ptr
  %4 = llvm.mlir.none : !llvm.token
  %5 = llvm.intr.experimental.constrained.fpext %h ignore : f16 to f32
  %6 = llvm.intr.experimental.constrained.sitofp %n towardzero ignore : i64 to f32
  llvm.return
}

func.func @scaled(%a: vector<4xf4E2M1FN>, %s: vector<4xf8E8M0FNU>) {
  %0 = arith.scaling_extf %a, %s : vector<4xf4E2M1FN>, vector<4xf8E8M0FNU> to vector<4xf32>
  %1 = arith.scaling_truncf %0, %s upward : vector<4xf32>, vector<4xf8E8M0FNU> to vector<4xf4E2M1FN>
  %2 = ub.poison <#ub.poison> : f32
  ub.unreachable
}

func.func @tensors(%x: f32, %n: index, %shape: tensor<2xi32>) {
  %0 = tensor.from_elements %x, %x : tensor<2xf32>
  %1 = tensor.splat %x : tensor<4xf32>
  %2 = tensor.splat %x[%n] : tensor<?xf32>
  %3 = tensor.rank %2 : tensor<?xf32>
  %4 = tensor.bitcast %1 : tensor<4xf32> to tensor<4xi32>
  %5 = tensor.reshape %1(%shape) : (tensor<4xf32>, tensor<2xi32>) -> tensor<2x2xf32>
  return
}

func.func @loops(%m: memref<4xf32>, %n: index) {
  affine.parallel () = () to () {
    affine.prefetch %m[%n + 1], read, locality<3>, data : memref<4xf32>
  }
  return
}
