//! Particle models: reading, generating, packing and reference sums.
