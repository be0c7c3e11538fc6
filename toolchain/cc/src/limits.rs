//! The sizes past which a translation unit is refused. docs/limits.md states them.

/// Levels of brackets, statements, declarators or operators, where each link of `a + b + c` is a level.
pub const NESTING: usize = 10_000;
/// Pointer, array, function and structure types within one another.
pub const TYPE_DEPTH: u32 = 1_000;
pub const INCLUDE_DEPTH: usize = 200;
/// Bytes of source, where a file counts each time that it is included.
pub const SOURCE_BYTES: usize = 256 << 20;
/// `#include`s carried out.
pub const INCLUDES: usize = 200_000;
/// Macro calls within the arguments of macro calls.
pub const MACRO_DEPTH: usize = 1_000;
/// Tokens that macros take in and put out, in all.
pub const EXPANDED_TOKENS: usize = 30_000_000;
/// Bytes of the tokens that `#` and `##` make, in all.
pub const MADE_BYTES: usize = 64 << 20;
/// Tokens after preprocessing, where a long list of numbers in braces counts as one.
pub const TOKENS: usize = 12_000_000;
/// Variables, functions, types, members and parameters that are declared.
pub const DECLARATORS: usize = 1_000_000;
/// Instructions of the IR before it is optimised: in one function, and in all. The second also bounds the nodes of
/// the checked tree.
pub const FUNCTION_OPERATIONS: usize = 8_000_000;
pub const OPERATIONS: usize = 12_000_000;
/// Bytes in one object.
pub const OBJECT_BYTES: u64 = i32::MAX as u64;
/// Bytes from the start of each static object to the end of its last initialiser, in all; and likewise bytes of
/// string literals. The assembly that they become is up to four times as long.
pub const INITIALISED_BYTES: usize = 64 << 20;
/// Values that initialisers give through ranges such as `[0 ... 9]`, in all.
pub const RANGE_ELEMENTS: u64 = 4 << 20;
/// Errors reported before giving up.
pub const ERRORS: usize = 20;
/// Warnings reported; the rest are dropped.
pub const WARNINGS: usize = 200;
/// The stack on which the front end runs, which holds `NESTING` levels of any construct.
pub const STACK_BYTES: usize = 128 << 20;
