use tickrv_device::{BUILTIN, Description, Environment, Instance, Request, Settings, Stability, Trigger};
use tickrv_isa::Width;

struct Nothing;

impl Environment for Nothing {
    fn cycles(&self) -> u64 {
        5 << 32 | 7
    }

    fn ask(&mut self, _: Request, _: [u32; 2]) -> u32 {
        0
    }

    fn charge(&mut self, _: u32) -> bool {
        true
    }
}

fn parse(text: &str) -> Result<Description, String> {
    let settings = Settings { clock_hz: 1000, timer_divisor: 1, parameters: &[] };
    Description::parse(text, settings).map_err(|error| format!("{}: {}", &text[error.span], error.message))
}

/// What the register at 0 reads as, and then whether it would again.
fn read(text: &str) -> (u32, Stability) {
    let description = parse(text).unwrap();
    let mut instance = Instance::new(&description);
    instance.trigger(&description, Trigger::Reset, &[], &mut Nothing);
    let value = instance.read(&description, 0, Width::Word, &mut Nothing);
    (value, instance.stability(&description, 0, Width::Word))
}

#[test]
fn the_built_in_devices_compile() {
    for (name, text) in BUILTIN {
        assert_eq!(parse(text).err(), None, "{name}");
    }
}

#[test]
fn constants_and_variables_give_the_same_values() {
    let cases = [
        ("x + 2 * 3 << 1", 24),
        ("x & 1 == 0", 1),
        ("x > 5 && x <= 6", 1),
        ("!x || 0", 0),
        ("x || 0", 1),
        ("0 && x", 0),
        ("-x % 7", 5),
        ("x / 0", u32::MAX),
        ("if x == 5 { 1 } else if x == 6 { 2 } else { 3 }", 2),
        ("max(popcount(x), sra(~x, 1) + 7)", 3),
    ];
    for (expression, value) in cases {
        for declaration in ["let x = 6", "state x reset 6"] {
            assert_eq!(read(&format!("{declaration}; register r 0 = {expression}")).0, value, "{expression}");
        }
    }
}

#[test]
fn statements_run_in_order() {
    let text = "state squares count 4; state n reset 9
        register value 4 reset 100
        register r 0 { read {
            let before = n
            n = 6
            for i in 1..n { squares[i] = i * i }
            if 0 && squares[0] { return }
            value = squares[3] + squares[5] + before + self.value
        } }";
    assert_eq!(read(text).0, 118);
}

#[test]
fn only_a_read_with_no_effect_and_no_clock_is_stable() {
    assert_eq!(read("state x reset 3; register r 0 = x { read { x = 3 } }"), (3, Stability::Stable(3)));
    assert_eq!(read("register r 0 { read { r += 1 } }"), (0, Stability::Unknown));
    assert_eq!(read("register r 0 reset 1 clear_on_read"), (1, Stability::Unknown));
    assert_eq!(read("register r 0 = cycles + cycles_high"), (12, Stability::Volatile));
    assert_eq!(read("register r 0 { read { send(1) } }"), (0, Stability::Volatile));
}

#[test]
fn mistakes_point_at_their_word() {
    let chain: String = (1..20).map(|n| format!("fn f{n}() {{ f{}() }}\n", n - 1)).collect();
    let cases = [
        ("format 2\nnew words", "2: this device file has format 2"),
        ("registr a 0", "registr: expected a declaration"),
        ("register a 0; state a", "a: `a` is declared already"),
        ("register a 0 bits 12", "bits: a register has 8, 16 or 32"),
        ("register a 0 bits 8 reset 256", "a: its reset value"),
        ("register a 0 readonly", "readonly: expected `bits`"),
        ("register a 0 { field x 3..0; field y 3 }", "y: it overlaps the field `x`"),
        ("register a 0 { field x 0..3 }", "3: its low bit must be from 0 to 0"),
        ("register a 0 count 2; register b 4", "b: it overlaps `a`"),
        ("size 4; register a 4", "a: it lies past the size"),
        ("register a 0xffff_fffc", "a: it lies past the end"),
        ("state s; register a s", "s: the offset must be a constant"),
        ("register a 0 = b; register b 4", "b: unknown name `b`"),
        ("register a 0 = 1; always { a = 2 }", "a: cannot assign"),
        ("input pin; always { pin = 1 }", "pin: cannot assign"),
        ("fifo f 2; always { push(f) }", "push: `push` takes 2 arguments, not 1"),
        ("state s; always { schedule(s, 1) }", "s: expected the name of an event"),
        ("state s; always { s = send(1) }", "send: `send` gives no value"),
        ("fn f() { f() }", "f: unknown function"),
        ("on tick {}", "tick: expected an event"),
        ("on reset {}; on reset {}", "reset: there is an `on reset` already"),
        ("always { return 1 }", "return: only a function"),
        ("always {", ": expected a statement, but the text ends"),
        (&format!("fn f0() {{}}\n{chain}"), "f16: calls go more than 16 deep"),
        (&format!("let x = {}", "(".repeat(100)), "(: this is nested"),
        (&(0..5).map(|n| format!("fifo f{n} 65536;")).collect::<String>(), "fifo: a device can have at most"),
    ];
    for (text, expected) in cases {
        let message = parse(text).unwrap_err();
        assert!(message.starts_with(expected), "{text}: {message}");
    }
}
