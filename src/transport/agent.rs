//! The connection pool: its proxy, TLS and timeout for connecting.

use std::time::Duration;

use ureq::Proxy;
use ureq::config::Config;
use ureq::tls::{Certificate, TlsConfig};
use ureq::unversioned::resolver::DefaultResolver;
use ureq::unversioned::transport::{Connector, DefaultConnector};

use super::early_answer::EarlyAnswerConnector;
use super::proxy;
use crate::support::tls;

pub(super) fn agent(url: &str) -> ureq::Agent {
    with_proxy(url, proxy::from_environment(url))
}

/// For a receiver of alerts, whose connections each carry one POST. `origin` is the URL up to its path.
#[cfg(feature = "cli")]
pub(super) fn agent_for_posts(url: &str, origin: &str) -> ureq::Agent {
    match proxy::from_environment(url) {
        Some(proxy)
            if url.starts_with("http://") && proxy.protocol() == ureq::ProxyProtocol::Http =>
        {
            let forwarding = super::forwarding::Forwarding::new(proxy, origin);
            let connector = DefaultConnector::new().chain(forwarding.clone());
            ureq::Agent::with_parts(config(url, None), connector, forwarding)
        }
        proxy => with_proxy(url, proxy),
    }
}

fn with_proxy(url: &str, proxy: Option<Proxy>) -> ureq::Agent {
    let connector = DefaultConnector::new().chain(EarlyAnswerConnector);
    ureq::Agent::with_parts(config(url, proxy), connector, DefaultResolver::default())
}

fn config(url: &str, proxy: Option<Proxy>) -> Config {
    ureq::Agent::config_builder()
        .http_status_as_error(false)
        .max_redirects(0)
        .timeout_connect(Some(Duration::from_secs(5)))
        .tls_config(tls_config(proxy.is_some() || !url.starts_with("http://")))
        .proxy(proxy)
        .build()
}

/// Reading the system's certificate authorities takes longer than a local request, so they are
/// read only if TLS may be used.
fn tls_config(may_be_used: bool) -> TlsConfig {
    let authorities = may_be_used.then(tls::system_authorities);
    let authorities = authorities.iter().flatten();
    let authorities = authorities.map(|der| Certificate::from_der(der).to_owned());
    TlsConfig::builder()
        .unversioned_rustls_crypto_provider(tls::provider())
        .root_certs(authorities.into())
        .build()
}
