//! Turns a switch that only chooses among constants into a load from a table.

use super::Libcalls;
use crate::*;

const MIN_CASES: usize = 4;
/// How many entries a table may have for each case.
const MAX_SPREAD: u64 = 4;

pub fn look_up(f: &mut Function, libcalls: &mut Libcalls) {
    if libcalls.options.target.tables {
        f.blocks.keys().for_each(|block| _ = convert(f, libcalls.module, block));
    }
}

fn convert(f: &mut Function, module: &mut Module, block: Block) -> Option<()> {
    let Terminator::Switch { value, ref cases, ref edges } = f[block].terminator else { return None };
    let (&(first, some), &(last, _)) = (cases.first()?, cases.last()?);
    if cases.len() < MIN_CASES || f.ty(value) != Type::I32 || last - first >= MAX_SPREAD * cases.len() as u64 {
        return None;
    }
    let mut onward = edges[some as usize].clone();
    let taken = (first..=last).map(|bits| f[block].terminator.edge_for(bits).map(|index| &edges[index]));
    let taken: Vec<&Edge> = taken.map(|edge| edge.filter(|edge| edge.block == onward.block)).collect::<Option<_>>()?;
    let mut tables = Vec::new();
    for (index, &arg) in onward.args.iter().enumerate() {
        let column: Vec<Value> = taken.iter().map(|edge| edge.args[index]).collect();
        if column.iter().any(|&other| other != arg) {
            tables.push((index, table(f, module, &column)?));
        }
    }
    let (default, count) = (edges[0].clone(), taken.len() as u32);
    edit::build_in(f, block, |b| {
        let position = b.binary_imm(Binary::Sub, value, first as i64);
        let (is_listed, listed) = (b.compare_imm(Cond::ULt, position, count.into()), b.new_block());
        b.branch(is_listed, listed, default);
        b.switch_to(listed);
        for (index, (scalar, data)) in tables {
            let symbol = module.add(Symbol {
                definition: Definition::Data(data),
                size: count * scalar.bytes(),
                align: scalar.bytes(),
                read_only: true,
                ..Symbol::new(format!(".Lchoices{}", module.symbols.len()), Linkage::Internal)
            });
            let (base, offset) = (b.address(symbol, 0), b.binary_imm(Binary::Mul, position, scalar.bytes().into()));
            let address = b.binary(Binary::Add, base, offset);
            onward.args[index] = rule("switch-look-up", b.load(Access::new(scalar), address));
        }
        b.terminate(Terminator::Jump(onward));
    });
    Some(())
}

/// The constants as data, in the smallest scalar that holds them.
fn table(f: &Function, module: &Module, column: &[Value]) -> Option<(Scalar, Data)> {
    let narrow =
        [(Scalar::U8, 0..0x100), (Scalar::I8, -0x80..0x80), (Scalar::U16, 0..0x1_0000), (Scalar::I16, -0x8000..0x8000)];
    let ty = f.ty(column[0]);
    let fits = |range: &std::ops::Range<i64>| column.iter().all(|&it| f.int(it).is_some_and(|it| range.contains(&it)));
    let scalar = narrow.iter().find(|it| ty == Type::I32 && fits(&it.1)).map_or(Scalar::of(ty), |it| it.0);
    let mut data = Data::default();
    for &value in column {
        let bits = match f[value].op {
            Op::Const(bits) => bits,
            Op::Addr(symbol, addend) if !module[symbol].thread_local => {
                data.relocations.push(Relocation { offset: data.bytes.len() as u32, symbol, addend, minus: None });
                0
            }
            _ => return None,
        };
        data.bytes.extend(&bits.to_le_bytes()[..scalar.bytes() as usize]);
    }
    Some((scalar, data))
}
