//! Gridwave's CPU backend.
