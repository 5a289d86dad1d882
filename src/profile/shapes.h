// Works out how much larger the TPU's tiles make an array, from its shape as HLO writes it.
#pragma once

// Adds the size of a shape, or of a tuple of shapes, to `bytes`, and its size in tiles to `padded_bytes`. An array
// without a tiled layout adds to neither.
void shapes_measure(const char *shape, double *bytes, double *padded_bytes);
