//! The Python sources, which the binary carries.

use std::path::Path;

pub const INSTALL_TOOLS: &str = include_str!("../../python/install_tools.py");
const ACCOUNT: &[(&str, &str)] = include!(concat!(env!("OUT_DIR"), "/python_files.rs"));

pub fn unpack(folder: &Path) -> std::io::Result<()> {
    for (name, source) in ACCOUNT {
        let file = folder.join(name);
        std::fs::create_dir_all(file.parent().unwrap_or(folder))?;
        std::fs::write(file, source)?;
    }
    Ok(())
}
