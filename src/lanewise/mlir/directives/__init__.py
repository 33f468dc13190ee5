"""The pieces of syntax that need functions of their own, by the names that forms use for them."""

from lanewise.mlir.directives import affine, calls, control, lists, symbols

DIRECTIVES = (
    affine.DIRECTIVES
    | calls.DIRECTIVES
    | control.DIRECTIVES
    | lists.DIRECTIVES
    | symbols.DIRECTIVES
)
