//! Gathers `vars` from every layer, then from `--var-file` and `--var`.

use indexmap::IndexMap;

use super::Options;
use super::layers::overlay;
use super::parse::Reader;
use super::report::Diagnostic;
use super::scalar::{Scalar, typed};
use super::source::Source;
use super::suggest::one_of;
use super::template::OPEN;
use super::tree::{Node, Span, Value, quoted};

pub enum Binding {
    /// As a file has it, references and all.
    Written(Node),
    Resolving,
    Resolved(Node),
}

/// Takes `vars` out of the layers.
pub fn collect(
    reader: &mut Reader,
    layers: &mut [Node],
    options: &Options,
) -> Result<IndexMap<String, Binding>, Diagnostic> {
    let declared =
        layers.iter_mut().filter_map(|layer| layer.take("vars")).reduce(overlay).unwrap_or_default();
    if !declared.is_blank() && declared.map().is_none() {
        return Err(declared.mismatch("a map of vars"));
    }
    let mut given = IndexMap::new();
    for path in &options.var_files {
        for (name, entry) in reader.file(path, None)?.entries() {
            check_declared(reader, &declared, name, Some(entry.key.span));
            given.insert(name.clone(), Binding::Written(entry.value.clone()));
        }
    }
    for (name, text) in &options.vars {
        check_declared(reader, &declared, name, None);
        if let Some(default) = declared.entry(name) {
            given.insert(name.clone(), Binding::Resolved(argument(reader, name, text, &default.value)?));
        }
    }

    let mut vars = IndexMap::new();
    for (name, entry) in declared.entries() {
        if name.contains('.') || name.contains(OPEN) {
            let message = format!("the name of a var cannot hold a dot or a reference: {}", quoted(name));
            reader.diagnostics.push(Diagnostic::at(&entry.key, message));
        }
        let binding = given.swap_remove(name).unwrap_or_else(|| {
            if !entry.value.is_blank() {
                return Binding::Written(entry.value.clone());
            }
            let error = Diagnostic::at(&entry.key, format!("the var {} needs a value", quoted(name)));
            reader.diagnostics.push(error.help(format!("pass `--var {name}=VALUE`, or give it a default")));
            Binding::Resolved(Node::new(Value::Broken(Vec::new()), entry.key.span))
        });
        vars.insert(name.clone(), binding);
    }
    Ok(vars)
}

fn check_declared(reader: &mut Reader, declared: &Node, name: &str, at: Option<Span>) {
    if declared.entry(name).is_none() {
        let flag = if at.is_some() { "--var-file" } else { "--var" };
        let message = format!("{flag} sets {}, which `vars` does not declare", quoted(name));
        let names = declared.entries().map(|(name, _)| name.as_str());
        let help = var_help(name, names, reader.diagnostics.len());
        reader.diagnostics.push(Diagnostic::new(at, message).help(help));
    }
}

/// The search is bounded, so that many errors among many vars do not take quadratic time.
pub fn var_help<'a>(name: &str, names: impl Iterator<Item = &'a str>, errors_so_far: usize) -> String {
    let names: Vec<_> = names.take(if errors_so_far < 50 { 500 } else { 0 }).collect();
    if names.is_empty() { "declare it under `vars`".into() } else { one_of(name, &names) }
}

fn argument(reader: &mut Reader, name: &str, text: &str, default: &Node) -> Result<Node, Diagnostic> {
    let source = Source::new(format!("--var {name}"), text);
    if matches!(default.value, Value::List(_) | Value::Map(_)) {
        return reader.yaml(source);
    }
    let span = Span { source: reader.sources.len(), width: usize::MAX, ..Span::default() };
    reader.sources.push(source);
    let default_is_text = default.scalar().is_some_and(|default| match default.literal() {
        Some(text) if text.starts_with(OPEN) => false,
        text => !default.plain || text.and_then(typed).is_none(),
    });
    let scalar = if default_is_text { Scalar::new(text, false) } else { Scalar::external(text) };
    Ok(Node::new(Value::Scalar(scalar), span))
}
