"""From a network as it was read to one whose every layer has a backend."""
