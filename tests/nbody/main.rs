//! The main job, end to end: `tickrv model`, `tickrv nbody`, and the same image made by GNU's tools.

mod check;
mod models;
mod recipe;
