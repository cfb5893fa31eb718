"""What all products share: the register tiles, and constant weights packed for them."""
