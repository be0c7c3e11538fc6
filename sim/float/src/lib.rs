//! IEEE 754 binary32 arithmetic with RISC-V's flags and NaNs.
