// scf, cf, affine and func.

func.func private @factorial(%n: i64) -> i64 {
  %one = arith.constant 1 : i64
  %small = arith.cmpi sle, %n, %one : i64
  %r = scf.if %small -> i64 {
    scf.yield %one : i64
  } else {
    %m = arith.subi %n, %one : i64
    %f = func.call @factorial(%m) : (i64) -> i64
    %p = arith.muli %n, %f : i64
    scf.yield %p : i64
  }
  return %r : i64
}

func.func private @relay(%n: i64) -> i64 {
  %r = call @factorial(%n) : (i64) -> i64
  return %r : i64
}

func.func private @two(%x: index) -> (index, f32) {
  %i = arith.index_cast %x : index to i32
  %f = arith.sitofp %i : i32 to f32
  %y = affine.apply affine_map<(d0) -> (d0 * 3 - 1)>(%x)
  return %y, %f : index, f32
}

func.func private @name(%x: i32) -> i32 {
  %a = arith.constant 10 : i32
  %b = arith.constant 20 : i32
  cf.switch %x : i32, [default: ^done(%x : i32), -1: ^done(%a : i32), 7: ^other]
^other:
  cf.br ^done(%b : i32)
^done(%r: i32):
  return %r : i32
}

func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %c4 = arith.constant 4 : index
  %ten = arith.constant 10 : i64
  %f = call @factorial(%ten) : (i64) -> i64
  vector.print %f : i64
  %pair:2 = call @two(%c4) : (index) -> (index, f32)
  vector.print %pair#0 : index
  vector.print %pair#1 : f32
  %callee = func.constant @relay : (i64) -> i64
  %g = func.call_indirect %callee(%ten) : (i64) -> i64
  vector.print %g : i64

  %minus = arith.constant -1 : i32
  %eight = arith.constant 8 : i32
  scf.for %i = %minus to %eight step %eight : i32 {
    %n = func.call @name(%i) : (i32) -> i32
    vector.print %n : i32
  }
  scf.for %i = %c0 to %c4 step %c1 {
    %s = scf.index_switch %i -> index
    case 1 {
      scf.yield %c4 : index
    }
    case 3 {
      scf.yield %c0 : index
    }
    default {
      scf.yield %i : index
    }
    vector.print %s : index
  }
  %w:2 = scf.while (%a = %c1, %n = %c0) : (index, index) -> (index, index) {
    %limit = arith.constant 100 : index
    %go = arith.cmpi ult, %a, %limit : index
    scf.condition(%go) %a, %n : index, index
  } do {
  ^bb0(%a: index, %n: index):
    %d = arith.muli %a, %c2 : index
    %m = arith.addi %n, %c1 : index
    scf.yield %d, %m : index, index
  }
  vector.print %w#1 : index
  %sum, %most = scf.parallel (%i, %j) = (%c0, %c1) to (%c4, %c4) step (%c1, %c2)
      init (%c0, %c0) -> (index, index) {
    %p = arith.muli %i, %j : index
    scf.reduce(%p, %p : index, index) {
    ^bb0(%x: index, %y: index):
      %r = arith.addi %x, %y : index
      scf.reduce.return %r : index
    }, {
    ^bb0(%x: index, %y: index):
      %r = arith.maxui %x, %y : index
      scf.reduce.return %r : index
    }
  }
  vector.print %sum : index
  vector.print %most : index
  %e = scf.execute_region -> index {
    %big = arith.cmpi ugt, %sum, %c4 : index
    cf.cond_br %big, ^a, ^b
  ^a:
    scf.yield %c1 : index
  ^b:
    scf.yield %c2 : index
  }
  vector.print %e : index

  %table = memref.alloca() : memref<4x4xindex>
  scf.forall (%i, %j) in (4, %c4) {
    %v = affine.apply affine_map<(d0)[s0] -> (d0 * 10 + s0)>(%i)[%j]
    memref.store %v, %table[%i, %j] : memref<4x4xindex>
  }
  %total = affine.for %i = 1 to min affine_map<()[s0] -> (s0, 9)>()[%c4] iter_args(%t = %c0) -> index {
    %v = affine.load %table[%i - 1, (%i + symbol(%c2)) mod 4] : memref<4x4xindex>
    %u = affine.if affine_set<(d0) : (d0 - 2 >= 0, d0 mod 2 == 0)>(%i) -> index {
      affine.yield %c0 : index
    } else {
      affine.yield %v : index
    }
    %n = arith.addi %t, %u : index
    affine.yield %n : index
  }
  vector.print %total : index
  affine.for %i = -7 to 8 step 7 {
    %a = affine.apply affine_map<(d0) -> ((d0 floordiv 3) * 100 + (d0 ceildiv 3) * 10 + d0 mod 3)>(%i)
    %b = arith.index_cast %a : index to i64
    vector.print %b : i64
  }
  vector.print str "done\n"
  return
}
