// The plain way to project SPH particles on a GPU: one thread for each particle, and one atomic add
// for each pixel whose centre it covers. The image is the density on a periodic unit square.

// The index is less than one side outside the image.
__device__ int wrapped(int index, int side) {
    return index < 0 ? index + side : index >= side ? index - side : index;
}

extern "C" __global__ void project(const float* x, const float* y, const float* smoothing,
                                   const float* masses, float* image, int count, int side,
                                   float support) {
    const int particle = blockIdx.x * blockDim.x + threadIdx.x;
    if (particle >= count) return;
    // Lengths are in pixels from here on.
    const float u = x[particle] * side, v = y[particle] * side;
    const float radius = support * smoothing[particle] * side;
    const float density = masses[particle] * side * side;
    if (radius < 0.5f) {
        atomicAdd(image + wrapped((int)u, side) * side + wrapped((int)v, side), density);
        return;
    }
    const float inverse = 1.0f / radius, peak = density * (7.0f / 3.14159265f) * inverse * inverse;
    const int last_row = floorf(u + radius - 0.5f), last_column = floorf(v + radius - 0.5f);
    for (int row = ceilf(u - radius - 0.5f); row <= last_row; ++row) {
        const float du = row + 0.5f - u;
        float* const line = image + wrapped(row, side) * side;
        for (int column = ceilf(v - radius - 0.5f); column <= last_column; ++column) {
            const float dv = column + 0.5f - v, q = sqrtf(du * du + dv * dv) * inverse;
            if (q >= 1.0f) continue;
            const float square = (1.0f - q) * (1.0f - q);
            atomicAdd(line + wrapped(column, side), peak * square * square * (1.0f + 4.0f * q));
        }
    }
}
