//! A chart repository and an OCI registry on one loopback port. Both serve the workspace's `served/`.

use std::collections::BTreeMap;
use std::io::{BufRead, BufReader, Write};
use std::net::{SocketAddr, TcpListener, TcpStream};
use std::sync::Arc;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::json;
use sha2::{Digest, Sha256};

use super::bench::Bench;

/// What any path with `private` in it asks for.
pub const USER: &str = "reader";
pub const PASSWORD: &str = "open-sesame";
const MANIFEST: &str = "application/vnd.oci.image.manifest.v1+json";

type Files = BTreeMap<String, Vec<u8>>;

/// Packages a chart's folder into `served/`. `flags` are helm's.
pub fn publish<'a>(bench: &Bench, chart: &'a str, flags: impl IntoIterator<Item = &'a str>) {
    bench
        .start_helm(["package", chart, "--destination", "served"].into_iter().chain(flags))
        .finish()
        .succeeds();
}

/// Serves what has been published until the tests end: as repositories at `/public` and `/private`,
/// and as registries at the same paths.
pub fn serve(bench: &Bench) -> SocketAddr {
    bench.start_helm(["repo", "index", "served"]).finish().succeeds();
    let mut files = Files::new();
    for entry in std::fs::read_dir(bench.folder.join("served")).unwrap().map(Result::unwrap) {
        let (name, bytes) = (entry.file_name().into_string().unwrap(), std::fs::read(entry.path()).unwrap());
        if let Some((chart, version)) = name.strip_suffix(".tgz").and_then(|stem| stem.rsplit_once('-')) {
            add_image(&mut files, chart, version, bytes.clone());
        }
        files.insert(format!("/{name}"), bytes);
    }
    let (listener, files) = (TcpListener::bind("127.0.0.1:0").unwrap(), Arc::new(files));
    let address = listener.local_addr().unwrap();
    std::thread::spawn(move || {
        for stream in listener.incoming().flatten() {
            let files = Arc::clone(&files);
            std::thread::spawn(move || answer(&stream, &files));
        }
    });
    address
}

fn digest(bytes: &[u8]) -> String {
    format!("sha256:{}", hex::encode(Sha256::digest(bytes)))
}

fn add_image(files: &mut Files, chart: &str, version: &str, archive: Vec<u8>) {
    let mut blob = |media_type: &str, bytes: Vec<u8>| {
        let described = json!({"mediaType": media_type, "digest": digest(&bytes), "size": bytes.len()});
        files.insert(format!("/v2/{chart}/blobs/{}", digest(&bytes)), bytes);
        described
    };
    let config = json!({"apiVersion": "v2", "name": chart, "version": version}).to_string();
    let config = blob("application/vnd.cncf.helm.config.v1+json", config.into());
    let layer = blob("application/vnd.cncf.helm.chart.content.v1.tar+gzip", archive);
    let manifest =
        json!({"schemaVersion": 2, "mediaType": MANIFEST, "config": config, "layers": [layer]}).to_string();
    for reference in [version.to_owned(), digest(manifest.as_bytes())] {
        files.insert(format!("/v2/{chart}/manifests/{reference}"), manifest.clone().into());
    }
}

fn answer(mut stream: &TcpStream, files: &Files) -> Option<()> {
    let head = Vec::from_iter(
        BufReader::new(stream).lines().map_while(Result::ok).take_while(|line| !line.is_empty()),
    );
    let mut request = head.first()?.split(' ');
    let (method, path) = (request.next()?, request.next()?);
    let login = format!("Basic {}", BASE64_STANDARD.encode(format!("{USER}:{PASSWORD}")));
    let (status, body) = match files.get(&path.replace("/private", "").replace("/public", "")) {
        _ if path.contains("/private") && !head.iter().any(|line| line.ends_with(&login)) => (401, &[][..]),
        Some(body) => (200, body.as_slice()),
        None => (404, &[][..]),
    };
    let media_type = if path.contains("/manifests/") { MANIFEST } else { "application/octet-stream" };
    let head = format!(
        "HTTP/1.1 {status} -\r\nConnection: close\r\nWWW-Authenticate: Basic realm=\"charts\"\r\n\
         Content-Type: {media_type}\r\nContent-Length: {}\r\nDocker-Content-Digest: {}\r\n\r\n",
        body.len(),
        digest(body)
    );
    stream.write_all(&[head.as_bytes(), if method == "HEAD" { &[] } else { body }].concat()).ok()
}
