//! What symbol resolution alone can tell, for a compiler driver that must choose its libraries.

use tickrv_diagnostic::Result;

use crate::input::{Files, Store};
use crate::layout::Step;
use crate::script::{Content, Expression};
use crate::{Link, Options};

#[derive(Debug, Default)]
pub struct Resolution {
    /// What an object, `-u` or a script's expression needs, and neither an input nor a script defines.
    pub undefined: Vec<String>,
    /// The same for weak references, which may stay so.
    pub weakly_undefined: Vec<String>,
    /// Each symbol that an input defines, and that input: `main.o` or `libc.a(puts.o)`.
    pub defined: Vec<(String, String)>,
    /// Each member that was taken, after its archive.
    pub members: Vec<(String, String)>,
}

/// Loads the inputs and searches the archives as [`crate::link`] does, and lays nothing out.
pub fn resolve(options: &Options) -> Result<Resolution> {
    let store = Store::default();
    let mut link = Link::new(options, &store);
    link.load(&mut Files::new(&store, options))?;
    link.prepare_script()?;
    link.note_script_references();
    let mut resolution = Resolution::default();
    for global in link.globals.all.values() {
        let name = global.name.to_owned();
        match global.definition {
            Some(symbol) => resolution.defined.push((name, link.objects[symbol.object].to_string())),
            None if global.script.is_some() => {}
            None if global.is_needed => resolution.undefined.push(name),
            None => resolution.weakly_undefined.extend(global.is_referenced.then_some(name)),
        }
    }
    let members = link.objects.values().filter_map(|object| Some((object.archive?.to_owned(), object.name.to_owned())));
    resolution.members = members.collect();
    Ok(resolution)
}

impl Link<'_> {
    fn note_script_references(&mut self) {
        let outside = self.layout.steps.iter().filter_map(|step| match step {
            Step::Statement(statement) => Some(statement.expression()),
            Step::Output(_) => None,
        });
        let contents = self.layout.outputs.values().flat_map(|output| &output.description.contents);
        let inside = contents.filter_map(|content| match content {
            Content::Statement(statement) => Some(statement.expression()),
            Content::Data { value, .. } => Some(value),
            _ => None,
        });
        for expression in outside.chain(inside) {
            expression.visit(&mut |part| {
                if let Expression::Symbol(name) = part {
                    let id = self.globals.intern_wrapped(name.text());
                    self.globals.need(id, None);
                }
            });
        }
    }
}
