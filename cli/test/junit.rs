//! The results of a suite as JUnit XML, which CI services display.

use std::io::{self, Write};
use std::time::Duration;

use quick_xml::Writer;
use quick_xml::events::{BytesDecl, BytesText, Event};

use super::case::{Grade, Run, printable};
use super::report::count;

type Xml<'a> = Writer<&'a mut dyn Write>;

pub fn write(suite: &str, runs: &[Run], out: &mut dyn Write) -> io::Result<()> {
    let totals = [
        ("name", printable(suite)),
        ("tests", runs.len().to_string()),
        ("failures", count(runs, Grade::Failed).to_string()),
        ("errors", count(runs, Grade::Error).to_string()),
        ("skipped", count(runs, Grade::Skipped).to_string()),
        ("time", seconds(runs.iter().map(|run| run.verdict.host_time).sum())),
    ];
    let totals = || totals.iter().map(|(key, value)| (*key, value.as_str()));
    let mut xml = Writer::new_with_indent(out, ' ', 2);
    xml.write_event(Event::Decl(BytesDecl::new("1.0", Some("UTF-8"), None)))?;
    // Jenkins' schema has no `skipped` on the outer element.
    let outer = xml.create_element("testsuites").with_attributes(totals().filter(|(key, _)| *key != "skipped"));
    outer.write_inner_content(|xml| {
        let inner = xml.create_element("testsuite").with_attributes(totals());
        inner.write_inner_content(|xml| runs.iter().try_for_each(|run| write_case(xml, suite, run))).map(drop)
    })?;
    xml.into_inner().write_all(b"\n")
}

fn write_case(xml: &mut Xml, suite: &str, run: &Run) -> io::Result<()> {
    let (name, suite, time) = (printable(&run.case.title()), printable(suite), seconds(run.verdict.host_time));
    let attributes = [("name", name.as_str()), ("classname", &suite), ("time", &time)];
    xml.create_element("testcase").with_attributes(attributes).write_inner_content(|xml| {
        write_counts(xml, run)?;
        let verdict = &run.verdict;
        let tag = match verdict.grade {
            Grade::Passed => None,
            Grade::Failed => Some("failure"),
            Grade::Error => Some("error"),
            Grade::Skipped => Some("skipped"),
        };
        if let Some(tag) = tag {
            let details = printable(&verdict.details());
            let message = ("message", details.lines().next().unwrap_or("interrupted"));
            xml.create_element(tag).with_attribute(message).write_text_content(BytesText::new(&details))?;
        }
        for (tag, text) in [("system-out", &verdict.stdout), ("system-err", &verdict.stderr)] {
            if !text.is_empty() {
                xml.create_element(tag).write_text_content(BytesText::new(&printable(text)))?;
            }
        }
        Ok(())
    })?;
    Ok(())
}

fn write_counts(xml: &mut Xml, run: &Run) -> io::Result<()> {
    if run.cycles().is_some() {
        xml.create_element("properties").write_inner_content(|xml| {
            ["cycles", "instructions"].into_iter().try_for_each(|key| {
                let value = run.verdict.report[key].to_string();
                xml.create_element("property")
                    .with_attributes([("name", key), ("value", &value)])
                    .write_empty()
                    .map(drop)
            })
        })?;
    }
    Ok(())
}

fn seconds(time: Duration) -> String {
    format!("{:.3}", time.as_secs_f64())
}
