//! The macros that exist before the source is read. Types and limits are those of GCC 12 for ilp32, which the C
//! library's headers depend on.

use std::path::PathBuf;

use tickrv_ir::Abi;

use crate::options::{Language, MacroOption, Options};

/// The date and time are fixed, so that a build gives the same bytes each time.
const FIXED: &str = r#"__STDC__ 1
__STDC_UTF_16__ 1
__STDC_UTF_32__ 1
__DATE__ "Jan  1 1970"
__TIME__ "00:00:00"
__TIMESTAMP__ "Thu Jan  1 00:00:00 1970"
__STDC_EMBED_NOT_FOUND__ 0
__STDC_EMBED_FOUND__ 1
__STDC_EMBED_EMPTY__ 2
__tickrv__ 1
__GNUC__ 12
__GNUC_MINOR__ 2
__GNUC_PATCHLEVEL__ 0
__ELF__ 1
__riscv 1
__riscv_xlen 32
__riscv_arch_test 1
__USER_LABEL_PREFIX__
__REGISTER_PREFIX__
__CHAR_BIT__ 8
__BIGGEST_ALIGNMENT__ 16
__ORDER_LITTLE_ENDIAN__ 1234
__ORDER_BIG_ENDIAN__ 4321
__ORDER_PDP_ENDIAN__ 3412
__BYTE_ORDER__ __ORDER_LITTLE_ENDIAN__
__FLOAT_WORD_ORDER__ __ORDER_LITTLE_ENDIAN__
__ATOMIC_RELAXED 0
__ATOMIC_CONSUME 1
__ATOMIC_ACQUIRE 2
__ATOMIC_RELEASE 3
__ATOMIC_ACQ_REL 4
__ATOMIC_SEQ_CST 5
__GCC_ATOMIC_TEST_AND_SET_TRUEVAL 1
__FINITE_MATH_ONLY__ 0
__FLT_EVAL_METHOD__ 0
__FLT_EVAL_METHOD_TS_18661_3__ 0
__FLT_RADIX__ 2
__DECIMAL_DIG__ 36
__WCHAR_MIN__ (-__WCHAR_MAX__ - 1)
__SIG_ATOMIC_MIN__ (-__SIG_ATOMIC_MAX__ - 1)
__WINT_MIN__ 0U
__SIZEOF_SHORT__ 2
__SIZEOF_INT__ 4
__SIZEOF_LONG__ 4
__SIZEOF_LONG_LONG__ 8
__SIZEOF_FLOAT__ 4
__SIZEOF_DOUBLE__ 8
__SIZEOF_LONG_DOUBLE__ 16
__SIZEOF_POINTER__ 4
__SIZEOF_SIZE_T__ 4
__SIZEOF_PTRDIFF_T__ 4
__SIZEOF_WCHAR_T__ 4
__SIZEOF_WINT_T__ 4"#;

/// Each integer type's spelling, width and constant suffix, and the macro families that name it.
const INTEGERS: [(&str, u32, &str, &str); 10] = [
    ("signed char", 8, "", "SCHAR INT8 INT_LEAST8"),
    ("unsigned char", 8, "", "UINT8 UINT_LEAST8"),
    ("short int", 16, "", "SHRT INT16 INT_LEAST16"),
    ("short unsigned int", 16, "", "UINT16 UINT_LEAST16 CHAR16"),
    ("int", 32, "", "INT INTPTR PTRDIFF WCHAR SIG_ATOMIC INT_FAST8 INT_FAST16 INT_FAST32"),
    ("unsigned int", 32, "U", "UINTPTR SIZE WINT UINT_FAST8 UINT_FAST16 UINT_FAST32"),
    ("long int", 32, "L", "LONG INT32 INT_LEAST32"),
    ("long unsigned int", 32, "UL", "UINT32 UINT_LEAST32 CHAR32"),
    ("long long int", 64, "LL", "LONG_LONG INT64 INT_LEAST64 INT_FAST64 INTMAX"),
    ("long long unsigned int", 64, "ULL", "UINT64 UINT_LEAST64 UINT_FAST64 UINTMAX"),
];

