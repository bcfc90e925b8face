use super::{assert_fails, input, summaries};
use crate::document::{KeyPath, Problem};

#[test]
fn one_run_reports_every_error_in_file_order() {
    let file = input(
        "\
name: ${{ vars.absent }}
zones: a
groups:
  web:
    sise: 1
    capacity: spto
    private: true
  batch:
    size: 256
access:
  - {}
  - {role: a, polcy: b}
account:
",
    );
    let expected = [
        "main.yaml:1:7: unknown var `absent` (declare it under `vars`)",
        "main.yaml:2:8: expected a list, found `a` (a list of one is written [value])",
        "main.yaml:5:5: unknown key `sise` (did you mean `size`?)",
        "main.yaml:6:15: unknown value `spto` (did you mean `spot`?)",
        "main.yaml:7:5: unknown key `private` (`private` belongs under `cluster`)",
        "main.yaml:9:11: expected a whole number from 0 to 255, found `256`",
        "main.yaml:11:5: missing key `policy`",
        "main.yaml:11:5: missing key `role`",
        "main.yaml:12:15: unknown key `polcy` (did you mean `policy`?)",
        "main.yaml:13:1: expected text, found nothing (give it a value, or remove it; empty text is written \"\")",
    ];
    assert_eq!(file.errors(), expected);
}

#[test]
fn a_report_shows_the_line_and_points_at_the_fault() {
    let expected = "\
error: unknown key `nmae`
 --> main.yaml:2:1
  |
2 | nmae: demo
  | ^^^^
  |
  = help: did you mean `name`?";
    assert_eq!(input("zones: []\nnmae: demo").report(), expected);
}

#[test]
fn a_bad_value_from_a_var_shows_the_use_and_the_source() {
    let file = input("vars: {n: 1}\ngroups:\n  a:\n    size: ${{ vars.n }}").var("n", "many");
    assert_fails(&file, "main.yaml:4:11: expected a whole number, found `many`");
    assert!(file.report().contains("--var n") && file.report().contains("the value comes from here"));
}

#[test]
fn a_problem_is_placed_at_its_value_its_key_or_its_nearest_ancestor() {
    let file = input(
        "access:\n  - {enabled: false}\n  - role: a\n    policy: b\ngroups:\n  web: {}\n  a.b: {size: 1}",
    );
    let problems = vec![
        Problem::new(KeyPath::from("access").index(0).key("role"), "value"),
        Problem::new("groups.web.size", "omitted"),
        Problem::new(KeyPath::from("groups").key("a.b"), "key").on_key(),
    ];
    let errors = summaries(&file.show(&file.document().report(problems)));
    assert_eq!(errors, ["main.yaml:3:11: value", "main.yaml:6:3: omitted", "main.yaml:7:3: key"]);
}

#[test]
fn a_report_holds_nothing_that_a_terminal_would_act_on() {
    let report = input("\"\\e[2J\": 1 # \u{202e}\u{9b}").report();
    assert!(!report.contains(['\u{1b}', '\u{202e}', '\u{9b}']), "{report:?}");
}
