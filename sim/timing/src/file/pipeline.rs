//! The tables of a core file that describe its stages.

use serde::Deserialize;
use tickrv_diagnostic::Result;
use tickrv_toml::{Number, TomlFile};
use toml::Spanned;

use super::{Model, Reader, Table};
use crate::description::{Branches, Cfu, Fetcher, Hazards, HighHalf, MAX_QUEUE_WORDS, Prediction, Stages};

type Flag = Option<Spanned<bool>>;

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct PipelineEntry {
    model: Option<Model>,
    decode_stage: Flag,
    write_back_stage: Flag,
    one_outstanding: Flag,
    iterate_in_memory: Option<Spanned<Vec<Spanned<String>>>>,
    counter_offset: Option<u8>,
}

impl PipelineEntry {
    pub fn apply(self, source: TomlFile, stages: &mut Stages) -> Result<()> {
        stages.model = self.model.unwrap_or(stages.model);
        stages.counter_offset = self.counter_offset.unwrap_or(stages.counter_offset);
        let reader = Reader { source, model: stages.model };
        if let Some(names) = self.iterate_in_memory {
            reader.check_model(Model::FiveStage, names.span())?;
            stages.iterate_in_memory = reader.classes(names.get_ref())?;
        }
        reader.set(Model::InOrder, &mut stages.decode_stage, self.decode_stage)?;
        reader.set(Model::InOrder, &mut stages.one_outstanding, self.one_outstanding)?;
        reader.set(Model::InOrder, &mut stages.write_back_stage, self.write_back_stage)
    }
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct FetchEntry {
    queue: Option<Number>,
    aligner: Flag,
    ahead: Flag,
    high_half: Option<Spanned<HighHalf>>,
    second_word: Option<Number>,
    second_word_at_target: Option<Number>,
    kept_half_saves: Option<Number>,
}

impl FetchEntry {
    pub fn apply(self, reader: Reader, fetcher: &mut Fetcher) -> Result<()> {
        let spans = [&self.aligner, &self.ahead].map(|flag| flag.as_ref().map(Spanned::span));
        let [aligner, ahead] = spans.map(|span| span.or(self.queue.as_ref().map(Spanned::span)).unwrap_or_default());
        if let Some(words) = &self.queue {
            reader.check_model(Model::InOrder, words.span())?;
            fetcher.queue =
                if *words.get_ref() == 0 { 0 } else { reader.number(words, 2..=MAX_QUEUE_WORDS as u16)?.into() };
        }
        fetcher.aligner = self.aligner.map_or(fetcher.aligner, Spanned::into_inner);
        reader.set(Model::InOrder, &mut fetcher.ahead, self.ahead)?;
        let mut high_half = self.queue.as_ref().map(Spanned::span).unwrap_or_default();
        if let Some(kind) = self.high_half {
            reader.check_model(Model::InOrder, kind.span())?;
            (high_half, fetcher.high_half) = (kind.span(), Some(kind.into_inner()));
        }
        let cycles = |given: Option<Number>, needs_kept: bool| match (given, fetcher.high_half) {
            (None, _) => Ok(None),
            (Some(given), Some(kind)) if kind == HighHalf::Kept || !needs_kept => {
                reader.number(&given, 0..=u16::MAX).map(Some)
            }
            (Some(given), _) => {
                Err(reader.error(given.span(), "this has no effect with this `high_half`, or with none"))
            }
        };
        fetcher.second_word = cycles(self.second_word, false)?.unwrap_or(fetcher.second_word);
        fetcher.second_word_at_target = cycles(self.second_word_at_target, false)?.or(fetcher.second_word_at_target);
        fetcher.kept_half_saves = cycles(self.kept_half_saves, true)?.unwrap_or(fetcher.kept_half_saves);
        match *fetcher {
            _ if reader.model == Model::FiveStage => Ok(()),
            Fetcher { queue: 0, aligner: true, .. } => Err(reader.error(aligner, "an aligner needs a `queue`")),
            Fetcher { queue: 1.., high_half: Some(_), .. } => {
                Err(reader.error(high_half, "`high_half` is for cores with no `queue`"))
            }
            Fetcher { queue: 1.., ahead: true, .. } => {
                Err(reader.error(ahead, "`ahead` is for cores with no `queue`: a queue fetches ahead by itself"))
            }
            _ => Ok(()),
        }
    }
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct BranchesEntry {
    prediction: Option<Spanned<Prediction>>,
    in_execute: Flag,
}

impl BranchesEntry {
    pub fn apply(self, reader: Reader, branches: &mut Branches) -> Result<()> {
        if let Some(prediction) = self.prediction {
            match prediction.get_ref() {
                Prediction::None => {}
                Prediction::Static => reader.refuse_in(Model::ThreeStage, prediction.span())?,
                Prediction::LastTaken => reader.refuse_in(Model::FiveStage, prediction.span())?,
            }
            branches.prediction = prediction.into_inner();
        }
        reader.set(Model::FiveStage, &mut branches.in_execute, self.in_execute)
    }
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct HazardsEntry {
    pub result_delay: Table<i64>,
    load_overwrite: Flag,
    early_jump_source: Flag,
    late_store_data: Flag,
    stale_decode: Flag,
    unused_source: Flag,
}

impl HazardsEntry {
    pub fn apply(self, reader: Reader, hazards: &mut Hazards) -> Result<()> {
        if let Some(flag) = self.late_store_data {
            reader.refuse_in(Model::FiveStage, flag.span())?;
            hazards.late_store_data = flag.into_inner();
        }
        [
            (&mut hazards.load_overwrite, self.load_overwrite),
            (&mut hazards.early_jump_source, self.early_jump_source),
            (&mut hazards.stale_decode, self.stale_decode),
            (&mut hazards.unused_source, self.unused_source),
        ]
        .into_iter()
        .try_for_each(|(setting, given)| reader.set(Model::InOrder, setting, given))
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct CfuEntry {
    opcode: Number,
    enable: Option<EnableEntry>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct EnableEntry {
    csr: Number,
    bit: Number,
}

impl CfuEntry {
    pub fn read(reader: Reader, entry: Spanned<Self>) -> Result<Cfu> {
        reader.check_model(Model::FiveStage, entry.span())?;
        let Self { opcode, enable } = entry.into_inner();
        let bit = |it: EnableEntry| Ok((reader.number(&it.csr, 0..=0xfff)?, 1 << reader.number(&it.bit, 0..=31)?));
        Ok(Cfu { opcode: reader.number(&opcode, 0..=0x7f)?.into(), enable: enable.map(bit).transpose()? })
    }
}
