//! Random C types and values, leaning towards those that the calling convention treats specially.

use rand::Rng;
use rand::seq::IndexedRandom;
use rand_chacha::ChaCha8Rng;

/// Each with its width.
const INTEGERS: [(&str, u32); 9] = [
    ("_Bool", 1),
    ("char", 8),
    ("signed char", 8),
    ("short", 16),
    ("unsigned short", 16),
    ("int", 32),
    ("unsigned", 32),
    ("long long", 64),
    ("unsigned long long", 64),
];
const OTHERS: [&str; 6] = ["double", "double", "long double", "void *", "_Complex float", "_Complex double"];

#[derive(Clone)]
pub struct Type {
    pub name: String,
    /// The scalars that hold a value: in a union, those of one member.
    leaves: Vec<Leaf>,
}

#[derive(Clone)]
struct Leaf {
    /// Such as `.m0[1]`. It is empty in a scalar.
    path: String,
    ty: String,
    /// Of an integer or a bit-field.
    width: Option<u32>,
}

impl Type {
    fn scalar(name: &str, width: Option<u32>) -> Self {
        Self { name: name.into(), leaves: vec![Leaf { path: String::new(), ty: name.into(), width }] }
    }

    /// The type in which it passes through `...`.
    pub fn is_empty(&self) -> bool {
        self.leaves.is_empty()
    }

    pub fn promoted(&self) -> &str {
        match self.name.as_str() {
            "float" => "double",
            name if INTEGERS.iter().any(|&(narrow, width)| narrow == name && width < 32) => "int",
            name => name,
        }
    }
}

/// A constant for each leaf, by its path.
pub struct Value(Vec<(String, String)>);

impl Value {
    pub fn initializer(&self) -> String {
        let part = |(path, constant): &(String, String)| {
            if path.is_empty() { constant.clone() } else { format!("{path} = {constant}") }
        };
        format!("{{{}}}", self.0.iter().map(part).collect::<Vec<_>>().join(", "))
    }

    pub fn checks(&self, variable: &str) -> String {
        self.0.iter().map(|(path, constant)| format!("CHECK({variable}{path} == {constant});\n")).collect()
    }
}

pub struct Generator {
    pub random: ChaCha8Rng,
    /// The typedefs of the records so far.
    pub definitions: String,
    records: usize,
}

impl Generator {
    pub fn new(random: ChaCha8Rng) -> Self {
        Self { random, definitions: String::new(), records: 0 }
    }

    fn integer(&mut self) -> (&'static str, u32) {
        *INTEGERS.choose(&mut self.random).unwrap()
    }

    /// Records nest up to `depth` deep.
    pub fn ty(&mut self, depth: u32) -> Type {
        match self.random.random_range(0..10) {
            0..4 if depth > 1 => self.record(depth - 1),
            0 if depth > 0 => self.record(depth - 1),
            0..6 => Type::scalar("float", None),
            6..9 => {
                let (name, width) = self.integer();
                Type::scalar(name, Some(width))
            }
            _ => Type::scalar(OTHERS.choose(&mut self.random).unwrap(), None),
        }
    }

    fn rarely(&mut self, choices: &[&'static str]) -> &'static str {
        if self.random.random_ratio(1, 8) { choices.choose(&mut self.random).unwrap() } else { "" }
    }

    /// The declaration, and the leaves.
    fn member(&mut self, name: &str, depth: u32, is_bits: bool) -> (String, Vec<Leaf>) {
        let attribute = self.rarely(&["", "__attribute__((packed))", "__attribute__((aligned(8)))"]);
        if is_bits {
            let (ty, most) = self.integer();
            let width = self.random.random_range(1..=most);
            return match self.random.random_range(0..10) {
                0 => (format!("{ty} : 0;"), Vec::new()),
                1 => (format!("{ty} : {width};"), Vec::new()),
                _ => {
                    let leaf = Leaf { path: format!(".{name}"), ty: ty.into(), width: Some(width) };
                    (format!("{ty} {name} : {width} {attribute};"), vec![leaf])
                }
            };
        }
        let ty = self.ty(depth);
        let length = self.random.random_ratio(1, 6).then(|| self.random.random_range(1..4));
        let index = |index: u32| format!("[{index}]");
        let elements = length.map_or(vec![String::new()], |length| (0..length).map(index).collect());
        let within =
            |element: &String, leaf: &Leaf| Leaf { path: format!(".{name}{element}{}", leaf.path), ..leaf.clone() };
        let leaves = elements.iter().flat_map(|element| ty.leaves.iter().map(move |leaf| within(element, leaf)));
        (format!("{} {name}{} {attribute};", ty.name, length.map(index).unwrap_or_default()), leaves.collect())
    }

    fn record(&mut self, depth: u32) -> Type {
        let is_union = self.random.random_ratio(1, 8);
        let bit_fields = *[0.0, 0.0, 0.3, 0.8].choose(&mut self.random).unwrap();
        let (mut body, mut leaves) = (String::new(), Vec::new());
        for index in 0..*[0, 1, 1, 1, 2, 2, 2, 2, 2, 3, 3, 6].choose(&mut self.random).unwrap() {
            let is_bits = self.random.random_bool(bit_fields);
            let (declaration, own) = self.member(&format!("m{index}"), depth, is_bits);
            body += &declaration;
            if is_union {
                leaves.clear();
            }
            leaves.extend(own);
        }
        self.records += 1;
        let (name, keyword) = (format!("T{}", self.records), if is_union { "union" } else { "struct" });
        let attribute = self.rarely(&["packed", "packed", "aligned(8)", "aligned(16)"]);
        let pack = self.rarely(&["1", "2", "4"]);
        self.definitions +=
            &format!("#pragma pack({pack})\ntypedef {keyword} __attribute__(({attribute})) {{ {body} }} {name};\n");
        Type { name, leaves }
    }

    pub fn value(&mut self, ty: &Type) -> Value {
        let mut constant = |leaf: &Leaf| {
            let (bits, name) = (self.random.random::<u64>(), leaf.ty.as_str());
            match leaf.width {
                Some(width) if name.starts_with("unsigned") || matches!(name, "_Bool" | "char") => {
                    format!("({name}){}ULL", bits >> (64 - width))
                }
                Some(width) => format!("({name}){:#x}LL", bits as i64 >> (64 - width)),
                None if name == "void *" => format!("(void *){:#x}", bits as u32),
                None if name.starts_with("_Complex") => format!("({name})({}.5 + {}.25i)", bits as i16, bits >> 48),
                None => format!("({name}){}.{}L", bits as i16, bits >> 16),
            }
        };
        Value(ty.leaves.iter().map(|leaf| (leaf.path.clone(), constant(leaf))).collect())
    }
}
