//! Uploaded files, their pieces, and what carries them.

use axum::body::Bytes;

use super::Sqlite;
use crate::store::*;

impl Sqlite {
    pub(super) fn file(&self, FileKey(key, agent): FileKey) -> StoreResult<Option<FoundFile>> {
        let sql = "SELECT nonce, uploader, name, type, size, hash, created_at,
                     EXISTS (SELECT 1 FROM carriers WHERE file = ?1),
                     CASE WHEN uploader = ?2 THEN 1 ELSE EXISTS (
                       SELECT 1 FROM carriers AS c CROSS JOIN participants AS p ON p.thread = c.thread AND agent = ?2
                       WHERE file = ?1 AND NOT EXISTS
                         (SELECT 1 FROM messages WHERE key = coalesce((SELECT key FROM messages WHERE origin = c.origin), c.origin)
                            AND delayed_tier IS NOT NULL AND sender <> ?2)
                     ) END
                   FROM files WHERE key = ?1";
        self.row(sql, [key, agent], |row| {
            let (nonce, uploader, name, media_type, size, hash, created_at, is_carried, has_reached_agent) =
                row.try_into()?;
            let file = File { id: Id { key, nonce }, uploader, name, media_type, size, hash, created_at };
            Ok(FoundFile { file, is_carried, has_reached_agent })
        })
    }

    pub(super) fn piece(&self, PieceKey(file, number): PieceKey) -> StoreResult<Option<Bytes>> {
        let sql = "SELECT bytes FROM pieces WHERE file = ?1 AND number = ?2";
        self.row(sql, [file, number], |row| Ok(row.get::<_, Vec<u8>>(0)?.into()))
    }

    pub(super) fn write_files(&self, changes: &FileChanges) -> StoreResult<()> {
        self.for_each(
            "INSERT INTO pieces VALUES (?1, ?2, ?3)",
            changes.new_pieces.iter().map(|(PieceKey(file, number), bytes)| (file, number, &bytes[..])),
        )?;
        self.for_each(
            "INSERT INTO files VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, 0)",
            changes.new_files.iter().map(|File { id, uploader, name, media_type, size, hash, created_at }| {
                (id.key, id.nonce, uploader, name, media_type, size, hash, created_at)
            }),
        )?;
        self.for_each("DELETE FROM carriers WHERE origin = ?1 AND by_run = ?2", changes.replaced_carriers())?;
        self.for_each("INSERT INTO carriers VALUES (?1, ?2, ?3, ?4)", changes.carrier_rows())?;
        self.for_each(
            "UPDATE files SET was_carried = 1 WHERE key = ?1 AND was_carried = 0",
            changes.carrier_rows().map(|[_, _, file, _]| [file]),
        )?;
        self.for_each("DELETE FROM files WHERE key = ?1", changes.deleted_files.iter().map(|key| [key]))?;
        self.for_each(
            "DELETE FROM pieces WHERE file = ?1 AND number >= ?2",
            changes.deleted_pieces.iter().map(|PieceKey(file, number)| [file, number]),
        )
    }

    /// `span` is the key to start after, the last key and the limit.
    pub(super) fn files_in(&self, span: [i64; 3]) -> StoreResult<Vec<FileAge>> {
        let files = "SELECT key, created_at, was_carried FROM files WHERE key > ?1 AND key <= ?2 ORDER BY key LIMIT ?3";
        let carriers = "SELECT coalesce((SELECT key FROM messages WHERE origin = c.origin), c.origin)
                        FROM carriers AS c WHERE file = ?1";
        self.rows(files, span, |row| {
            let (key, created_at, was_carried) = row.try_into()?;
            Ok(FileAge { key, created_at, was_carried, carriers: self.rows(carriers, [key], |row| Ok(row.get(0)?))? })
        })
    }
}
