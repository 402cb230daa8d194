//! Files from within the process, and what becomes of uploads that are never finished or never attached.

use std::time::{Duration, Instant};

use sortroom_server::admin::NewToken;
use sortroom_server::engine::Engine;
use sortroom_server::prune::Prune;
use sortroom_server::store::{Lookups, PIECE_BYTES, PieceKey};
use sortroom_server::{Config, Now, Scheduler, Server};

use crate::office::Database;

struct Running {
    server: Server,
    scheduler: Scheduler,
    token: String,
}

fn start(database: &Database) -> Running {
    let token = Engine::new(database.open(), None).admin().issue_token(&NewToken::for_agent("ann")).unwrap().token;
    let mut scheduler = None;
    let server = Server::start_with(Config::local(&database.location), |given, _| {
        scheduler = Some(given.clone());
        Default::default()
    });
    Running { server: server.unwrap(), scheduler: scheduler.unwrap(), token }
}

/// Of the first few files.
fn stored_pieces(database: &Database) -> usize {
    let mut store = database.open();
    let org = store.orgs().unwrap()[0].key;
    let pieces = (org..org + 8).flat_map(|file| (0..12).map(move |number| PieceKey(file, number))).collect();
    store.fetch(&Lookups { pieces, ..Lookups::default() }).unwrap().pieces.iter().flatten().count()
}

#[tokio::test]
async fn a_file_is_read_as_it_was_written_and_pruned_once_its_hour_to_be_attached_is_over() {
    let database = Database::new();
    let Running { server: _server, scheduler, token } = start(&database);
    let content: Vec<u8> = (0..5 * PIECE_BYTES + 3).map(|at| (at % 251) as u8).collect();
    let mut upload = scheduler.upload(&token, Some("a.bin"), None).await.unwrap();
    for part in content.chunks(700_001) {
        upload.write(part).await.unwrap();
    }
    let file = upload.finish().await.unwrap();
    let (mut download, mut read) = (scheduler.download(&token, &file.id).await.unwrap(), Vec::new());
    while let Some(piece) = download.next_piece().await.unwrap() {
        read.extend_from_slice(&piece);
    }
    assert!(read == content && download.attachment == file);

    let prune_after = |minutes: i64| {
        let prune = Prune::older_than(Duration::ZERO);
        let prune = Prune { now: prune.now + minutes * 60_000, ..prune };
        let files = Engine::new(database.open(), None).admin().prune(&prune, |_| {}).unwrap().files;
        (files, stored_pieces(&database))
    };
    assert_eq!([prune_after(50), prune_after(61)], [(None, 6), (Some(1), 0)]);
}

#[tokio::test]
async fn an_upload_that_passes_the_limit_is_refused_and_deleted() {
    let database = Database::new();
    let Running { server: _server, scheduler, token } = start(&database);
    let mut upload = scheduler.upload(&token, None, None).await.unwrap();
    upload.write(&vec![0; 9 * PIECE_BYTES + 1]).await.unwrap();
    assert_eq!(upload.write(&vec![0; 60 << 20]).await.unwrap_err().status, 413);
    assert_eq!(stored_pieces(&database), 9);
    drop(upload);
    let began = Instant::now();
    while stored_pieces(&database) > 0 {
        assert!(began.elapsed() < Duration::from_secs(60));
        tokio::time::sleep(Duration::from_millis(20)).await;
    }
}

#[tokio::test]
async fn an_upload_whose_server_went_away_is_deleted_by_the_next() {
    let database = Database::new();
    let Running { server, scheduler, token } = start(&database);
    let mut upload = scheduler.upload(&token, None, None).await.unwrap();
    upload.write(&vec![0; 9 * PIECE_BYTES + 1]).await.unwrap();
    drop(server);
    drop(upload);
    let (mut engine, now) = (Engine::new(database.open(), None), Prune::older_than(Duration::ZERO).now);
    let mut pieces_after = |minutes: i64| {
        (0..5).for_each(|step| engine.handle(Vec::new(), Now::at(now + minutes * 60_000 + step)));
        stored_pieces(&database)
    };
    assert_eq!([pieces_after(5), pieces_after(11)], [9, 0]);
}