/// Each floating type's family and suffix, then its `MANT_DIG`, `MAX_EXP`, `DIG`, `DECIMAL_DIG`, `MAX_10_EXP` and
/// the fraction of its largest value.
const FLOATS: [(&str, &str, [i32; 5], &str); 3] = [
    ("FLT", "F", [24, 128, 6, 9, 38], "fffffe"),
    ("DBL", "", [53, 1024, 15, 17, 308], "fffffffffffff"),
    ("LDBL", "L", [113, 16384, 33, 36, 4932], "ffffffffffffffffffffffffffff"),
];

const SHORT_WCHAR: [(&str, &str); 5] = [
    ("__WCHAR_TYPE__", "short unsigned int"),
    ("__WCHAR_MAX__", "0xffff"),
    ("__WCHAR_MIN__", "0"),
    ("__WCHAR_WIDTH__", "16"),
    ("__SIZEOF_WCHAR_T__", "2"),
];

#[derive(Default)]
struct Definitions(String);

impl Definitions {
    fn add(&mut self, definition: impl AsRef<str>) {
        self.0.extend(["#define ", definition.as_ref(), "\n"]);
    }

    fn flags(&mut self, holds: bool, names: &[&str]) {
        names.iter().filter(|_| holds).for_each(|name| self.add(format!("{name} 1")));
    }

    fn integers(&mut self) {
        for (spelling, width, suffix, families) in INTEGERS {
            let largest = u64::MAX >> (64 - width + u32::from(!spelling.contains("unsigned")));
            for family in families.split(' ') {
                self.add(format!("__{family}_TYPE__ {spelling}"));
                self.add(format!("__{family}_MAX__ {largest:#x}{suffix}"));
                self.add(format!("__{family}_WIDTH__ {width}"));
                if matches!(family.trim_start_matches('U'), "INT8" | "INT16" | "INT32" | "INT64" | "INTMAX") {
                    self.add(format!("__{family}_C(c) c{}{suffix}", if suffix.is_empty() { "" } else { " ## " }));
                }
            }
        }
    }

    fn floats(&mut self) {
        for (family, suffix, [precision, exponent, digits, decimal_digits, decimal_exponent], fraction) in FLOATS {
            let largest = format!("0x1.{fraction}p{}{suffix}", exponent - 1);
            for (name, value) in [
                ("MANT_DIG", precision.to_string()),
                ("DIG", digits.to_string()),
                ("DECIMAL_DIG", decimal_digits.to_string()),
                ("MAX_EXP", exponent.to_string()),
                ("MIN_EXP", format!("({})", 3 - exponent)),
                ("MAX_10_EXP", decimal_exponent.to_string()),
                ("MIN_10_EXP", format!("({})", 1 - decimal_exponent)),
                ("MAX", largest.clone()),
                ("NORM_MAX", largest),
                ("MIN", format!("0x1p{}{suffix}", 2 - exponent)),
                ("DENORM_MIN", format!("0x1p{}{suffix}", 3 - exponent - precision)),
                ("EPSILON", format!("0x1p{}{suffix}", 1 - precision)),
                ("HAS_DENORM", 1.to_string()),
                ("HAS_INFINITY", 1.to_string()),
                ("HAS_QUIET_NAN", 1.to_string()),
            ] {
                self.add(format!("__{family}_{name}__ {value}"));
            }
        }
    }

    fn language(&mut self, options: &Options) {
        let year = options.standard.year;
        let version = [(1999, "199901L"), (2011, "201112L"), (2017, "201710L"), (2023, "202000L")];
        if let Some((_, version)) = version.iter().find(|known| known.0 == year && options.language == Language::C) {
            self.add(format!("__STDC_VERSION__ {version}"));
        }
        self.add(format!("__STDC_HOSTED__ {}", u8::from(options.hosted)));
        self.add(concat!("__VERSION__ \"12.2.0 (tickrv ", env!("CARGO_PKG_VERSION"), ")\""));
        self.flags(options.language == Language::Assembly, &["__ASSEMBLER__"]);
        self.flags(options.standard.is_strict, &["__STRICT_ANSI__"]);
        self.flags(!options.char_is_signed, &["__CHAR_UNSIGNED__"]);
        self.flags(!options.math_errno, &["__NO_MATH_ERRNO__"]);
        self.add(if options.gnu89_inline || year < 1999 { "__GNUC_GNU_INLINE__ 1" } else { "__GNUC_STDC_INLINE__ 1" });
    }

