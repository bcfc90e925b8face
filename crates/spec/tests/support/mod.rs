//! Runs every table of mistakes in the crate's `tests/cases`. The model's tests use it too.
//!
//! A table is paragraphs. The first holds top-level keys, one a line, that each case gets unless it
//! writes them itself. Every other is a case: `# part of the message`, then YAML in which
//! - `«bad|good»` is what the bad file and the good one differ in;
//! - `▸` is where the error must point, if not at the first `«`;
//! - `‹3×item-#›` is `item-0, item-1, item-2`.

use std::path::Path;

/// `judge` gives a file's report, or nothing if the file is good.
pub fn check(judge: impl Fn(&Path) -> Option<String>) {
    let tables = std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/cases")).unwrap();
    let tables = tables.map(|entry| std::fs::read_to_string(entry.unwrap().path()).unwrap());
    let failures = Vec::from_iter(tables.flat_map(|table| failures_of(&table, &judge)));
    assert!(failures.is_empty(), "\n\n{}\n", failures.join("\n\n"));
}

fn failures_of(table: &str, judge: impl Fn(&Path) -> Option<String>) -> Vec<String> {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("case.yaml");
    let report = |text: &str| {
        std::fs::write(&path, text.replace('▸', "")).unwrap();
        judge(&path)
    };
    let (common, cases) = table.split_once("\n\n").unwrap();
    let mut failures = Vec::new();
    for case in cases.split("\n\n") {
        let (message, yaml) = case.strip_prefix("# ").unwrap().split_once('\n').unwrap();
        let marked = if yaml.contains('▸') { yaml.to_owned() } else { yaml.replacen('«', "▸«", 1) };
        let [bad, good] = [0, 1].map(|side| file(common, &marked, side));
        let (found, place) = (report(&bad).unwrap_or("no error".into()), place_of_mark(&bad));
        let is_alone = found.lines().filter(|line| line.starts_with("error")).count() == 1;
        let says =
            |line: &str| (line.starts_with("error") || line.contains("help:")) && line.contains(message);
        if !(is_alone && found.lines().any(says) && found.contains(&format!("case.yaml:{place}\n"))) {
            failures.push(format!("{case}\nexpected this error alone, at {place}, but got:\n{found}"));
        }
        failures.extend(report(&good).map(|found| format!("{case}\nthe good file is refused:\n{found}")));
    }
    failures
}

fn file(common: &str, case: &str, side: usize) -> String {
    let chosen = expand(case, '«', '»', |choice| choice.split('|').nth(side).unwrap().to_owned());
    let repeated = expand(&chosen, '‹', '›', |list| {
        let (count, item) = list.split_once('×').unwrap();
        Vec::from_iter((0..count.parse().unwrap()).map(|n: usize| item.replace('#', &n.to_string())))
            .join(", ")
    });
    let has_key =
        |key: &str| case.lines().any(|line| line.trim_start_matches(['▸', '«', '|']).starts_with(key));
    let inherited = common.lines().filter(|line| !has_key(line.split_inclusive(':').next().unwrap()));
    Vec::from_iter([repeated.trim_end()].into_iter().chain(inherited)).join("\n")
}

fn expand(text: &str, open: char, close: char, with: impl Fn(&str) -> String) -> String {
    let piece =
        |piece: &str| piece.split_once(close).map_or(piece.to_owned(), |(inner, rest)| with(inner) + rest);
    text.split(open).map(piece).collect()
}

/// As `line:column`.
fn place_of_mark(text: &str) -> String {
    let lines = Vec::from_iter(text.split_once('▸').unwrap().0.split('\n'));
    format!("{}:{}", lines.len(), lines.last().unwrap().chars().count() + 1)
}
