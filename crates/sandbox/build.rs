//! Lists the Python package's files, so that the binary carries every one of them.

use std::io;
use std::path::{Path, PathBuf};

fn main() -> io::Result<()> {
    println!("cargo::rerun-if-changed=python/account");
    let mut files = Vec::new();
    collect(Path::new("python/account"), &mut files)?;
    files.sort();
    let entry = |file: &PathBuf| {
        let (name, file) = (file.strip_prefix("python").unwrap_or(file), file.display());
        format!(r#"({name:?}, include_str!(concat!(env!("CARGO_MANIFEST_DIR"), "/{file}"))),"#)
    };
    let out = PathBuf::from(std::env::var_os("OUT_DIR").ok_or(io::ErrorKind::NotFound)?);
    std::fs::write(out.join("python_files.rs"), format!("&[{}]", files.iter().map(entry).collect::<String>()))
}

fn collect(folder: &Path, files: &mut Vec<PathBuf>) -> io::Result<()> {
    for entry in std::fs::read_dir(folder)? {
        let path = entry?.path();
        if path.is_dir() {
            collect(&path, files)?;
        } else if path.extension().is_some_and(|extension| extension == "py") {
            files.push(path);
        }
    }
    Ok(())
}