    /// As the RISC-V C API specifies.
    fn target(&mut self, options: &Options) {
        let target = &options.target;
        // E has all of I's instructions, but is another base.
        for (name, (major, minor)) in target.extensions.iter().filter(|it| !(it.0 == "i" && target.has("e"))) {
            self.add(format!("__riscv_{name} {}", u64::from(*major) * 1_000_000 + u64::from(*minor) * 1000));
        }
        self.flags(target.has("m") || target.has("zmmul"), &["__riscv_mul"]);
        self.flags(target.has("m"), &["__riscv_div", "__riscv_muldiv"]);
        self.flags(target.has("a"), &["__riscv_atomic"]);
        self.flags(target.has_atomics(), &["__GCC_HAVE_SYNC_COMPARE_AND_SWAP_4"]);
        self.flags(target.has("c") || target.has("zca"), &["__riscv_compressed"]);
        self.flags(target.has("e"), &["__riscv_32e"]);
        self.flags(target.abi == Abi::Ilp32e, &["__riscv_abi_rve"]);
        self.flags(target.has_floats(4), &["__riscv_fdiv", "__riscv_fsqrt", "__FP_FAST_FMAF"]);
        self.flags(target.has_floats(8), &["__FP_FAST_FMA"]);
        if target.has("f") {
            self.add(if target.has("d") { "__riscv_flen 64" } else { "__riscv_flen 32" });
        }
        self.add(match target.abi {
            Abi::Ilp32f => "__riscv_float_abi_single 1",
            Abi::Ilp32d => "__riscv_float_abi_double 1",
            Abi::Ilp32 | Abi::Ilp32e => "__riscv_float_abi_soft 1",
        });
        self.add(if target.any_address { "__riscv_cmodel_medany 1" } else { "__riscv_cmodel_medlow 1" });
        let word = if target.has_atomics() { 2 } else { 1 };
        for (families, is_lock_free) in
            [("BOOL CHAR SHORT CHAR16_T LLONG", 1), ("INT LONG POINTER CHAR32_T WCHAR_T", word)]
        {
            families.split(' ').for_each(|family| self.add(format!("__GCC_ATOMIC_{family}_LOCK_FREE {is_lock_free}")));
        }
    }
}

pub fn built_in(options: &Options) -> String {
    let mut definitions = Definitions::default();
    FIXED.lines().for_each(|line| definitions.add(line));
    definitions.integers();
    definitions.floats();
    definitions.language(options);
    definitions.target(options);
    if options.short_wchar {
        for (name, value) in SHORT_WCHAR {
            definitions.0.extend(["#undef ", name, "\n"]);
            definitions.add(format!("{name} {value}"));
        }
    }
    if !options.predefined_macros {
        let is_standard =
            |line: &&str| ["__STDC", "__DATE__", "__TIME", "__ASSEMBLER__"].iter().any(|it| line.contains(it));
        return definitions.0.split_inclusive('\n').filter(is_standard).collect();
    }
    definitions.0
}

pub fn macro_options(options: &Options) -> String {
    let mut text = String::new();
    for option in &options.macros {
        let line = match option {
            MacroOption::Define(definition) => {
                let (name, value) = definition.split_once('=').unwrap_or((definition, "1"));
                format!("#define {name} {value}")
            }
            MacroOption::Undefine(name) => format!("#undef {name}"),
        };
        // A value stays one directive, even if it holds a line end or ends with a backslash.
        text.extend([&line.replace(['\n', '\r'], " "), "\n\n"]);
    }
    text
}

pub fn includes(paths: &[PathBuf]) -> String {
    paths.iter().map(|path| format!("#include \"{}\"\n", path.display())).collect()
}
