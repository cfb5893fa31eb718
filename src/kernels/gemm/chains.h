// How many float32 terms may be added one after another. Each addition is off by at most 2^-24 of the terms'
// magnitudes, so this many, and a sum of a hundred such sums, stay within the 1e-4 that is promised.
#pragma once

enum { LONGEST_CHAIN = 1536 };
