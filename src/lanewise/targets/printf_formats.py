"""The syntax of a conversion in a format of OpenCL C's printf."""

import re

CONVERSION = re.compile(
    r"%(?P<flags>[-+ #0]*)(?P<width>\d{0,6})(?:\.(?P<precision>\d{0,6}))?(?:v(?P<count>\d+))?"
    r"(?P<length>hh|hl|h|ll|l|z|t|j)?(?P<letter>[diouxXfFeEgGaAcsp%])"
)
