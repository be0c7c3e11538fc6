//! The HTML profile, in headless Chromium.

use std::os::unix::fs::MetadataExt;

use tickrv_testkit::serde_json::{self, Value, json};
use tickrv_testkit::{Sandbox, sandbox};

const SOURCE_FILE: &str = "<i>&'.c";
const SYMBOL: &str = "</label><img><script>alert(1)</script>&amp;'";
const COMMENT: &str = "// </td></table><script>document.title = 'x'</script> &lt; \"é\"";

/// Loads the page in a frame, clicks in it, and leaves what it saw as the only text.
const PROBE: &str = r#"<meta charset="utf-8"><iframe src="profile.html" width="1200" height="800" onload="probe(this)"></iframe>
<script>
function probe(frame) {
    const page = frame.contentDocument, all = (selector) => [...page.querySelectorAll(selector)];
    const named = (selector, name) => all(selector).find((element) => element.textContent === name);
    const share = (name) => Math.round(100 * named('label', name).offsetWidth / page.querySelector('#flame').clientWidth);
    const shown = () => all('section').filter((section) => section.offsetHeight).map((it) => it.firstElementChild.textContent);
    const seen = {
        title: page.title,
        cycles: page.querySelector('#cycles').textContent,
        tags: [...new Set(all('*').map((element) => element.localName))].sort().join(' '),
        links: all('[href], [src]').every((element) => page.querySelector(element.getAttribute('href'))),
        frames: all('label').map((label) => label.textContent),
        source: all('.source td').map((cell) => cell.textContent),
        before: [share('hot'), share('warm'), shown()],
    };
    named('label', 'warm').click();
    named('#functions a', 'warm').click();
    setTimeout(() => {
        seen.after = [share('hot'), share('warm'), shown()];
        document.body.textContent = JSON.stringify(seen);
    }, 100);
}
</script>"#;

fn look(sandbox: &Sandbox) -> Value {
    let probe = sandbox.write("probe.html", PROBE);
    let is_root = probe.metadata().unwrap().uid() == 0;
    let quiet =
        ["gpu", "quic", "background-networking", "component-update", "sync"].map(|it| format!("--disable-{it}"));
    let chromium = sandbox.command("chromium").args(quiet).args(is_root.then_some("--no-sandbox"));
    let outcome = chromium
        .args(["--headless", "--no-first-run", "--user-data-dir=browser", "--allow-file-access-from-files"])
        .args(["--virtual-time-budget=5000", "--dump-dom", &format!("file://{}", probe.display())])
        .succeed();
    let dom = outcome.stdout();
    let body = dom.split_once("<body>").and_then(|(_, rest)| rest.split_once("</body>")).unwrap().0;
    let text = body.replace("&lt;", "<").replace("&gt;", ">").replace("&amp;", "&");
    serde_json::from_str(&text).unwrap_or_else(|_| panic!("{outcome}"))
}

#[test]
fn the_page_shows_zooms_and_keeps_text_as_text() {
    let sandbox = sandbox!();
    let source = format!(
        "volatile int sink;
        void strange(void) {{ for (int i = 0; i < 500; i++) sink++; }} {COMMENT}
        void warm(void) {{ for (int i = 0; i < 2500; i++) sink++; }}
        void hot(void) {{ for (int i = 0; i < 7000; i++) sink++; }}
        int main(void) {{ strange(); warm(); hot(); return 0; }}"
    );
    sandbox.write(SOURCE_FILE, &source);
    sandbox
        .tickrv(["build", "--toolchain", "gcc", "-O1", "-fno-inline", "-g", SOURCE_FILE, "-o", "a.elf"])
        .assert_success();
    sandbox.gnu("objcopy", ["--redefine-sym", &format!("strange={SYMBOL}"), "a.elf", "<b>.elf"]);
    let (_, report) = sandbox.tickrv_json("run", ["--profile", "profile.html", "<b>.elf"]);

    let seen = look(&sandbox);
    assert_eq!(seen["title"], "<b>.elf: cycle profile");
    assert_eq!(seen["cycles"].as_str().unwrap().replace(',', ""), report["cycles"].to_string());
    let tags = "a b body div h1 h2 h3 head html input label main meta nav p section small span style table tbody td th thead title tr";
    assert_eq!((&seen["tags"], &seen["links"]), (&json!(tags), &json!(true)));
    assert!(seen["frames"].as_array().unwrap().contains(&json!(SYMBOL)), "{}", seen["frames"]);
    assert!(seen["source"].as_array().unwrap().contains(&json!(source.lines().nth(1))), "{}", seen["source"]);
    assert_eq!((&seen["before"], &seen["after"]), (&json!([70, 25, ["hot"]]), &json!([0, 100, ["warm"]])));
}

#[test]
fn the_page_has_the_source_of_the_embedded_kernel() {
    let sandbox = sandbox!();
    for toolchain in crate::TOOLCHAINS {
        sandbox.tickrv(["nbody", "--toolchain", toolchain, "--profile", "nbody.html"]).assert_success();
        assert!(sandbox.text("nbody.html").contains("real inverse = 1.0f / square_root("), "{toolchain}");
    }
}
