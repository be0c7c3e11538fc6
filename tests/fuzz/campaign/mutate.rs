//! Changes to an input: by bytes and fields if it is binary, and by tokens and lines if it is text.

use std::ops::Range;

use rand::seq::IndexedRandom;
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;

const LONGEST: usize = 1 << 20;
const FIELDS: [u32; 16] =
    [0, 1, 2, 3, 0x7f, 0x80, 0xff, 0x100, 0xfff1, 0xffff, 1 << 20, !0 >> 1, 1 << 31, !0xfff, !3, !0];
const NUMBERS: &str = "0 1 -1 2 3 7 8 31 32 33 63 64 65 127 128 255 256 2047 2048 4095 4096 65535 65536 0x7fffffff \
    0x80000000 -2147483648 0xfffffffc 0xffffffff 0x100000000 9223372036854775807 -9223372036854775808 \
    0xffffffffffffffff 18446744073709551616 1e38 1e-45 1e999 0x1p-1074 0.0 nan inf 0x 08 1b 1f";
const MARKS: &str = "( ) [ ] { } , ; : . .. ... = + - * / % & | ^ ~ ! < > << >> ? # ## @ $ \\ \" ' /* */ // \
    \n \r \t \0 é \u{feff} \u{1f600}";

pub struct Mutator {
    pub random: ChaCha8Rng,
    /// Empty for a binary format.
    words: Vec<Vec<u8>>,
    numbers: Vec<&'static str>,
    marks: Vec<&'static str>,
}

impl Mutator {
    pub fn new(seed: u64, words: Vec<Vec<u8>>) -> Self {
        let (numbers, marks) = (NUMBERS.split(' ').collect(), MARKS.split(' ').collect());
        Self { random: ChaCha8Rng::seed_from_u64(seed), words, numbers, marks }
    }

    /// A changed copy of one of `corpus`, with a leaning to short ones, which run faster.
    pub fn next(&mut self, corpus: &[Vec<u8>]) -> Vec<u8> {
        let [one, two, donor] = [(); 3].map(|()| corpus.choose(&mut self.random).expect("some seeds"));
        let mut input = if one.len() < two.len() { one } else { two }.clone();
        let most = if self.words.is_empty() { 16 } else { 4 };
        for _ in 0..=self.below(most).min(self.below(most)) {
            if self.words.is_empty() || self.below(25) == 0 {
                self.change_bytes(&mut input);
            } else {
                self.change_text(&mut input, donor);
            }
            input.truncate(LONGEST);
        }
        input
    }

    fn below(&mut self, end: usize) -> usize {
        self.random.random_range(0..end.max(1))
    }

    fn change_bytes(&mut self, input: &mut Vec<u8>) {
        let size = *[1, 2, 4, 4].choose(&mut self.random).unwrap();
        // Headers and tables tend to lie at the ends.
        let at = match self.below(8) {
            0 => self.below(input.len().min(200)),
            1 | 2 => input.len() - self.below(input.len().min(1000)),
            _ => self.below(input.len()),
        } / size
            * size;
        let from = self.below(input.len()) / size * size;
        let field = |at: usize| input.iter().skip(at).take(size).rfold(0, |all, &byte| all << 8 | u32::from(byte));
        let value = match self.below(50) {
            0 => return input.truncate(at),
            1..15 => *FIELDS.choose(&mut self.random).unwrap(),
            15..25 => field(at) ^ 1 << self.below(8 * size),
            25..33 => field(at).wrapping_add(self.below(33) as u32).wrapping_sub(16),
            33..40 => field(from),
            40..46 => self.below(64) as u32,
            _ => self.random.random(),
        };
        input.iter_mut().skip(at).zip(&value.to_le_bytes()[..size]).for_each(|(old, new)| *old = *new);
    }

    fn change_text(&mut self, input: &mut Vec<u8>, donor: &[u8]) {
        let (token, line) = (self.token(input), self.line(input));
        let (before, phrase) = (token.start..token.start, self.phrase(input, &token));
        let (place, text): (Range<usize>, Vec<u8>) = match self.below(40) {
            0..8 => {
                (self.number(input).unwrap_or(token), self.numbers.choose(&mut self.random).unwrap().bytes().collect())
            }
            8..12 => (token, self.words.choose(&mut self.random).unwrap().clone()),
            12..14 => (before, [self.words.choose(&mut self.random).unwrap(), &b" "[..]].concat()),
            14..17 => (self.either(token, before), self.marks.choose(&mut self.random).unwrap().bytes().collect()),
            17..23 => (token.clone(), self.token_like(input, &token)),
            23..25 => (token, donor[self.token(donor)].into()),
            25..28 => {
                let start = self.token(donor);
                (self.either(phrase, before), donor[self.phrase(donor, &start)].into())
            }
            28..30 => (self.either(token, phrase), Vec::new()),
            30..32 => (line, Vec::new()),
            32..35 => (line.start..line.start, donor[self.line(donor)].into()),
            35..37 => (line.start..line.start, input[self.line(input)].into()),
            37 => (line.start..input.len(), donor[self.line(donor).start..].into()),
            38 => (token.start..input.len(), Vec::new()),
            // Deep nesting and long chains, which are slow to run, and so are rare.
            _ => {
                let times = if self.below(12) == 0 { 30_000 } else { 2 + self.below(4) };
                let phrase = &input[phrase];
                (before, phrase.repeat(times.min(LONGEST / phrase.len().max(1))))
            }
        };
        input.splice(place, text);
    }

    fn either<T>(&mut self, one: T, other: T) -> T {
        if self.random.random() { one } else { other }
    }

    fn token(&mut self, text: &[u8]) -> Range<usize> {
        let at = self.below(text.len());
        token_at(text, at + text[at..].iter().take_while(|byte| byte.is_ascii_whitespace()).count())
    }

    /// A name for a name, and a mark for a mark, is the likeliest to get past the parser.
    fn token_like(&mut self, text: &[u8], old: &Range<usize>) -> Vec<u8> {
        let kind = |token: &Range<usize>| text.get(token.start).map(is_in_word);
        let found = (0..8).map(|_| self.token(text)).find(|token| kind(token) == kind(old));
        text[found.unwrap_or(0..0)].into()
    }

    fn number(&mut self, text: &[u8]) -> Option<Range<usize>> {
        let at = self.below(text.len());
        let is_start = |&at: &usize| text[at].is_ascii_digit() && (at == 0 || !is_in_word(&text[at - 1]));
        (at..text.len()).chain(0..at).find(is_start).map(|at| token_at(text, at))
    }

    /// A few tokens, of which the first is given.
    fn phrase(&mut self, text: &[u8], first: &Range<usize>) -> Range<usize> {
        first.start..(0..self.below(8)).fold(first.end, |end, _| token_at(text, end).end)
    }

    fn line(&mut self, text: &[u8]) -> Range<usize> {
        let (at, is_break) = (self.below(text.len()), |byte: &u8| matches!(byte, b'\n' | b';'));
        let start = text[..at].iter().rposition(is_break).map_or(0, |at| at + 1);
        start..text[at..].iter().position(is_break).map_or(text.len(), |length| at + length + 1)
    }
}

fn is_in_word(byte: &u8) -> bool {
    byte.is_ascii_alphanumeric() || *byte == b'_'
}

fn token_at(text: &[u8], at: usize) -> Range<usize> {
    match text[at..].iter().take_while(|byte| is_in_word(byte)).count() {
        0 => at..text.len().min(at + 1),
        length => at - text[..at].iter().rev().take_while(|byte| is_in_word(byte)).count()..at + length,
    }
}
