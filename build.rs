//! The binary embeds firmware/, and Cargo would not notice a file added there. And it is linked to start quickly.

fn main() {
    println!("cargo::rerun-if-changed=firmware");
    let target = |part: &str| std::env::var(format!("CARGO_CFG_TARGET_{part}")).unwrap_or_default();
    // This is set here, and not in `.cargo/`, because `cargo install` does not always read that.
    if target("OS") == "linux" && target("ENV") == "gnu" && !target("FEATURE").contains("crt-static") {
        // With the unwinder built in, there is no libgcc_s to load.
        println!("cargo::rustc-link-lib=static:+whole-archive,-bundle=gcc_eh");
    }
}
