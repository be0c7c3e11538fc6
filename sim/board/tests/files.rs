use tickrv_board::{BUILTIN_NAMES, MachineFile, Quirks, Reset};

const RAM: &str = "[[memory]]\nname = \"ram\"\nbase = 0x1000\nsize = \"4 KiB\"\n";

#[test]
fn the_built_in_machines_load_under_their_names() {
    for name in BUILTIN_NAMES {
        assert_eq!(MachineFile::builtin(name).unwrap().name, *name);
    }
    assert_eq!(MachineFile::builtin("other"), None);
    assert_eq!(MachineFile::builtin("open").unwrap().memories[0].end(), 1 << 32);
    assert_eq!(
        MachineFile::builtin("fpga").unwrap().reset,
        Reset { pc: 0x80, sp: Some(16 << 20), fpu_on: true, device_tree: false }
    );
    assert_eq!(MachineFile::builtin("virt").unwrap().device_at(0x1000_0005).unwrap().kind, Some("uart16550"));
}

#[test]
fn one_memory_is_a_whole_machine() {
    let board = MachineFile::parse("boards/tiny.toml", RAM).unwrap();
    assert_eq!(board.name, "tiny");
    assert_eq!(board.reset, Reset { pc: 0x1000, sp: None, fpu_on: false, device_tree: false });
    assert_eq!(board.quirks, Quirks::default());
    assert!(board.memory_at(0x1fff).unwrap().writable);
    assert_eq!(board.memory_at(0x2000), None);
}

#[test]
fn wait_sets_the_ports_that_are_not_set_by_name() {
    let memory = &MachineFile::parse("f", &format!("{RAM}wait = 3\nfetch_wait = 1")).unwrap().memories[0];
    assert_eq!((memory.fetch_wait, memory.data_wait), (1, 3));
}

#[test]
fn a_mistake_is_reported_with_its_line() {
    let cases = [
        ("colour = 1", 5, "unknown field `colour`"),
        ("wait = 256", 5, "from 0 to 255"),
        ("wait = ", 5, ""),
        ("[[memory]]\nname = \"b\"\nbase = 0\nsize = 0x1004", 7, "overlaps `ram`"),
        ("[[memory]]\nname = \"b\"\nbase = 0x1ffc\nsize = 4", 7, "overlaps `ram`"),
        ("[[memory]]\nname = \"RAM\"\nbase = 0\nsize = 4", 6, "two memories"),
        ("[[memory]]\nname = \"a b\"\nbase = 0\nsize = 4", 6, "letters"),
        ("[[memory]]\nname = \"b\"\nbase = 2\nsize = 4", 7, "multiple of 4"),
        ("[[memory]]\nname = \"b\"\nbase = -4\nsize = 4", 7, "an address"),
        ("[[memory]]\nname = \"b\"\nbase = 0\nsize = 0", 8, "positive"),
        ("[[memory]]\nname = \"b\"\nbase = 0\nsize = \"1.5 MiB\"", 8, "number of bytes"),
        ("[[memory]]\nname = \"b\"\nbase = 0xfffffffc\nsize = 12", 8, "8 bytes past"),
        ("[[device]]\nkind = \"vga\"\nbase = 0", 6, "uart16550"),
        ("[[device]]\nkind = \"clint\"\nbase = 0xfffffff0", 7, "past the end"),
        ("[[device]]\nkind = \"clint\"\nbase = 0\n[[device]]\nkind = \"exit\"\nbase = 8", 10, "overlaps"),
        ("[[device]]\nbase = 0", 6, "one of `kind`"),
        ("[[device]]\nbase = 0\ndescription = '''\nstate a\nstate a'''", 9, "declared already"),
        ("[[device]]\nbase = 0\nfile = 'a.dev'", 7, "cannot load"),
        ("[[device]]\nbase = 0\nlike = 'uart'", 7, "no earlier device"),
        ("[[device]]\nbase = 0\nkind = 'exit'\nname = 'mip'", 8, "is taken"),
        ("[[device]]\nbase = 0\nkind = 'exit'\nirq = 'mip.11'", 8, "has no interrupt"),
        ("[[device]]\nbase = 0\nkind = 'uart16550'\nirq = 11", 8, "such as \"mip.11\""),
        ("[[device]]\nbase = 0\nkind = 'uart16550'\nirq = 'mip.5'", 8, "16 to 31"),
        ("[[device]]\nbase = 0\nkind = 'uart16550'\nirq = 'uart16550.1'", 8, "not an interrupt controller"),
        ("[[device]]\nbase = 0\nkind = 'plic'\nirq = 'plic.1'", 8, "come back"),
        ("[[device]]\nbase = 0\nkind = 'plic'\nparameters.lines = 1", 8, "no parameter `lines`"),
        ("[[device]]\nbase = 0\nkind = 'plic'\nparameters.sources = 0", 7, "cannot have these parameters"),
        ("[constants]\n0x2002 = 1", 6, "multiple of 4"),
        ("[constants]\nuart.lsr = 1", 6, "no device is named `uart`"),
        ("[[device]]\nbase = 0\nkind = 'uart16550'\n[constants]\nuart16550.lcr.dlab = 2", 9, "at most 0x1"),
        ("[device]\nkind = \"clint\"\nbase = 0", 5, "double brackets"),
        ("[reset]\npc = 0", 6, "none of the machine's memories"),
        ("[reset]\nsp = 0x1000", 6, "stack"),
        ("[quirks]\nmtvec_alignment = 48", 6, "power of two"),
        ("[quirks]\nmtvec_alignment = 256\nmtvec_reset = 0x80", 7, "multiple of 256"),
    ];
    for (addition, line, words) in cases {
        let error = MachineFile::parse("f", &format!("{RAM}{addition}")).unwrap_err();
        assert!(error.message.contains(words), "{addition}: {error}");
        assert_eq!(error.place.unwrap().line, Some(line), "{addition}");
    }
    assert!(MachineFile::parse("f", "").unwrap_err().message.contains("no memory"));
}

#[test]
fn a_later_format_is_refused_before_its_new_keys_are() {
    assert_eq!(MachineFile::parse("f", &format!("format = 1\n{RAM}")), MachineFile::parse("f", &format!("\n{RAM}")));
    let refusal = |format: &str| MachineFile::parse("f", &format!("colour = 1\nformat = {format}\n{RAM}")).unwrap_err();
    let expected = "f:2: this machine file has format 2, and this tickrv reads up to format 1: upgrade tickrv";
    assert_eq!(refusal("2").to_string(), expected);
    for format in ["0", "-1", "1.0", "\"1\""] {
        assert!(refusal(format).message.contains("counted from 1"), "{format}");
    }
}
