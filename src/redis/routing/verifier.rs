//! Checking a Redis server's certificate, and explaining a refusal.
//!
//! rustls checks the chain, the dates, the signatures and the alternative names. Its own verifier
//! would refuse three things that the manual allows, so this one adds them: a self-signed
//! certificate that is in `--redis-ca-file`, a certificate with only a common name, and a name
//! other than the address that was dialled. There is no way to skip the check.

use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::client::{verify_server_cert_signed_by_trust_anchor, verify_server_name};
use rustls::crypto::{WebPkiSupportedAlgorithms, verify_tls12_signature, verify_tls13_signature};
use rustls::pki_types::{CertificateDer, ServerName, UnixTime};
use rustls::server::ParsedCertificate;
use rustls::{CertificateError, DigitallySignedStruct, Error, RootCertStore, SignatureScheme};

use super::setting::{Setting, SettingName};

#[derive(Debug)]
pub(super) struct Verifier {
    pub roots: RootCertStore,
    /// The certificates in the user's file of authorities; none if the system's are used.
    pub own_authorities: Vec<CertificateDer<'static>>,
    /// Names that a certificate may have in place of the address that was dialled.
    pub other_names: Vec<String>,
    pub algorithms: WebPkiSupportedAlgorithms,
}

impl Verifier {
    fn check_name(&self, certificate: &CertificateDer, dialled: &ServerName) -> Result<(), Error> {
        let parsed = ParsedCertificate::try_from(certificate)?;
        let Err(mut refusal) = verify_server_name(&parsed, dialled) else {
            return Ok(());
        };
        let others = self.other_names.iter().map(String::as_str);
        let mut valid_others = others.clone().flat_map(ServerName::try_from);
        if valid_others.any(|name| verify_server_name(&parsed, &name).is_ok()) {
            return Ok(());
        }
        // As in OpenSSL, the common name counts only if there are no alternative names. Public
        // authorities always give those, so only the user's own authority gets this leniency.
        if let Error::InvalidCertificate(CertificateError::NotValidForNameContext {
            presented, ..
        }) = &mut refusal
            && presented.is_empty()
            && !self.own_authorities.is_empty()
            && let Some(common) = common_name(certificate)
        {
            let matches = |name: &str| name.eq_ignore_ascii_case(&common);
            if matches(&dialled.to_str()) || others.clone().any(matches) {
                return Ok(());
            }
            presented.push(common);
        }
        Err(refusal)
    }
}

