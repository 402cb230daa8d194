//! The certificate that the post office presents.

use std::fmt::Display;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use tokio_rustls::TlsAcceptor;
use tokio_rustls::rustls::pki_types::pem::PemObject;
use tokio_rustls::rustls::{ServerConfig, crypto};

/// PEM files, which are read once, at the start.
pub struct TlsFiles {
    /// The server's own certificate first, then any that lead to the authority.
    pub certificates: PathBuf,
    pub key: PathBuf,
}

impl TlsFiles {
    pub(crate) fn acceptor(&self) -> Result<TlsAcceptor, String> {
        let certificates = read_pem(&self.certificates, "certificate")?;
        let key = read_pem(&self.key, "unencrypted private key")?.swap_remove(0);
        #[allow(deprecated, reason = "ring lacks post-quantum key exchange, but builds in seconds everywhere")]
        let mut config = ServerConfig::builder_with_provider(Arc::new(crypto::ring::default_provider()))
            .with_safe_default_protocol_versions()
            .and_then(|builder| builder.with_no_client_auth().with_single_cert(certificates, key))
            .map_err(|cause| format!("{} and {}: {cause}", self.certificates.display(), self.key.display()))?;
        config.alpn_protocols = vec![b"http/1.1".to_vec()];
        Ok(Arc::new(config).into())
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
