// Rearrangements, reductions, masks and transfers.

memref.global "private" @grid : memref<3x4xi32> = dense<[[0, 1, 2, 3], [10, 11, 12, 13], [20, 21, 22, 23]]>

func.func private @printMemrefI32(memref<*xi32>)

#product = {
  indexing_maps = [affine_map<(i, j, k) -> (i, k)>, affine_map<(i, j, k) -> (j, k)>, affine_map<(i, j, k) -> (j, i)>],
  iterator_types = ["parallel", "parallel", "reduction"]
}

func.func private @pick(%v: vector<2x3xi32>, %i: index, %j: index) -> vector<2x3xi32> {
  %x = vector.extract %v[1, %j] : i32 from vector<2x3xi32>
  %w = vector.insert %x, %v[0, %i] : i32 into vector<2x3xi32>
  return %w : vector<2x3xi32>
}

func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %pad = arith.constant -1 : i32
  %a = arith.constant dense<[[1, 2, 3], [4, 5, 6]]> : vector<2x3xi32>
  %b = call @pick(%a, %c1, %c2) : (vector<2x3xi32>, index, index) -> vector<2x3xi32>
  vector.print %b : vector<2x3xi32>
  %cube = vector.broadcast %b : vector<2x3xi32> to vector<2x2x3xi32>
  %turned = vector.transpose %cube, [2, 0, 1] : vector<2x2x3xi32> to vector<3x2x2xi32>
  vector.print %turned : vector<3x2x2xi32>
  %woven = vector.interleave %a, %b : vector<2x3xi32> -> vector<2x6xi32>
  %even, %odd = vector.deinterleave %woven : vector<2x6xi32> -> vector<2x3xi32>
  vector.print %woven : vector<2x6xi32>
  vector.print %odd : vector<2x3xi32>
  %parts:6 = vector.to_elements %b : vector<2x3xi32>
  %made = vector.from_elements %parts#5, %parts#0, %pad, %parts#1 : vector<2x2xi32>
  vector.print %made : vector<2x2xi32>
  %steps = vector.step : vector<3xindex>
  vector.print %steps : vector<3xindex>
  %alone = vector.broadcast %pad : i32 to vector<i32>
  vector.print %alone : vector<i32>

  %zeros = arith.constant dense<0> : vector<2x2xi32>
  %product = vector.contract #product %a, %b, %zeros : vector<2x3xi32>, vector<2x3xi32> into vector<2x2xi32>
  vector.print %product : vector<2x2xi32>
  %ones = arith.constant dense<1> : vector<2xi32>
  %rows = vector.multi_reduction <mul>, %b, %ones [1] : vector<2x3xi32> to vector<2xi32>
  %whole = vector.multi_reduction <maxsi>, %b, %pad [0, 1] : vector<2x3xi32> to i32
  vector.print %rows : vector<2xi32>
  vector.print %whole : i32
  %reals = arith.constant dense<[1.5, -2.0, 8.0, 0.25]> : vector<4xf32>
  %first = vector.create_mask %c2 : vector<4xi1>
  %most = vector.mask %first { vector.reduction <maximumf>, %reals : vector<4xf32> into f32 } : vector<4xi1> -> f32
  vector.print %most : f32
  %times = vector.reduction <mul>, %reals, %most : vector<4xf32> into f32
  vector.print %times : f32

  %grid = memref.get_global @grid : memref<3x4xi32>
  %edge = vector.transfer_read %grid[%c2, %c2], %pad : memref<3x4xi32>, vector<2x3xi32>
  vector.print %edge : vector<2x3xi32>
  %down = vector.transfer_read %grid[%c1, %c1], %pad {permutation_map = affine_map<(i, j) -> (0, i)>, in_bounds = [true, false]}
      : memref<3x4xi32>, vector<2x3xi32>
  vector.print %down : vector<2x3xi32>
  %mask = vector.create_mask %c2, %c1 : vector<3x2xi1>
  %masked = vector.transfer_read %grid[%c0, %c1], %pad, %mask {permutation_map = affine_map<(i, j) -> (j, i)>}
      : memref<3x4xi32>, vector<2x3xi32>
  vector.print %masked : vector<2x3xi32>
  vector.transfer_write %b, %grid[%c1, %c2] {permutation_map = affine_map<(i, j) -> (j, i)>}
      : vector<2x3xi32>, memref<3x4xi32>
  %sevens = arith.constant dense<7> : vector<4xi32>
  vector.mask %first { vector.transfer_write %sevens, %grid[%c0, %c1] : vector<4xi32>, memref<3x4xi32> } : vector<4xi1>
  %shown = memref.cast %grid : memref<3x4xi32> to memref<*xi32>
  call @printMemrefI32(%shown) : (memref<*xi32>) -> ()
  return
}
