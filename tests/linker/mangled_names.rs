//! C++ names are shown as their source spells them.

use tickrv_testkit::{Sandbox, sandbox};

use crate::{assert_refused, ld, words};

const SOURCE: &str = "
    namespace io { struct Port { virtual int put(char); virtual ~Port(); static int count; }; }
    struct Timer { virtual void tick(); };
    struct Shared : virtual Timer { void tick() override; };
    struct Uart : Timer, io::Port { Uart(unsigned long); int put(char) override; bool operator==(const Uart &) const; };
    template <typename T, int N> struct Ring { T items[N]; T &at(int i) { static int calls; calls++; return items[i]; } };
    template <typename T> T twice(T (*f)(T), T x) { return f(f(x)); }
    namespace { int hidden(int x) { return x; } int state; }
    void missing(const char *, ...);
    int io::Port::count;
    void Shared::tick() {}
    Uart::Uart(unsigned long) {}
    bool Uart::operator==(const Uart &) const { return state; }
    int Uart::put(char c) { missing(\"\"); Ring<short, 4> ring; return [&] { return ring.at(c); }() + twice(hidden, 1); }";

pub fn with_cxx_object() -> Sandbox {
    let sandbox = sandbox!();
    sandbox.write("uart.cc", SOURCE);
    sandbox.gnu("g++", words("-march=rv32imf -mabi=ilp32f -g -c uart.cc"));
    sandbox
}

#[test]
fn names_are_those_of_gnus_tools() {
    let sandbox = with_cxx_object();
    let [mangled, plain] = ["-pj", "-pjC"].map(|flags| sandbox.gnu("nm", [flags, "uart.o"]).stdout());
    assert_eq!(mangled.lines().map(tickrv_image::demangled).collect::<Vec<_>>(), plain.lines().collect::<Vec<_>>());

    let elf = tickrv_image::ElfFile::parse(sandbox.read("uart.o")).unwrap();
    let symbol = elf.symbol("Uart::put(char)").unwrap();
    assert_eq!((symbol.name, Some(symbol)), ("Uart::put(char)", elf.symbol("_ZN4Uart3putEc")));
}

#[test]
fn the_linker_shows_them_in_errors() {
    let sandbox = with_cxx_object();
    assert_refused(&sandbox, "uart.o", &["`missing(char const*, ...)`, wanted by `Uart::put(char)`"]);
    assert_refused(&sandbox, "uart.o uart.o", &["multiple definition of `io::Port::count`"]);
    ld(&sandbox, "--no-demangle uart.o").assert_stderr_has("`_Z7missingPKcz`, wanted by `_ZN4Uart3putEc`");
}

#[test]
fn a_run_shows_them_in_its_trace_and_its_profile() {
    let sandbox = sandbox!();
    let source = "namespace io { int put(char c) { return c; } }
        extern \"C\" void _start() { io::put(1); asm(\"li a0, 0; li a7, 93; ecall\"); }";
    sandbox.write("p.cc", source);
    sandbox.gnu("g++", words("-march=rv32imf -mabi=ilp32f -nostdlib p.cc"));
    sandbox.tickrv(words("run --trace trace.txt --profile profile.txt a.out")).assert_success();
    for file in ["trace.txt", "profile.txt"] {
        assert!(sandbox.text(file).contains("io::put(char)"), "{}", sandbox.text(file));
    }
}
