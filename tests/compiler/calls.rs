//! Mixed builds: functions of random signatures, called from our code into GCC's and back.
//!
//! Both compilers get the same file. `OWN(name)` is the copy that each defines, and `OTHER(name)` is the one it uses.

use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;
use tickrv_testkit::{sandbox, thorough};

use crate::random_types::Generator;
use crate::targets::{DOUBLE, EMBEDDED, SMALL, Target, ZFINX};
use crate::{check_all, output_of};

const FUNCTIONS: usize = 25;

const SETTINGS: [Target; 16] = [
    Target { march: "rv32imafc", abi: "ilp32f", level: "-O2" },
    Target { march: "rv32imf", abi: "ilp32f", level: "-O0" },
    Target { march: "rv32i", abi: "ilp32", level: "-O2" },
    Target { march: "rv32imf", abi: "ilp32f", level: "-O2" },
    Target { march: "rv32imf", abi: "ilp32", level: "-Os" },
    DOUBLE,
    Target { level: "-O0", ..DOUBLE },
    Target { abi: "ilp32f", ..DOUBLE },
    Target { abi: "ilp32", ..DOUBLE },
    EMBEDDED,
    Target { level: "-O0", ..EMBEDDED },
    Target { march: "rv32imac", ..EMBEDDED },
    ZFINX,
    Target { level: "-O0", ..ZFINX },
    SMALL,
    Target { abi: "ilp32", level: "-O0", ..DOUBLE },
];

const PRELUDE: &str = r#"
#ifdef __tickrv__
#define OWN(name) ours_##name
#define OTHER(name) gcc_##name
#else
#define OWN(name) gcc_##name
#define OTHER(name) ours_##name
#endif
int printf(const char *, ...);
#define CHECK(condition) if (!(condition)) printf("%s, line %d: %s\n", __func__, __LINE__, #condition)
void OTHER(call_all)(void);
"#;

const MAIN: &str = r#"
#ifdef __tickrv__
int main(void) { OWN(call_all)(); OTHER(call_all)(); printf("done\n"); }
#endif
"#;

/// A function that checks its arguments, and `call_N`, which calls the other compiler's and checks the result.
fn function(generator: &mut Generator, number: usize) -> String {
    let count = generator.random.random_range(1..=14);
    let is_variadic = generator.random.random_ratio(1, 3);
    let named = if is_variadic { generator.random.random_range(1..=count) } else { count };
    let (mut parameters, mut arguments) = (Vec::new(), Vec::new());
    let (mut objects, mut callee, mut caller) = (String::new(), String::new(), String::new());
    if is_variadic {
        callee += &format!("__builtin_va_list list;\n__builtin_va_start(list, a{});\n", named - 1);
    }
    for index in 0..count {
        // GCC's calls align an empty structure on the stack and its `va_arg` does not, so it disagrees with itself.
        let ty = std::iter::repeat_with(|| generator.ty(3)).find(|ty| index < named || !ty.is_empty()).unwrap();
        let (value, name, variable) = (generator.value(&ty), &ty.name, format!("a{index}"));
        if index < named {
            parameters.push(format!("{name} {variable}"));
        } else {
            callee += &format!("{name} {variable} = __builtin_va_arg(list, {});\n", ty.promoted());
        }
        callee += &value.checks(&variable);
        // Some come from the other compiler's memory, which shows that both lay the type out alike.
        if generator.random.random() {
            let object = format!("object_{number}_{index}");
            objects += &format!("{name} OWN({object}) = {};\nextern {name} OTHER({object});\n", value.initializer());
            objects += &format!("int OWN(shape_{object}) = sizeof({name}) * 100 + _Alignof({name});\n");
            caller +=
                &format!("extern int OTHER(shape_{object});\nCHECK(OWN(shape_{object}) == OTHER(shape_{object}));\n");
            arguments.push(format!("OTHER({object})"));
        } else {
            caller += &format!("{name} {variable} = {};\n", value.initializer());
            arguments.push(variable);
        }
    }
    parameters.extend(is_variadic.then(|| "...".into()));
    let ty = generator.ty(3);
    let (value, result) = (generator.value(&ty), &ty.name);
    let (parameters, arguments) = (parameters.join(", "), arguments.join(", "));
    format!(
        "{objects}{result} OTHER(f{number})({parameters});
{result} OWN(f{number})({parameters}) {{\n{callee}return ({result}){};\n}}
static void call_{number}(void) {{\n{caller}{result} result = OTHER(f{number})({arguments});\n{}}}\n",
        value.initializer(),
        value.checks("result"),
    )
}

fn program(seed: usize) -> String {
    let mut generator = Generator::new(ChaCha8Rng::seed_from_u64(seed as u64));
    let functions: String = (0..FUNCTIONS).map(|number| function(&mut generator, number)).collect();
    let calls: String = (0..FUNCTIONS).map(|number| format!("call_{number}();\n")).collect();
    format!("{PRELUDE}{}{functions}void OWN(call_all)(void) {{\n{calls}}}\n{MAIN}", generator.definitions)
}

#[test]
fn random_signatures_pass_between_our_code_and_gccs() {
    check_all(0..if thorough() { 16 * SETTINGS.len() } else { SETTINGS.len() }, |seed| {
        let (sandbox, target) = (sandbox!(), SETTINGS[seed % SETTINGS.len()]);
        sandbox.write("calls.c", program(seed));
        // Optimised code relies on the caller to have extended narrow arguments.
        let gcc_flags =
            target.gcc_flags().into_iter().chain(["-Og", "-w", "-c", "calls.c", "-o", "gcc.o"].map(String::from));
        sandbox.gnu("gcc", gcc_flags);
        let flags = format!("{} {}", target.level, target.flags().join(" "));
        let problem = match output_of(&sandbox, "builtin", flags.split(' ').chain(["calls.c", "gcc.o"])) {
            Ok(output) if output == "done\n" => return Ok(()),
            Ok(problem) | Err(problem) => problem,
        };
        let kept = format!("{}/calls-{seed}.c", env!("CARGO_TARGET_TMPDIR"));
        sandbox.write(&kept, sandbox.read("calls.c"));
        Err(format!("{kept} {flags}\n{problem:.1500}"))
    });
}
