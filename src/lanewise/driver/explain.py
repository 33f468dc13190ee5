"""A kernel's source, annotated with what the CPU's pipeline does with each line."""

from __future__ import annotations

from collections.abc import Iterator
from html import escape

from lanewise.driver.cpu import host_processor
from lanewise.driver.cpu_pipeline import lower
from lanewise.driver.guard import Compiling
from lanewise.driver.unit import Unit
from lanewise.ir.module import Module
from lanewise.simd.abi import Shape
from lanewise.simd.remarks import Line, Remarks

ANY_LAUNCH = Shape(small_objects=True, disjoint=True)
_GAP = 4  # a run of more lines than this without code is left out

_PAGE = """<!DOCTYPE html>
<html lang="en">
<meta charset="utf-8">
<title>{title}</title>
<style>
:root {{ color-scheme: light dark; font-family: system-ui, sans-serif; }}
table {{ border-collapse: collapse; width: 100%; }}
th {{ text-align: left; }}
td {{ border-top: 1px solid #8884; padding: 2px 8px; vertical-align: top; white-space: pre-wrap; }}
.number, .source, .ir {{ font-family: ui-monospace, monospace; font-size: 13px; }}
.number, .ir {{ color: #777; }}
.remarks {{ color: #b55a00; font-size: 14px; }}
</style>
{body}
</html>
"""


def explain(unit: Unit, kernel: str, shape: Shape = ANY_LAUNCH) -> Remarks:
    remarks = Remarks()
    with Compiling(unit.name):
        lower(unit.module, kernel, unit.options, shape, host_processor(), Module(), remarks)
    return remarks


def as_text(kernel: str, remarks: Remarks) -> str:
    output = [f"kernel {kernel}: {remarks.summary}"]
    for file in remarks.texts:
        output.append(f"{file}:")
        for number, text, line in _listing(remarks, file):
            output.append(f"{number:>5} | {text}".rstrip())
            output += [f"      |   ^ {remark}" for remark in line.remarks]
    return "\n".join(output) + "\n"


def as_html(title: str, kernels: dict[str, Remarks]) -> str:
    body = []
    for kernel, remarks in kernels.items():
        body.append(f"<h1>{escape(kernel)}</h1>\n<p>{escape(remarks.summary)}</p>")
        for file in remarks.texts:
            body.append(f"<table>\n<tr><th><th>{escape(file)}<th>Remarks<th>IR, before widening")
            for number, text, line in _listing(remarks, file):
                cells = number, text, "\n".join(line.remarks), "\n".join(line.operations)
                columns = zip(("number", "source", "remarks", "ir"), cells, strict=True)
                body.append("<tr>" + "".join(f'<td class="{k}">{escape(c)}' for k, c in columns))
            body.append("</table>")
    return _PAGE.format(title=escape(title), body="\n".join(body))


def _listing(remarks: Remarks, file: str) -> Iterator[tuple[str, str, Line]]:
    """The lines that gave code, and short runs between them."""
    source, nothing = remarks.texts[file].split("\n"), Line({}, [])
    numbers = sorted(number for name, number in remarks.lines if name == file)
    shown = numbers[0] - 1
    for number in numbers:
        if number - shown > _GAP + 1:
            yield "", "...", nothing
            shown = number - 1
        for each in range(shown + 1, number + 1):
            text = source[each - 1] if each <= len(source) else ""
            yield str(each), text, remarks.lines.get((file, each), nothing)
        shown = number
