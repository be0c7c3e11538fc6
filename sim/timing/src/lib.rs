//! Core files and the pipeline model that they describe.
