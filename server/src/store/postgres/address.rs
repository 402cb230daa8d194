//! Where the database is, and whom to trust on the way there.

use std::net::IpAddr;

use percent_encoding::percent_decode_str;
use tokio_postgres::Config;
use tokio_postgres::config::{Host, SslMode};
use tokio_postgres_rustls::MakeRustlsConnect;

use super::tls::{self, Check};
use crate::store::{StoreError, StoreResult};

#[derive(Clone)]
pub struct Address {
    pub config: Config,
    pub tls: MakeRustlsConnect,
    check: Check,
}

impl Address {
    /// A password that is not percent-encoded spills into what follows it, so a URL that is refused is never quoted.
    pub fn parse(url: &str) -> StoreResult<Self> {
        let (place, options) = split(url)?;
        // The driver leaves certificates to us, and so does not know the options that are about them.
        let (mut mode, mut roots_file, mut others) = (None, None, Vec::new());
        for (number, option) in (1..).zip(options) {
            match option.split_once('=') {
                Some(("sslmode", value)) => mode = Some(value),
                Some(("sslrootcert", "system")) => roots_file = None,
                Some(("sslrootcert", path)) => roots_file = Some(percent_decode_str(path).decode_utf8_lossy()),
                // The driver's own error would quote it.
                _ if format!("postgres://?{option}").parse::<Config>().is_err() => {
                    return Err(malformed(&format!(
                        "option {number} is not supported, or has a bad value; in a password, write \"&\" as %26"
                    )));
                }
                _ => others.push(option),
            }
        }
        let mut config: Config = format!("{place}?{}", others.join("&")).parse()?;
        let needs_tls = roots_file.is_some() || !is_this_machine(&config);
        let (mode, check) =
            ssl_mode(mode.unwrap_or(if needs_tls { "require" } else { "disable" }), roots_file.is_some())?;
        config.ssl_mode(mode);
        if config.get_application_name().is_none() {
            config.application_name("sortroom");
        }
        Ok(Self { config, tls: tls::connector(check, roots_file.as_deref())?, check })
    }

    /// A failure to connect, with its remedies if the certificate was refused.
    pub fn explain(&self, error: tokio_postgres::Error) -> StoreError {
        match tls::remedies(&error, self.check) {
            Some(remedies) => StoreError::Other(format!("{}. {remedies}", StoreError::from(error))),
            None => error.into(),
        }
    }
}

/// All before the options, and each option. Refuses a URL whose password the driver would take for the name of a host,
/// user, database or file, since errors quote those.
fn split(url: &str) -> StoreResult<(&str, Vec<&str>)> {
    let (login, rest) = url.split_once('@').unwrap_or(("", url));
    if rest.contains('@') || login.split_once('?').is_some_and(|(_, options)| options.contains('=')) {
        return Err(malformed(
            "only the \"@\" before the host may be bare; write any other as %40, and \"?\" in a password as %3F",
        ));
    }
    let (host_and_database, options) = rest.split_once('?').unwrap_or((rest, ""));
    let place = &url[..url.len() - rest.len() + host_and_database.len()];
    let options: Vec<_> = options.split('&').filter(|option| !option.is_empty()).collect();
    let named = options.iter().filter_map(|option| option.split_once('=')).filter(|(name, _)| *name != "password");
    if named.map(|(_, value)| value).chain([host_and_database]).any(|text| text.contains("password=")) {
        return Err(malformed("options begin with \"?\", and have \"&\" between them"));
    }
    Ok((place, options))
}

fn malformed(cause: &str) -> StoreError {
    StoreError::Other(format!("the PostgreSQL URL cannot be used: {cause}"))
}

fn ssl_mode(word: &str, has_roots_file: bool) -> StoreResult<(SslMode, Check)> {
    match word {
        "disable" => Ok((SslMode::Disable, Check::Nothing)),
        "prefer" => Ok((SslMode::Prefer, Check::ChainAndName)),
        "no-verify" => Ok((SslMode::Require, Check::Nothing)),
        // Anyone can get a certificate from the system's authorities, so with those only the name proves anything.
        "verify-ca" if has_roots_file => Ok((SslMode::Require, Check::Chain)),
        "require" | "verify-ca" | "verify-full" => Ok((SslMode::Require, Check::ChainAndName)),
        _ => Err(StoreError::Other(
            "sslmode must be disable, prefer, no-verify, require, verify-ca or verify-full".into(),
        )),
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

    #[test]
    fn a_password_that_spills_over_is_refused_and_not_quoted() {
        for (rest, cause) in [
            ("localhost/mail?password=a&hunter=2", "option 2"),
            ("localhost/mail?user=me&password=a&hunter2&port=1", "option 3"),
            ("localhost/mail?password:hunter2&port=1", "option 1"),
            ("localhost/mail?password=a@hunter2", "%40"),
            ("me:a@hunter2@localhost/mail", "%40"),
            ("me@localhost/mail&password=hunter2", "options begin"),
            ("localhost/mail?user=me;password=hunter2", "options begin"),
            ("localhost/mail?sslrootcert=a.pem?password=hunter2", "options begin"),
        ] {
            let error = Address::parse(&format!("postgres://{rest}")).err().expect(rest).to_string();
            assert!(error.contains(cause) && !error.contains("hunter"), "{rest}: {error}");
        }
        let address = Address::parse("postgres://localhost/mail?password=a%26b%40password=&user=me").unwrap();
        assert_eq!(address.config.get_password(), Some(&b"a&b@password="[..]));
    }
}
