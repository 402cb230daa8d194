//! The pages of the search index, and what goes into them.

use super::Postgres;
use super::statement::{Statement, values};
use crate::store::*;

impl Postgres {
    /// One array costs far less than as many rows.
    fn keys<const N: usize>(&mut self, query: &str, params: [i64; N]) -> StoreResult<Vec<Key>> {
        let statement = Statement::with(format!("SELECT ARRAY({query})"), params.map(Into::into));
        Ok(self.query(statement, |row| row.get())?.pop().unwrap_or_default())
    }
}

impl SearchStore for Postgres {
    fn segments(&mut self, org: Key, below: Key, limit: usize) -> StoreResult<Vec<Span>> {
        let sql = "SELECT first_key, last_key FROM search_segments WHERE first_key > $1 AND first_key < $2
                   ORDER BY first_key DESC LIMIT $3";
        self.query(Statement::with(sql, values![org, below, limit as i64]), |row| {
            Ok(Span { first: row.get()?, last: row.get()? })
        })
    }

    fn pages(&mut self, asked: &[(Key, i64)]) -> StoreResult<Vec<Vec<u8>>> {
        let sql = "SELECT coalesce((SELECT bytes FROM search_pages WHERE segment = asked.segment AND number = asked.number), '')
                   FROM unnest($1, $2) WITH ORDINALITY AS asked (segment, number, place) ORDER BY place";
        self.query(Statement::for_all(sql, asked.iter().map(|(segment, number)| values![*segment, *number])), |row| {
            row.get()
        })
    }

    fn put_segment(&mut self, span: Span, pages: Option<&[(i64, Vec<u8>)]>) -> StoreResult<()> {
        self.queue.extend([
            Statement::with("DELETE FROM search_pages WHERE segment = $1", values![span.first]),
            Statement::with("DELETE FROM search_segments WHERE first_key = $1", values![span.first]),
            Statement::for_all(
                "INSERT INTO search_segments SELECT * FROM unnest($1, $2)",
                pages.map(|_| values![span.first, span.last]),
            ),
            Statement::for_all(
                "INSERT INTO search_pages SELECT * FROM unnest($1, $2, $3)",
                pages.into_iter().flatten().map(|(number, bytes)| values![span.first, *number, &bytes[..]]),
            ),
        ]);
        Ok(())
    }

    /// A body's length is known without reading it, so only those that fit are read.
    fn indexables(&mut self, span: Span, limit: usize, max_bytes: usize) -> StoreResult<Vec<Indexable>> {
        let sql = "SELECT key, thread, sender, recipient, doc, (SELECT json FROM bodies WHERE key = sized.body) FROM (
                     SELECT *, sum(length(doc) + coalesce((SELECT length(json) FROM bodies WHERE key = m.body), 0))
                       OVER (ORDER BY key ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING) AS before
                     FROM (SELECT * FROM messages WHERE key >= $1 AND key <= $2 ORDER BY key LIMIT $3) AS m
                   ) AS sized WHERE coalesce(before, 0) < $4 ORDER BY key";
        self.query(Statement::with(sql, values![span.first, span.last, limit as i64, max_bytes as i64]), |row| {
            let (key, thread, sender, recipient) = (row.get()?, row.get()?, row.get()?, row.get()?);
            Ok(Indexable { key, thread, sender, recipient, doc: row.text()?.into(), body: row.maybe_text()? })
        })
    }

    fn message_keys(&mut self, span: Span) -> StoreResult<Vec<Key>> {
        self.keys("SELECT key FROM messages WHERE key >= $1 AND key <= $2 ORDER BY key", [span.first, span.last])
    }

    fn threads_of(&mut self, agent: Key, below: Key, limit: usize) -> StoreResult<Vec<Key>> {
        let sql =
            "SELECT thread FROM participants WHERE agent = $1 AND thread + 0 < $2 ORDER BY thread + 0 DESC LIMIT $3";
        self.keys(sql, [agent, below, limit as i64])
    }
}
