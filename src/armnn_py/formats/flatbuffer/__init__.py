"""FlatBuffers, in which TFLite and Arm NN files are written: declarative schemas, a checked reader and a writer."""
