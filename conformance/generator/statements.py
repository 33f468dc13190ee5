"""Random statements that end, do not race, and keep every barrier in uniform control flow."""

from itertools import count
from typing import NamedTuple

from generator.expressions import BITS, INTEGERS, VECTORS, Expressions
from generator.tree import Node, sequence, statement

ROW = 8
"""Each work-item owns this many elements of `rows`, and of the local array `mine`."""

ATOMICS = ["atomic_add", "atomic_xor", "atomic_or", "atomic_max", "atomic_min"]
"""Each has four of `sums`, so the order of updates does not show. One more is for `AT`."""


class Context(NamedTuple):
    depth: int
    together: bool  # the whole group is here, and may meet at a barrier
    jumps: tuple = ()  # the statements that may leave from here

    def inside(self, together, *jumps):
        """Part of a group must not jump past a barrier that the others reach."""
        kept = self.jumps if together == self.together else ()
        return Context(self.depth - 1, together, (*kept, *jumps))

    def in_loop(self, together):
        inner = self.inside(together)
        kept = [jump for jump in inner.jumps if jump not in ("break;", "continue;")]
        return inner._replace(jumps=(*kept, "break;", "continue;"))


class Statements:
    def __init__(self, random, scope, helpers, in_kernel):
        self.random = random
        self.scope = scope
        self.helpers = helpers
        self.values = Expressions(random, scope)
        self.numbers = count()
        self.pitch = random.randint(1, 9)
        type = random.choice(["uchar", "ushort", "uint", "ulong"])
        owner = random.choice(["id", "id", "uid", "(size_t)id", "(total - 1 - id)"])
        self.lattice = f"((global {type} *)(flags + 8 * total))[{owner} * {self.pitch} + {{}}]"
        simple = {self.assign: 8, self.observe: 4, self.aggregate: 2, self.call: 1}
        simple |= {self.point: 1, self.pointer_arithmetic: 1}
        if in_kernel:
            simple |= {self.atomic: 1, self.store: 2, self.record: 2, self.probe: 1}
            simple[self.strided] = 3
        compound = {self.branch: 4, self.loop: 4, self.switch: 1, self.skip: 1, self.tangle: 1}
        # Each program leaves some kinds out, and so has more of the others.
        self.simple, self.compound = (
            {kind: weight for kind, weight in kinds.items() if weight > 3 or random.random() < 0.7}
            for kinds in (simple, compound)
        )

    def block(self, context, length=None):
        length = length or self.random.randint(1, 3)
        return sequence([self.any(context) for _ in range(length)])

    def any(self, context):
        kinds = dict(self.simple)
        if context.depth > 0:
            kinds |= self.compound
        if context.jumps:
            kinds[self.jump] = 4
        if context.together:
            kinds |= {self.exchange: 5, self.assign_uniform: 1, self.local_atomic: 1}
        return self.random.choices(list(kinds), list(kinds.values()))[0](context)

    def _stays_together(self, context):
        return context.together and self.random.random() < 0.5

    def _test(self, together):
        """Conditions are uniform where they must be, and now and then elsewhere."""
        return self.values.condition(1, together or self.random.random() < 0.2)

    # Simple statements

    def assign(self, context):
        random, values = self.random, self.values
        name, type = random.choice(list(self.scope.variables.items()))
        if type in ("float", "float4"):
            return statement(f"{name} = TAME($);", values.of_type(type))
        if type in VECTORS:
            if random.random() < 0.3:
                lane = random.randrange(VECTORS[type])
                return statement(f"{name}.s{lane} = $;", values.integer("uint"))
            return statement(f"{name} = $;", values.vector(type))
        operator = random.choice(["=", "=", "^=", "|="])
        return statement(f"$ {operator} $;", values.place(), values.integer(type))

    def assign_uniform(self, context):
        name = self.random.choice(["u0", "u1"])
        return statement(f"{name} = $;", self.values.integer("uint", 2, uniform=True))

    def observe(self, context):
        value = self.values.integer(self.random.choice(INTEGERS))
        if self.random.random() < 0.1:
            value = Node("steps[$]", self.values.index(6))
        return statement("h = h * 31 + (uint)$;", value)

    def aggregate(self, context):
        values = self.values
        word, index = values.integer("uint", 1), values.index(2)
        return self.random.choice(
            [
                statement("s = pair[$];", index),
                statement("pair[$] = s;", index),
                statement("pair[$].c[$] = $;", index, values.index(3), word),
                statement("s = (Record){.b = $, .c = {1, 2}};", word),
                statement("s = renew(s, $);", word),
                statement("pun.bytes[$] = $;", values.index(8), word),
                statement("pun.both = $;", values.vector("uint2", 1)),
                statement("h += pun.halves[$];", values.index(4)),
            ]
        )

    def point(self, context):
        """`p` is generic and `q` is private. Each always points to a uint of this work-item."""
        random, values = self.random, self.values
        pointer = random.choice("ppq")
        targets = ["&h", "&s.b", "&pair[1].b"]
        targets += [f"&{name}" for name, type in self.scope.variables.items() if type == "uint"]
        targets += [
            Node(f"&{name}[$]", values.index(length))
            for name, length in self.scope.arrays.items()
            if pointer == "p" or name not in ("row", "own")
        ] * 2
        cast = "(uint *)" if pointer == "p" else ""
        sides = [random.choice(targets) for _ in range(2)]
        if random.random() < 0.5:
            return statement(f"{pointer} = $;", sides[0])
        return statement(f"{pointer} = $ ? {cast}$ : {cast}$;", values.condition(), *sides)

    def pointer_arithmetic(self, context):
        index = self.values.index(2)
        forms = [
            "{ uint *both[2] = {p, q}; *both[$] += 3; }",
            "{ uint *both[2] = {q, &h}; p = both[$]; }",
            "h += p == &a[$];",
            "*(uint *)((uintptr_t)p + 0 * (ulong)($)) ^= 5;",
            "for (uint *at = a + $; at < a + 2; at++) h += *at + (at - a);",
            "h += $ + (to_private(p) ? *to_private(p) : to_local(p) ? *to_local(p) : *p);",
            "{ Big big = {{h, 2}}; big.words[$] = 9; h = weigh(big, h); h += big.words[1]; }",
            "__builtin_memcpy(&pair[$].c[0], &pun, 6);",
        ]
        return statement(self.random.choice(forms), index)

    def record(self, context):
        """Each work-item owns one element of `cells`, and reads any of `in` as a Record."""
        random, values = self.random, self.values
        word = values.integer("uint", 1)
        return random.choice(
            [
                statement("cells[id].record = s;"),
                statement("s = cells[id].record;"),
                statement(
                    values.fill_in("pair[$] = ((global const Record *)in)[@];"), values.index(2)
                ),
                statement("cells[id].record.b += $;\ncells[id].record.c[2] = h;", word),
                statement("cells[id].four = $;", values.vector("uint4")),
                statement("cells[id].four.wy += $;", values.vector("uint2", 1)),
                statement("cells[id].pixel = $;", values.vector("uchar4")),
                statement("cells[id].precise = cells[id].precise * 0.5 + $;", word),
                statement(
                    "vstore3($, id, (global uint *)(cells + total));", values.vector("uint3")
                ),
                statement("((global uchar4 *)flags)[total + id] = $;", values.vector("uchar4")),
            ]
        )

    def strided(self, context):
        """Each work-item owns `pitch` numbers, of one size in the whole program."""
        random, parts = self.random, []
        for _ in range(random.randint(1, 4)):
            place = self.lattice.format(random.randrange(self.pitch))
            if random.random() < 0.3:
                parts.append(statement(f"h = h * 3 + {place};"))
            else:
                parts.append(statement(f"{place} = $;", self.values.integer("uint", 0)))
        return Node("$", sequence(parts), simpler=[""])

    def probe(self, context):
        """A read that may be out of bounds. See `AT` in the prelude."""
        random, values = self.random, self.values
        array = random.choice(["few, n", "few, n", "table, 8", "a, LENGTH(a)", "in, 4096"])
        counter = random.choice([*self.scope.counters, "1"])
        patterns = ["@", "@ % 8", "(@ & #) + #", "@ / # - 1", "min((int)@, #)", "@ * # * #"]
        patterns += [
            counter,
            f"{counter} + #",
            f"@ - {counter}",
            f"n - {counter}",
            "(uchar)(@ * #)",
        ]
        index = random.choice(
            [values.fill_in(random.choice(patterns)), Node("$ % 9", values.integer("uint", 1))]
        )
        return statement(f"atomic_xor(&sums[4], AT({array}, $));", index)

    def call(self, context):
        if not self.helpers:
            return self.observe(context)
        arguments = self.values.integer("uint", 1), self.values.integer("int", 1)
        name = self.random.choice(self.helpers)
        return statement(f"{{ uint got = {name}($, $, s, p); h ^= got; }}", *arguments)

    def atomic(self, context):
        random, values = self.random, self.values
        value, which = values.integer("uint", 1), random.randrange(len(ATOMICS))
        return random.choice(
            [
                statement(f"{ATOMICS[which]}(&sums[{4 * which} + $], $);", values.index(4), value),
                statement("add_by_exchange(&sums[$], $);", values.index(4), value),
                statement(
                    f"{{ uint got = {ATOMICS[which]}(&row[$], $); h += got; }}",
                    values.index(ROW),
                    value,
                ),
            ]
        )

    def store(self, context):
        """`columns` has four planes of one element for each work-item, `flags` one of bytes."""
        random, value = self.random, self.values.integer("uint")
        forms = [
            f"columns[{random.randrange(2)} * total + id] {random.choice(['=', '+='])} $;",
            "columns[3 * total - 1 - id] += $;",
            "if (id < n) columns[3 * total + id] = $;",
            "flags[id] = $;",
            "vstore2((uint2)(h, $), 1, row);",
        ]
        return statement(random.choice(forms), value)

    def exchange(self, context):
        random, values = self.random, self.values
        source = random.choice(
            [
                Node("$ % size", values.integer("uint", 1)),
                *("size - 1 - lid", "(lid + 1) % size", "0", "lid / 2", "max(lid - 2, 0)"),
            ]
        )
        forms = [
            "shared[lid] = $;\nBARRIER;\n{ uint got = shared[$]; h += got; }\nBARRIER;",
            "{ uint got = pass_round(shared, lid, $, $); h ^= got; }",
            "shared[lid] = $;\nBARRIER;\nfor (uint step = 64; step > 0; step >>= 1) {\n"
            "if (lid < step && lid + step < size) shared[lid] += shared[lid + step];\nBARRIER;\n}\n"
            "{ uint got = shared[$]; h += got; }\nBARRIER;",
        ]
        form = random.choices(forms, [4, 2, 1])[0]
        return statement(form, values.integer("uint", 1), source, simpler=["BARRIER;\n"])

    def local_atomic(self, context):
        values = self.values
        return statement(
            "shared[lid] = lid;\nBARRIER;\n"
            f"if ($) {self.random.choice(ATOMICS)}(&shared[$ % size], $);\n"
            "BARRIER;\nh += shared[lid];",
            values.condition(),
            values.integer("uint", 1),
            values.integer("uint", 1),
        )

    def jump(self, context):
        jump = self.random.choice(context.jumps)
        return statement(f"if ($) {jump}", self._test(context.together))

    # Compound statements

    def branch(self, context):
        together = self._stays_together(context)
        sides = [self.block(context.inside(together)) for _ in range(self.random.randint(1, 2))]
        form = "if ($) {\n$}" + " else {\n$}" * (len(sides) - 1)
        return statement(form, self._test(together), *sides, simpler=sides)

    def loop(self, context):
        random, values = self.random, self.values
        together, i = self._stays_together(context), f"i{next(self.numbers)}"
        uniform = together or random.random() < 0.4
        bound = random.choice(
            [
                str(random.randint(1, 5)),
                Node("(int)($ % 6)", values.integer("uint", 1, uniform), simpler=["2"]),
            ]
        )
        self.scope.counters.append(i)
        if together:
            self.scope.uniform.append(i)
        body = self.block(context.in_loop(together))
        self.scope.counters.pop()
        if together:
            self.scope.uniform.pop()
        forms = [
            *[f"for (int {i} = 0; {i} < $; {i}++) {{\n$}}"] * 3,
            f"for (int {i} = $; {i} > 0; {i} -= {random.randint(1, 2)}) {{\n$}}",
            f"for (uint {i} = 1; {i} <= $; {i} *= 2) {{\n$}}",
            f"{{\nint {i} = 0;\nwhile ({i}++ < $) {{\n$}}\n}}",
            f"{{\nint {i} = $;\ndo {{\n$}} while (--{i} > 0);\n}}",
            f"#pragma unroll\nfor (int {i} = 0; {i} < $; {i}++) {{\n$}}",
        ]
        if not together and self.scope.ids:
            forms.append(f"for (int {i} = x % 20; {i} < x % 20 + $; {i}++) {{\n$}}")
            forms.append(f"for (int {i} = id % 8 * 3; {i} <= id % 8 * 3 + 9 - $; {i} += 2) {{\n$}}")
            forms.append(f"for (int {i} = lid; {i} < 4 * $; {i} += size) {{\n$}}")
        return statement(random.choice(forms), bound, body)

    def switch(self, context):
        random, together = self.random, self._stays_together(context)
        inner = context.inside(together, "break;")
        labels = [f"case {number}" for number in random.sample(range(6), random.randint(1, 3))]
        labels.insert(random.randint(0, len(labels)), "default")
        cases = [
            statement(
                f"{label}:;\n${random.choice(['break;', 'break;', ''])}", self.block(inner, 1)
            )
            for label in labels
        ]
        selector = self.values.integer("uint", 1, together)
        return statement("switch ($ % 6) {\n$}", selector, sequence(cases))

    def skip(self, context):
        together, label = self._stays_together(context), f"past{next(self.numbers)}"
        body = self.block(context.inside(together, f"goto {label};"))
        return statement(f"if ($) goto {label};\n${label}:;", self._test(together), body)

    def tangle(self, context):
        """A loop with two ways in."""
        together, n = self._stays_together(context), next(self.numbers)
        first, second = (self.block(context.inside(together), 1) for _ in range(2))
        return statement(
            f"{{\nint k{n} = 0;\nif ($) goto second{n};\nfirst{n}:;\n$second{n}:;\n$"
            f"if (++k{n} < 4 && $) goto first{n};\n}}",
            self._test(together),
            first,
            second,
            self._test(together),
        )


