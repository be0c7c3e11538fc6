//! Markdown tables that print a row at a time, and the formats of their cells.

use std::time::Duration;

use crate::measure::Best;

const NAME_WIDTH: usize = 22;

/// It prints nothing until it has a row.
pub struct Table {
    title: &'static str,
    columns: &'static [&'static str],
    started: bool,
}

impl Table {
    pub fn new(title: &'static str, columns: &'static [&'static str]) -> Self {
        Self { title, columns, started: false }
    }

    pub fn row(&mut self, name: &str, cells: &[String]) {
        assert_eq!(cells.len(), self.columns.len());
        if !std::mem::replace(&mut self.started, true) {
            println!("\n### {}\n", self.title);
            self.line("", self.columns.iter().map(|&column| column.to_owned()));
            self.line(&"-".repeat(NAME_WIDTH), self.columns.iter().map(|column| "-".repeat(column.len() - 1) + ":"));
        }
        self.line(name, cells.iter().cloned());
    }

    /// A row that has only its last cells.
    pub fn summary(&mut self, name: &str, cells: &[String]) {
        self.row(name, &[&vec![String::new(); self.columns.len() - cells.len()], cells].concat());
    }

    fn line(&self, name: &str, cells: impl Iterator<Item = String>) {
        let cells: String =
            cells.zip(self.columns).map(|(cell, column)| format!(" {cell:>0$} |", column.len())).collect();
        println!("| {name:NAME_WIDTH$} |{cells}");
    }
}

pub fn milliseconds(time: Duration) -> String {
    format!("{:.1}", time.as_secs_f64() * 1e3)
}

pub fn millions(count: u64) -> String {
    format!("{:.1}", count as f64 / 1e6)
}

pub fn ratio(value: f64) -> String {
    format!("{value:.2}x")
}

/// The geometric mean as a cell, which is empty if there are no values.
pub fn geomean(values: impl Iterator<Item = f64>) -> String {
    let logarithms: Vec<f64> = values.map(f64::ln).collect();
    if logarithms.is_empty() {
        return String::new();
    }
    ratio((logarithms.iter().sum::<f64>() / logarithms.len() as f64).exp())
}

pub const TIME_AND_MEMORY_COLUMNS: &[&str] = &["M instr.", "tickrv ms", "CPU ms", "peak MB", "QEMU ms", "speed / QEMU"];

/// A row under [`TIME_AND_MEMORY_COLUMNS`].
pub fn time_and_memory_cells(instructions: u64, ours: &Best, qemu: &Best) -> [String; 6] {
    [
        millions(instructions),
        milliseconds(ours.usage.wall),
        milliseconds(ours.usage.cpu),
        millions(ours.usage.peak_bytes),
        milliseconds(qemu.usage.wall),
        ratio(ours.speed_against(qemu)),
    ]
}
