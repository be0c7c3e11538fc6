//! Latencies that depend on operands, as core files state them.

use crate::evaluate::Values;
use crate::{Binary, Body, Node, SyntaxError, Value, parse};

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

    /// One formula for two bytes: `low + 256 * high`, each held to 255.
    pub fn pair(low: &Self, high: &Self) -> Self {
        let mut pair = Self { body: Body::default() };
        pair.return_usual_case(low, high);
        let [low, high] = [low, high].map(|it| pair.append(&it.body.nodes));
        let [byte, eight] = [255, 8].map(|constant| pair.push(Node::Constant(constant)));
        let [low, high] = [low, high].map(|value| pair.push(Node::Binary(Binary::Min, value, byte)));
        let high = pair.push(Node::Binary(Binary::ShiftLeft, high, eight));
        let value = pair.push(Node::Binary(Binary::Or, low, high));
        pair.push(Node::Return { value, guard: None });
        pair
    }

    /// Keeps a constant that `low` returns first as the first return, for when the first conjunct of `high` is 0.
    /// It shares no nodes with what follows, so compiled code computes no more than its tests need.
    fn return_usual_case(&mut self, low: &Self, high: &Self) {
        let nodes = &low.body.nodes;
        let Some(&Node::Return { value, guard: Some(guard) }) =
            nodes.iter().find(|it| matches!(it, Node::Return { .. }))
        else {
            return;
        };
        let usual @ Node::Constant(..=255) = nodes[usize::from(value)] else { return };
        let mut conjunct = self.append(&high.body.nodes);
        while let Node::Binary(Binary::And, left, _) = self.body.nodes[usize::from(conjunct)] {
            conjunct = left;
        }
        let zero = self.push(Node::Constant(0));
        let is_zero = self.push(Node::Binary(Binary::Equal, conjunct, zero));
        let guard =
            self.append(&[&nodes[..=usize::from(guard)], &[Node::Return { value: guard, guard: None }]].concat());
        let guard = Some(self.push(Node::Binary(Binary::And, guard, is_zero)));
        let value = self.push(usual);
        self.push(Node::Return { value, guard });
    }

    fn push(&mut self, node: Node) -> Value {
        self.body.nodes.push(node);
        (self.body.nodes.len() - 1) as Value
    }

    /// Computes the formula of `nodes` with selections in place of its returns.
    fn append(&mut self, nodes: &[Node]) -> Value {
        let (mut moved, mut returns): (Vec<Value>, Vec<(Option<Value>, Value)>) = (Vec::new(), Vec::new());
        for &node in nodes {
            let at = |value: Value| moved[usize::from(value)];
            let value = match node {
                Node::Unary(op, value) => self.push(Node::Unary(op, at(value))),
                Node::Binary(op, left, right) => self.push(Node::Binary(op, at(left), at(right))),
                Node::Select { condition, then, otherwise } => {
                    self.push(Node::Select { condition: at(condition), then: at(then), otherwise: at(otherwise) })
                }
                Node::Return { value, guard } => {
                    returns.push((guard.map(at), at(value)));
                    at(value)
                }
                leaf => self.push(leaf),
            };
            moved.push(value);
        }
        returns.into_iter().rfold(0, |otherwise, (guard, then)| {
            guard.map_or(then, |condition| self.push(Node::Select { condition, then, otherwise }))
        })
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
    fn a_pair_has_a_byte_for_each_formula() {
        let low = Formula::parse("if rs1 & 2 { return 19 }\nif rs1 > 4 { return rs1 * 50 }\nrs1").unwrap();
        let high = Formula::parse("if rs1 == 3 { return 2 }\nrs1 == 4").unwrap();
        let pair = Formula::pair(&low, &high);
        assert_eq!([1, 2, 3, 4, 5, 8].map(|rs1| pair.evaluate([rs1, 0, 0, 0])), [1, 19, 531, 260, 250, 255]);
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
