//! The certificates for `rediss://`: the authorities to trust, and the client's own.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use rustls::pki_types::pem::{self, PemObject};
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use rustls::{ClientConfig, RootCertStore};
use tokio_rustls::TlsConnector;

use super::setting::{Setting, SettingName};
use super::verifier::Verifier;
use crate::error::{Error, Result};
use crate::support::tls;

/// PEM files.
#[derive(Clone, Default)]
pub(crate) struct Certificates {
    /// The authorities to trust, in place of the system's.
    pub authorities: Option<PathBuf>,
    /// The client's own certificate, and its key.
    pub identity: Option<(PathBuf, PathBuf)>,
    /// A name that the servers' certificates may have in place of their addresses.
    pub server_name: Option<String>,
}

impl Certificates {
    pub(super) fn any_given(&self) -> bool {
        self.authorities.is_some() || self.identity.is_some() || self.server_name.is_some()
    }

    /// A certificate for one of `url_hosts` is accepted from every node, since a cluster or a
    /// sentinel usually announces its nodes by address.
    pub(super) fn connector(
        &self,
        url_hosts: Vec<String>,
        setting_name: SettingName,
    ) -> Result<TlsConnector> {
        let builder = ClientConfig::builder_with_provider(tls::provider())
            .with_safe_default_protocol_versions()
            .map_err(|error| Error::invalid(format!("cannot set up TLS: {error}")))?
            .dangerous()
            .with_custom_certificate_verifier(Arc::new(self.verifier(url_hosts, setting_name)?));
        let config = match &self.identity {
            None => builder.with_no_client_auth(),
            Some((certificate, key)) => {
                let chain = certificates_in(certificate)?;
                let secret = PrivateKeyDer::from_pem_file(key)
                    .map_err(|error| unreadable("a private key", key, error))?;
                builder
                    .with_client_auth_cert(chain, secret)
                    .map_err(|error| {
                        let certificate = certificate.display();
                        let key = key.display();
                        Error::invalid(format!(
                            "cannot use {certificate} with the key {key}: {error}"
                        ))
                    })?
            }
        };
        Ok(TlsConnector::from(Arc::new(config)))
    }

    fn verifier(&self, url_hosts: Vec<String>, setting_name: SettingName) -> Result<Verifier> {
        let own = self
            .authorities
            .as_deref()
            .map(certificates_in)
            .transpose()?;
        let mut roots = RootCertStore::empty();
        roots.add_parsable_certificates(own.clone().unwrap_or_else(tls::system_authorities));
        if roots.is_empty() {
            return Err(Error::invalid(format!(
                "no certificate authority to trust; give a PEM file with {}",
                setting_name(Setting::CaFile)
            )));
        }
        Ok(Verifier {
            roots,
            own_authorities: own.unwrap_or_default(),
            other_names: url_hosts
                .into_iter()
                .chain(self.server_name.clone())
                .collect(),
            algorithms: tls::provider().signature_verification_algorithms,
        })
    }
}

fn certificates_in(path: &Path) -> Result<Vec<CertificateDer<'static>>> {
    let failed = |error| unreadable("a certificate", path, error);
    let entries = CertificateDer::pem_file_iter(path).map_err(failed)?;
    let certificates: Vec<_> = entries.collect::<Result<_, _>>().map_err(failed)?;
    if certificates.is_empty() {
        return Err(failed(pem::Error::NoItemsFound));
    }
    Ok(certificates)
}

fn unreadable(what: &str, path: &Path, error: pem::Error) -> Error {
    let cause = match error {
        pem::Error::Io(error) => error.to_string(),
        // The parser's own message can quote a line, which may be part of a key.
        _ => "it holds none in plain PEM".to_owned(),
    };
    Error::invalid(format!(
        "cannot read {what} from {}: {cause}",
        path.display()
    ))
}
