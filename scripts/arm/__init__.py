"""Tests the Arm builds on another machine, under QEMU."""
