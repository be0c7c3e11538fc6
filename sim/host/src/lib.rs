//! The guest's calls to the host: semihosting, newlib and HTIF.
