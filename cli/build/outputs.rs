//! The files that `build` and `cc` write, under GCC's names.

use std::path::{Path, PathBuf};

use tickrv_diagnostic::{Diagnostic, Result};
use tickrv_driver::{CommandLine, Input, Language, Product, Stage, Toolchain};

use super::args::Args;
use crate::{executable, files, make_rule};

const STANDARD_STREAM: &str = "-";

pub fn write_program(args: &Args, line: &CommandLine) -> Result<()> {
    let output = line.output.as_deref().unwrap_or(Path::new("a.out"));
    check_is_no_source(output, "an ELF file")?;
    let writer = Writer { args, line };
    writer.check(output, &Product::default())?;
    let product = args.with_own_build(line, |build| build.run())?;
    let map = product.map.as_ref().map(|(path, map)| (path.as_path(), map.as_str()));
    executable::write_program(output, &product.bytes, map, |path| writer.check(path, &product))?;
    writer.write_listing(&product)?;
    if let Some(file) = &product.link_rule {
        let linked = line.inputs.iter().filter(|input| matches!(input, Input::Linkable(_))).filter_map(Input::path);
        let read: Vec<&Path> = linked.chain(product.dependencies.iter().map(|it| it.path.as_path())).collect();
        writer.write(file, make_rule::with_empty_rules(output, &read).as_bytes(), &product)?;
    }
    let sources = line.inputs.iter().filter(|input| matches!(input, Input::Source(..)));
    let sources: Vec<&Path> = sources.filter_map(Input::path).collect();
    if line.rule.is_wanted && !sources.is_empty() {
        writer.write_rule(output, &sources, &product)?;
    }
    Ok(())
}

/// `-E`, `-S` or `-c`. A source with errors does not keep the others from being written.
pub fn write_translations(args: &Args, line: &CommandLine, stage: Stage) -> Result<()> {
    let sources = line.inputs.iter().filter(|input| matches!(input, Input::Source(..))).count();
    if sources > 1 && line.output.is_some() {
        return Err(Diagnostic::error("with -E, -S or -c, `-o` names the output of one source, and there are several"));
    }
    if let Some(Input::Linkable(path)) = line.inputs.iter().find(|input| matches!(input, Input::Linkable(_))) {
        let error = Diagnostic::error("this is not C or assembly, and -S and -c do not link");
        return Err(error.in_file(path.display().to_string()).with_note("`-x` says what a file holds"));
    }
    let writer = Writer { args, line };
    args.with_own_build(line, |build| {
        if build.options.toolchain != Toolchain::Builtin {
            return Err(Diagnostic::error("-E, -S and -c are for the built-in compiler; call the other one itself"));
        }
        if let Some(output) = &line.output {
            if stage == Stage::Assemble {
                check_is_no_source(output, "an object")?;
            }
            writer.check(output, &Product::default())?;
        }
        build.translate_cxx(line, stage)?;
        let products = build.translate(stage)?.into_iter();
        tickrv_driver::all(products.map(|(source, product)| writer.write_translation(stage, source, &product?)))
            .map(drop)
    })
}

struct Writer<'a> {
    args: &'a Args,
    line: &'a CommandLine,
}

impl Writer<'_> {
    fn write_translation(&self, stage: Stage, source: &Path, product: &Product) -> Result<()> {
        let named = |extension| Path::new(source.file_name().unwrap_or_default()).with_extension(extension);
        let output = self.line.output.clone();
        let (output, object) = match stage {
            Stage::Preprocess | Stage::Check => (output.unwrap_or(STANDARD_STREAM.into()), named("o")),
            // As GCC does with assembly that it has only preprocessed.
            Stage::Compile
                if output.is_none()
                    && Language::of(source).is_some_and(|it| it == Language::AssemblyWithDirectives) =>
            {
                (STANDARD_STREAM.into(), named("o"))
            }
            Stage::Compile => (output.clone().unwrap_or(named("s")), output.unwrap_or(named("o"))),
            Stage::Lower => (output.unwrap_or(named("ir")), named("o")),
            Stage::Assemble => (output.clone().unwrap_or(named("o")), output.unwrap_or(named("o"))),
        };
        if self.line.rule.is_only_output {
            let rule = self.rule(&object, &[source], product);
            return self.write(self.line.rule.file.as_ref().unwrap_or(&output), rule.as_bytes(), product);
        }
        self.check(&output, product)?;
        if self.line.rule.is_wanted {
            self.write_rule(&object, &[source], product)?;
        }
        self.write_listing(product)?;
        if stage == Stage::Check { Ok(()) } else { self.write(&output, &product.bytes, product) }
    }

    fn write_listing(&self, product: &Product) -> Result<()> {
        product.listing.iter().try_for_each(|(path, text)| self.write(path, text.as_bytes(), product))
    }

    fn write_rule(&self, target: &Path, sources: &[&Path], product: &Product) -> Result<()> {
        let file = self.line.rule.file.clone().unwrap_or_else(|| target.with_extension("d"));
        self.write(&file, self.rule(target, sources, product).as_bytes(), product)
    }

    fn rule(&self, target: &Path, sources: &[&Path], product: &Product) -> String {
        let rule = &self.line.rule;
        let quoted =
            |(name, is_raw): &(String, bool)| if *is_raw { make_rule::quoted(name.as_ref()) } else { name.clone() };
        let targets: Vec<String> = rule.targets.iter().map(quoted).collect();
        let targets = if targets.is_empty() { make_rule::quoted(target) } else { targets.join(" ") };
        let headers = product.dependencies.iter().filter(|it| rule.has_system_headers || !it.is_system);
        let headers: Vec<&Path> = headers.map(|it| it.path.as_path()).collect();
        let sources = sources.iter().filter(|source| source.as_os_str() != STANDARD_STREAM);
        let empty_rules = headers.iter().filter(|_| rule.has_empty_rules);
        let empty_rules = empty_rules.map(|header| make_rule::rule(&make_rule::quoted(header), [] as [PathBuf; 0]));
        [make_rule::rule(&targets, sources.chain(&headers))].into_iter().chain(empty_rules).collect()
    }

    fn check(&self, output: &Path, product: &Product) -> Result<()> {
        let read = product.dependencies.iter().map(|it| it.path.as_path());
        let scripts = self.line.inputs.windows(2).filter_map(|pair| match pair {
            [Input::LinkFlag(flag), Input::LinkFlag(script)] if flag == "-T" => Some(Path::new(script)),
            _ => None,
        });
        let named = self.line.inputs.iter().filter_map(Input::path).chain(scripts);
        let described = self.args.spec().files();
        files::check_output(output, described.iter().map(|it| it.as_path()).chain(named).chain(read))
    }

    fn write(&self, output: &Path, bytes: &[u8], product: &Product) -> Result<()> {
        if output.as_os_str() == STANDARD_STREAM {
            return files::print(bytes);
        }
        self.check(output, product)?;
        files::write(output, bytes)
    }
}

/// `-o main.c` is a slip that would cost a source.
fn check_is_no_source(output: &Path, kind: &str) -> Result<()> {
    if super::is_source(output) {
        let error = Diagnostic::error(format!("the output is {kind}, and this is a source's name"));
        return Err(error.in_file(output.display().to_string()));
    }
    Ok(())
}
