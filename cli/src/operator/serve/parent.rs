//! A post office that belongs to the program that started it, as Python's `LocalPostOffice` does.
//!
//! That program must not open the database through us, since two copies of SQLite in one process do not see each other's
//! locks. So it asks for tokens on standard input, with one line of JSON each, and reads the answers from standard output.

use std::io::{Write, stdin, stdout};
use std::time::Duration;

use anyhow::{Result, anyhow};
use serde::Deserialize;
use serde_json::json;
use sortroom_server::admin::{AdminError, NewToken};
use tokio::sync::oneshot;

use crate::operator::Database;

#[derive(Deserialize)]
struct TokenRequest {
    /// Repeated in the answer, since the parent may have given up on an earlier one.
    number: u64,
    agent: String,
    org: Option<String>,
    scopes: Vec<String>,
    observer: bool,
}

/// Answers the parent from now on. The future ends when the parent writes anything but a request, or is gone.
pub fn attend(database: Database) -> impl Future<Output = ()> {
    let (listening, finished) = oneshot::channel::<()>();
    std::thread::spawn(move || {
        let _listening = listening;
        let mut requests = stdin().lines().map_while(|line| serde_json::from_str(&line.ok()?).ok());
        requests.try_for_each(|request| answer(&database, request))
    });
    // A process that the parent forked keeps our input open after the parent's death.
    let first_parent = parent();
    async move {
        let orphaned = async {
            while parent() == first_parent {
                tokio::time::sleep(Duration::from_millis(200)).await;
            }
        };
        sortroom_core::host::until(finished, orphaned).await;
    }
}

fn answer(database: &Database, request: TokenRequest) -> std::io::Result<()> {
    let TokenRequest { number, agent, org, scopes, observer } = request;
    let answer = match scopes.iter().map(|scope| scope.parse()).collect::<Result<_, String>>() {
        Err(cause) => json!({ "number": number, "refused": cause }),
        Ok(scopes) => match issue(database, &NewToken { agent, org, scopes, observer, lifetime: None }) {
            Ok(Ok(token)) => json!({ "number": number, "token": token }),
            Ok(Err(refusal)) => json!({ "number": number, "refused": refusal.to_string() }),
            Err(failure) => json!({ "number": number, "failed": format!("{failure:#}") }),
        },
    };
    writeln!(stdout(), "{answer}")
}

/// The outer error is the database's, and the inner one the request's.
fn issue(database: &Database, new: &NewToken) -> Result<Result<String, AdminError>> {
    match database.open_existing()?.admin().issue_token(new) {
        Err(AdminError::Store(failure)) => Err(anyhow!(failure)),
        issued => Ok(issued.map(|issued| issued.token)),
    }
}

/// Only Unix has `fork`.
fn parent() -> Option<u32> {
    #[cfg(unix)]
    return Some(std::os::unix::process::parent_id());
    #[cfg(not(unix))]
    None
}
