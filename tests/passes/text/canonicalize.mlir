// RUN: lanewise opt --canonicalize

// CHECK-LABEL: @sums
// CHECK-SAME: (%[[X:.*]]: index)
// CHECK-NEXT: %[[C:.*]] = arith.constant 1 : index
// CHECK-NEXT: %[[R:.*]] = arith.addi %[[X]], %[[C]] overflow<nsw>
// CHECK-NEXT: return %[[R]]
func.func @sums(%x: index) -> index {
  %two = arith.constant 2 : index
  %three = arith.constant 3 : index
  %a = arith.addi %three, %x overflow<nsw> : index
  %b = arith.subi %a, %two overflow<nsw> : index
  return %b : index
}

// Adding +0.0 changes -0.0, and a third is not exact.
// CHECK-LABEL: @floats
// CHECK-SAME: (%[[X:.*]]: f32)
// CHECK:      %[[A:.*]] = arith.addf %[[X]]
// CHECK:      %[[B:.*]] = arith.divf %[[X]]
// CHECK:      %[[C:.*]] = arith.mulf %[[X]]
// CHECK-NEXT: return %[[A]], %[[X]], %[[B]], %[[C]]
func.func @floats(%x: f32) -> (f32, f32, f32, f32) {
  %zero = arith.constant 0.0 : f32
  %three = arith.constant 3.0 : f32
  %four = arith.constant 4.0 : f32
  %a = arith.addf %x, %zero : f32
  %b = arith.addf %x, %zero fastmath<nsz> : f32
  %c = arith.divf %x, %three : f32
  %d = arith.divf %x, %four : f32
  return %a, %b, %c, %d : f32, f32, f32, f32
}

// CHECK-LABEL: @diamond
// CHECK-SAME: (%[[A:.*]]: i32, %[[B:.*]]: i32)
// CHECK-NEXT: %[[R:.*]] = arith.minsi %[[A]], %[[B]]
// CHECK-NEXT: return %[[R]]
func.func @diamond(%a: i32, %b: i32) -> i32 {
  %less = arith.cmpi slt, %a, %b : i32
  cf.cond_br %less, ^left, ^right
^left:
  cf.br ^join(%a : i32)
^right:
  cf.br ^join(%b : i32)
^join(%r: i32):
  return %r : i32
}

// CHECK-LABEL: @regions
// CHECK-SAME: (%[[A:.*]]: i32, %{{.*}}: index)
// CHECK-NEXT: "some.effect"(%[[A]])
// CHECK-NEXT: return %[[A]]
func.func @regions(%a: i32, %n: index) -> i32 {
  %same = arith.cmpi eq, %a, %a : i32
  %r = scf.if %same -> (i32) {
    "some.effect"(%a) : (i32) -> ()
    scf.yield %a : i32
  } else {
    %b = arith.muli %a, %a : i32
    scf.yield %b : i32
  }
  %unused = scf.for %i = %n to %n step %n iter_args(%x = %a) -> (i32) {
    %y = arith.muli %x, %x : i32
    scf.yield %y : i32
  }
  return %r : i32
}

// CHECK-LABEL: @dead_cycle
// CHECK-NOT: arith.muli
// CHECK: return
func.func @dead_cycle(%a: i32) {
  cf.br ^loop(%a : i32)
^loop(%x: i32):
  %y = arith.muli %x, %x : i32
  %again = "some.test"() : () -> i1
  cf.cond_br %again, ^loop(%y : i32), ^done
^done:
  return
}
