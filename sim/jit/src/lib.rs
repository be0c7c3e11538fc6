//! Translation of hot guest code to host code with Cranelift.
