// Allocation, views, casts, atomics and the calling convention.

func.func private @printMemrefF32(memref<*xf32>) attributes {llvm.emit_c_interface}
func.func private @printMemrefI32(memref<*xi32>)
func.func private @printMemrefF64(memref<*xf64>)

memref.global "private" constant @numbers : memref<2x3x2xf32> =
    dense<[[[0., 1.], [2., 3.], [4., 5.]], [[6., 7.], [8., 9.], [10., 11.]]]>
memref.global "private" @counter : memref<i32> = dense<5>
memref.global "private" @sizes : memref<2xindex> = dense<[3, 4]>

func.func private @forget(%m: memref<?x?xf32, strided<[?, ?], offset: ?>>) -> memref<*xf32> {
  %u = memref.cast %m : memref<?x?xf32, strided<[?, ?], offset: ?>> to memref<*xf32>
  return %u : memref<*xf32>
}

func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %c3 = arith.constant 3 : index
  %all = memref.get_global @numbers : memref<2x3x2xf32>
  %u0 = memref.cast %all : memref<2x3x2xf32> to memref<*xf32>
  call @printMemrefF32(%u0) : (memref<*xf32>) -> ()
  %rank = memref.rank %u0 : memref<*xf32>
  %dim = memref.dim %u0, %c1 : memref<*xf32>
  vector.print %rank : index
  vector.print %dim : index

  %plane = memref.subview %all[0, 0, %c1] [2, %c2, 1] [1, %c2, 1]
      : memref<2x3x2xf32> to memref<2x?xf32, strided<[6, ?], offset: ?>>
  %turned = memref.transpose %plane (i, j) -> (j, i)
      : memref<2x?xf32, strided<[6, ?], offset: ?>> to memref<?x2xf32, strided<[?, 6], offset: ?>>
  %open = memref.cast %turned : memref<?x2xf32, strided<[?, 6], offset: ?>>
      to memref<?x?xf32, strided<[?, ?], offset: ?>>
  %u1 = call @forget(%open) : (memref<?x?xf32, strided<[?, ?], offset: ?>>) -> memref<*xf32>
  call @printMemrefF32(%u1) : (memref<*xf32>) -> ()

  %dense = memref.alloc(%c2) {alignment = 64} : memref<?x2xf32>
  memref.copy %turned, %dense : memref<?x2xf32, strided<[?, 6], offset: ?>> to memref<?x2xf32>
  %u2 = memref.cast %dense : memref<?x2xf32> to memref<*xf32>
  call @printMemrefF32(%u2) : (memref<*xf32>) -> ()
  %address = memref.extract_aligned_pointer_as_index %dense : memref<?x2xf32> -> index
  %c64 = arith.constant 64 : index
  %low = arith.remui %address, %c64 : index
  vector.print %low : index
  %other = memref.alloca() : memref<2x2xf32>
  %u3 = memref.cast %other : memref<2x2xf32> to memref<*xf32>
  memref.copy %u1, %u3 : memref<*xf32> to memref<*xf32>
  call @printMemrefF32(%u3) : (memref<*xf32>) -> ()
  memref.dealloc %u2 : memref<*xf32>

  %flat = memref.collapse_shape %all [[0, 1, 2]] : memref<2x3x2xf32> into memref<12xf32>
  %any = memref.cast %flat : memref<12xf32> to memref<?xf32>
  %grid = memref.expand_shape %any [[0, 1]] output_shape [%c3, 4] : memref<?xf32> into memref<?x4xf32>
  %u4 = memref.cast %grid : memref<?x4xf32> to memref<*xf32>
  call @printMemrefF32(%u4) : (memref<*xf32>) -> ()
  %shape = memref.get_global @sizes : memref<2xindex>
  %again = memref.reshape %all(%shape) : (memref<2x3x2xf32>, memref<2xindex>) -> memref<?x?xf32>
  %x = memref.load %again[%c2, %c1] : memref<?x?xf32>
  vector.print %x : f32
  %some = memref.cast %shape : memref<2xindex> to memref<?xindex>
  %u5 = memref.reshape %all(%some) : (memref<2x3x2xf32>, memref<?xindex>) -> memref<*xf32>
  call @printMemrefF32(%u5) : (memref<*xf32>) -> ()
  %base, %offset, %s:2, %t:2 = memref.extract_strided_metadata %grid
      : memref<?x4xf32> -> memref<f32>, index, index, index, index, index
  %diagonal = memref.reinterpret_cast %base to offset: [%c1], sizes: [%s#0], strides: [5]
      : memref<f32> to memref<?xf32, strided<[5], offset: ?>>
  %u6 = memref.cast %diagonal : memref<?xf32, strided<[5], offset: ?>> to memref<*xf32>
  call @printMemrefF32(%u6) : (memref<*xf32>) -> ()

  %bytes = memref.alloc() : memref<32xi8>
  %c8 = arith.constant 8 : index
  %doubles = memref.view %bytes[%c8][%c2] : memref<32xi8> to memref<?xf64>
  %half = arith.constant 0.5 : f64
  %three = arith.constant 3.0 : f64
  memref.store %half, %doubles[%c0] : memref<?xf64>
  memref.store %three, %doubles[%c1] : memref<?xf64>
  %was = memref.atomic_rmw addf %three, %doubles[%c0] : (f64, memref<?xf64>) -> f64
  vector.print %was : f64
  %u7 = memref.cast %doubles : memref<?xf64> to memref<*xf64>
  call @printMemrefF64(%u7) : (memref<*xf64>) -> ()
  memref.dealloc %bytes : memref<32xi8>

  %count = memref.get_global @counter : memref<i32>
  %seven = arith.constant 7 : i32
  %old = memref.generic_atomic_rmw %count[] : memref<i32> {
  ^bb0(%now: i32):
    %next = arith.muli %now, %seven : i32
    memref.atomic_yield %next : i32
  }
  %prior = memref.atomic_rmw maxs %seven, %count[] : (i32, memref<i32>) -> i32
  vector.print %prior : i32
  %u8 = memref.cast %count : memref<i32> to memref<*xi32>
  call @printMemrefI32(%u8) : (memref<*xi32>) -> ()

  %short = memref.alloc() : memref<1xi32>
  memref.store %seven, %short[%c0] : memref<1xi32>
  %long = memref.realloc %short(%c64) : memref<1xi32> to memref<?xi32>
  %kept = memref.alloca_scope -> i32 {
    %scratch = memref.alloca(%c3) : memref<?xi32>
    %v = memref.load %long[%c0] : memref<?xi32>
    memref.store %v, %scratch[%c2] : memref<?xi32>
    %w = memref.load %scratch[%c2] : memref<?xi32>
    memref.alloca_scope.return %w : i32
  }
  vector.print %kept : i32
  memref.dealloc %long : memref<?xi32>
  return
}
