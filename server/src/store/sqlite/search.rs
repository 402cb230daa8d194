//! The pages of the search index, and what goes into them.

use super::Sqlite;
use crate::store::*;

impl SearchStore for Sqlite {
    fn segments(&mut self, org: Key, below: Key, limit: usize) -> StoreResult<Vec<Span>> {
        let sql = "SELECT first_key, last_key FROM search_segments WHERE first_key > ?1 AND first_key < ?2
                   ORDER BY first_key DESC LIMIT ?3";
        self.rows(sql, [org, below, limit as i64], |row| Ok(Span { first: row.get(0)?, last: row.get(1)? }))
    }

    fn pages(&mut self, asked: &[(Key, i64)]) -> StoreResult<Vec<Vec<u8>>> {
        let sql = "SELECT bytes FROM search_pages WHERE segment = ?1 AND number = ?2";
        asked.iter().map(|page| self.row(sql, *page, |row| Ok(row.get(0)?)).map(Option::unwrap_or_default)).collect()
    }

    fn put_segment(&mut self, span: Span, pages: Option<&[(i64, Vec<u8>)]>) -> StoreResult<()> {
        self.execute("DELETE FROM search_pages WHERE segment = ?1", [span.first])?;
        self.execute("DELETE FROM search_segments WHERE first_key = ?1", [span.first])?;
        self.for_each("INSERT INTO search_segments VALUES (?1, ?2)", pages.map(|_| [span.first, span.last]))?;
        self.for_each(
            "INSERT INTO search_pages VALUES (?1, ?2, ?3)",
            pages.into_iter().flatten().map(|(number, bytes)| (span.first, number, bytes)),
        )
    }

    fn indexables(&mut self, span: Span, limit: usize, max_bytes: usize) -> StoreResult<Vec<Indexable>> {
        let sql = "SELECT key, thread, sender, recipient, doc, (SELECT json FROM bodies WHERE key = m.body)
                   FROM messages AS m WHERE key >= ?1 AND key <= ?2 ORDER BY key LIMIT ?3";
        let mut statement = self.connection.prepare_cached(sql)?;
        let (mut rows, mut found, mut bytes) = (statement.query([span.first, span.last, limit as i64])?, Vec::new(), 0);
        while bytes < max_bytes
            && let Some(row) = rows.next()?
        {
            let (key, thread, sender, recipient, doc, body) = row.try_into()?;
            let message = Indexable { key, thread, sender, recipient, doc, body };
            bytes += message.doc.len() + message.body.as_ref().map_or(0, String::len);
            found.push(message);
        }
        Ok(found)
    }

    fn message_keys(&mut self, span: Span) -> StoreResult<Vec<Key>> {
        let sql = "SELECT key FROM messages WHERE key >= ?1 AND key <= ?2 ORDER BY key";
        self.rows(sql, [span.first, span.last], |row| Ok(row.get(0)?))
    }

    fn threads_of(&mut self, agent: Key, below: Key, limit: usize) -> StoreResult<Vec<Key>> {
        let sql = "SELECT thread FROM participants WHERE agent = ?1 AND thread < ?2 ORDER BY thread DESC LIMIT ?3";
        self.rows(sql, [agent, below, limit as i64], |row| Ok(row.get(0)?))
    }
}
