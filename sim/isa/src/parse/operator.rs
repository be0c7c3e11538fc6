//! The binary operators. They are unsigned, and bind as in Rust.

use crate::Binary;

pub fn binding_power(operator: &str) -> Option<u8> {
    Some(match operator {
        "||" => 1,
        "&&" => 2,
        "==" | "!=" | "<" | "<=" | ">" | ">=" => 3,
        "|" => 4,
        "^" => 5,
        "&" => 6,
        "<<" | ">>" => 7,
        "+" | "-" => 8,
        "*" | "/" | "%" => 9,
        _ => return None,
    })
}

/// The primitive behind an operator, and whether it takes the operands in reverse. `&&` and `||` need them to be 0 or 1.
pub fn operation(operator: &str) -> (Binary, bool) {
    let op = match operator {
        "==" => Binary::Equal,
        "!=" => Binary::NotEqual,
        "<" | ">" => Binary::Less,
        "<=" | ">=" => Binary::LessOrEqual,
        "|" | "||" => Binary::Or,
        "^" => Binary::Xor,
        "&" | "&&" => Binary::And,
        "<<" => Binary::ShiftLeft,
        ">>" => Binary::ShiftRight,
        "+" => Binary::Add,
        "-" => Binary::Subtract,
        "*" => Binary::Multiply,
        "/" => Binary::Divide,
        "%" => Binary::Remainder,
        _ => unreachable!("`{operator}` has no binding power"),
    };
    (op, matches!(operator, ">" | ">="))
}
