//! Errors as the user sees them: file, line, snippet and help.

use std::fmt;

use annotate_snippets::{AnnotationKind, Element, Group, Level, Origin, Renderer, Snippet};

use super::limits::MAX_REPORTED;
use super::source::Source;
use super::tree::{Node, Span};

/// Characters shown on each side of an error. A JSON file may be one very long line.
const CONTEXT: usize = 120;

#[derive(Clone)]
pub(super) struct Diagnostic {
    pub span: Option<Span>,
    pub message: String,
    pub label: Option<String>,
    pub help: Option<String>,
    pub related: Option<Box<(Span, &'static str)>>,
}

impl Diagnostic {
    pub fn new(span: impl Into<Option<Span>>, message: impl Into<String>) -> Diagnostic {
        Diagnostic { span: span.into(), message: message.into(), label: None, help: None, related: None }
    }

    pub fn at(node: &Node, message: impl Into<String>) -> Diagnostic {
        let error = Diagnostic::new(node.span, message);
        match &node.origin {
            Some(origin) => error.related(**origin, "the value comes from here"),
            None => error,
        }
    }

    pub fn help(self, help: impl Into<String>) -> Diagnostic {
        Diagnostic { help: Some(help.into()), ..self }
    }

    pub fn related(self, span: Span, label: &'static str) -> Diagnostic {
        Diagnostic { related: Some(Box::new((span, label))), ..self }
    }

    pub fn byte_len(&self) -> usize {
        self.message.len() + self.help.as_ref().map_or(0, String::len)
    }
}

/// Every error of one run, in file order. `Display` is plain text.
pub struct Report {
    groups: Vec<Group<'static>>,
}

impl Report {
    pub(super) fn new(sources: &[Source], mut errors: Vec<Diagnostic>) -> Report {
        errors.sort_by(|a, b| (a.span, &a.message, &a.label).cmp(&(b.span, &b.message, &b.label)));
        errors.dedup_by(|a, b| (a.span, &a.message, &a.label) == (b.span, &b.message, &b.label));
        let files: Vec<_> =
            sources.iter().map(|s| File { name: &s.name, lines: s.text.lines().collect() }).collect();
        let mut groups: Vec<_> = errors.iter().take(MAX_REPORTED).map(|error| group(error, &files)).collect();
        if errors.len() > MAX_REPORTED {
            let note = format!("only the first {MAX_REPORTED} errors are shown");
            groups.push(Group::with_title(Level::NOTE.primary_title(note)));
        }
        Report { groups }
    }

    /// The same text with ANSI colour.
    pub fn styled(&self) -> String {
        self.render(&Renderer::styled())
    }

    fn render(&self, renderer: &Renderer) -> String {
        let each = self.groups.iter().map(|group| renderer.render(std::slice::from_ref(group)));
        each.collect::<Vec<_>>().join("\n\n")
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.render(&Renderer::plain()))
    }
}

impl fmt::Debug for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl std::error::Error for Report {}

struct File<'a> {
    name: &'a str,
    lines: Vec<&'a str>,
}

fn group(error: &Diagnostic, files: &[File]) -> Group<'static> {
    let primary = error.span.map(|span| (span, AnnotationKind::Primary, error.label.as_deref()));
    let related =
        error.related.as_deref().map(|(span, label)| (*span, AnnotationKind::Context, Some(*label)));
    let excerpts = primary
        .into_iter()
        .chain(related)
        .filter_map(|(span, kind, label)| Some(excerpt(files.get(span.source)?, span, kind, label)));
    Group::with_title(Level::ERROR.primary_title(printable(&error.message)))
        .elements(excerpts.flatten())
        .elements(error.help.as_deref().map(|help| Level::HELP.message(printable(help))))
}

fn excerpt(file: &File, span: Span, kind: AnnotationKind, label: Option<&str>) -> Vec<Element<'static>> {
    // The parser reports an unexpected end of file on the line after the last.
    let (line, content, column) = match file.lines.get(span.line) {
        Some(content) => (span.line, *content, span.column),
        None => {
            (file.lines.len().saturating_sub(1), file.lines.last().copied().unwrap_or_default(), usize::MAX)
        }
    };
    let column = column.min(content.chars().count());
    let skipped = if column > 2 * CONTEXT { column - CONTEXT } else { 0 };
    let shown = content.chars().skip(skipped).take(3 * CONTEXT);
    let shown: String = shown.map(|c| if is_unprintable(c) && c != '\t' { '\u{fffd}' } else { c }).collect();
    let offset = |column: usize| shown.char_indices().nth(column - skipped).map_or(shown.len(), |(at, _)| at);
    let range = offset(column)..offset(column.saturating_add(span.width.clamp(1, CONTEXT)));

    let annotation = kind.span(range).label(label.map(printable));
    let snippet = Snippet::source(shown).line_start(line + 1).annotation(annotation);
    if skipped == 0 {
        return vec![snippet.path(printable(file.name)).into()];
    }
    vec![Origin::path(printable(file.name)).line(line + 1).char_column(column + 1).into(), snippet.into()]
}

/// Characters that a terminal would act on, or that reorder or break the text around them.
pub(super) fn is_unprintable(c: char) -> bool {
    c.is_control()
        || matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}' | '\u{feff}' | '\u{fffe}' | '\u{ffff}')
}

fn printable(text: &str) -> String {
    let mut out = String::with_capacity(text.len());
    text.chars().for_each(|c| if is_unprintable(c) { out.extend(c.escape_default()) } else { out.push(c) });
    out
}
