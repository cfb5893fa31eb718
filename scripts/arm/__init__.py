"""Tests the aarch64 build on another machine, under QEMU."""
