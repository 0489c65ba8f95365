//! Gridwave's wgpu driver.
