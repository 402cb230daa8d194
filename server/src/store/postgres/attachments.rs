//! Uploaded files, their pieces, and what carries them.

use axum::body::Bytes;

use super::Postgres;
use super::statement::{Columns, Statement, values};
use crate::store::*;

/// Each row begins with the place of its key.
pub fn files(keys: &[FileKey]) -> Statement {
    Statement::for_all(
        "SELECT place, found.* FROM unnest($1, $2) WITH ORDINALITY AS asked (key, agent, place), LATERAL (
           SELECT key, nonce, uploader, name, type, size, hash, created_at,
             EXISTS (SELECT FROM carriers WHERE file - 0 = asked.key),
             CASE WHEN uploader = asked.agent THEN true ELSE EXISTS (
               SELECT FROM carriers AS c WHERE file - 0 = asked.key
                 AND EXISTS (SELECT FROM participants WHERE thread = c.thread AND agent + 0 = asked.agent OFFSET 0)
                 AND NOT EXISTS (
                   SELECT FROM messages WHERE key = coalesce((SELECT key FROM messages WHERE origin = c.origin), c.origin)
                     AND delayed_tier IS NOT NULL AND sender <> asked.agent OFFSET 0
                 )
             ) END
           FROM files WHERE key = asked.key OFFSET 0
         ) AS found",
        keys.iter().map(|FileKey(key, agent)| values![*key, *agent]),
    )
}

pub fn file(row: &mut Columns) -> StoreResult<Option<FoundFile>> {
    let (id, uploader) = (Id { key: row.get()?, nonce: row.get()? }, row.get()?);
    let (name, media_type, size, hash) = (row.text()?.into(), row.text()?.into(), row.get()?, row.text()?.into());
    let file = File { id, uploader, name, media_type, size, hash, created_at: row.get()? };
    Ok(Some(FoundFile { file, is_carried: row.get()?, has_reached_agent: row.get()? }))
}

/// Each row begins with the place of its key.
pub fn pieces(keys: &[PieceKey]) -> Statement {
    Statement::for_all(
        "SELECT place, found.* FROM unnest($1, $2) WITH ORDINALITY AS asked (file, number, place),
           LATERAL (SELECT bytes FROM pieces WHERE file = asked.file AND number = asked.number OFFSET 0) AS found",
        keys.iter().map(|PieceKey(file, number)| values![*file, *number]),
    )
}

pub fn piece(row: &mut Columns) -> StoreResult<Option<Bytes>> {
    Ok(Some(row.get::<Vec<u8>>()?.into()))
}

pub fn statements(changes: &FileChanges) -> Vec<Statement> {
    let new_pieces = changes.new_pieces.iter().map(|(PieceKey(file, number), bytes)| {
        Statement::with("INSERT INTO pieces VALUES ($1, $2, $3)", values![*file, *number, &bytes[..]])
    });
    let others = [
        Statement::for_all(
            "INSERT INTO files SELECT * FROM unnest($1, $2, $3, $4, $5, $6, $7, $8)",
            changes.new_files.iter().map(|f| {
                values![f.id.key, f.id.nonce, f.uploader, &f.name, &f.media_type, f.size, &f.hash, f.created_at]
            }),
        ),
        Statement::for_all(
            "DELETE FROM carriers AS c USING unnest($1, $2) AS old (origin, by_run)
             WHERE c.origin = old.origin AND c.by_run = old.by_run",
            changes.replaced_carriers().map(|row| row.map(Into::into)),
        ),
        Statement::for_all(
            "INSERT INTO carriers SELECT * FROM unnest($1, $2, $3, $4)",
            changes.carrier_rows().map(|row| row.map(Into::into)),
        ),
        Statement::for_all(
            "UPDATE files SET was_carried = 1 WHERE key = ANY($1) AND was_carried = 0",
            changes.carrier_rows().map(|[_, _, file, _]| values![file]),
        ),
        Statement::for_keys("DELETE FROM files WHERE key = ANY($1)", &changes.deleted_files),
        Statement::for_all(
            "DELETE FROM pieces AS p USING unnest($1, $2) AS old (file, number) WHERE p.file = old.file AND p.number >= old.number",
            changes.deleted_pieces.iter().map(|PieceKey(file, number)| values![*file, *number]),
        ),
    ];
    new_pieces.chain(others).collect()
}

/// `span` is the key to start after, the last key and the limit.
pub fn files_in(store: &mut Postgres, span: [i64; 3]) -> StoreResult<Vec<FileAge>> {
    let sql = "SELECT key, created_at, was_carried = 1, ARRAY(
                 SELECT coalesce((SELECT key FROM messages WHERE origin = c.origin), c.origin)
                 FROM carriers AS c WHERE file - 0 = files.key
               ) FROM files WHERE key > $1 AND key <= $2 ORDER BY key LIMIT $3";
    store.query(Statement::with(sql, span.map(Into::into)), |row| {
        Ok(FileAge { key: row.get()?, created_at: row.get()?, was_carried: row.get()?, carriers: row.get()? })
    })
}
