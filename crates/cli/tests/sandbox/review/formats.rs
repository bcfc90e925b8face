use std::collections::BTreeSet;

use crate::support::{Rig, Workspace, example};

#[test]
fn markdown_keeps_the_users_text_inside_code_and_shows_what_blocks() {
    let mut rig = Rig::shared();
    rig.set("TOKEN", "hunter2-hunter2");
    let hostile = r#"configMaps: {a: {data: {b: "```\n</details><img src=x> @everyone\n```", c: "${{ env.TOKEN }}"}}}
identities: {app: {namespace: default, iamPolicies: ["arn:aws:iam::aws:policy/```<b>@all"]}}"#;
    rig.write_over(&example("quickstart"), hostile);
    let page = rig.run("plan --format markdown").fails().never_says("hunter2").stdout;

    let (mut fence, mut prose, mut code) = (None::<String>, Vec::new(), String::new());
    for line in page.lines().filter(|line| !line.is_empty()) {
        let ticks = String::from_iter(line.trim_start().chars().take_while(|c| *c == '`'));
        match &fence {
            None if ticks.len() >= 3 => fence = Some(ticks),
            None => prose.push(line),
            Some(open) if ticks.len() >= open.len() => fence = None,
            Some(_) => code += &format!("{line}\n"),
        }
    }
    assert!(
        prose[0].starts_with("### quickstart: new platform") && prose[1].starts_with("**Plan: "),
        "{page}"
    );
    assert!(
        prose.contains(&"**This plan cannot be applied**") && prose.last() == Some(&"</details>"),
        "{page}"
    );
    assert!(fence.is_none() && prose.iter().all(|line| !line.contains('@')), "{page}");
    assert!(code.contains("<b>@all") && code.contains("\n+   network.vpc "), "{page}");
}

#[test]
fn both_graphs_have_the_same_edges_and_need_no_network() {
    let workspace = Workspace::offline();
    workspace.write(&example("quickstart"));
    let [mermaid, dot] = [("mermaid", " --> "), ("dot", " -> ")].map(|(format, arrow)| {
        let drawing = workspace.run(&format!("graph --format {format}")).succeeds().stdout;
        let address = |node: &str| {
            let line = drawing
                .lines()
                .find(|line| line.trim().split([' ', '[']).next() == Some(node) && line.contains('"'));
            line.unwrap().split(['"', '<', '\\']).nth(1).unwrap().to_owned()
        };
        let edges = drawing.lines().filter_map(|line| line.trim().split_once(arrow));
        BTreeSet::from_iter(edges.map(|(from, to)| format!("{} {}", address(from), address(to))))
    });
    assert_eq!(mermaid, dot);
    assert!(
        dot.contains("cluster.role cluster") && dot.contains("network.vpc network.internetGateway"),
        "{dot:#?}"
    );
    assert!(!dot.contains("network.vpc cluster"), "the subnets imply this");
    assert!(!workspace.has_called_decoy());
}
