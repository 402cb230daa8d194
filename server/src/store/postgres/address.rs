//! Where the database is, and whom to trust on the way there.

use std::net::IpAddr;
use std::sync::Arc;

use percent_encoding::percent_decode_str;
use rustls::pki_types::CertificateDer;
use rustls::pki_types::pem::PemObject;
use rustls::{ClientConfig, RootCertStore};
use tokio_postgres::Config;
use tokio_postgres::config::{Host, SslMode};
use tokio_postgres_rustls::MakeRustlsConnect;

use super::failure;
use crate::store::{StoreError, StoreResult};

#[derive(Clone)]
pub struct Address {
    pub config: Config,
    pub tls: MakeRustlsConnect,
}

impl Address {
    pub fn parse(url: &str) -> StoreResult<Self> {
        if url.matches('@').count() > 1 {
            return Err(StoreError::Other("the PostgreSQL URL has a second \"@\"; write it as %40".into()));
        }
        let (login, place) = url.split_at(url.find('@').unwrap_or(0));
        let (place, options) = place.split_once('?').unwrap_or((place, ""));
        // The driver leaves certificates to us, and so does not know the options that are about them.
        let (mut mode, mut roots_file, mut others) = (None, None, Vec::new());
        for option in options.split('&').filter(|option| !option.is_empty()) {
            match option.split_once('=') {
                Some(("sslmode", value)) => mode = Some(ssl_mode(value)?),
                Some(("sslrootcert", "system")) => {}
                Some(("sslrootcert", path)) => roots_file = Some(percent_decode_str(path).decode_utf8_lossy()),
                _ => others.push(option),
            }
        }
        let mut config: Config = format!("{login}{place}?{}", others.join("&")).parse()?;
        let needs_tls = roots_file.is_some() || !is_this_machine(&config);
        config.ssl_mode(mode.unwrap_or(if needs_tls { SslMode::Require } else { SslMode::Disable }));
        if config.get_application_name().is_none() {
            config.application_name("sortroom");
        }

        let mut roots = RootCertStore::empty();
        roots.add_parsable_certificates(match roots_file {
            _ if config.get_ssl_mode() == SslMode::Disable => Vec::new(),
            Some(path) => read_certificates(&path)?,
            None => rustls_native_certs::load_native_certs().certs,
        });
        #[allow(deprecated, reason = "ring lacks post-quantum key exchange, but builds in seconds everywhere")]
        let tls = ClientConfig::builder_with_provider(Arc::new(rustls::crypto::ring::default_provider()))
            .with_safe_default_protocol_versions()
            .map_err(|error| failure(&error))?
            .with_root_certificates(roots)
            .with_no_client_auth();
        Ok(Self { config, tls: MakeRustlsConnect::new(tls) })
    }
}

/// Whenever TLS is used, the certificate and its name are checked.
fn ssl_mode(word: &str) -> StoreResult<SslMode> {
    match word {
        "disable" => Ok(SslMode::Disable),
        "prefer" => Ok(SslMode::Prefer),
        "require" | "verify-ca" | "verify-full" => Ok(SslMode::Require),
        _ => Err(StoreError::Other("sslmode must be disable, prefer, require, verify-ca or verify-full".into())),
    }
}

fn read_certificates(path: &str) -> StoreResult<Vec<CertificateDer<'static>>> {
    match CertificateDer::pem_file_iter(path).and_then(Iterator::collect::<Result<Vec<_>, _>>) {
        Ok(certificates) if !certificates.is_empty() => Ok(certificates),
        Ok(_) => Err(StoreError::Other(format!("sslrootcert {path}: there is no PEM certificate in it"))),
        Err(cause) => Err(StoreError::Other(format!("sslrootcert {path}: {cause}"))),
    }
}

fn is_this_machine(config: &Config) -> bool {
    let is_local = |host: &Host| match host {
        Host::Tcp(name) => name == "localhost" || name.parse().is_ok_and(|address: IpAddr| address.is_loopback()),
        #[cfg(unix)]
        Host::Unix(_) => true,
    };
    config.get_hosts().iter().all(is_local) && config.get_hostaddrs().iter().all(IpAddr::is_loopback)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_this_machine_is_reached_without_tls_unless_the_url_says_so() {
        for (url, mode) in [
            ("postgres://me:a?b@localhost/mail", SslMode::Disable),
            ("postgresql://[::1]:5433/mail?connect_timeout=3", SslMode::Disable),
            ("postgres://127.0.0.1/mail?sslmode=verify-full&user=me", SslMode::Require),
            ("postgres://me@db.example/mail", SslMode::Require),
            ("postgres://me@localhost,db.example/mail", SslMode::Require),
            ("postgres://me@localhost/mail?hostaddr=192.0.2.1", SslMode::Require),
            ("postgres://me@db.example/mail?sslmode=disable", SslMode::Disable),
        ] {
            assert_eq!(Address::parse(url).unwrap().config.get_ssl_mode(), mode, "{url}");
        }
    }
}
