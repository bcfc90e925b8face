use serde_json::json;

use super::{Part, assert_fails, data, input, literal};

#[test]
fn a_whole_reference_keeps_its_type_and_a_partial_one_is_text() {
    let file = input(
        "vars: {size: 3, zones: [a, b], team: {name: web}}\n\
         zones: ${{ vars.zones }}\n\
         groups: {'${{ vars.team.name }}': {size: '${{ vars.size }}'}}\n\
         values:\n  whole: ${{ vars.size }}\n  part: x${{vars.size}}",
    );
    let expected = "zones: [a, b]\ngroups: {web: {size: 3}}\nvalues: {whole: 3, part: x3}";
    assert_eq!(file.value(), input(expected).value());
}

#[test]
fn the_command_line_wins_over_a_var_file_and_that_over_every_layer() {
    let file = input("extends: base.yaml\nvars: {b: top, c: top, d: top}")
        .file(
            "base.yaml",
            "vars: {a: base, b: base}\nname: ${{ vars.a }} ${{ vars.b }} ${{ vars.c }} ${{ vars.d }}",
        )
        .var_file("c: file\nd: file")
        .var("d", "first")
        .var("d", "last");
    assert_eq!(file.value().name, "base top file last");
}

#[test]
fn a_var_from_the_command_line_follows_the_type_of_its_default() {
    let file = input(
        "vars: {text: a, number: 1, version: 1, list: []}\n\
         values: ['${{ vars.text }}', '${{ vars.number }}', '${{ vars.version }}', '${{ vars.list }}']",
    );
    let file = file.var("text", "2").var("number", "2").var("version", "1.40").var("list", "[a, 2]");
    assert_eq!(file.value().values, data(json!(["2", 2, "1.40", ["a", 2]])));
}

#[test]
fn a_var_with_no_default_is_required_and_reported_once() {
    let text = "vars:\n  team:\nname: ${{ vars.team }}\naccount: x${{ vars.team }}";
    assert_fails(&input(text), "main.yaml:2:3: the var `team` needs a value (pass `--var team=VALUE`");
    assert_eq!(input(text).var("team", "web").value().name, "web");
}

#[test]
fn mistakes_in_references_are_named() {
    let cases = [
        ("${{ vars.taem }}", "unknown var `taem` (did you mean `team`?)"),
        ("${{ vars.team.x }}", "this var is `web`, with no key `x`"),
        ("a ${{ vars.list }}", "expected `vars.list` to be text"),
        ("${{ vars }}", "`vars` needs a name after it"),
        ("${{ env.UNSET }}", "the environment variable `UNSET` is not set"),
        ("${{ vars.team", "this reference has no closing `}}`"),
        ("${{ a b }}", "`a b` is not the name of a reference"),
        ("${{ vars.team | upper }}", "unknown filter `upper`"),
        ("${{ kubernetesVersion }}", "this refers to `kubernetesVersion`, which the file does not set"),
        ("${{ network.cidr }}", "the reference `network.cidr` cannot be used here"),
    ];
    for (value, message) in cases {
        let file = input(format!("vars: {{team: web, list: []}}\naccount: {value}"));
        assert_fails(&file, &format!("main.yaml:2:10: {message}"));
    }
    assert_fails(
        &input("vars: {team: a}").var("taem", "b"),
        "--var sets `taem`, which `vars` does not declare",
    );
}

#[test]
fn a_cycle_of_vars_is_spelt_out() {
    let file = input("vars:\n  a: ${{ vars.b }}\n  b: ${{ vars.a }}");
    assert_fails(&file, "main.yaml:3:6: references make a cycle: vars.a -> vars.b -> vars.a");
}

#[test]
fn other_template_syntaxes_are_text_and_ours_has_an_escape() {
    let file = input("vars: {n: 5}\nname: ${HOME} {{ .x }} $${{ vars.n }} ${{ '$' }}${{ vars.n }}");
    assert_eq!(file.value().name, "${HOME} {{ .x }} ${{ vars.n }} $5");
}

#[test]
fn text_from_outside_is_never_scanned_for_references() {
    let file = input("vars: {a: x}\nname: ${{ vars.a }}\naccount: ${{ env.B | public }}");
    let file = file.var("a", "${{ env.B }}").env("B", "${{ vars.a }}").value();
    assert_eq!((file.name.as_str(), file.account.as_deref()), ("${{ env.B }}", Some("${{ vars.a }}")));
}

#[test]
fn the_cluster_name_is_the_existing_one_or_else_the_platforms() {
    let cases = [
        ("", "", "demo"),
        ("", "cluster: {existing: 2024}", "2024"),
        ("cluster: {existing: theirs}", "cluster: {private: true}", "theirs"),
        ("cluster: {existing: theirs}", "cluster: {existing: '${{ vars.c.existing }}'}", "given"),
        ("cluster: {existing: theirs}", "cluster: {existing: null}", "demo"),
        ("cluster: {existing: theirs}", "cluster: null", "demo"),
        ("", "cluster: ${{ vars.c }}", "given"),
        ("", "cluster: {existing: '${{ name }}-old', label: '${{ cluster.name }}'}", "demo-old"),
    ];
    for (base, top, expected) in cases {
        let base =
            format!("name: demo\nvars: {{c: {{existing: given}}}}\nvalues: ${{{{ cluster.name }}}}\n{base}");
        let file = input(format!("extends: base.yaml\n{top}")).file("base.yaml", base);
        assert_eq!(file.value().values, data(json!(expected)), "{top}");
    }
    assert!(input("cluster: {existing: '${{ cluster.name }}'}").report().contains("references make a cycle"));
}

#[test]
fn late_references_are_kept_and_listed() {
    for name in ["securityGroups.http.id", "ssm./team/vpc-id", "ssm./team/v1.2/.hidden_id", "ssm.plain-name"]
    {
        let (document, file) = input(format!("tags:\n  id: is ${{{{ {name} }}}}")).load().unwrap();
        assert_eq!(file.tags["id"].parts(), [literal("is "), Part::Reference(name.into())]);
        assert_eq!(document.references(), [("tags.id".into(), name.to_owned())]);
    }
}

#[test]
fn an_unquoted_reference_in_brackets_is_explained() {
    for line in ["zones: [${{ vars.a }}]", "tags: {a: ${{ vars.a }}}", "zones: [a, x-${{ vars.a }}]"] {
        let report = input(format!("vars: {{a: b}}\n{line}")).report();
        assert!(
            report.starts_with("error: a reference inside `[...]` or `{...}` must be quoted"),
            "{report}"
        );
    }
}
