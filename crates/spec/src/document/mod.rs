//! Loads a YAML file into any type, with layering, references and located errors.
//!
//! [`Document::load`] does what needs no type: it parses each file, resolves references and merges
//! the `extends` chain. [`Document::decode`] does the rest, guided by the type's JSON schema, since
//! only the type can tell a block from a free-form map. `docs/file.md` describes the syntax.

mod decode;
mod deserializer;
mod layers;
pub mod limits;
mod parse;
mod problem;
mod render;
mod report;
mod resolve;
mod scalar;
mod schema;
mod secrets;
mod settle;
mod shape;
mod source;
mod suggest;
mod syntax;
mod template;
#[cfg(test)]
mod tests;
mod text;
mod tree;
mod vars;

use std::collections::BTreeMap;
use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use schemars::JsonSchema;
use serde::de::DeserializeOwned;

use limits::Budget;
use parse::Reader;
pub use problem::{KeyPath, Problem};
use report::Diagnostic;
pub use report::Report;
use scalar::Piece;
pub use schema::schema;
use shape::Shape;
use source::Source;
pub use suggest::closest;
pub use text::{Data, Part, Text};
use tree::Node;

/// What a load takes from outside the file.
#[derive(Clone, Default)]
pub struct Options {
    /// Each `--var name=text`. These win over `var_files`, and later ones over earlier.
    pub vars: Vec<(String, String)>,
    pub var_files: Vec<PathBuf>,
    pub env: BTreeMap<String, String>,
}

/// A file and those that it extends, merged into one tree that remembers where each value stands.
///
/// Call [`decode`](Self::decode) first. The other methods then describe what it decoded, so that
/// disabled blocks are left out and list positions agree with the decoded value.
pub struct Document {
    sources: Vec<Source>,
    merged: Arc<Node>,
    /// Errors that left a usable tree. They wait for `decode`, so that one run shows everything.
    deferred: Vec<Diagnostic>,
    budget: Budget,
    decoded: Mutex<Arc<Node>>,
}

impl Document {
    /// Fails only when there is no tree to check: an unreadable file, bad syntax, a limit.
    pub fn load(path: &Path, options: &Options) -> Result<Document, Report> {
        let mut reader = Reader::default();
        let merged = layers::read_chain(&mut reader, path).and_then(|mut layers| {
            let vars = vars::collect(&mut reader, &mut layers, options)?;
            resolve::merge_resolved(&mut reader, layers, vars, &options.env)
        });
        let Reader { sources, budget, mut diagnostics } = reader;
        match merged.map(Arc::new) {
            Ok(merged) => {
                let decoded = Mutex::new(Arc::clone(&merged));
                Ok(Document { sources, merged, deferred: diagnostics, budget, decoded })
            }
            Err(fatal) => {
                diagnostics.push(fatal);
                Err(Report::new(&sources, diagnostics))
            }
        }
    }

    /// Works in `defaults`, `enabled` and `null`, and builds the value or reports every error.
    pub fn decode<T: DeserializeOwned + JsonSchema>(&self) -> Result<T, Report> {
        let schema = schema::strict::<T>();
        let shape = Shape::of(&schema);
        let mut diagnostics = self.deferred.clone();
        let mut root = Node::clone(&self.merged);
        let mut samples = layers::apply_defaults(&mut root, &shape, self.budget, &mut diagnostics)
            .map_err(|fatal| Report::new(&self.sources, vec![fatal]))?;

        settle::settle(&mut root, &shape, &mut diagnostics);
        let value = decode::decode::<T>(&root, &shape, &mut diagnostics);
        settle::settle(&mut samples, &shape, &mut diagnostics);
        decode::check_partial::<T>(&samples, &shape, &mut diagnostics);

        *self.decoded() = Arc::new(root);
        value.filter(|_| diagnostics.is_empty()).ok_or_else(|| Report::new(&self.sources, diagnostics))
    }

    /// Finds the file and line of each problem.
    pub fn report(&self, problems: Vec<Problem>) -> Report {
        let root = self.decoded();
        let secrets = secrets::within(&root);
        Report::new(&self.sources, problems.iter().map(|problem| problem.locate(&root, &secrets)).collect())
    }

    /// One YAML file that loads to the same values. Secrets and late references stay references.
    pub fn render(&self) -> String {
        render::render(&self.decoded())
    }

    /// Every late reference, and where it stands.
    pub fn references(&self) -> Vec<(KeyPath, String)> {
        let mut found = Vec::new();
        self.decoded().each_piece(&KeyPath::root(), &mut |at, piece| {
            if let Piece::Reference(name) = piece {
                found.push((at.clone(), name.clone()));
            }
        });
        found
    }

    /// The secret values in use, longest first, which is the order to scrub them in.
    pub fn secrets(&self) -> Vec<String> {
        secrets::within(&self.decoded())
    }

    fn decoded(&self) -> MutexGuard<'_, Arc<Node>> {
        self.decoded.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl fmt::Debug for Document {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Document ")?;
        f.debug_list().entries(self.sources.iter().map(|source| &source.name)).finish()
    }
}
