"""Random expressions without side effects, each defined for all values of its operands."""

from generator.tree import Node

BITS = {"char": 8, "uchar": 8, "short": 16, "ushort": 16, "int": 32, "uint": 32}
BITS |= {"long": 64, "ulong": 64}
INTEGERS = [*BITS, "int", "uint", "int", "uint"]
VECTORS = {"uint2": 2, "uint3": 3, "uint4": 4, "uchar4": 4, "ushort8": 8, "float4": 4}
RELATIONS = ["<", "<=", ">", ">=", "==", "!="]

INPUT_SIZE = 4096
"""Elements of `in` and `real`. `mid` points to the middle of `in`; `few` has only `n` elements."""

# With `@` for a work-item's id and `#` for a number up to 9. Ids are under 400.
INDICES = [
    "in[@]",
    "in[@ + #]",
    "in[@ * #]",
    "in[@ * # + #]",
    "in[@ / #]",
    "in[@ % #]",
    "in[@ ^ #]",
    "in[@ << 1]",
    "in[(@ >> 1) + (@ & 1) * 64]",
    "in[400 - @]",
    "in[n + @]",
    "in[y * n + @]",
    "in[@ * (n & 3)]",
    "in[(@ - #) & 63]",
    "in[(uchar)(@ + 240 + #)]",
    "in[(ushort)(@ + 65526 + #) % 4096]",
    "in[((uint)@ - #u) % 4096u]",
    "in[(ulong)((uint)@ + 0xfffffff0u + #) % 4093]",
    "mid[(int)@ - #]",
    "mid[-(int)@]",
    "mid[(char)(@ + 118 + #)]",
    "mid[(int)((uint)@ - #u)]",
    "few[clamp((int)@ - #, 0, n - 1)]",
    "few[min((int)@ + #, n - 1)]",
    "in[max((int)@ - #, 0)]",
    "(@ < n ? few[@] : #)",
    "(@ >= # ? in[@ - 1] : #)",
    "((uint)@ - 3u < (uint)n ? few[(uint)@ - 3u] : #)",
    "(@ + 2 < n && few[@ + 2] > #)",
    "((global const uchar *)in)[@ + #]",
    "((global const short *)in)[@ * #]",
    "((global const ulong *)in)[@]",
    "((global const uint4 *)in)[@].z",
    "((global const Record *)in)[@ / 2].b",
    "table[@ % 8]",
]
ID_TESTS = ["@ < n", "@ >= n", "@ < #", "@ <= #", "@ > #", "@ == #", "@ != 0", "n > @ + #"]
ID_TESTS += ["@ % # == 0", "(@ & 1)", "@ * 2 < n", "(uint)@ - #u < (uint)n", "(char)(@ + 120) < 0"]


def element_of(vector):
    return vector.rstrip("0123456789")


class Scope:
    """What an expression may read. `uniform` names are equal in a whole work-group."""

    def __init__(self):
        self.variables = {}  # name -> type
        self.uniform = []
        self.counters = []  # ints from 0 to 40, which statements only read
        self.ids = []
        self.arrays = {}  # name -> length, of uint
        self.places = []  # other lvalues of integer type


