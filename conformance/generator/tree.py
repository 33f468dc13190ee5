"""Program text as a tree, and how to shrink one while it still shows a fault.

Each node stays defined whatever becomes of its children, so shrinking never brings in undefined
behaviour.
"""


class Node:
    """`template` has a `$` for each child. `simpler` lists what may stand in for the node."""

    def __init__(self, template, *children, simpler=()):
        self.pieces = template.split("$")
        self.children = list(children)
        self.simpler = list(simpler)

    def __str__(self):
        pairs = zip(self.pieces, [*self.children, ""], strict=True)
        return "".join(f"{piece}{child}" for piece, child in pairs)


def statement(template, *children, simpler=()):
    """A node that may be left out."""
    return Node(template + "\n", *children, simpler=["", *simpler])


def sequence(nodes):
    return Node("$" * len(nodes), *nodes)


def indented(node):
    lines, depth = [], 0
    for line in filter(None, str(node).splitlines()):
        depth -= line.startswith("}")
        lines.append("    " * depth + line)
        depth += line.endswith("{")
    return "\n".join(lines) + "\n"


def shrink(root, still_fails):
    """Replace nodes by simpler ones, outermost first, for as long as `still_fails()` holds."""
    progress = True
    while progress:
        progress, parents = False, [root]
        for parent in parents:
            for i in range(len(parent.children)):
                while _shrink_child(parent, i, still_fails):
                    progress = True
                if isinstance(parent.children[i], Node):
                    parents.append(parent.children[i])


def _shrink_child(parent, i, still_fails):
    child = parent.children[i]
    for candidate in getattr(child, "simpler", ()):
        parent.children[i] = candidate
        if still_fails():
            return True
    parent.children[i] = child
    return False
