"""Plans convolutions and matrix products: tiles, packed weights, epilogues, and a module for each kernel."""
