// What a recurrent cell does between its matrix products, for one sequence at one step.
//
// `given` is the input's share of the gates, and ends with its tensor. All other rows are scratch, with room for whole
// blocks of 16 floats. The q8 build is TFLite's integer LSTM: it computes in floats and rounds where that one does.
#pragma once

#include "elementwise/runs.h"

ANN_ENUM(cell_kind, {CELL_RNN, CELL_GRU, CELL_GRU_LINEAR_BEFORE_RESET, CELL_LSTM});

// The scratch of sequence.c holds these matrices, each a band of rows that are `pitch` bytes apart.
typedef enum { HIDDEN, CELL, INNER, RECALLED, STAGED, WORK, SCRATCH_MATRICES } scratch_matrix;

// In ONNX's order.
ANN_ENUM(lstm_gate, {GATE_INPUT, GATE_OUTPUT, GATE_FORGET, GATE_CELL, GATE_COUNT});

// Which of an LSTM's gates is one minus another.
ANN_ENUM(lstm_coupling, {COUPLING_NONE, COUPLING_INPUT_FROM_FORGET, COUPLING_FORGET_FROM_INPUT});

// The activations are those of the gates, of the candidate and of an LSTM's cell state; an RNN has just the first.
// `gate_clip` bounds what the first two are given.
//
// An LSTM's gate starts at its `places` entry in a row of gates and in the optional `peepholes`, `norms` and
// `norm_biases`. In q8 the products give each gate in steps of its `gate_scales` entry.
ANN_ARGUMENTS(cell_args, {
    ptrdiff_t units;
    activation_args activations[3];
    float gate_clip, cell_clip;
    int32_t coupling;
    ptrdiff_t places[4];
    ann_tensor peepholes, norms, norm_biases;
    float gate_scales[4], cell_scale;
});

#if defined(ANN_VARIANT)
// Updates `cell` and writes `hidden`. `work` holds a row of units for each gate.
#define lstm_step ANN_NAME(lstm_step)
void lstm_step(const cell_args *args, const ann_task *task, const float *given, const float *recalled, float *cell,
               float *hidden, float *work);

// The first activation of one gate's two shares: an RNN's new state, or a GRU's update or reset gate.
void ANN_SHARED(plain_gate)(const cell_args *args, const float *given, const float *recalled, float *gate);

// `target *= factors`
void ANN_SHARED(apply_gate)(const cell_args *args, float *target, const float *factors);

// Moves a GRU's state towards its candidate, whose shares these are. It overwrites `recalled`.
void ANN_SHARED(gru_update)(const cell_args *args, const float *given, float *recalled, const float *update,
                            float *hidden);
#endif
