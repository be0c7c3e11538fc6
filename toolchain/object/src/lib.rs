//! Object conversion and FPGA memory images.
