//! A real server, in this process.

use sortroom::{Options, PostOffice};
use sortroom_server::admin::NewToken;
use sortroom_server::engine::Engine;
use sortroom_server::{Config, Scope, Server, store};

pub fn office_with<const N: usize>(names: [&str; N]) -> (impl Sized, [PostOffice; N]) {
    let folder = tempfile::tempdir().unwrap();
    let db = folder.path().join("office.db").to_str().unwrap().to_owned();
    let server = Server::start(Config::local(&db)).unwrap();
    let mut engine = Engine::new(store::open(&db, store::Opening::Create).unwrap(), None);
    let scopes = |name| if name == "manager" { Scope::ALL.into() } else { Vec::new() };
    let mut token = |name| {
        engine.admin().issue_token(&NewToken { scopes: scopes(name), ..NewToken::for_agent(name) }).unwrap().token
    };
    let clients = names.map(|name| PostOffice::new(Options::new(server.url(), token(name))));
    ((server, folder), clients)
}
