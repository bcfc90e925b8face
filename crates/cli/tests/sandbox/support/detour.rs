//! A machine that reaches AWS, but not the cluster's API.

use std::ops::{Deref, DerefMut};

use super::{Rig, Running, Workspace};

/// It is also a [`Workspace`], with a copy of the rig's platform file.
pub struct Detour {
    workspace: Workspace,
    relay: Running,
}

impl Detour {
    pub fn around(rig: &Rig) -> Self {
        let rcgen::CertifiedKey { cert, signing_key } =
            rcgen::generate_simple_self_signed(["cluster.localhost".into()]).unwrap();
        let mut workspace = rig.with_credentials_of("sandbox");
        for name in ["eksact.yaml", "base.yaml"].into_iter().filter(|name| rig.folder.join(name).exists()) {
            workspace.write_file(name, &rig.read_file(name));
        }
        workspace.write_file("tls.crt", &cert.pem());
        workspace.write_file("tls.key", &signing_key.serialize_pem());
        let mut python = workspace.command("python3");
        python.args(["-I", "-c", include_str!("detour.py")]).arg(&workspace.env["AWS_ENDPOINT_URL"]);
        let mut relay = Running::start(python.args(["tls.crt", "tls.key"]));
        relay.await_output("listening");
        let address = workspace.read_file("detour-address");
        workspace.set("AWS_ENDPOINT_URL_EKS", address);
        Self { workspace, relay }
    }

    /// Lets it reach the API, through `HTTPS_PROXY` alone.
    pub fn open_proxy(&mut self) {
        self.relay.type_line("rename");
        self.relay.await_output("renamed");
        let address = self.read_file("detour-address");
        self.set("HTTPS_PROXY", address);
    }
}

impl Deref for Detour {
    type Target = Workspace;

    fn deref(&self) -> &Workspace {
        &self.workspace
    }
}

impl DerefMut for Detour {
    fn deref_mut(&mut self) -> &mut Workspace {
        &mut self.workspace
    }
}
