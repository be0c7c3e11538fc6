//! `tickrv completions` and `tickrv man`, both made from the declarations that parse the command line.

use std::io::{self, Write};
use std::process::ExitCode;

use clap::{Command, Subcommand};
use clap_mangen::roff::{Roff, roman};
use tickrv_diagnostic::Result;

use crate::files;
use crate::tools::Tool;

/// Print a script that lets a shell complete tickrv's command lines
#[derive(clap::Args)]
pub struct Completions {
    shell: clap_complete::Shell,
}

/// Print the manual page; read it with `tickrv man | man -l -`
#[derive(clap::Args)]
pub struct Man {}

const STATUSES: [(&str, &str); 6] = [
    ("The guest's", "It exited. A code that is not zero never becomes 0."),
    ("1", "A check or a test failed, or one of the GNU-style tools met an error."),
    ("2", "Bad usage or bad input."),
    ("124", "The cycle limit was reached."),
    ("125", "The guest cannot go on: a trap with no handler, or a hang."),
    ("130", "Ctrl-C. The report is still written."),
];

impl Completions {
    pub fn print(self, mut tickrv: Command) -> Result<ExitCode> {
        let mut script = Vec::new();
        clap_complete::generate(self.shell, &mut tickrv, "tickrv", &mut script);
        files::print(&script).map(|()| ExitCode::SUCCESS)
    }
}

impl Man {
    pub fn print(self, tickrv: Command) -> Result<ExitCode> {
        let mut page = Vec::new();
        write_page(tickrv, &mut page).expect("writing to memory cannot fail");
        files::print(&page).map(|()| ExitCode::SUCCESS)
    }
}

/// One page holds every subcommand, so that there is one file to install and to search.
fn write_page(tickrv: Command, page: &mut Vec<u8>) -> io::Result<()> {
    let mut tickrv = tickrv.disable_help_subcommand(true);
    tickrv.build();
    let man = clap_mangen::Man::new(tickrv.clone());
    man.render_title(page)?;
    man.render_name_section(page)?;
    man.render_synopsis_section(page)?;
    man.render_options_section(page)?;
    tickrv.get_subcommands().try_for_each(|command| write_command(command, page))?;
    let mut roff = Roff::new();
    roff.control("SH", ["EXIT STATUS"]);
    for (status, meaning) in STATUSES {
        roff.control("TP", []).text([roman(status)]).text([roman(meaning)]);
    }
    roff.to_writer(page)
}

fn write_command(command: &Command, page: &mut Vec<u8>) -> io::Result<()> {
    let mut roff = Roff::new();
    roff.control("SH", [command.get_bin_name().unwrap_or_default().to_uppercase().as_str()]);
    if Tool::has_subcommand(command.get_name()) {
        // These parse their own flags, and lay out their own help.
        let help = command.clone().render_help().to_string();
        return roff.control("nf", []).text([roman(help.trim_end())]).control("fi", []).to_writer(page);
    }
    roff.text([roman(command.get_about().map(ToString::to_string).unwrap_or_default())]).to_writer(page)?;
    let (man, mut sections) = (clap_mangen::Man::new(command.clone()), Vec::new());
    man.render_synopsis_section(&mut sections)?;
    man.render_options_section(&mut sections)?;
    page.write_all(String::from_utf8_lossy(&sections).replace("\n.SH ", "\n.SS ").as_bytes())?;
    command.get_subcommands().try_for_each(|command| write_command(command, page))
}
