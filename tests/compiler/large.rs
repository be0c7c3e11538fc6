//! Functions and programs far larger than people write.

use tickrv_testkit::{sandbox, thorough, tickrv_path};

use crate::output_of;

#[test]
fn a_function_past_the_optimisers_size_is_right() {
    let (mut body, mut a, mut b) = (String::new(), 1u32, 2u32);
    let twist = |x: u32| x.rotate_left(7) ^ 0x55;
    for i in 0..17_000u32 {
        body += &format!("a = twist(a + {i}) - twist(b) * 3;\n");
        a = twist(a.wrapping_add(i)).wrapping_sub(twist(b).wrapping_mul(3));
        body += &format!("b += a & 4 ? twist(b ^ a) : a >> {};\n", i % 32);
        b = b.wrapping_add(if a & 4 != 0 { twist(b ^ a) } else { a >> (i % 32) });
    }
    let sandbox = sandbox!();
    let start = "int printf(const char *, ...);\nunsigned twist(unsigned x) { return (x << 7 | x >> 25) ^ 0x55; }";
    sandbox
        .write("a.c", format!("{start}\nint main(void) {{ unsigned a = 1, b = 2;\n{body}printf(\"%x %x\", a, b); }}"));
    assert_eq!(output_of(&sandbox, "builtin", ["-O0", "a.c"]), Ok(format!("{a:x} {b:x}")));
}

#[test]
fn a_long_function_compiles_in_two_gigabytes() {
    let (sandbox, statements) = (sandbox!(), if thorough() { 700_000 } else { 70_000 });
    let body: String = (0..statements).map(|i| format!("a = a * 3 + (b ^ {i});\n")).collect();
    sandbox.write("a.c", format!("unsigned a, b;\nvoid f(void) {{\n{body}}}"));
    for level in ["-O0", "-O2"] {
        // The sample gets a tenth of the statements, and a share of the memory beside what any run reserves.
        let cap = if thorough() { "--as=2000000000" } else { "--as=1000000000" };
        let cc = sandbox.command("prlimit").arg(cap).arg(tickrv_path!()).args(["cc", "-c", level, "a.c"]);
        cc.time_limit(std::time::Duration::from_secs(600)).succeed();
    }
}
