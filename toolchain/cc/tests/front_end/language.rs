//! Types, constants and GNU C, where the answer shows without running anything.

use tickrv_cc::Options;
use tickrv_testkit::{Sandbox, oracles};

use crate::{compile_with, ir};

const FACTS: &str = r#"
#define IS(e, type) _Static_assert(_Generic((e), type: 1, default: 0), #e);
#define HOLDS(e) _Static_assert(e, #e);
IS(2147483648, long long) IS(0x80000000, unsigned) IS(1L + 1U, unsigned long) IS(1LL + 1U, long long)
IS('a', int) IS(L'a', int) IS(u'a', unsigned short) IS(U'a', unsigned long) IS("a", char *) IS(sizeof 1, unsigned)
IS((char)1 << 1LL, int) IS(1 ? 1 : 1.0f, float) IS((int *)0 - (int *)0, int) IS(1.0f * 1.0fi, _Complex float)
IS(1 ? (const int *)0 : (volatile int *)0, const volatile int *) IS(1 ? (int *)0 : (void *)0, int *)
IS(1 ? (int *)0 : (void *)1, void *)
struct bits { unsigned narrow : 3, whole : 32; } bits;
IS(+bits.narrow, int) IS(+bits.whole, unsigned)
enum small { SMALL = 1 }; enum negative { NEGATIVE = -1 }; enum large { LARGE = 1LL << 40 };
enum __attribute__((packed)) tiny { TINY = 200 };
typedef enum { BYTE } __attribute__((mode(byte))) byte;
IS((enum small)0, unsigned) IS((enum negative)0, int) IS(SMALL, int)
HOLDS(sizeof(enum large) == 8 && sizeof(enum tiny) == 1 && sizeof(byte) == 1)
HOLDS('\377' == 255 && 'ab' == 0x6162 && sizeof(u8"é" "x") == 4 && sizeof(u"\U0001F600") == 6)
HOLDS(-7 / 2 == -3 && -7 % 2 == -1 && -8 >> 1 == -4 && (-1 < 0U) == 0 && (_Bool)0.5 && (int)1e3 == 1000)
HOLDS((unsigned long long)(void *)0x80000000 == 0xffffffff80000000)
HOLDS(sizeof(long double) == 16 && _Alignof(long double) == 16 && _Alignof(long long) == 8)
HOLDS(__builtin_clz(1) == 31 && __builtin_popcountll(-1) == 64 && __builtin_bswap16(0x1234) == 0x3412)
HOLDS(__builtin_types_compatible_p(int[], const int[3]) && !__builtin_types_compatible_p(long, int))
int designated[] = {[5] = 1, 2, [1 ... 3] = 4};
struct pair { char a[2]; int b; } pairs[] = {1, 2, 3, "a", 4, [3].a[1] = 1, 2, 3};
HOLDS(sizeof designated == 28 && sizeof pairs == 40 && __builtin_offsetof(struct pair, a[1]) == 1)
#pragma pack(push, 2)
struct by_two { char a; long long b; };
#pragma pack(pop)
struct usual { char a; long long b; char tail[]; };
HOLDS(sizeof(struct by_two) == 10 && sizeof(struct usual) == 16)
HOLDS(_Alignof(_Atomic struct { char a[4]; }) == 4)
typedef int T;
void scopes(int T) { HOLDS(sizeof(T) == 4) { typedef char T; HOLDS(sizeof(T) == 1) } }
"#;

#[test]
fn types_and_constants_are_as_in_gcc() {
    let sandbox = Sandbox::new();
    let flags = ["-march=rv32i", "-mabi=ilp32", "-fsyntax-only"];
    oracles::gnu("gcc").args(flags).arg(sandbox.write("facts.c", FACTS)).succeed();
    ir(FACTS);
}

#[test]
fn floating_constants_can_be_single_precision() {
    let source = "_Static_assert(sizeof 0.1 == 4 && sizeof 0.1L == 16, \"\");";
    compile_with(source, &Options { single_precision_constants: true, ..Options::default() }).unwrap();
}

#[test]
fn an_asm_works_on_a_reserved_register_itself() {
    let ir = ir(r#"void *f(int a) {
        register void *thread __asm__("x4");
        __asm__("add%i1 %0, %z0, %1 # %%0" : "=r"(thread) : "r"(a));
        return thread;
    }"#);
    assert!(ir.contains("add%i1 tp, tp, %1 # %%0") && !ir.contains("mv tp"), "{ir}");
}

#[test]
fn a_function_can_ask_not_to_be_optimised() {
    let delay = "void delay(void) { for (int i = 0; i < 100; i++); }\n";
    let is_kept = |before: &str| ir(format!("{before}\n{delay}")).contains("volatile");
    assert!(is_kept("__attribute__((optimize(\"O0\")))"));
    assert!(is_kept("__attribute__((optimize(0))) void delay(void);"));
    assert!(is_kept("#pragma GCC optimize (\"-O0\")"));
    assert!(!is_kept("#pragma GCC push_options\n#pragma GCC optimize (\"O0\")\n#pragma GCC pop_options"));
    assert!(!is_kept("__attribute__((optimize(\"O3\")))"));
}

#[test]
fn labels_and_arrays_in_code_that_never_runs_give_sound_ir() {
    ir("void *f(void) { return 0 ? ({ __label__ here; here: &&here; }) : 0; }");
    ir("int f(void) { static void *p = &&in; return sizeof(({ in: 1; })) + !p; }");
    ir("int f(int n) { switch (n) { int a = n; case 1: return a; } return 0; { int b[n]; return sizeof b; } }");
    ir("int f(int n) { while (({ if (n) return 1; n; })) n += ({ continue; 1; }); return n + ({ return 2; n; }); }");
}