class Expressions:
    def __init__(self, random, scope):
        self.random = random
        self.scope = scope

    def of_type(self, type, depth=2, uniform=False):
        if type in VECTORS:
            return self.vector(type, depth)
        return self.real(depth) if type == "float" else self.integer(type, depth, uniform)

    def fill_in(self, pattern):
        pattern = pattern.replace("@", self.random.choice(self.scope.ids))
        return "".join(str(self.random.randint(1, 9)) if c == "#" else c for c in pattern)

    def literal(self, type):
        bits, random = BITS[type], self.random
        edges = [0, 1, 2, -1, 1 << random.randrange(bits), (1 << random.randrange(bits)) - 1]
        number = random.choice([*edges, *[random.randrange(40)] * 4, random.getrandbits(bits)])
        return f"({type}){number % (1 << bits)}{'ul' if bits == 64 else 'u'}"

    def index(self, length, depth=1):
        if self.random.random() < 0.3:
            return str(self.random.randrange(length))
        if self.scope.counters and self.random.random() < 0.5:
            return f"{self.random.choice(self.scope.counters)} % {length}"
        return Node(f"$ % {length}", self.integer("uint", depth), simpler=["0"])

    def place(self, depth=1):
        """An lvalue of integer type."""
        random, scope = self.random, self.scope
        choice = random.random()
        if choice < 0.25 and scope.arrays:
            name = random.choice(list(scope.arrays))
            return Node(f"{name}[$]", self.index(scope.arrays[name], depth))
        if choice < 0.5 and scope.places:
            return random.choice(scope.places)
        return random.choice([name for name, type in scope.variables.items() if type in BITS])

    def _leaf(self, type, uniform):
        random, scope = self.random, self.scope
        choice = random.random()
        if choice < 0.2:
            return self.literal(type)
        if uniform or choice < 0.3:
            source = random.choice(scope.uniform)
        elif choice < 0.4 and scope.ids + scope.counters:
            source = random.choice(scope.ids + scope.counters * 3)
        elif choice < 0.55 and scope.ids:
            source = self.fill_in(random.choice(INDICES))
        elif choice < 0.6 and scope.ids and scope.counters:
            form = random.choice(["in[@ + {}]", "in[{} * n + @]", "in[{}]", "in[@ * # + {}]"])
            source = self.fill_in(form.format(random.choice(scope.counters)))
        else:
            source = self.place(0) if choice < 0.9 else self.place(1)
        return Node(f"({type})$", source, simpler=[f"({type})1"])

    def integer(self, type, depth=2, uniform=False):
        random = self.random
        if depth == 0 or random.random() < 0.15:
            return self._leaf(type, uniform)
        if random.random() < 0.3:
            conversion = self._conversion(type, depth, uniform)
            return Node(f"({type})($)", conversion, simpler=[f"({type})1"])
        bits = BITS[type]
        wide = "ulong" if bits == 64 else "uint"
        forms = [
            *[f"({wide})$ {operator} ({wide})$" for operator in "+-*+-*"],
            *[f"$ {operator} $" for operator in "&|^"],
            f"({wide})$ << $",
            "$ >> $",
            "($ >> 2) + ($ >> 2)",
            f"($ >> 2) - ($ >> 2) + {random.randint(1, 9)}",
            "(short)$ * (char)$",
            f"$ {random.choice('/%')} (($ & 63) + 1)",
            f"$ {random.choice('/%')} {random.choice([2, 3, 4, 7, 8, 16, 100])}",
            f"$ >> {random.randrange(bits)}",
            f"$ & {random.choice([1, 7, 255, 0xFF00, 0x7FFFFFFF])}",
            "~$",
            *[f"{name}($, $)" for name in ("min", "max", "rotate")],
            f"{random.choice(['add_sat', 'sub_sat', 'mul_hi', 'hadd'])}($, $)",
            f"{random.choice(['popcount', 'clz'])}($)",
        ]
        form = random.choice(forms)
        operands = [self.integer(type, depth - 1, uniform) for _ in range(form.count("$"))]
        return Node(f"({type})({form})", *operands, simpler=[f"({type})1", *operands])

    def _conversion(self, type, depth, uniform):
        """Something of another type, or with a condition, that converts to an integer type."""
        random, below = self.random, depth - 1
        choice = random.randrange(3 if uniform else 7)
        if choice == 0:
            return self.integer(random.choice(INTEGERS), below, uniform)
        if choice == 1:
            return self.condition(below, uniform)
        if choice == 2:
            sides = [self.integer(type, below, uniform) for _ in range(2)]
            return Node("$ ? $ : $", self.condition(below, uniform), *sides, simpler=sides)
        if choice == 3:
            return Node("convert_int_sat($ * 16.0f)", self.real(below))
        if choice == 4:
            vector = random.choice([name for name in VECTORS if name != "float4"])
            if random.random() < 0.3:
                return Node("$[$]", self.vector(vector, below), self.index(VECTORS[vector], 0))
            return Node(f"$.s{random.randrange(VECTORS[vector])}", self.vector(vector, below))
        if choice == 5 and self.scope.ids:
            return Node("in[$]", self.index(INPUT_SIZE, below))
        divisor = random.choice([name for name, t in self.scope.variables.items() if t == "uint"])
        return Node(f"{divisor} ? $ / {divisor} : 7", self.integer("uint", below))

    def condition(self, depth=1, uniform=False):
        random = self.random
        choice = random.random()
        if choice < 0.25 and depth:
            sides = [self.condition(depth - 1, uniform) for _ in range(2)]
            form = random.choice(["($ && $)", "($ || $)", "(!$ && $)", "($ & $)", "($ != $)"])
            return Node(form, *sides, simpler=["1", "0", *sides])
        if choice < 0.5 and not uniform and self.scope.ids:
            form, sides = f"!!({self.fill_in(random.choice(ID_TESTS))})", []
        elif choice < 0.6 and not uniform:
            form, sides = f"($ {random.choice(RELATIONS)} $)", [self.real(depth), self.real(0)]
        elif choice < 0.75:
            form = f"(($ & {random.choice([1, 2, 3, 6])}) {random.choice(['==', '!='])} 0)"
            sides = [self.integer("uint", depth, uniform)]
        else:
            type, form = random.choice(INTEGERS), f"($ {random.choice(RELATIONS)} $)"
            sides = [self.integer(type, depth, uniform), self.integer(type, 0, uniform)]
        return Node(form, *sides, simpler=["1", "0"])

    def _variable(self, type):
        names = [name for name, own in self.scope.variables.items() if own == type]
        return self.random.choice(names) if names else None

    def real(self, depth=2):
        """Only operations that round correctly, on values that cannot overflow."""
        random = self.random
        if depth == 0:
            leaves = [self._variable("float"), f"{random.choice([0.5, 1, 2, -1, 0.1, 3.75])}e0f"]
            if self.scope.ids:
                leaves.append(self.fill_in(random.choice(["real[@]", "real[@ * # + #]"])))
            small = Node("(float)$", self.integer(random.choice(["char", "uchar", "short"]), 0))
            return Node("($)", random.choice([*filter(None, leaves), small]), simpler=["1.0f"])
        form = random.choice(["($ + $)", "($ - $)", "($ * $)", "(-$)", "fabs($)", "floor($)"])
        operands = [self.real(random.randrange(depth)) for _ in range(form.count("$"))]
        if random.random() < 0.15:
            return Node("($ ? $ : 0.25f)", self.condition(0), operands[0], simpler=operands)
        return Node(form, *operands, simpler=["1.0f", *operands])

    def vector(self, type, depth=2):
        random, count, element = self.random, VECTORS[type], element_of(type)
        plain = [f"(({type})(1))"]
        choice = random.random()
        if depth == 0 or choice < 0.2:
            if (name := self._variable(type)) and random.random() < 0.7:
                return name
            if type == "uint4" and self.scope.ids and random.random() < 0.5:
                return Node(self.fill_in("vload4(@, in + #)"), simpler=plain)
            parts = [self.of_type(element, 0) for _ in range(random.choice([1, count]))]
            return Node(f"(({type})({', '.join('$' * len(parts))}))", *parts, simpler=plain)
        if choice < 0.4:
            source = random.choice([name for name in VECTORS if element_of(name) == element])
            lanes = "".join(str(random.randrange(VECTORS[source])) for _ in range(count))
            return Node(f"($.s{lanes})", self.vector(source, depth - 1), simpler=plain)
        if choice < 0.55 and type in _VECTOR_CASTS:
            form, source = random.choice(_VECTOR_CASTS[type])
            return Node(form, self.of_type(source, depth - 1), simpler=plain)
        forms = ["($ + $)", "($ - $)", "($ * $)", "($ < $ ? $ : $)"]
        if element != "float":
            forms += ["($ ^ $)", "($ << $)", "($ >> $)", "min($, $)", f"as_{type}($ > $)"]
        form = random.choice(forms)
        operands = [self.vector(type, random.randrange(depth)) for _ in range(form.count("$"))]
        return Node(form, *operands, simpler=[*plain, *operands])


_VECTOR_CASTS = {
    "uint2": [("as_uint2($)", "ulong"), ("($.hi)", "uint4")],
    "uint4": [("as_uint4($)", "ushort8"), ("convert_uint4($)", "uchar4")],
    "uchar4": [("as_uchar4($)", "uint"), ("convert_uchar4($)", "uint4")],
    "ushort8": [("as_ushort8($)", "uint4")],
    "float4": [("convert_float4($)", "uchar4")],
}
