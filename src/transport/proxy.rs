//! Which proxy of the environment a URL goes through. The rules are curl's.
//!
//! ureq's own choice ignores the URL's scheme, and its `NO_PROXY` knows no spaces or subdomains.

use std::net::IpAddr;

use ureq::http::Uri;
use ureq::{Proxy, ProxyProtocol};

pub(super) fn from_environment(url: &str) -> Option<Proxy> {
    choose(&url.parse().ok()?, |name| std::env::var(name).ok())
}

fn choose(uri: &Uri, variable: impl Fn(&str) -> Option<String>) -> Option<Proxy> {
    let first_of = |names: &[&str]| {
        let mut values = names.iter().filter_map(|name| variable(name));
        values.find(|value| !value.is_empty())
    };
    let host = uri.host()?.trim_matches(['[', ']']).trim_end_matches('.');
    let host = host.to_ascii_lowercase();
    // Unlike curl's, a loopback URL never takes a proxy: there it would mean the proxy's machine.
    if matches!(&*host, "127.0.0.1" | "localhost" | "::1") {
        return None;
    }
    let exempt = first_of(&["no_proxy", "NO_PROXY"]).unwrap_or_default();
    let mut entries = exempt.split([',', ' ', '\t']);
    if entries.any(|entry| covers(&entry.to_ascii_lowercase(), &host)) {
        return None;
    }
    // `HTTP_PROXY` is left out, because a CGI program gets it from a header of the request.
    let own: &[&str] = match uri.scheme_str() {
        Some("https") => &["https_proxy", "HTTPS_PROXY"],
        _ => &["http_proxy"],
    };
    let address = first_of(own).or_else(|| first_of(&["all_proxy", "ALL_PROXY"]))?;
    let proxy = Proxy::new(&address).ok();
    // ureq is built without SOCKS, and panics if it is given such a proxy.
    let proxy = proxy
        .filter(|proxy| matches!(proxy.protocol(), ProxyProtocol::Http | ProxyProtocol::Https));
    if proxy.is_none() {
        tracing::warn!(
            "the proxy of the environment is no http:// or https:// URL, and is not used"
        );
    }
    proxy
}

/// Whether an entry of `NO_PROXY` is the host, a domain above it, or a network that holds it.
fn covers(entry: &str, host: &str) -> bool {
    if entry == "*" {
        return true;
    }
    if let Ok(address) = host.parse() {
        return is_in_network(address, entry) == Some(true);
    }
    let domain = entry.trim_start_matches('*').trim_matches('.');
    let subdomain = host.strip_suffix(domain).filter(|_| !domain.is_empty());
    subdomain.is_some_and(|start| start.is_empty() || start.ends_with('.'))
}

fn is_in_network(address: IpAddr, network: &str) -> Option<bool> {
    let (base, length) = network.split_once('/').unwrap_or((network, "128"));
    let length: u32 = length.parse().ok()?;
    let (shared, most) = match (address, base.trim_matches(['[', ']']).parse().ok()?) {
        (IpAddr::V4(a), IpAddr::V4(b)) => ((a.to_bits() ^ b.to_bits()).leading_zeros(), 32),
        (IpAddr::V6(a), IpAddr::V6(b)) => ((a.to_bits() ^ b.to_bits()).leading_zeros(), 128),
        _ => return None,
    };
    Some(shared >= length.min(most))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn proxy_for(url: &str, variables: &[(&str, &str)]) -> Option<String> {
        let variable = |name: &str| {
            let found = variables.iter().find(|(known, _)| *known == name);
            found.map(|(_, value)| (*value).to_owned())
        };
        choose(&url.parse().unwrap(), variable).map(|proxy| proxy.host().to_owned())
    }

    #[test]
    fn the_scheme_chooses_the_variable() {
        let all = ("ALL_PROXY", "all:1");
        for (url, variables, expected) in [
            ("http://a.test", &[("HTTPS_PROXY", "p:1")][..], None),
            ("http://a.test", &[("HTTP_PROXY", "p:1")], None),
            ("http://a.test", &[("http_proxy", "p:1"), all], Some("p")),
            ("http://a.test", &[("http_proxy", ""), all], Some("all")),
            ("https://a.test", &[("http_proxy", "p:1")], None),
            ("https://a.test", &[("HTTPS_PROXY", "p:1"), all], Some("p")),
            ("https://a.test", &[("ALL_PROXY", "socks5://p:1")], None),
            ("http://[::1]:1", &[all], None),
        ] {
            let found = proxy_for(url, variables);
            assert_eq!(found.as_deref(), expected, "{url} {variables:?}");
        }
    }

    #[test]
    fn no_proxy_takes_spaces_domains_and_networks() {
        for (host, list, is_exempt) in [
            ("b.test", "a.test, b.test", true),
            ("b.test", "a.test b.test", true),
            ("x.B.test.", "b.TEST", true),
            ("b.test", ".b.test", true),
            ("ab.test", "b.test", false),
            ("b.test", " ,.", false),
            ("192.0.2.7", "*", true),
            ("192.0.2.7", "192.0.2.0/24", true),
            ("192.0.2.7", "192.0.2.8/29, 2.7, 192.0.2.70", false),
            ("[2001:db8::1]", "2001:db8::/32", true),
        ] {
            let variables = [("ALL_PROXY", "p:1"), ("NO_PROXY", list)];
            let found = proxy_for(&format!("https://{host}:8/"), &variables);
            assert_eq!(found.is_none(), is_exempt, "{host} in {list}");
        }
    }
}
