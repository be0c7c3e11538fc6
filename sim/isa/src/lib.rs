//! The instruction description language and the standard RV32 descriptions.
