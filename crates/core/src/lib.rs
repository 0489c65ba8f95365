//! FFTs, NUFFTs and scatters on CPU, CUDA and wgpu.