def declare_variables(random, scope, values):
    """Declarations of the variables that statements use, which are added to the scope."""
    lines = ["uint h = seed;\n"]
    scope.variables["h"] = "uint"
    for i, type in enumerate(random.choices([*INTEGERS, "float", "float", *VECTORS], k=4)):
        lines.append(Node(f"{type} v{i} = $;\n", values.of_type(type, 0)))
        scope.variables[f"v{i}"] = type
    length = random.choice([2, 3, 4, 7])
    lines += [
        Node(f"uint a[{length}] = {{$, $}};\n", *[values.integer("uint", 0) for _ in range(2)]),
        "Record pair[2] = {s, {3, 4, {5}}};\nPun pun = {.whole = h * 0x100000005ul};\n",
        "private uint *q = &a[0];\n",
        f"const short steps[{length * 9}] = {{7, -3, 1000, 4, 5}};\n",
    ]
    if random.random() < 0.7:
        scope.arrays["a"] = length
    places = ["*p", "*q", "s.a", "s.b", "s.c[1]", "s.d", "pair[0].b", "pair[1].a", "pun.whole"]
    scope.places = random.sample([*places, "pun.words[0]", "pun.bytes[5]", "pun.both.y"], 5)
    return sequence(lines)


def observe_variables(scope):
    """Statements that fold every variable into `h`."""
    terms = ["a[0] + a[1] * 3", "s.a + s.b + s.c[1] + s.d", "pair[0].b + pair[1].c[2]", "*p"]
    terms.append("pun.words[0] ^ pun.words[1]")
    for name, type in scope.variables.items():
        if type in BITS:
            terms.append(f"{name} ^ (ulong){name} >> 32")
        elif type == "float":
            terms.append(f"as_uint(TAME({name}))")
        else:
            whole = f"as_uint4(TAME({name}))" if type == "float4" else name
            terms.append(" + ".join(f"{whole}.s{i} * {i + 2}u" for i in range(VECTORS[type])))
    return sequence([statement(f"h = h * 33 + (uint)({term});") for term in terms])
