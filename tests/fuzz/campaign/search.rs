//! The process that tries inputs.

use std::collections::HashSet;
use std::fs::{self, File};
use std::os::unix::fs::FileExt;
use std::panic::{self, AssertUnwindSafe};
use std::path::Path;
use std::sync::Mutex;
use std::time::{Duration, Instant};

use rand::Rng;
use tickrv_diagnostic::Result;

use crate::messages::Messages;
use crate::mutate::Mutator;
use crate::{Run, Target};

/// Holds the count of inputs so far and the length of the present one, in eight bytes each, and then that input. It
/// outlives a process that overflows its stack.
pub const PROGRESS: &str = "progress";
/// A slow or long input is not built upon.
const SLOW: Duration = Duration::from_millis(200);
const LONG: usize = 16 << 10;
const MOST_ACCEPTED: usize = 2000;

/// Where the last panic was, and what it said.
static PANIC: Mutex<Option<(String, String)>> = Mutex::new(None);

struct Search<'a> {
    run: Run,
    folder: &'a Path,
    progress: File,
    count: u64,
    panics: HashSet<String>,
}

/// Tries the seeds and then, if it is given a seed for its random numbers, goes on until it is killed. Each panic leaves
/// a `fault-*` file and a note of the cause in `folder`.
pub fn search(Target { seeds, words, run }: Target, folder: &Path, random_seed: Option<u64>) {
    let progress = File::create(folder.join(PROGRESS)).unwrap();
    let mut search = Search { run, folder, progress, count: 0, panics: HashSet::new() };
    panic::set_hook(Box::new(|info| {
        let place = info.location().map(|it| format!("{}:{}", it.file(), it.line())).unwrap_or_default();
        PANIC.lock().unwrap().get_or_insert((place, info.payload_as_str().unwrap_or_default().to_owned()));
    }));
    let mut corpus: Vec<Vec<u8>> = seeds.into_iter().filter(|seed| search.attempt(seed) == Some(Ok(()))).collect();
    if corpus.is_empty() {
        drop(panic::take_hook());
        panic!("no seed was accepted");
    }
    let Some(random_seed) = random_seed else { return };

    let (mut mutator, mut messages) = (Mutator::new(random_seed, words), Messages::default());
    // Each seed is there several times, so that its offspring do not crowd it out.
    corpus = corpus.iter().cycle().take(corpus.len().max(300)).cloned().collect();
    let mut accepted: Vec<usize> = Vec::new();
    loop {
        let (input, started) = (mutator.next(&corpus), Instant::now());
        let outcome = search.attempt(&input).filter(|_| input.len() < LONG && started.elapsed() < SLOW);
        match outcome {
            Some(Err(error)) if messages.insert(&error.message) => corpus.push(input),
            Some(Ok(())) if mutator.random.random_ratio(1, 8) => {
                if accepted.len() < MOST_ACCEPTED {
                    accepted.push(corpus.len());
                    corpus.push(input);
                } else {
                    corpus[accepted[mutator.random.random_range(0..MOST_ACCEPTED)]] = input;
                }
            }
            _ => {}
        }
    }
}

impl Search<'_> {
    /// `None` if it panicked.
    fn attempt(&mut self, input: &[u8]) -> Option<Result<()>> {
        let (place, message) = match self.catch(input) {
            Ok(outcome) => return Some(outcome),
            Err(panic) => panic,
        };
        if self.panics.insert(place.clone()) {
            let path = self.folder.join(format!("fault-{}", place.replace(['/', ':', '.'], "-")));
            fs::write(path.with_extension("txt"), format!("panic at {place}: {message:.300}")).unwrap();
            fs::write(&path, input).unwrap();
            fs::write(&path, self.shrink(input.to_vec(), &place)).unwrap();
        }
        None
    }

    fn catch(&mut self, input: &[u8]) -> Result<Result<()>, (String, String)> {
        self.count += 1;
        let record = [&self.count.to_le_bytes(), &(input.len() as u64).to_le_bytes(), input].concat();
        self.progress.write_all_at(&record, 0).unwrap();
        let outcome = panic::catch_unwind(AssertUnwindSafe(|| (self.run)(input)));
        // A panic on another thread counts, even if nothing waited for that thread.
        PANIC.lock().unwrap().take().map_or_else(|| outcome.map_err(|_| Default::default()), Err)
    }

    /// Drops ever smaller pieces, for as long as the panic stays where it is.
    fn shrink(&mut self, mut input: Vec<u8>, place: &str) -> Vec<u8> {
        let (mut piece, mut tries) = (input.len(), 0..1500);
        while piece > 1 {
            piece = piece.div_ceil(2);
            let mut at = 0;
            while at < input.len() && tries.next().is_some() {
                let shorter = [&input[..at], &input[input.len().min(at + piece)..]].concat();
                match self.catch(&shorter) {
                    Err((found, _)) if found == place => input = shorter,
                    _ => at += piece,
                }
            }
        }
        input
    }
}
