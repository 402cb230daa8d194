//! The certificate that the post office presents, which follows its files.

use std::fmt::Display;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, Weak};
use std::time::Duration;

use sortroom_core::host::lock;
use tokio_rustls::TlsAcceptor;
use tokio_rustls::rustls::ServerConfig;
use tokio_rustls::rustls::crypto::{self, CryptoProvider};
use tokio_rustls::rustls::pki_types::pem::PemObject;
use tokio_rustls::rustls::server::{ClientHello, ResolvesServerCert};
use tokio_rustls::rustls::sign::CertifiedKey;

/// They are read whole each time: times and inodes miss some ways of replacing a file, and these are small.
const REREAD_EVERY: Duration = Duration::from_secs(1);

/// PEM files. When they change, new connections get the new certificate.
#[derive(Clone)]
pub struct TlsFiles {
    /// The server's own certificate first, then any that lead to the authority.
    pub certificates: PathBuf,
    pub key: PathBuf,
}

/// The last certificate that the files held together with its key.
#[derive(Debug)]
struct Presented(Mutex<Arc<CertifiedKey>>);

impl ResolvesServerCert for Presented {
    fn resolve(&self, _: ClientHello) -> Option<Arc<CertifiedKey>> {
        Some(lock(&self.0).clone())
    }
}

impl TlsFiles {
    pub(crate) fn acceptor(&self) -> Result<TlsAcceptor, String> {
        #[allow(deprecated, reason = "ring lacks post-quantum key exchange, but builds in seconds everywhere")]
        let provider = Arc::new(crypto::ring::default_provider());
        let presented = Arc::new(Presented(Mutex::new(self.read(&provider)?)));
        let mut config = ServerConfig::builder_with_provider(provider.clone())
            .with_safe_default_protocol_versions()
            .map_err(|cause| cause.to_string())?
            .with_no_client_auth()
            .with_cert_resolver(presented.clone());
        config.alpn_protocols = vec![b"http/1.1".to_vec()];
        // A pipe can be read only once.
        if self.certificates.is_file() && self.key.is_file() {
            let (files, presented) = (self.clone(), Arc::downgrade(&presented));
            std::thread::spawn(move || files.follow(&presented, &provider));
        }
        Ok(Arc::new(config).into())
    }

    /// Until the server is gone. A renewal writes two files, and between them the old pair is kept.
    fn follow(&self, presented: &Weak<Presented>, provider: &CryptoProvider) {
        let mut last_fault = None;
        loop {
            std::thread::sleep(REREAD_EVERY);
            let Some(presented) = presented.upgrade() else { return };
            let read = self.read(provider);
            match &read {
                Ok(new) if new.cert != lock(&presented.0).cert => {
                    *lock(&presented.0) = new.clone();
                    tracing::info!("took up a new certificate");
                }
                Err(fault) if last_fault.as_ref() != Some(fault) => {
                    tracing::warn!("keeping the present certificate: {fault}");
                }
                _ => {}
            }
            last_fault = read.err();
        }
    }

    fn read(&self, provider: &CryptoProvider) -> Result<Arc<CertifiedKey>, String> {
        let certificates = read_pem(&self.certificates, "certificate")?;
        let key = read_pem(&self.key, "unencrypted private key")?.swap_remove(0);
        CertifiedKey::from_der(certificates, key, provider)
            .map(Arc::new)
            .map_err(|cause| format!("{} and {}: {cause}", self.certificates.display(), self.key.display()))
    }
}

/// At least one.
fn read_pem<T: PemObject>(path: &Path, what: &str) -> Result<Vec<T>, String> {
    let named = |cause: &dyn Display| format!("{}: {cause}", path.display());
    let text = std::fs::read(path).map_err(|cause| named(&cause))?;
    let items = T::pem_slice_iter(text.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&text));
    // The parser's own words may quote the file, which may be a key.
    let items: Vec<T> = items.collect::<Result<_, _>>().map_err(|_| named(&"its PEM is damaged"))?;
    if items.is_empty() { Err(named(&format!("it holds no {what} in PEM form"))) } else { Ok(items) }
}
