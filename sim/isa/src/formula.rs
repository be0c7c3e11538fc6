//! Latencies that depend on operands, as core files state them.

use crate::evaluate::Values;
use crate::{Body, Node, SyntaxError, parse};

/// A pure function of an instruction's three sources and its result, in the language of behaviours. In its body,
/// `Node::Read(i)` is the `i`th input, and the last node is an unguarded `Node::Return`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Formula {
    body: Body,
}

impl Formula {
    pub const INPUTS: [&str; 4] = ["rs1", "rs2", "rs3", "rd"];

    pub fn parse(text: &str) -> Result<Self, SyntaxError> {
        Ok(Self { body: parse::formula(text)? })
    }

    pub fn body(&self) -> &Body {
        &self.body
    }

    pub fn evaluate(&self, inputs: [u32; 4]) -> u32 {
        let mut values = Values::default();
        for node in &self.body.nodes {
            match *node {
                Node::Return { value, guard } if values.holds(guard) => return values.get(value),
                Node::Read(input) => values.push(inputs[usize::from(input)]),
                _ => values.push(values.pure(node)),
            }
        }
        unreachable!("the parser ends every formula with a return")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn value(text: &str, rs1: u32) -> u32 {
        Formula::parse(text).unwrap().evaluate([rs1, 2, 3, 4])
    }

    #[test]
    fn comparisons_bind_looser_than_bit_operations() {
        assert_eq!(value("rs1 & 6 == 6", 7), 1);
        assert_eq!(value("1 + rs2 * rs3 << 1 | rd", 0), 14);
        assert_eq!(value("!rs1 || rs1 >= 5 && -rs1 == ~4", 5), 1);
    }

    #[test]
    fn the_first_return_that_applies_wins() {
        let text = "if rs1 == 0 { return 3 }\nif slt(rs1, 0) { return 4 } else if rs1 < 9 { return 5 }\nclz(rs1)";
        assert_eq!([0, u32::MAX, 8, 256].map(|rs1| value(text, rs1)), [3, 4, 5, 23]);
    }

    #[test]
    fn a_last_conditional_gives_the_value() {
        let text = "if rs1 == 0 { 3 } else if rs1 == 1 { 4 } else { 5 }";
        assert_eq!([0, 1, 2].map(|rs1| value(text, rs1)), [3, 4, 5]);
    }

    #[test]
    fn loops_and_conditional_assignments_work() {
        let text = "let n = 0\nfor i in 0..32 { if rs1 >> i & 1 { n = n + 1 } }\nn";
        assert_eq!(value(text, 0x8000_f001), 6);
    }

    #[test]
    fn mistakes_are_placed() {
        let error = Formula::parse("3 + rs9").unwrap_err();
        assert_eq!((error.span, error.message.as_str()), (4..7, "unknown name `rs9`"));
        assert!(Formula::parse("if rs1 { return 1 }").unwrap_err().message.contains("every case"));
        assert!(Formula::parse("load32(rs1)").unwrap_err().message.contains("formula"));
        assert!(Formula::parse(&"(".repeat(100_000)).unwrap_err().message.contains("nested"));
        assert!(Formula::parse("for i in 0..99999 { for j in 0..99999 {} }\n1").unwrap_err().message.contains("long"));
    }
}
