//! The `[icache]` and `[dcache]` tables of a core file.

use serde::Deserialize;
use tickrv_diagnostic::Result;
use tickrv_toml::{Number, Size};
use toml::Spanned;

use super::{Model, Reader};
use crate::description::MAX_STORE_QUEUE;
use crate::side::{Cache, Replacement};

const MAX_BYTES: u64 = 1 << 20;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct CacheEntry {
    size: Option<Spanned<Size>>,
    line: Option<Number>,
    ways: Option<Number>,
    replacement: Option<Replacement>,
    miss_penalty: Option<Number>,
    store_queue: Option<Number>,
    uncached: Option<Spanned<Vec<Spanned<Vec<u32>>>>>,
    flush: Option<Spanned<Pattern>>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Pattern {
    mask: u32,
    bits: u32,
}

const USUAL: Cache = Cache {
    size: 0,
    line: 32,
    ways: 1,
    replacement: Replacement::Lru,
    miss_penalty: 0,
    store_queue: 2,
    uncached: Vec::new(),
    flush: None,
};

pub(super) fn apply(
    reader: Reader,
    entry: Option<Spanned<CacheEntry>>,
    is_data: bool,
    setting: &mut Option<Cache>,
) -> Result<()> {
    let Some(entry) = entry else { return Ok(()) };
    let (span, entry) = (entry.span(), entry.into_inner());
    reader.refuse_in(Model::ThreeStage, span.clone())?;
    let mut cache = setting.take().unwrap_or(USUAL);
    match entry.size.as_ref().map(|size| (size.get_ref().0, size.span())) {
        Some((0, _)) => return Ok(()),
        Some((bytes @ ..=MAX_BYTES, _)) => cache.size = bytes as u32,
        Some((_, span)) => return Err(reader.error(span, "a cache has at most 1 MiB")),
        None if cache.size == 0 => return Err(reader.error(span, "a cache needs a `size`")),
        None => {}
    }
    if let Some(line) = &entry.line {
        cache.line = reader.number(line, 4..=256)?.into();
        if !cache.line.is_power_of_two() {
            return Err(reader.error(line.span(), "a line's bytes must be a power of two"));
        }
    }
    cache.ways = entry.ways.map_or(Ok(cache.ways), |ways| reader.number(&ways, 1..=64).map(u32::from))?;
    if !cache.size.is_multiple_of(cache.line * cache.ways) || !cache.sets().is_power_of_two() {
        let message =
            format!("the size must be `line` times `ways`, {} bytes, times a power of two", cache.line * cache.ways);
        return Err(reader.error(entry.size.map_or(span, |size| size.span()), message));
    }
    cache.replacement = entry.replacement.unwrap_or(cache.replacement);
    if let Some(penalty) = &entry.miss_penalty {
        reader.check_model(Model::InOrder, penalty.span())?;
        cache.miss_penalty = reader.number(penalty, 0..=1000)?;
    }
    let spans = [
        entry.store_queue.as_ref().map(Spanned::span),
        entry.uncached.as_ref().map(Spanned::span),
        entry.flush.as_ref().map(Spanned::span),
    ];
    if let Some(span) = spans.into_iter().flatten().find(|_| !is_data) {
        return Err(reader.error(span, "only a data cache has this"));
    }
    if let Some(entries) = &entry.store_queue {
        reader.check_model(Model::FiveStage, entries.span())?;
        cache.store_queue = reader.number(entries, 1..=MAX_STORE_QUEUE as u16)?.into();
    }
    let line = cache.line;
    let is_whole_lines = |first: u32, last: u32| first.is_multiple_of(line) && (!last).is_multiple_of(line);
    if let Some(ranges) = entry.uncached {
        let range = |range: &Spanned<Vec<u32>>| match range.get_ref()[..] {
            [first, last] if first <= last && is_whole_lines(first, last) => Ok(first..=last),
            _ => Err(reader.error(range.span(), "expected the first and the last address of a range of whole lines")),
        };
        cache.uncached = ranges.get_ref().iter().map(range).collect::<Result<_>>()?;
    } else if let Some(line) = entry.line
        && !cache.uncached.iter().all(|range| is_whole_lines(*range.start(), *range.end()))
    {
        return Err(reader.error(line.span(), "a range of the base's `uncached` begins or ends inside such a line"));
    }
    if let Some(pattern) = entry.flush {
        let Pattern { mask, bits } = *pattern.get_ref();
        if bits & !mask != 0 || bits & 3 != 3 {
            return Err(reader.error(pattern.span(), "`bits` must lie within `mask`, and be of a 32-bit instruction"));
        }
        cache.flush = Some((mask, bits));
    }
    *setting = Some(cache);
    Ok(())
}
