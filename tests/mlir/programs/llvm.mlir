// The llvm dialect on its own, with the C library.

llvm.func @printf(!llvm.ptr, ...) -> i32
llvm.func @printI64(i64)
llvm.func @printNewline()

llvm.mlir.global internal constant @format("%d %.3f %d\0A\00")
llvm.mlir.global internal @table(dense<[3, 1, 4, 1]> : tensor<4xi32>) : !llvm.array<4 x i32>
llvm.mlir.global internal @entry_of_table() : !llvm.struct<(i8, ptr)> {
  %0 = llvm.mlir.poison : !llvm.struct<(i8, ptr)>
  %1 = llvm.mlir.addressof @table : !llvm.ptr
  %2 = llvm.getelementptr %1[0, 2] : (!llvm.ptr) -> !llvm.ptr, !llvm.array<4 x i32>
  %3 = llvm.insertvalue %2, %0[1] : !llvm.struct<(i8, ptr)>
  llvm.return %3 : !llvm.struct<(i8, ptr)>
}

llvm.func @main() {
  %one = llvm.mlir.constant(1 : i32) : i32
  %slot = llvm.alloca %one x i32 : (i32) -> !llvm.ptr
  llvm.intr.lifetime.start %slot : !llvm.ptr
  %entry = llvm.mlir.addressof @entry_of_table : !llvm.ptr
  %field = llvm.getelementptr inbounds %entry[0, 1] : (!llvm.ptr) -> !llvm.ptr, !llvm.struct<(i8, ptr)>
  %place = llvm.load %field : !llvm.ptr -> !llvm.ptr
  "llvm.intr.memcpy.inline"(%slot, %place) <{isVolatile = false, len = 4 : i64}> : (!llvm.ptr, !llvm.ptr) -> ()
  %four = llvm.atomicrmw add %slot, %one monotonic : !llvm.ptr, i32
  %five = llvm.load %slot : !llvm.ptr -> i32
  %real = llvm.sitofp %five : i32 to f64
  %power = llvm.intr.powi(%real, %four) : (f64, i32) -> f64
  %log = llvm.intr.log(%power) : (f64) -> f64
  %big = llvm.mlir.constant(1000000000 : i32) : i32
  %pair = "llvm.intr.smul.with.overflow"(%big, %four) : (i32, i32) -> !llvm.struct<(i32, i1)>
  %flag = llvm.extractvalue %pair[1] : !llvm.struct<(i32, i1)>
  %overflows = llvm.zext %flag : i1 to i32
  %wide = llvm.sext %five : i32 to i64
  llvm.call @printI64(%wide) : (i64) -> ()
  llvm.call @printNewline() : () -> ()
  %format = llvm.mlir.addressof @format : !llvm.ptr
  %n = llvm.call @printf(%format, %four, %log, %overflows) vararg(!llvm.func<i32 (ptr, ...)>)
      : (!llvm.ptr, i32, f64, i32) -> i32
  llvm.call @printI64(%wide) : (i64) -> ()
  llvm.call @printNewline() : () -> ()
  llvm.return
}
