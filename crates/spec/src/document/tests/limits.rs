use super::{assert_fails, input};
use crate::document::limits::{MAX_DEPTH, MAX_EXTENDS, MAX_FILE_BYTES, MAX_MARKS, MAX_REPORTED};

#[test]
fn a_file_may_reach_the_size_limit_and_not_pass_it() {
    assert!(input(" ".repeat(MAX_FILE_BYTES)).load().is_ok());
    assert_fails(&input(" ".repeat(MAX_FILE_BYTES + 1)), "main.yaml is larger than the limit of 8 MiB");
}

#[test]
fn deep_nesting_is_refused_however_it_is_spelt() {
    let nested = |depth| format!("values: {}{}", "[".repeat(depth), "]".repeat(depth));
    assert!(input(nested(MAX_DEPTH)).load().is_ok());
    let vars: String = (0..5000).map(|n| format!("  v{n}: ${{{{ vars.v{} }}}}\n", n + 1)).collect();
    for text in [
        nested(MAX_DEPTH + 1),
        nested(100_000),
        format!("values:\n{}a", "- ".repeat(100_000)),
        format!("vars:\n{vars}"),
    ] {
        assert!(input(text).report().contains("nested deeper than the limit of 64 levels"));
    }
}

#[test]
fn copies_count_towards_the_limits() {
    let doubling = |line: fn(usize, usize) -> String| (1..50).map(|n| line(n, n - 1)).collect::<String>();
    let aliases = doubling(|n, last| format!("  a{n}: &a{n} [*a{last}, *a{last}]\n"));
    assert!(
        input(format!("values:\n  a0: &a0 x\n{aliases}")).report().contains("the limit of 500000 values")
    );
    let vars = doubling(|n, last| format!("  a{n}: ${{{{ vars.a{last} }}}}${{{{ vars.a{last} }}}}\n"));
    assert!(input(format!("vars:\n  a0: x\n{vars}")).report().contains("the limit of 32 MiB of text"));

    let keys = (0..1000).map(|n| format!("k{n}: {{}}, ")).collect::<String>();
    let defaults = format!("defaults: {{groups: {{labels: {{{keys}}}}}}}\ngroups: {{{keys}}}");
    assert!(input(defaults).report().contains("the limit of 500000 values"));
}

#[test]
fn one_value_has_a_limit_that_many_together_may_pass() {
    let list = |count| format!("[{}]", "'',".repeat(count / 3));
    assert!(input(format!("values:\n  a: {0}\n  b: {0}", list(MAX_MARKS - 100))).load().is_ok());
    let report = input(format!("{{values: {}}}", list(MAX_MARKS + 100))).report();
    assert!(report.contains("the limit of 300000 punctuation marks"), "{report}");
}

#[test]
fn a_chain_of_files_has_a_limit() {
    let link = |file: super::Input, n| file.file(&format!("{n}.yaml"), format!("extends: {}.yaml", n + 1));
    let chain = (1..=MAX_EXTENDS).fold(input("extends: 1.yaml"), link);
    assert_fails(&chain, "15.yaml:1:10: `extends` goes past the limit of 16 files");
}

#[test]
fn a_flood_of_errors_is_cut_short_and_says_so() {
    let errors = input((0..500).map(|n| format!("k{n}: 1\n")).collect::<String>()).errors();
    assert_eq!(errors[MAX_REPORTED..], ["only the first 100 errors are shown"]);
}

#[test]
fn only_the_near_part_of_a_very_long_line_is_shown() {
    let file = input(format!("{{zones: [{}], nmae: a}}", "a, ".repeat(10_000)));
    assert_fails(&file, "main.yaml:1:30013: unknown key `nmae`");
    assert!(file.report().len() < 1000);
}
