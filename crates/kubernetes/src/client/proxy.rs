//! Picks the proxy by kubectl's rules. Those of `kube` reject a stray comma and miss subdomains.

use std::net::IpAddr;

use http::Uri;
use ipnet::IpNet;

/// The error never quotes the proxy's URL, which may hold a password.
pub(super) fn for_server(
    server: &Uri,
    variable: impl Fn(&str) -> Option<String>,
) -> Result<Option<Uri>, &'static str> {
    let read =
        |name: &str| [name, &name.to_lowercase()].into_iter().filter_map(&variable).find(|it| !it.is_empty());
    let Some(proxy) = read("HTTPS_PROXY") else { return Ok(None) };
    if is_exempt(server, &read("NO_PROXY").unwrap_or_default()) {
        return Ok(None);
    }
    let proxy = if proxy.contains("://") { proxy } else { format!("http://{proxy}") };
    let proxy = proxy.parse().ok().filter(|url: &Uri| matches!(url.scheme_str(), Some("http" | "https")));
    proxy.map(Some).ok_or("HTTPS_PROXY is not an http:// or https:// address")
}

fn is_exempt(server: &Uri, exemptions: &str) -> bool {
    let host = server.host().unwrap_or_default().trim_matches(['[', ']']).to_lowercase();
    let (address, port) = (host.parse::<IpAddr>().ok(), format!(":{}", server.port_u16().unwrap_or(443)));
    let covers = |entry: &str| {
        let name = entry.strip_suffix(&port).unwrap_or(entry).trim_start_matches('*');
        let is_beneath = |rest: &str| rest.is_empty() || rest.ends_with('.') || name.starts_with('.');
        entry == "*"
            || (!name.is_empty() && host.strip_suffix(name).is_some_and(is_beneath))
            || address
                .zip(entry.parse::<IpNet>().ok())
                .is_some_and(|(address, range)| range.contains(&address))
    };
    host == "localhost"
        || address.is_some_and(|address| address.is_loopback())
        || exemptions.to_lowercase().split(',').map(str::trim).any(covers)
}

#[cfg(test)]
mod tests {
    use super::*;

    const EKS: &str = "https://AB12.gr7.us-west-2.eks.amazonaws.com";

    fn proxy(server: &str, proxy: &str, exemptions: &str) -> Result<Option<String>, &'static str> {
        let variable = |name: &str| match name {
            "https_proxy" => Some(proxy.to_owned()),
            "NO_PROXY" => Some(exemptions.to_owned()),
            _ => None,
        };
        for_server(&server.parse().unwrap(), variable).map(|url| url.map(|url| url.to_string()))
    }

    #[test]
    fn exemptions_are_read_as_kubectl_reads_them() {
        let cases = [
            (EKS, "localhost,, eks.amazonaws.com,", true),
            (EKS, ".amazonaws.com:443", true),
            (EKS, "*.EKS.amazonaws.com", true),
            (EKS, "ab12.gr7.us-west-2.eks.amazonaws.com", true),
            (EKS, "*", true),
            ("https://10.1.2.3", "10.0.0.0/8", true),
            ("https://127.0.0.1:6443", "", true),
            ("https://[::1]:6443", "", true),
            (EKS, ",", false),
            (EKS, "ks.amazonaws.com,amazonaws.com:8443,10.0.0.0/8", false),
        ];
        for (server, exemptions, is_direct) in cases {
            assert_eq!(proxy(server, "proxy:3128", exemptions).unwrap().is_none(), is_direct, "{exemptions}");
        }
    }

    #[test]
    fn a_proxy_is_http_unless_it_says_otherwise() {
        assert_eq!(proxy(EKS, "", ""), Ok(None));
        assert_eq!(proxy(EKS, "proxy:3128", ""), Ok(Some("http://proxy:3128/".into())));
        assert!(proxy(EKS, "socks5://user:password@proxy", "").is_err());
    }
}
