//! On stable Rust, `include_dir!` cannot tell cargo to watch the directory that it embeds.

fn main() {
    println!("cargo::rerun-if-changed=src/dashboard/assets");
}
