"""An inference runtime for .tflite, .onnx and .armnn models."""
