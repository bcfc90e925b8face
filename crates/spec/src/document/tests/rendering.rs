use serde_json::json;

use super::{File, input};
use crate::document::schema;

#[test]
fn layers_vars_defaults_and_switches_are_worked_in() {
    let file = input("extends: base.yaml\nvars: {size: 2}\ngroups:\n  web:\n  batch: {enabled: false}").file(
        "base.yaml",
        "kubernetesVersion: 1.40\nvars: {size: 1}\ndefaults: {groups: {size: '${{ vars.size }}'}}\n\
         tags: {vpc: '${{ network.id }}'}",
    );
    let expected =
        "kubernetesVersion: \"1.40\"\ntags:\n  vpc: ${{ network.id }}\ngroups:\n  web:\n    size: 2\n";
    assert_eq!(file.document().render(), expected);
}

#[test]
fn what_is_rendered_loads_to_the_same_values() {
    let long = "k".repeat(1100);
    let texts = [
        "",
        " ",
        "null",
        "~",
        "yes",
        "1.40",
        "007",
        "true",
        "a: b",
        "a #b",
        "- a",
        "*a",
        "<<",
        "[a]",
        "'",
        "\"",
        "\\",
        "a\nb",
        "a\nb\n",
        "a\n\n",
        " a\nb",
        "a\n  b\n\tc",
        "\u{1b}\u{85}\u{2028}",
        "$${{ x }}",
        "$$${{ x }}",
        &long,
    ];
    for text in texts {
        let values = json!({ text: [text, { "k": text }, [[], {}], null, 1.5] });
        let original = input(json!({ "name": text, "values": values }).to_string());
        let rendered = original.document().render();
        assert_eq!(input(&rendered).value(), original.value(), "{rendered}");
    }
}

#[test]
fn a_dollar_before_a_reference_survives_rendering() {
    let original = input("tags:\n  price: ${{ '$' }}${{ ssm./price }}");
    assert_eq!(input(original.document().render()).value(), original.value());
}

#[test]
fn the_schema_admits_what_the_loader_adds() {
    let schema = schema::<File>();
    for key in ["extends", "vars", "defaults"] {
        assert!(schema["properties"][key].is_object(), "{key}");
    }
    assert!(schema["properties"].get("enabled").is_none());
    assert!(schema["definitions"]["Group"]["properties"]["enabled"].is_object());
    assert!(schema["definitions"]["Access"].get("required").is_none());
}
