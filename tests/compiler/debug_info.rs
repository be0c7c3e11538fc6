//! GDB shows the same lines, frames, types and variables in our `-O0 -g` build as in GCC's. QEMU runs both.
//! In optimised builds, it shows the values that GCC's `-O0` build has, or none.

use std::collections::BTreeMap;

use tickrv_testkit::gdb::Server;
use tickrv_testkit::{Sandbox, check_all, programs, sandbox, thorough};

use crate::build;

const SOURCE: &str = r#"#include <stdint.h>
enum colour { RED, GREEN = 5, BLUE = -1 };
typedef struct node {
    uint8_t kind : 3;
    int delta : 9;
    union { float weight; uint32_t bits; };
    enum colour colour;
    const struct node *next;
    char name[4];
} node;
static const volatile short grid[2][3] = {{1, 2, 3}, {4, 5, 6}};
int (*callback)(const char *, ...);
static double total(node item, long long count, float scale, int depth) {
    static int calls;
    double sum = item.weight * scale + calls++;
    if (depth > 0)
        return 1 + total(item, count + 1, scale, depth - 1);
    for (int i = 0; i < 2; i++) {
        _Bool depth = i == 0;
        sum += grid[i][depth];
    }
    return sum + count;
}
int main(void) {
    signed char small = -3;
    node first = {5, -200, {1.5f}, BLUE, 0, "abc"};
    double result = total(first, 1LL << 40, 2, 1);
    return result < small;
}
"#;

const SCRIPT: &str = "set print frame-arguments all
set print address off
set print entry-values no
target remote | exec qemu-system-riscv32 -machine virt -nodefaults -display none -bios none -kernel a.out -S -gdb stdio
echo START\\n
break total
continue
next
next
step
break 20
continue
backtrace
print depth
print i
print sum
print calls
print grid
print &calls
ptype item
whatis grid
whatis callback
print sizeof(node)
up 2
print small
print first
down 2
delete
next
next
set variable sum = 100
finish
finish
next
next
print result
echo END\\n
";

#[test]
fn gdb_shows_what_it_does_for_gcc() {
    let sandbox = sandbox!();
    sandbox.write("main.c", SOURCE);
    sandbox.write("script", SCRIPT);
    let [ours, gcc] = ["builtin", "gcc"].map(|toolchain| {
        build(&sandbox, toolchain, ["-O0", "-g", "main.c"]).assert_success();
        let gdb = sandbox.command("gdb-multiarch").args(["-nx", "-batch", "-x", "script", "-ex", "kill", "a.out"]);
        let outcome = gdb.run().assert_stdout_has("END").stdout();
        let lines = outcome.lines().skip_while(|&line| line != "START").take_while(|&line| line != "END");
        lines.collect::<Vec<_>>().join("\n")
    });
    assert!(ours == gcc, "ours:\n{ours}\n\nGCC's:\n{gcc}");
}

/// Every call of `probe` has a number of its own, and stands where the variables in scope have values.
const OPTIMISED: &str = r#"
volatile int sink, seed = 5;
__attribute__((noinline)) void probe(int number) { sink = number; }
struct point { short x; long long y; float weight; };
static inline int clamp(int value, int limit) {
    int excess = value - limit;
    probe(1);
    if (excess > 0) value = limit;
    probe(2);
    return value + excess;
}
__attribute__((noinline)) int sum(int count, int step) {
    int total = 0, previous = -1;
    for (int i = 0; i < count; i++) {
        int term = i * step + seed;
        probe(3);
        total += clamp(term, 9) + previous;
        previous = term;
        unsigned char low = total * 77;
        probe(4);
        sink = low + 1;
    }
    probe(5);
    return total + previous + count + step;
}
__attribute__((noinline)) long long wide(long long a, float scale, double offset) {
    struct point p = {seed, a * seed, scale * 2};
    probe(6);
    for (int round = 0; round < 2; round++) {
        p.y += p.x * a;
        p.weight += scale;
        probe(7);
    }
    int swapped = seed, other = seed + 1;
    if (seed > 2) { int kept = swapped; swapped = other; other = kept; }
    probe(8);
    return p.y + p.x + (int)(p.weight + offset) + swapped * 3 + other + a + (int)scale;
}
__attribute__((noinline)) int crowded(int a) {
    int b = seed + a, c = seed * b, d = seed + c, e = seed ^ d, f = seed - e, g = seed * f, h = seed + g, i = seed | h;
    int j = seed + i, k = seed * j, l = seed + k, m = seed ^ l, n = seed - m, o = seed * n, constant = 42;
    probe(9);
    sink = a, sink = b, sink = c, sink = d, sink = e, sink = f, sink = g, sink = h, sink = i, sink = j, sink = k;
    a = 7;
    probe(10);
    return l * m + n * o + constant + a;
}
int main(void) {
    sink = sum(seed - 1, seed - 2);
    sink = wide(seed * 1000000007LL, seed / 4.0f, seed + 0.5);
    sink = crowded(seed);
    probe(0);
    return 0;
}
"#;

const PROBES: &str = "target remote | exec qemu-system-riscv32 -machine virt -nodefaults -display none -bios none -kernel a.out -S -gdb stdio
break *probe
continue
while $a0 != 0
  up-silently
  printf \"PROBE\\n\"
  info args
  info locals
  continue
end
echo END\\n
";

