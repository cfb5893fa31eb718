// What every kernel shares. LANES is the length of its vectors.

#define INLINE static inline __attribute__((always_inline))
#define UNROLL _Pragma("unroll")

#define JOIN_EXPANDED(first, second) first##second
#define JOIN(first, second) JOIN_EXPANDED(first, second)
// VECTOR(float) is float4 if LANES is 4, and VECTOR(vload) is vload4.
#define VECTOR(name) JOIN(name, LANES)

// Stores the first `count` lanes, or all if there are fewer.
#define STORE_LANES(type, values, at, count)                                \
    if ((count) >= LANES) {                                                 \
        VECTOR(vstore)(values, 0, at);                                      \
    } else {                                                                \
        type each[LANES];                                                   \
        VECTOR(vstore)(values, 0, each);                                    \
        for (int lane = 0; lane < (count); lane++) (at)[lane] = each[lane]; \
    }

// Work-items come in whole groups, so a launch has a few more than the `items` that every kernel is given.
#define ITEM_OR_RETURN(item)     \
    int item = get_global_id(0); \
    if (item >= items) return

// A work-item's number is its coordinates in mixed radix. This takes off the fastest one.
INLINE int next_digit(int *number, int radix) {
    const int rest = (uint)*number / (uint)radix, digit = *number - rest * radix;
    *number = rest;
    return digit;
}

INLINE int ceil_div(int total, int part) { return (uint)(total + part - 1) / (uint)part; }
