//! GDB shows the same lines, frames, types and variables in our `-O0 -g` build as in GCC's. QEMU runs both.

use tickrv_testkit::sandbox;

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
