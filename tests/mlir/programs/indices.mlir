// The index dialect, affine's parallel loops and index splitting, and the matrix intrinsics.

func.func @arithmetic(%a: index, %b: index) {
  %0 = index.add %a, %b
  %1 = index.sub %a, %b
  %2 = index.mul %a, %b
  %3 = index.divs %a, %b
  %4 = index.divu %a, %b
  %5 = index.ceildivs %a, %b
  %6 = index.ceildivu %a, %b
  %7 = index.floordivs %a, %b
  %8 = index.rems %a, %b
  %9 = index.remu %a, %b
  %10 = index.maxs %a, %b
  %11 = index.maxu %a, %b
  %12 = index.mins %a, %b
  %13 = index.minu %a, %b
  %14 = index.shl %a, %b
  %15 = index.shrs %a, %b
  %16 = index.shru %a, %b
  %17 = index.and %a, %b
  %18 = index.or %a, %b
  %19 = index.xor %a, %b
  %all = vector.from_elements %0, %1, %2, %3, %4, %5, %6, %7, %8, %9,
      %10, %11, %12, %13, %14, %15, %16, %17, %18, %19 : vector<20xindex>
  %signed = arith.index_cast %all : vector<20xindex> to vector<20xi64>
  vector.print %signed : vector<20xi64>
  %less = index.cmp slt(%a, %b)
  %below = index.cmp ult(%a, %b)
  vector.print %less : i1
  vector.print %below : i1
  %byte = index.casts %a : index to i8
  %wide = index.castu %byte : i8 to index
  vector.print %wide : index
  return
}

func.func @grid(%n: index, %k: index) {
  %r:4 = affine.parallel (%i, %j) = (0, max(%k, 1)) to (min(symbol(%n), 9, %k + 4), 4) step (2, 1)
      reduce ("addi", "mulf", "maximumf", "andi") -> (i32, f32, f32, i32) {
    %place = affine.linearize_index [%i, %j] by (10) : index
    %x = index.casts %place : index to i32
    %y = arith.sitofp %x : i32 to f32
    affine.yield %x, %y, %y, %x : i32, f32, f32, i32
  }
  vector.print %r#0 : i32
  vector.print %r#1 : f32
  vector.print %r#2 : f32
  vector.print %r#3 : i32
  return
}

func.func @split(%n: index, %k: index) {
  %p:3 = affine.delinearize_index %n into (%k, 4) : index, index, index
  %q:2 = affine.delinearize_index %n into (100, %k) : index, index
  %back = affine.linearize_index [%p#0, %p#1, %p#2] by (%k, 4) : index
  %again = affine.linearize_index disjoint [%q#0, %q#1] by (100, %k) : index
  %all = vector.from_elements %p#0, %p#1, %p#2, %q#0, %q#1, %back, %again : vector<7xindex>
  vector.print %all : vector<7xindex>
  return
}

func.func @main() {
  %minus = index.constant -7
  %two = index.constant 2
  %five = index.constant 5
  %bits = index.sizeof
  %yes = index.bool.constant true
  vector.print %bits : index
  vector.print %yes : i1
  call @arithmetic(%minus, %two) : (index, index) -> ()
  call @grid(%five, %two) : (index, index) -> ()
  call @grid(%minus, %two) : (index, index) -> ()
  %n = index.constant 71
  call @split(%n, %five) : (index, index) -> ()
  affine.parallel (%i) = (0) to (2) {
    vector.print %i : index
  }
  %a = arith.constant dense<[1.0, 2.0, 3.0, 4.0, 5.0, 6.0]> : vector<6xf32>
  %b = llvm.intr.matrix.transpose %a {rows = 2 : i32, columns = 3 : i32}
      : vector<6xf32> into vector<6xf32>
  %c = llvm.intr.matrix.multiply %b, %a
      {lhs_rows = 2 : i32, lhs_columns = 3 : i32, rhs_columns = 2 : i32}
      : (vector<6xf32>, vector<6xf32>) -> vector<4xf32>
  vector.print %b : vector<6xf32>
  vector.print %c : vector<4xf32>
  return
}
