//! Names the library for the dynamic linker. The number changes only if the header changes incompatibly.

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    if std::env::var("CARGO_CFG_TARGET_OS").is_ok_and(|name| name == "linux") {
        println!("cargo::rustc-link-arg-cdylib=-Wl,-soname,libtickrv.so.1");
    }
}
