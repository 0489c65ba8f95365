// The plain deposit with a B-spline of ORDER cells on RANK axes: one thread for each particle, and
// one atomic add for each cell. The grid is periodic, and spans the unit cube.

extern "C" __global__ void deposit(const float* points, const float* weights, float* grid,
                                   int count, int side) {
    const int particle = blockIdx.x * blockDim.x + threadIdx.x;
    if (particle >= count) return;
    int cells[3][ORDER];
    float shares[3][4];
    for (int axis = 0; axis < RANK; ++axis) {
        const float start = points[(size_t)axis * count + particle] * side - (ORDER - 1) * 0.5f;
        const int first = floorf(start);
        const float t = start - first, u = 1.0f - t;
        float* const w = shares[axis];
        if (ORDER == 1) w[0] = 1.0f;
        if (ORDER == 2) w[0] = u, w[1] = t;
        if (ORDER == 3) w[0] = 0.5f * u * u, w[1] = 0.5f + t * u, w[2] = 0.5f * t * t;
        if (ORDER == 4) {
            w[0] = u * u * u * (1.0f / 6), w[3] = t * t * t * (1.0f / 6);
            w[1] = 2.0f / 3 - t * t + 3 * w[3], w[2] = 2.0f / 3 - u * u + 3 * w[0];
        }
        for (int tap = 0; tap < ORDER; ++tap) {
            const int cell = first + tap;
            cells[axis][tap] = cell < 0 ? cell + side : cell >= side ? cell - side : cell;
        }
    }
    const float weight = weights[particle];
    for (int i = 0; i < ORDER; ++i) {
        for (int j = 0; j < ORDER; ++j) {
            const int row = cells[0][i] * side + cells[1][j];
            const float share = weight * shares[0][i] * shares[1][j];
            if (RANK == 2) atomicAdd(grid + row, share);
            for (int k = 0; RANK == 3 && k < ORDER; ++k)
                atomicAdd(grid + row * side + cells[2][k], share * shares[2][k]);
        }
    }
}
