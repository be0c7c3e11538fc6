mod arithmetic;
mod files;
mod machine;
mod programs;
mod text;

use tickrv_ir::*;

const FULL: Target = Target {
    multiply: true,
    divide: true,
    float: true,
    double: false,
    float_registers: true,
    float_divide: true,
    tables: true,
    bit_manipulation: false,
    rotate: false,
    conditional_zero: false,
    few_registers: false,
};

/// How many random cases to try.
fn cases(quick: u64) -> u64 {
    if std::env::var_os("TICKRV_THOROUGH").is_some() { 40 * quick } else { quick }
}

fn run(module: &mut Module, passes: &str, options: &Options) {
    for pass in Pass::list(passes, options.level).unwrap() {
        pass.run(module, options);
        verify(module).unwrap_or_else(|fault| panic!("after {}: {fault}\n{module}", pass.name));
    }
}
