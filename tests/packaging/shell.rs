//! Completions and the manual page, judged by bash and man.

use tickrv_testkit::sandbox;

#[test]
fn bash_completes_subcommands_options_and_their_values() {
    let sandbox = sandbox!();
    sandbox.write("tickrv.bash", sandbox.tickrv(["completions", "bash"]).assert_success().stdout());
    let complete = r#"source tickrv.bash; COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1))
        _tickrv tickrv "${COMP_WORDS[-1]}" "${COMP_WORDS[-2]}"; echo "${COMPREPLY[*]}""#;
    for (line, offered) in [("tickrv te", "test"), ("tickrv test --sh", "--shard"), ("tickrv run --engine j", "jit")] {
        let outcome = sandbox.command("bash").args(["-c", complete, "bash"]).args(line.split(' ')).succeed();
        outcome.assert_stdout(&format!("{offered}\n"));
    }
    for shell in ["zsh", "fish", "powershell", "elvish"] {
        sandbox.tickrv(["completions", shell]).assert_success().assert_stdout_has("save-baseline");
    }
}

#[test]
fn the_manual_page_has_every_subcommand_and_formats_without_warnings() {
    let sandbox = sandbox!();
    sandbox.write("tickrv.1", sandbox.tickrv(["man"]).assert_success().stdout());
    let groff = sandbox.command("groff").args(["-k", "-man", "-ww", "-Tutf8", "-P-cbou", "tickrv.1"]).succeed();
    assert_eq!(groff.stderr(), "");
    let (page, help) = (groff.stdout(), sandbox.tickrv(["--help"]).stdout());
    let commands = help.lines().skip_while(|line| *line != "Commands:").skip(1);
    let commands: Vec<&str> = commands.map_while(|line| line.split_whitespace().next()).collect();
    assert!(commands.len() > 8, "{help}");
    for command in commands.into_iter().filter(|command| *command != "help").chain(["model plummer"]) {
        assert!(page.contains(&format!("\nTICKRV {}\n", command.to_uppercase())), "{command}: {page}");
    }
    assert!(page.contains("Run only the I") && page.contains("EXIT STATUS"), "{page}");
}
