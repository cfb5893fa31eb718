// What planning needs to know of detect.c.
#pragma once

enum { DETECTION_SCRATCH_BYTES = 64 };  // for each item