impl ServerCertVerifier for Verifier {
    fn verify_server_cert(
        &self,
        certificate: &CertificateDer,
        intermediates: &[CertificateDer],
        dialled: &ServerName,
        _ocsp_response: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, Error> {
        let parsed = ParsedCertificate::try_from(certificate)?;
        let chain = verify_server_cert_signed_by_trust_anchor(
            &parsed,
            &self.roots,
            intermediates,
            now,
            self.algorithms.all,
        );
        let is_listed = self.own_authorities.iter().any(|own| own == certificate);
        match chain {
            // The user trusts this very certificate, so it needs no issuer. Its dates have been
            // checked by now, since an expired certificate gives another error first.
            Err(error) if is_listed && lacks_issuer(&error) => {}
            chain => chain?,
        }
        self.check_name(certificate, dialled)?;
        Ok(ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        verify_tls12_signature(message, certificate, signature, &self.algorithms)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        verify_tls13_signature(message, certificate, signature, &self.algorithms)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.algorithms.supported_schemes()
    }
}

/// The cause of a refusal for which rustls has no variant of its own.
fn inner_cause(error: &Error) -> Option<&webpki::Error> {
    match error {
        Error::InvalidCertificate(CertificateError::Other(other)) => other.0.downcast_ref(),
        _ => None,
    }
}

/// Whether no trusted authority signed the certificate. `openssl req -x509` marks a self-signed
/// one as an authority, and then the search for an issuer does not even begin.
fn lacks_issuer(error: &Error) -> bool {
    *error == Error::InvalidCertificate(CertificateError::UnknownIssuer)
        || inner_cause(error) == Some(&webpki::Error::CaUsedAsEndEntity)
}

/// The CN of a certificate's subject, which is a list of sets of an identifier and a value.
fn common_name(certificate: &CertificateDer) -> Option<String> {
    const COMMON_NAME_ID: &[u8] = &[0x55, 0x04, 0x03];
    let certificate = webpki::EndEntityCert::try_from(certificate).ok()?;
    let mut attributes = der_contents(certificate.subject()).flat_map(der_contents);
    attributes.find_map(|attribute| {
        let mut parts = der_contents(attribute);
        let value = (parts.next()? == COMMON_NAME_ID).then(|| parts.next())??;
        String::from_utf8(value.to_vec()).ok()
    })
}

/// The contents of consecutive DER elements, up to the first that is malformed.
fn der_contents(mut bytes: &[u8]) -> impl Iterator<Item = &[u8]> {
    std::iter::from_fn(move || {
        let (length, rest) = match *bytes {
            [_, length @ ..=0x7F, ref rest @ ..] | [_, 0x81, length, ref rest @ ..] => {
                (length.into(), rest)
            }
            [_, 0x82, high, low, ref rest @ ..] => (u16::from_be_bytes([high, low]), rest),
            _ => return None,
        };
        let (contents, rest) = rest.split_at_checked(length.into())?;
        bytes = rest;
        Some(contents)
    })
}

/// A certificate's name without the wrapping that rustls gives it, as in `DnsName("a.test")`.
fn bare_name(name: &str) -> &str {
    let inner = ["DnsName(", "IpAddress("]
        .iter()
        .find_map(|kind| name.strip_prefix(kind)?.strip_suffix(')'));
    inner.map_or(name, |inner| inner.trim_matches('"'))
}

/// The cause of a failed handshake and its remedy, separated by a semicolon.
pub(super) fn explain(error: &Error, name: SettingName) -> String {
    use CertificateError::*;
    let remedy = match error {
        Error::InvalidMessage(_) => "if it does not speak TLS, use redis://".to_owned(),
        Error::AlertReceived(_) => format!("it may want a {}", name(Setting::ClientCertificate)),
        Error::InvalidCertificate(NotValidForNameContext {
            expected,
            presented,
        }) => {
            let names: Vec<&str> = presented.iter().map(|name| bare_name(name)).collect();
            let names = if names.is_empty() {
                "no name".to_owned()
            } else {
                names.join(", ")
            };
            return format!(
                "its certificate is for {names}, and not for {}; give one of its names with {}",
                expected.to_str(),
                name(Setting::TlsName)
            );
        }
        Error::InvalidCertificate(ExpiredContext { .. } | NotValidYetContext { .. }) => {
            "renew the certificate, or set this machine's clock".to_owned()
        }
        Error::InvalidCertificate(InvalidPurpose | InvalidPurposeContext { .. }) => {
            "issue the certificate again, with extendedKeyUsage=serverAuth".to_owned()
        }
        _ if inner_cause(error) == Some(&webpki::Error::UnsupportedCertVersion) => {
            return "its certificate is of X.509 version 1, which is not accepted; issue it \
                    again with an extension such as subjectAltName, which makes it version 3"
                .to_owned();
        }
        _ if lacks_issuer(error) || *error == Error::InvalidCertificate(BadSignature) => {
            return format!(
                "no trusted authority signed its certificate; give that authority with {}, or \
                 the certificate itself if it is self-signed",
                name(Setting::CaFile)
            );
        }
        _ => "check its certificate and TLS settings with `openssl s_client`".to_owned(),
    };
    format!("TLS failed ({error}); {remedy}")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_wrong_name_is_explained_with_the_bare_names() {
        let presented = [r#"DnsName("a.test")"#, "IpAddress(127.0.0.1)"];
        let error = Error::InvalidCertificate(CertificateError::NotValidForNameContext {
            expected: ServerName::try_from("b.test").unwrap(),
            presented: presented.map(str::to_owned).into(),
        });
        let said = explain(&error, |_| "the setting");
        assert!(
            said.contains("for a.test, 127.0.0.1, and not for b.test"),
            "{said}"
        );
    }
}
