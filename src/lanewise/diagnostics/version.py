"""The version of lanewise, where every package can reach it."""

VERSION = "0.1.0"
