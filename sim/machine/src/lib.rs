//! The simulated hart, its memory and devices, and the interpreter.
