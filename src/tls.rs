//! What TLS to Redis and TLS to a server share.

use std::sync::Arc;

use rustls::crypto::CryptoProvider;
use rustls::pki_types::CertificateDer;

#[allow(
    deprecated,
    reason = "it lacks post-quantum algorithms, but the provider that has them is slow to build"
)]
pub(crate) fn provider() -> Arc<CryptoProvider> {
    Arc::new(rustls::crypto::ring::default_provider())
}

/// The system's authorities, or those that `SSL_CERT_FILE` or `SSL_CERT_DIR` names.
pub(crate) fn system_authorities() -> Vec<CertificateDer<'static>> {
    rustls_native_certs::load_native_certs().certs
}
