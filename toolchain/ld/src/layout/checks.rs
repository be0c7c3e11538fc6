//! What must hold of a finished layout.

use tickrv_diagnostic::{Diagnostic, Result};
use tickrv_image::ADDRESS_SPACE;

use super::{ANYWHERE, Layout, Output};
use crate::Link;
use crate::input::Properties;

fn error_in(output: &Output<'_>, message: String) -> Diagnostic {
    about(output, Diagnostic::error(message))
}

fn about(output: &Output<'_>, diagnostic: Diagnostic) -> Diagnostic {
    match output.description.name {
        Some(name) => diagnostic.at(name.place()),
        None => diagnostic.with_note(format!("the script has no rule for `{}`", output.name)),
    }
}

impl Layout<'_> {
    /// It is no error, since GNU ld links such scripts while it relaxes.
    fn no_region_warning(&self, output: &Output<'_>) -> Option<Diagnostic> {
        let has_no_region = output.region == ANYWHERE && self.regions.len() > 1 && !output.has_address();
        (has_no_region && output.is_allocated() && output.footprint() > 0).then(|| {
            let (name, address) = (output.name, output.address);
            about(
                output,
                Diagnostic::warning(format!(
                    "no memory region is given for section `{name}`, and none suits it, so it lies at {address:#x}"
                )),
            )
        })
    }
}

impl Link<'_> {
    pub(super) fn check_layout(&mut self) -> Result<()> {
        let mut errors = self.region_errors();
        if errors.is_empty() {
            errors.extend(self.layout.in_file().filter_map(|(_, output)| address_error(output)));
        }
        if errors.is_empty() && !self.options.no_check_sections {
            errors.extend(self.overlaps());
        }
        errors.append(&mut self.layout.problems);
        let mut without_region: Vec<_> =
            self.layout.in_file().filter_map(|(_, output)| self.layout.no_region_warning(output)).collect();
        let missing = self.options.required.iter().filter(|name| self.named_target(name).address().is_none());
        errors.extend(missing.map(|name| Diagnostic::error(format!("the required symbol `{name}` is not defined"))));
        if !errors.is_empty() {
            // A section in no region often explains them.
            errors.append(&mut without_region);
        }
        self.warnings.append(&mut without_region);
        crate::fail_with(errors)
    }

    fn region_errors(&self) -> Vec<Diagnostic> {
        let errors = self.layout.regions.values().filter_map(|region| {
            let (name, (first, furthest)) = (region.description?.name.text(), region.overflow?);
            let (output, end) = (&self.layout.outputs[first], region.origin.saturating_add(region.length));
            let message = match furthest.saturating_sub(end) {
                0 => format!("section `{}` at {:#x} is not within region `{name}`", output.name, output.address),
                excess => {
                    format!("region `{name}` overflowed by {excess} bytes: section `{}` does not fit", output.name)
                }
            };
            Some(
                error_in(output, message)
                    .with_note(format!("`{name}` has {} bytes from {:#x}", region.length, region.origin)),
            )
        });
        errors.collect()
    }

    fn overlaps(&self) -> Vec<Diagnostic> {
        let occupying = self.layout.in_file().map(|(_, it)| it).filter(|it| it.is_allocated() && it.footprint() > 0);
        let mut running: Vec<(u64, &Output<'_>)> = occupying.map(|output| (output.address, output)).collect();
        let stored = running
            .iter()
            .filter(|(_, it)| it.properties.has(Properties::LOADED))
            .map(|&(_, it)| (it.load_address, it));
        let errors = overlaps_among(&mut stored.collect::<Vec<_>>(), "is stored");
        let running_errors = overlaps_among(&mut running, "runs");
        // Sections that start at one address are overlays, which take turns.
        let has_overlays = running.windows(2).any(|pair| pair[0].0 == pair[1].0);
        if errors.is_empty() && !has_overlays { running_errors } else { errors }
    }
}

fn address_error(output: &Output<'_>) -> Option<Diagnostic> {
    let (name, start) = (output.name, output.address.max(output.load_address));
    let excess = start.saturating_add(output.size).saturating_sub(ADDRESS_SPACE);
    (excess > 0).then(|| {
        error_in(
            output,
            format!("section `{name}` at {start:#x} runs {excess} bytes past the end of the address space"),
        )
    })
}

fn overlaps_among(sections: &mut [(u64, &Output<'_>)], verb: &str) -> Vec<Diagnostic> {
    sections.sort_by_key(|&(start, _)| start);
    let errors = sections.array_windows().filter_map(|&[(start, first), (next, second)]| {
        let end = start + first.size;
        let message = || {
            let (excess, name) = (end.min(next + second.size) - next, second.name);
            format!(
                "section `{name}`, which {verb} at {next:#x}, overlaps `{}` ({start:#x} to {end:#x}) by {excess} bytes",
                first.name
            )
        };
        (next < end).then(|| error_in(second, message()))
    });
    errors.collect()
}
