#include "recurrent/cells.h"

#include "reduction/rows.h"

#if defined(ANN_Q8)
#define vf_fma(a, b, c) ((a) * (b) + (c))  // the same bits with and without fused multiply-adds
#endif
#include "simd/functions.h"

#define EACH_UNIT(args) for (ptrdiff_t at = 0, units = (args)->units; at < units; at += LANES)

// A vector of a row that is not scratch.
ANN_INLINE vf read_within(const float *row, ptrdiff_t at, ptrdiff_t units) {
    return at + LANES <= units ? vf_load(row + at) : vf_load_n(row + at, units - at);
}

ANN_INLINE vf within(vf x, float bound) { return vf_clamp(x, vf_set(-bound), vf_set(bound)); }

#if defined(ANN_Q8)
// What a 16-bit integer with this step would hold.
ANN_INLINE vf held(vf x, float step) {
    return vf_round_small(vf_clamp(x * (1 / step), vf_set(INT16_MIN), vf_set(INT16_MAX))) * step;
}

ANN_INLINE void apply_activation(const cell_args *args, int which, const float *in, float *out) {
    EACH_UNIT(args) {
        const vf x = vf_load(in + at);
        vf_store(out + at, held(which == 0 ? vf_sigmoid(x) : vf_tanh(x), 0x1p-15f));
    }
}

ANN_INLINE void add_shares(const cell_args *args, lstm_gate gate, const float *given, const float *recalled,
                           float *total) {
    EACH_UNIT(args) {
        const vf steps = read_within(given, at, units) + vf_load(recalled + at);
        vf_store(total + at, vf_clamp(steps, vf_set(INT16_MIN), vf_set(INT16_MAX)) * args->gate_scales[gate]);
    }
}
#else
#define held(x, step) (x)

ANN_INLINE void apply_activation(const cell_args *args, int which, const float *in, float *out) {
    const bool clips = which < 2 && args->gate_clip < INFINITY;
    if (clips) EACH_UNIT(args) vf_store(out + at, within(vf_load(in + at), args->gate_clip));
    ANN_NAME(activate)(&args->activations[which], clips ? out : in, out, ann_divide_up(args->units, LANES) * LANES);
}

#define add_shares(args, gate, given, recalled, total) \
    EACH_UNIT(args) vf_store((total) + at, read_within(given, at, units) + vf_load((recalled) + at))

void ANN_SHARED(plain_gate)(const cell_args *args, const float *given, const float *recalled, float *gate) {
    add_shares(args, 0, given, recalled, gate);
    apply_activation(args, 0, gate, gate);
}

void ANN_SHARED(apply_gate)(const cell_args *args, float *target, const float *factors) {
    EACH_UNIT(args) vf_store(target + at, vf_load(target + at) * vf_load(factors + at));
}

void ANN_SHARED(gru_update)(const cell_args *args, const float *given, float *recalled, const float *update,
                            float *hidden) {
    add_shares(args, 0, given, recalled, recalled);
    apply_activation(args, 1, recalled, recalled);
    EACH_UNIT(args) {
        const vf kept = vf_load(update + at);
        vf_store(hidden + at, (1 - kept) * vf_load(recalled + at) + kept * vf_load(hidden + at));
    }
}
#endif

static void normalize_gate(const cell_args *args, float *total, const float *norms, const float *biases) {
    const float count = (float)args->units, mean = (float)(row_sum(total, args->units) / count);
    const float variance = (float)(squares_about(mean, total, args->units) / count);
    const float scale = 1 / sqrtf(variance == 0 ? 1e-8f : variance);
    EACH_UNIT(args) {
        const vf x = (vf_load(total + at) - mean) * scale;
        vf_store(total + at, held(x * read_within(norms, at, units) + read_within(biases, at, units), 0x1p-12f));
    }
}

ANN_INLINE void open_gate(const cell_args *args, const ann_task *task, lstm_gate gate, const float *given,
                          const float *recalled, const float *cell, float *total) {
    const ptrdiff_t place = args->places[gate];
    const float *peepholes = ann_address(task, args->peepholes), *norms = ann_address(task, args->norms);
    add_shares(args, gate, given + place, recalled + place, total);
    if (peepholes && gate != GATE_CELL) {
        EACH_UNIT(args) {
            const vf glimpse = read_within(peepholes + place, at, units) * vf_load(cell + at);
            vf_store(total + at, held(vf_load(total + at) + glimpse, args->gate_scales[gate]));
        }
    }
    if (norms) normalize_gate(args, total, norms + place, (const float *)ann_address(task, args->norm_biases) + place);
    apply_activation(args, gate == GATE_CELL, total, total);
}

void lstm_step(const cell_args *args, const ann_task *task, const float *given, const float *recalled, float *cell,
               float *hidden, float *work) {
    const ptrdiff_t room = ann_divide_up(args->units, ROW_BLOCK) * ROW_BLOCK;
    float *input = work, *output = input + room, *forget = output + room, *candidate = forget + room;
    const lstm_coupling coupling = args->coupling;
    if (coupling != COUPLING_INPUT_FROM_FORGET) open_gate(args, task, GATE_INPUT, given, recalled, cell, input);
    if (coupling != COUPLING_FORGET_FROM_INPUT) open_gate(args, task, GATE_FORGET, given, recalled, cell, forget);
    open_gate(args, task, GATE_CELL, given, recalled, cell, candidate);
    EACH_UNIT(args) {
        const vf admitted = coupling == COUPLING_INPUT_FROM_FORGET ? 1 - vf_load(forget + at) : vf_load(input + at);
        const vf kept = coupling == COUPLING_FORGET_FROM_INPUT ? 1 - admitted : vf_load(forget + at);
        const vf state = held(kept * vf_load(cell + at), args->cell_scale) + admitted * vf_load(candidate + at);
        vf_store(cell + at, held(within(state, args->cell_clip), args->cell_scale));
    }
    open_gate(args, task, GATE_OUTPUT, given, recalled, cell, output);
    apply_activation(args, 2, cell, hidden);
    EACH_UNIT(args) vf_store(hidden + at, vf_load(hidden + at) * vf_load(output + at));
}
