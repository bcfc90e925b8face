//! A file as people save or type it gives the plan of the clean one.

use serde_json::Value;

use crate::support::{Rig, example, examples};

type Way = fn(&str) -> Vec<u8>;

const WAYS: [(&str, Way); 9] = [
    ("a byte-order mark and CRLF", |text| format!("\u{feff}{}", text.replace('\n', "\r\n")).into()),
    ("UTF-16 from PowerShell", |text| {
        format!("\u{feff}{}", text.replace('\n', "\r\n")).encode_utf16().flat_map(u16::to_le_bytes).collect()
    }),
    ("JSON", |text| serde_json::to_vec_pretty(&serde_saphyr::from_str::<Value>(text).unwrap()).unwrap()),
    ("document markers and comments", |text| {
        format!("# ours\n--- # here\n{}\n... \n# end", text.replace("\nregion:", "\n  # where\n\nregion:"))
            .into()
    }),
    ("anchors and merge keys", |text| {
        let name = text.lines().find(|line| line.starts_with("name: ")).unwrap();
        let value = name.trim_start_matches("name: ");
        text.replacen(name, &format!("<<: [{{name: &name {value}}}, {{name: *name}}]"), 1).into()
    }),
    ("a version without quotes", |text| {
        let unquote = |line: &str| {
            if line.starts_with("kubernetesVersion") { line.replace('"', "") } else { line.into() }
        };
        Vec::from_iter(text.lines().map(unquote)).join("\n").into()
    }),
    ("an account with leading zeros", |text| format!("{text}\naccount: 000123456789").into()),
    ("empty sections", |text| format!("{text}\ntimeouts:\nmanifests:\n").into()),
    ("choices in capitals", |text| {
        let choices = [
            ("capacity: spot", "capacity: Spot"),
            (": per-zone", ": PER_ZONE"),
            (": bottlerocket", ": Bottlerocket"),
            (": none", ": None"),
        ];
        choices.iter().fold(text.to_owned(), |text, (plain, typed)| text.replace(plain, typed)).into()
    }),
];

#[test]
fn every_example_gives_one_plan_however_it_is_saved() {
    let rig = Rig::private();
    // These checks would take most of the time.
    let skipped = "permissions,policies,instance-types,vcpu-quota,vpc-quota,elastic-ip-quota";
    let plan = || rig.run(&format!("plan --format json --skip-check {skipped}")).succeeds().json();
    for file in examples() {
        rig.write_example(&file);
        let clean = plan();
        for (way, save) in WAYS {
            std::fs::write(rig.folder.join(format!("{file}.yaml")), save(&example(&file))).unwrap();
            assert!(plan() == clean, "{file} with {way}");
        }
    }

    let plan_with = |values: &str| {
        rig.write_over(
            &example("quickstart"),
            &format!("tags: {values}\nnodeGroups: {{a: {{labels: {values}}}}}"),
        );
        plan()
    };
    assert_eq!(
        plan_with("{a: 1.10, b: true, c: 007, d: 1e3}"),
        plan_with("{a: '1.10', b: 'true', c: '007', d: '1e3'}")
    );
}
