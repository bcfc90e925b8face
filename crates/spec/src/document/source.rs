//! The text of one input.

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use super::limits::MAX_FILE_BYTES;

pub struct Source {
    pub name: String,
    /// Every line ends in `\n` alone.
    pub text: String,
    /// What the paths in it are relative to.
    pub folder: PathBuf,
}

impl Source {
    pub fn new(name: String, text: &str) -> Source {
        Source { name, text: text.replace("\r\n", "\n").replace('\r', "\n"), folder: PathBuf::new() }
    }

    pub fn read(path: &Path) -> Result<Source, String> {
        let source = Source::new(path.display().to_string(), &read_text(path, MAX_FILE_BYTES)?);
        Ok(Source { folder: path.parent().unwrap_or(path).to_owned(), ..source })
    }
}

/// A file in UTF-8, or in whatever its byte-order mark says.
pub fn read_text(path: &Path, most_bytes: usize) -> Result<String, String> {
    let (name, mut bytes) = (path.display(), Vec::new());
    File::open(path)
        .and_then(|file| file.take(most_bytes as u64 + 1).read_to_end(&mut bytes))
        .map_err(|error| format!("cannot read {name}: {error}"))?;
    if bytes.len() > most_bytes {
        return Err(format!("{name} is larger than the limit of {} MiB", most_bytes >> 20));
    }
    let (text, encoding, malformed) = encoding_rs::UTF_8.decode(&bytes);
    if malformed {
        return Err(format!("{name} is not valid {} text; save it as UTF-8", encoding.name()));
    }
    Ok(text.into_owned())
}
