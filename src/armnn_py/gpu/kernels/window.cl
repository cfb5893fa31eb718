// A window that slides along one axis: output o reads the inputs o * stride + tap * dilation - before, for each tap
// below `size`.
typedef struct {
    int inputs, outputs, size, stride, dilation, before, after;
} Window;
