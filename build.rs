//! The binary embeds firmware/, and Cargo would not notice a file added there.

fn main() {
    println!("cargo::rerun-if-changed=firmware");
}
