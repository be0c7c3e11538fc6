//! The C compiler's back end: from the IR to RV32 assembly that GNU as and tickrv's assembler both accept.
//!
//! `compile` lists the steps that each function goes through.

mod abi;
mod allocate;
mod carried;
mod compression;
mod constants;
mod doubles;
mod emit;
mod estimate;
mod forward;
mod frame;
mod hoist;
mod layout;
mod liveness;
mod mir;
mod opcode;
mod options;
mod recolour;
mod registers;
mod schedule;
mod select;
mod setjmp;
mod tails;
mod target;
mod tidy;
mod timing;
mod variables;
mod webs;
mod zcmp;

use tickrv_diagnostic::{Diagnostic, Result};
use tickrv_ir::{Definition, Module};

use frame::Frame;
pub use options::Options;
use target::Target;

/// A function of more instructions gets a single-pass allocator, and no more. The best takes some 600 bytes for each.
const MOST_TO_OPTIMISE: usize = 400_000;

/// What making constants may add to a function that is at the limit.
const MOST_FOR_CONSTANTS: usize = 800_000;

/// The assembly for a module that [`tickrv_ir::optimise`] has been through.
pub fn generate(mut module: Module, options: &Options) -> Result<String> {
    let target = Target::new(options, &module.reserved_registers)?;
    tickrv_ir::legalise(&mut module, &options.ir());
    let mut output = emit::Output::new(&module, &target);
    let mut reused = Reused::default();
    for id in module.symbols.keys() {
        // It is taken out for now, as selection adds support routines to the module.
        let Some(mut source) = module[id].function_mut().map(std::mem::take) else { continue };
        let (f, frame) = compile(&mut source, &mut module, &target, &mut reused)?;
        if target.optimises() && module[id].is_final() {
            reused.clobbers.extend(liveness::clobbers_of_function(&f).map(|clobbers| (id, clobbers)));
        }
        output.function(&module, id, &source, &f, &frame);
        module[id].definition = Definition::Function(Box::new(source));
    }
    Ok(output.finish(&module))
}

/// What one function leaves for the next.
#[derive(Default)]
struct Reused {
    routines: select::Libcalls,
    allocator: regalloc2::Ctx,
    /// The registers that each function so far overwrites. Its callers can keep values in the rest.
    clobbers: rustc_hash::FxHashMap<tickrv_ir::SymbolId, registers::RegisterSet>,
}

fn compile(
    source: &mut tickrv_ir::Function,
    module: &mut Module,
    target: &Target,
    reused: &mut Reused,
) -> Result<(mir::Function, Frame)> {
    let mut f = select::select(source, module, &mut reused.routines, target)?;
    let returns_twice = setjmp::returns_twice(source);
    let callees =
        source.insts().filter(|&it| matches!(source[it].op, tickrv_ir::Op::Call(_))).filter_map(|it| source.callee(it));
    // `longjmp` brings back only the registers that every call preserves.
    let known = callees.filter(|_| !returns_twice).filter_map(|id| Some((id, *reused.clobbers.get(&id)?)));
    f.callee_clobbers = known.collect();
    (source.values, source.blocks) = Default::default();
    let is_vast = f.size() > MOST_TO_OPTIMISE;
    let optimises = target.optimises() && !returns_twice && !is_vast;
    let located = |message: String| -> Diagnostic { select::error_at(module, source.loc, message) };
    tidy::remove_unreachable(&mut f);
    liveness::remove_unused(&mut f);
    doubles::expand_transfers(&mut f);
    if returns_twice {
        setjmp::keep_in_memory(&mut f);
    }
    if optimises {
        forward::forward_stores(&mut f);
        if !target.wants_small_code() {
            carried::compute_on_edges(&mut f);
        }
        carried::update_late(&mut f);
    }
    constants::place(&mut f, module, target, optimises, optimises || is_vast && !returns_twice);
    if f.size() > select::MOST_INSTRUCTIONS + MOST_FOR_CONSTANTS {
        return Err(located(select::too_large()));
    }
    f.virtuals.shrink_to_fit();
    if optimises {
        schedule::schedule(&mut f, target);
    }
    allocate::allocate(&mut f, target, is_vast, &mut reused.allocator).map_err(located)?;
    if optimises {
        frame::prepare_late_prologue(&mut f, target);
    }
    if !is_vast {
        recolour::recolour(&mut f, target);
    }
    tidy::tidy(&mut f, target, optimises);
    let frame = Frame::new(&f, target).map_err(located)?;
    frame.insert(&mut f, target, optimises);
    if optimises {
        layout::arrange(&mut f, &frame, target);
        schedule::schedule(&mut f, target);
        tails::overlap_blocks(&mut f);
    }
    if target.zcmp {
        zcmp::combine(&mut f, &frame, target);
    }
    Ok((f, frame))
}
