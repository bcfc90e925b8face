//! Names the cause when a file is not the YAML that was expected.

use saphyr_parser::ScanError;

use super::limits::too_deep;
use super::report::Diagnostic;
use super::template::OPEN;
use super::tree::{Node, Span};

/// YAML forbids these characters, and the parser would take a NUL for the end of the file.
pub fn check_characters(text: &str, source: usize) -> Result<(), Diagnostic> {
    let forbidden = |byte: u8| byte.is_ascii_control() && byte != b'\t' && byte != b'\n';
    let found = text.bytes().position(forbidden).and_then(|offset| text.split_at_checked(offset));
    let Some((before, after)) = found else { return Ok(()) };
    let column = before.chars().rev().take_while(|c| *c != '\n').count();
    let span = Span { source, line: before.matches('\n').count(), column, width: 1 };
    let code = after.bytes().next().unwrap_or_default();
    Err(Diagnostic::new(span, format!("the control character U+{code:04X} is not allowed"))
        .help(format!("save the file as UTF-8 text; inside double quotes, write `\\x{code:02x}`")))
}

pub fn explain(error: &ScanError, text: &str, source: usize) -> Diagnostic {
    let (line, column) = (error.marker().line().saturating_sub(1), error.marker().col());
    let span = Span { source, line, column, width: 1 };
    let content = text.lines().nth(line).unwrap_or_default();
    let indented_with_tab = content.chars().take_while(|c| c.is_whitespace()).any(|c| c == '\t');
    let info = error.info();

    if info.contains("recursion limit") {
        too_deep(span)
    } else if let Some(column) = unquoted_reference(content, column) {
        let span = Span { column, width: OPEN.len(), ..span };
        Diagnostic::new(span, "a reference inside `[...]` or `{...}` must be quoted")
            .help("quote the whole value, as in [\"${{ vars.x }}\"]; it keeps its type")
    } else if indented_with_tab || info.split(' ').any(|word| word == "tab" || word == "tabs") {
        Diagnostic::new(span, "YAML does not allow a tab here").help("indent with spaces")
    } else {
        let error = Diagnostic::new(span, format!("invalid YAML: {info}"));
        if info.contains("anchor") {
            error.help(
                "an alias must follow its anchor in the same file; quote text that starts with `*` or `&`",
            )
        } else if info.contains("mapping values") || info.contains("block mapping") {
            error.help("check the indentation, and quote text that holds `: `")
        } else {
            error
        }
    }
}

/// The column of a reference that the parser stopped at, or that stands unquoted in brackets.
fn unquoted_reference(line: &str, stopped_at: usize) -> Option<usize> {
    let (mut quote, mut brackets) = (None, 0_usize);
    for (column, (offset, c)) in line.char_indices().enumerate() {
        match c {
            _ if quote == Some(c) => quote = None,
            _ if quote.is_some() => {}
            '"' | '\'' => quote = Some(c),
            '#' => break,
            '[' | '{' => brackets += 1,
            ']' | '}' => brackets = brackets.saturating_sub(1),
            '$' if (brackets > 0 || column + 1 == stopped_at) && line.get(offset..)?.starts_with(OPEN) => {
                return Some(column);
            }
            _ => {}
        }
    }
    None
}

pub fn eksctl(root: &Node) -> Option<Diagnostic> {
    let version = &root.entry("apiVersion")?.value;
    let is_eksctl = version.scalar()?.literal()?.starts_with("eksctl.io/");
    is_eksctl.then(|| {
        Diagnostic::at(version, "this is an eksctl file, not a platform file")
            .help("`eksact import eksctl FILE` converts it")
    })
}

pub fn terraform(text: &str, source: usize) -> Option<Diagnostic> {
    const BLOCKS: [&str; 8] = [
        "terraform {",
        "locals {",
        "provider \"",
        "resource \"",
        "module \"",
        "variable \"",
        "data \"",
        "output \"",
    ];
    let line = text.lines().position(|line| BLOCKS.iter().any(|block| line.starts_with(block)))?;
    let span = Span { source, line, column: 0, width: usize::MAX };
    Some(
        Diagnostic::new(span, "this is a Terraform file, not a platform file")
            .help("`eksact import terraform STATE` writes one for what it has made"),
    )
}