/// The variables of the caller at each call of `probe`.
fn variables_at_probes(toolchain: &str, flags: &str) -> Vec<BTreeMap<String, String>> {
    let sandbox = sandbox!();
    sandbox.write("main.c", OPTIMISED);
    sandbox.write("script", PROBES);
    build(&sandbox, toolchain, flags.split(' ').chain(["-g", "-fwrapv", "main.c"])).assert_success();
    let gdb = sandbox.command("gdb-multiarch").args(["-nx", "-batch", "-x", "script", "-ex", "kill", "a.out"]);
    let variables = |text: &str| {
        let pairs = text.lines().take_while(|line| !line.is_empty()).filter_map(|line| line.split_once(" = "));
        pairs.map(|(name, value)| (name.to_owned(), value.to_owned())).collect()
    };
    gdb.run().assert_stdout_has("END").stdout().split("PROBE\n").skip(1).map(variables).collect()
}

#[test]
fn optimised_builds_show_the_values_of_variables() {
    let expected = variables_at_probes("gcc", "-O0");
    let builds =
        ["-Og", "-O2", "-Os -march=rv32imac", "-O3 -flto", "-O2 -march=rv32imafdc", "-O2 -march=rv32imac -mabi=ilp32e"];
    check_all(builds, |flags| {
        let found = variables_at_probes("builtin", flags);
        assert_eq!(found.len(), expected.len());
        let (mut shown, mut all) = (0, 0);
        for (number, (found, expected)) in found.iter().zip(&expected).enumerate() {
            for (name, value) in expected {
                match found.get(name) {
                    Some(ours) if ours == value => shown += 1,
                    Some(ours) if ours.contains("<optimized out>") => {}
                    ours => return Err(format!("{flags}, stop {number}: {name} is {ours:?}, and not {value}")),
                }
                all += 1;
            }
        }
        // Some variables are not yet assigned at a stop, and some are dead.
        println!("{flags}: {shown} of {all}");
        if shown * 10 < all * 7 {
            Err(format!("{flags}: only {shown} of {all} have values: {found:#?}"))
        } else {
            Ok(())
        }
    });
}

/// Frames with several exits, saved floats, a tail call, and more room than a push can take.
const FRAMES: &str = r#"
#define APART __attribute__((noipa))
volatile int sink;
APART int leaf(volatile char *bytes) { return ++sink; }
APART int roomy(int x) { volatile char bytes[200]; return leaf(bytes) == 2 ? 0 : leaf(bytes) + x; }
APART int floating(int x) { double kept = x * 0.5; return roomy(x) > 3 ? leaf(0) : kept * roomy(1); }
APART int outer(int x, int y) {
    int sum = floating(x) + floating(y);
    return sum == x ? 0 : floating(sum + y);
}
int main(void) {
    int a = sink + 11, b = sink + 22;
    double c = sink + 0.1;
    return outer(1, 2) + a + b + c == 0;
}
"#;

const UNWIND: &str = "break *outer
continue
set $end = $ra
while $pc != $end
  select-frame function main
  printf \"MAIN %x %x %x %x \", $pc, $sp, $s0, $s1
  output $fs0
  echo \\n
  stepi
end
kill
";

#[test]
fn a_caller_can_be_unwound_to_from_every_instruction() {
    let builds = ["-Os -march=rv32imfd_zca_zcmp", "-O2 -march=rv32imfd_zca_zcmp", "-O2 -march=rv32imafdc"];
    check_all(builds, |flags| {
        let sandbox = sandbox!();
        sandbox.write("main.c", FRAMES);
        sandbox.write("script", UNWIND);
        build(&sandbox, "builtin", flags.split(' ').chain(["-g", "main.c"])).assert_success();
        let server = Server::start(sandbox.tickrv_command().args(["run", "--gdb", "0", "a.out"]), "");
        let output =
            server.gdb(Some(&sandbox.path("a.out")), &["source script"]).dir(sandbox.root()).succeed().stdout();
        let views: Vec<&str> = output.lines().filter(|line| line.starts_with("MAIN")).collect();
        if views.len() > 100 && views.iter().all(|view| *view == views[0]) {
            Ok(())
        } else {
            Err(format!("{flags}:\n{output}"))
        }
    });
}

#[test]
fn debug_information_changes_no_code() {
    let mut all = vec![programs::coremark(1), programs::littlefs(1)];
    all.extend(thorough().then(|| [programs::zlib(1), programs::lua(""), programs::bzip2(1)]).into_iter().flatten());
    let sources = all.iter().flat_map(|program| program.sources.iter().map(move |source| (program, source)));
    check_all(sources.flat_map(|it| ["-O2", "-Os"].map(|level| (it, level))), |((program, source), level)| {
        let code = |sandbox: Sandbox, debug: &str| {
            let cc = sandbox.tickrv_command().args(["cc", "--libc", "picolibc", "-w", "-S", "-o", "a.s", level, debug]);
            cc.args(program.flags()).arg(source).succeed();
            let is_instruction = |line: &&str| line.starts_with('\t') && !line.starts_with("\t.");
            // Labels are numbered differently.
            let without_label = |line: &str| line.split(".L").next().unwrap_or(line).to_owned();
            sandbox.text("a.s").lines().filter(is_instruction).map(without_label).collect::<Vec<_>>()
        };
        if code(sandbox!(), "-g") == code(sandbox!(), "-g0") {
            Ok(())
        } else {
            Err(format!("{} {level}", source.display()))
        }
    });
}
