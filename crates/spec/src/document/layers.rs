//! `extends` and `defaults`: one tree laid over another.

use std::mem;
use std::path::Path;

use super::limits::{Budget, MAX_EXTENDS};
use super::parse::Reader;
use super::report::Diagnostic;
use super::scalar::Scalar;
use super::shape::Shape;
use super::suggest::one_of;
use super::template::OPEN;
use super::tree::{Entry, Map, Node, Value};

/// The file and those that it extends, the lowest layer first.
pub fn read_chain(reader: &mut Reader, path: &Path) -> Result<Vec<Node>, Diagnostic> {
    let (mut layers, mut seen) = (Vec::new(), Vec::new());
    let (mut path, mut named_at) = (path.to_owned(), None);
    loop {
        // A pipe has no canonical path, and can still be read.
        let identity = path.canonicalize().unwrap_or_else(|_| path.clone());
        if let Some(first) = seen.iter().position(|other| *other == identity) {
            let names: Vec<_> =
                reader.sources.iter().skip(first).map(|source| source.name.as_str()).collect();
            return Err(Diagnostic::new(named_at, format!("`extends` makes a cycle: {}", cycle(&names))));
        }
        if seen.len() == MAX_EXTENDS {
            return Err(Diagnostic::new(
                named_at,
                format!("`extends` goes past the limit of {MAX_EXTENDS} files"),
            ));
        }
        seen.push(identity);

        let mut layer = reader.file(&path, named_at)?;
        let extends = layer.take("extends").filter(|node| !matches!(node.value, Value::Null));
        layers.insert(0, layer);
        let Some(extends) = extends else { return Ok(layers) };
        let name = extends.scalar().and_then(Scalar::literal).filter(|name| !name.is_empty());
        let name = name.ok_or_else(|| extends.mismatch("the path of one file"))?;
        if name.contains(OPEN) {
            return Err(Diagnostic::at(&extends, "`extends` cannot hold a reference")
                .help("vars are known only after every file is read"));
        }
        path.pop();
        path.push(name);
        named_at = Some(extends.span);
    }
}

/// `a -> b -> a`
pub fn cycle(names: &[&str]) -> String {
    names.iter().chain(names.first()).copied().collect::<Vec<_>>().join(" -> ")
}

/// Maps merge, `null` removes, and anything else replaces.
pub fn overlay(base: Node, top: Node) -> Node {
    let value = match (base.value, top.value) {
        (Value::Map(mut map), Value::Map(entries)) => {
            for (name, mut entry) in entries {
                if let Some(lower) = map.get_mut(&name) {
                    entry.value = overlay(mem::take(&mut lower.value), entry.value);
                }
                map.insert(name, entry);
            }
            Value::Map(map)
        }
        // A broken value may have been a map, and then part of it would still count.
        (kept @ (Value::Map(_) | Value::Broken(_)), Value::Empty | Value::Map(_)) => kept,
        (Value::Null, Value::Null) => Value::Null,
        (_, Value::Null) => Value::Removed,
        (_, value) => value,
    };
    Node { value, ..top }
}

/// Lays each section of `defaults` under every entry of the top-level map of that name.
///
/// Returns a tree in which each such map has the defaults as its only entry, so that they can be
/// checked even when no entry uses them.
pub fn apply_defaults(
    root: &mut Node,
    shape: &Shape,
    mut budget: Budget,
    diagnostics: &mut Vec<Diagnostic>,
) -> Result<Node, Diagnostic> {
    let defaults = root.take("defaults").unwrap_or_default();
    if !defaults.is_blank() && defaults.map().is_none() {
        diagnostics.extend(defaults.errors_instead_of("a map of defaults"));
    }
    let sections = shape.maps_of_blocks();
    let mut samples = Map::new();
    for (name, Entry { key, value: settings }) in defaults.entries() {
        if !sections.contains(&name.as_str()) {
            let error = Diagnostic::at(key, format!("{} cannot have defaults", key.describe()));
            diagnostics.push(error.help(one_of(&key.describe(), &sections)));
        } else if settings.map().is_some() {
            for block in blocks_of(root, name) {
                budget.spend_on(settings, 2, key.span)?;
                *block = overlay(settings.clone(), mem::take(block));
            }
            let only_key = Node::new(Value::Scalar(Scalar::new("default", false)), key.span);
            let only = Map::from([("default".to_owned(), Entry { key: only_key, value: settings.clone() })]);
            samples.insert(
                name.clone(),
                Entry { key: key.clone(), value: Node::new(Value::Map(only), key.span) },
            );
        } else if !settings.is_blank() {
            diagnostics.extend(settings.errors_instead_of("a map of settings"));
        }
    }
    Ok(Node::new(Value::Map(samples), defaults.span))
}

fn blocks_of<'a>(root: &'a mut Node, section: &str) -> Vec<&'a mut Node> {
    let Value::Map(top) = &mut root.value else { return Vec::new() };
    let Some(Value::Map(blocks)) = top.get_mut(section).map(|entry| &mut entry.value.value) else {
        return Vec::new();
    };
    let blocks = blocks.values_mut().map(|entry| &mut entry.value);
    blocks.filter(|block| matches!(block.value, Value::Map(_) | Value::Empty)).collect()
}
