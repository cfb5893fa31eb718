"""The translation of each operator, by family. `registry` says how a function declares what it takes."""
