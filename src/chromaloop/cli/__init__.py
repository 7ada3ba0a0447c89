"""The command line. Each command is a module that parses its options, calls one public function and prints.

A command's parameters have the same names as that function's arguments. This lets its first statement pass them all on
with `**locals()`, and lets a message that names an argument show the flag instead. The function is reached as
`chromaloop.NAME`, which imports it on first use, so that `--help` stays fast.
"""
