//! Moves out of each loop what is the same on every trip, while there are registers to keep it in.

use super::LoopNest;
use super::memory::LoopMemory;
use crate::analysis::alias::Aliases;
use crate::passes::Context;
use crate::*;
use std::mem::take;

pub fn hoist(f: &mut Function, context: &Context) {
    LoopNest::with(f, context, |f, nest| {
        let aliases = Aliases::new(f, &nest.cfg, context.module);
        let uses = f.use_counts();
        for id in nest.ids() {
            let memory = LoopMemory::new(f, context.module, nest, &aliases, id);
            let (preheader, mut spare) = (nest.preheader(id), nest.spare_registers(f, id));
            for block in nest.own_blocks(id) {
                // A wrong guess costs little if the work is hoisted, and much if it is not.
                if nest.frequency[block] <= 0.25 * nest.frequency[preheader] {
                    continue;
                }
                for inst in take(&mut f[block].insts) {
                    let args = &f[inst].args;
                    // An operand that nothing else uses gives up its register.
                    let is_free = args.iter().any(|&arg| !f.is_constant(arg) && uses[arg] == 1);
                    let spare = &mut spare[nest.register_kind(f, inst)];
                    let moves = args.iter().all(|&arg| nest.is_invariant(id, arg))
                        && (is_free || *spare > 0 || is_slow(f, inst, nest.target))
                        && can_move(f, context.module, &aliases, &memory, inst);
                    let home = if moves { preheader } else { block };
                    *spare -= i32::from(moves && !is_free);
                    nest.defining_blocks[inst] = Some(home);
                    f[home].insts.push(inst);
                }
            }
        }
    });
}

/// Whether it takes longer than a reload from the stack.
fn is_slow(f: &Function, inst: Value, target: Target) -> bool {
    matches!(f[inst].op, Op::Binary(op) if op.is_division() || op == Binary::FDiv)
        || f[inst].op == Op::Unary(Unary::Sqrt)
        || f.size_of(inst, target) > 2
}

fn can_move(f: &Function, module: &Module, aliases: &Aliases, memory: &LoopMemory, inst: Value) -> bool {
    match f[inst].op {
        // A branch compares words for nothing.
        Op::Compare(_) => f.ty(f[inst].args[0]) != Type::I32,
        Op::Load(access) if !access.volatile => aliases.location(f, inst).is_some_and(|location| {
            let is_kept = |accesses: &Vec<Value>| !accesses.iter().any(|&it| aliases.may_write(f, it, &location));
            memory.can_read_early(f, aliases, inst, &location)
                && (aliases.is_read_only(&location) || memory.accesses.as_ref().is_some_and(is_kept))
        }),
        Op::Call(_) | Op::Asm(_) if f.ty(inst) != Type::Void && memory.is_certain(inst) => {
            let only_reads = |accesses: &Vec<Value>| !accesses.iter().any(|&it| f.writes(module, it));
            match f.effects(module, inst) {
                Effects::None => true,
                Effects::Reads => memory.accesses.as_ref().is_some_and(only_reads),
                Effects::Any => false,
            }
        }
        ref op => op.is_arithmetic(),
    }
}
