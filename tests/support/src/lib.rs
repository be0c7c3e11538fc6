//! What tickrv's end-to-end tests and benchmarks share.
