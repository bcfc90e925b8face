//! The platform file: parsing, layering, references and the checks that need no network.
//!
//! `document` reads YAML into any type. `platform` is the type, and `values` are its leaves.

pub mod document;
mod key_reference;
pub mod platform;
pub mod values;

use std::path::Path;

use document::{Document, Options, Problem, Report};
pub use key_reference::{key_reference, keys};
pub use platform::PlatformFile;

pub struct Loaded {
    pub document: Document,
    pub file: PlatformFile,
}

pub fn load(path: &Path, options: &Options) -> Result<Loaded, Report> {
    let mut document = Document::load(path, options)?;
    let file: PlatformFile = document.decode()?;
    document.withhold(file.secret_data());
    let problems = platform::checks::all(&file);
    if problems.is_empty() { Ok(Loaded { document, file }) } else { Err(document.report(problems)) }
}

/// Checks a file that a program has written, and that it can mend.
pub fn examine(text: &str, options: &Options) -> Result<Loaded, Vec<Problem>> {
    let (document, file) = Document::examine(text, options)?;
    let problems = platform::checks::all(&file);
    if problems.is_empty() { Ok(Loaded { document, file }) } else { Err(problems) }
}
