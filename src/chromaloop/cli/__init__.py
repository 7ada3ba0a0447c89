"""One thin module per command: parse, call one public function, print.

A command's parameters are named as that function's arguments. So it passes them all on with `**locals()`, as its first
statement, and a message that names an argument can show its flag. `chromaloop.NAME` is imported only when it is used.
"""
