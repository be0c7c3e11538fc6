//! Machine files: memory map, devices and reset state.
