from html.parser import HTMLParser

import numpy as np

import lanewise
from lanewise.cli import execute

SOURCE = """kernel void k(global const float *a, global const int *at, global float *out, int n) {
    local float tile[64];
    int i = get_global_id(0), l = get_local_id(0);
    tile[l] = a[2 * i];  // <script>alert("&")</script>
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int k = 0; k < n; k++)
        if (tile[63 - l] > a[k])
            out[at[i]] = k;
}
"""


def remarks_by_line(text):
    found = {}
    for line in text.splitlines()[2:]:
        number, _, rest = line.partition("|")
        if number.strip():
            remarks = found[int(number)] = []
        else:
            remarks.append(rest.removeprefix("   ^ "))
    return found


def test_remarks_of_the_latest_launch():
    kernel = lanewise.compile(SOURCE, "-fsimd-width=8").k
    kernel(64, 64, np.ones(128, "f4"), np.zeros(64, "i4"), np.ones(1, "f4"), 1)
    text = kernel.explain()
    remarks = remarks_by_line(text)
    assert text.startswith("kernel k: 8 work-items at a time, along dimension 0")
    assert remarks[4] == ["strided (8 bytes, shuffled) read, bounds check", "contiguous write"]
    assert remarks[5][0].startswith("barrier")
    assert "uniform loop exit" in remarks[6]
    assert {"uniform read, bounds check", "divergent branch"} <= set(remarks[7])
    assert remarks[8] == ["contiguous read, bounds check", "scattered write, bounds check"]


def test_page_keeps_the_source_as_text(tmp_path):
    class Page(HTMLParser):
        tags, text = frozenset(), ""

        def handle_starttag(self, tag, attrs):
            self.tags |= {tag}

        def handle_data(self, data):
            self.text += data

    (source := tmp_path / "<b>.cl").write_text(SOURCE)
    output = tmp_path / "k.html"
    flags = ["--local", "64", "-fsimd-width=4", "--html", "-o", str(output)]
    assert execute(["explain", str(source), *flags]) == 0
    page = Page()
    page.feed(output.read_text())
    assert not page.tags & {"script", "b"}
    assert "divergent branch" in page.text
    assert "fcmp ogt" in page.text
    assert SOURCE.splitlines()[3] in page.text
