//! The steps of a firmware build.
