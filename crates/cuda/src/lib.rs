//! Gridwave's CUDA driver.
