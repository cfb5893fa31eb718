"""The translations of TFLite's operators into layers, by family."""
