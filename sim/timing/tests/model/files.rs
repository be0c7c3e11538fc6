//! Mistakes in core files.

use tickrv_timing::Core;

/// The last line of `settings` is wrong, unless `lines_after` says otherwise.
#[track_caller]
fn refused(settings: &str, lines_after: usize, complaint: &str) {
    for line_end in ["\n", "\r\n"] {
        let text = format!("name = 'mine'\nisa = 'rv32im'\n{settings}\n").replace('\n', line_end);
        let error = Core::parse("mine.toml", &text).unwrap_err().to_string();
        let place = format!("mine.toml:{}: ", text.lines().count() - lines_after);
        assert!(error.starts_with(&place) && error.contains(complaint), "{error}");
    }
}

#[test]
fn unknown_names_are_refused() {
    refused("[hazards]\nload_use = 1", 0, "unknown field `load_use`");
    refused("[cycles]\nalu = 1\nmultiply = 3", 0, "mul, mulh");
    refused("[[unit]]\nclasses = [\n'div',\n'root']", 0, "unknown class `root`");
    refused("[[csr]]\ncycles = 2\noperations = ['set']", 0, "`read`, `write`, `clear`");
}

#[test]
fn numbers_out_of_range_are_refused() {
    refused("[cycles]\nload = 0", 0, "from 1 to 65535");
    refused("[cycles]\nload = 1.5", 0, "from 1 to 65535");
    refused("[fetch]\nqueue = 9", 0, "from 2 to 4");
    refused("[hazards]\nresult_delay = { load = -1 }", 0, "from 0 to 6");
    refused("[[csr]]\ncycles = 2\nnumbers = [0x1000]", 0, "from 0 to 4095");
    refused("[[csr]]\ncycles = 2\nranges = [[2, 1]]", 0, "the first and the last");
}

#[test]
fn settings_that_could_have_no_effect_are_refused() {
    refused("[fetch]\naligner = true", 0, "needs a `queue`");
    refused("[fetch]\nqueue = 2\nahead = true", 0, "no `queue`");
    refused("[fetch]\nqueue = 2\nhigh_half = 'kept'", 0, "no `queue`");
    refused("[fetch]\nhigh_half = 'refetched'\nkept_half_saves = 1", 0, "no effect");
    refused("[cycles]\nload = 'rs1'", 0, "not a formula");
    refused("[[unit]]\nclasses = ['load']", 0, "cannot run in a unit");
    refused("[[unit]]\nclasses = ['div']\n[[unit]]\nclasses = ['div']", 0, "another unit");
    refused("[[unit]]\nblocks = ['csr']", 1, "needs `classes`");
}

#[test]
fn a_mistake_in_a_formula_is_placed_on_its_own_line() {
    refused("[cycles]\ndiv = '''\nlet a = rs1;\nlet b = rs9;\na + b\n'''", 2, "rs9");
    refused("[cycles]\ndiv = '3 +'", 0, "expected");
}

#[test]
fn the_isa_is_checked() {
    let error = Core::parse("mine.toml", "name = 'mine'\nisa = 'rv64gc'").unwrap_err().to_string();
    assert!(error.starts_with("mine.toml:2: ") && error.contains("rv32i"), "{error}");
}
