"""TOSA 1.0: its operators, and the FlatBuffer that holds them. `export/tosa` translates layers into these."""
