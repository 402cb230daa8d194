//! How much of the database's certificate is checked, and against whom.

use std::sync::Arc;

use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::client::{verify_server_cert_signed_by_trust_anchor, verify_server_name};
use rustls::crypto::{WebPkiSupportedAlgorithms, verify_tls12_signature, verify_tls13_signature_with_raw_key};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, ServerName, UnixTime};
use rustls::server::ParsedCertificate;
use rustls::{CertificateError, ClientConfig, DigitallySignedStruct, Error, RootCertStore, SignatureScheme};
use tokio_postgres_rustls::MakeRustlsConnect;
use x509_cert::Certificate;
use x509_cert::der::{Decode, Encode};

use super::failure;
use crate::store::{StoreError, StoreResult};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Check {
    ChainAndName,
    Chain,
    Nothing,
}

/// With no `roots_file`, it trusts the system's authorities.
pub fn connector(check: Check, roots_file: Option<&str>) -> StoreResult<MakeRustlsConnect> {
    let trusted = match roots_file {
        _ if check == Check::Nothing => Vec::new(),
        Some(path) => read_certificates(path)?,
        None => rustls_native_certs::load_native_certs().certs,
    };
    let mut roots = RootCertStore::empty();
    roots.add_parsable_certificates(trusted.iter().cloned());
    #[allow(deprecated, reason = "ring lacks post-quantum key exchange, but builds in seconds everywhere")]
    let provider = rustls::crypto::ring::default_provider();
    let verifier = Verifier { check, trusted, roots, algorithms: provider.signature_verification_algorithms };
    let config = ClientConfig::builder_with_provider(Arc::new(provider))
        .with_safe_default_protocol_versions()
        .map_err(|error| failure(&error))?
        .dangerous()
        .with_custom_certificate_verifier(Arc::new(verifier))
        .with_no_client_auth();
    Ok(MakeRustlsConnect::new(config))
}

/// What can be done about it, if `error` comes of a certificate that was refused.
pub fn remedies(error: &(dyn std::error::Error + 'static), check: Check) -> Option<&'static str> {
    let mut chain = std::iter::successors(Some(error), |error| error.source());
    let cause = chain.find_map(|error| error.downcast_ref::<std::io::Error>()?.get_ref()?.downcast_ref())?;
    match (cause, check) {
        (Error::InvalidCertificate(_), Check::ChainAndName) => Some(
            "To trust its authority, add sslrootcert=FILE to the URL, with sslmode=verify-ca if the certificate does \
            not name this host. To encrypt without any check, use sslmode=no-verify",
        ),
        (Error::InvalidCertificate(_), Check::Chain) => Some(
            "The sslrootcert file must hold the authority that signed it, and it must be in date and of X.509 \
            version 3. To encrypt without any check, use sslmode=no-verify",
        ),
        _ => None,
    }
}

fn read_certificates(path: &str) -> StoreResult<Vec<CertificateDer<'static>>> {
    match CertificateDer::pem_file_iter(path).and_then(Iterator::collect::<Result<Vec<_>, _>>) {
        Ok(certificates) if !certificates.is_empty() => Ok(certificates),
        Ok(_) => Err(StoreError::Other(format!("sslrootcert {path}: there is no PEM certificate in it"))),
        Err(cause) => Err(StoreError::Other(format!("sslrootcert {path}: {cause}"))),
    }
}

#[derive(Debug)]
struct Verifier {
    check: Check,
    trusted: Vec<CertificateDer<'static>>,
    roots: RootCertStore,
    algorithms: WebPkiSupportedAlgorithms,
}

impl Verifier {
    fn verify_chain(&self, own: &CertificateDer, intermediates: &[CertificateDer], now: UnixTime) -> Result<(), Error> {
        // PostgreSQL's manual makes a certificate that is its own authority, which rustls would refuse for being one.
        if self.trusted.iter().any(|trusted| trusted == own) {
            let validity = decode(own)?.tbs_certificate.validity;
            let [from, to] = [validity.not_before, validity.not_after].map(|time| time.to_unix_duration().as_secs());
            return match now.as_secs() {
                now if now < from => Err(CertificateError::NotValidYet.into()),
                now if now > to => Err(CertificateError::Expired.into()),
                _ => Ok(()),
            };
        }
        let own = ParsedCertificate::try_from(own)?;
        verify_server_cert_signed_by_trust_anchor(&own, &self.roots, intermediates, now, self.algorithms.all)
    }
}

impl ServerCertVerifier for Verifier {
    fn verify_server_cert(
        &self,
        own: &CertificateDer,
        intermediates: &[CertificateDer],
        name: &ServerName,
        _ocsp: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, Error> {
        if self.check != Check::Nothing {
            self.verify_chain(own, intermediates, now)?;
        }
        if self.check == Check::ChainAndName {
            verify_server_name(&ParsedCertificate::try_from(own)?, name)?;
        }
        Ok(ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        own: &CertificateDer,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        verify_tls12_signature(message, own, signature, &self.algorithms)
    }

    /// By the key alone, since rustls cannot read the version 1 certificates that `openssl x509 -req` makes.
    fn verify_tls13_signature(
        &self,
        message: &[u8],
        own: &CertificateDer,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        let key = decode(own).ok().and_then(|own| own.tbs_certificate.subject_public_key_info.to_der().ok());
        match key {
            Some(key) => verify_tls13_signature_with_raw_key(message, &key.into(), signature, &self.algorithms),
            None => rustls::crypto::verify_tls13_signature(message, own, signature, &self.algorithms),
        }
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.algorithms.supported_schemes()
    }
}

fn decode(certificate: &CertificateDer) -> Result<Certificate, CertificateError> {
    Certificate::from_der(certificate).map_err(|_| CertificateError::BadEncoding)
}
