//! Threads, their owners and their participants.

use sortroom_core::postoffice::wire::{Thread, ThreadsOpen};

use super::{Ledger, Listing, Topic, missing};
use crate::id::{Id, Key, org_of};
use crate::store::{StoreResult, params};
use crate::time::iso;

impl Ledger {
    pub fn add_thread(&mut self, opener: Key, open: &ThreadsOpen) -> StoreResult<Id> {
        let id = self.new_id(org_of(opener))?;
        self.store.execute(
            "INSERT INTO threads (key, nonce, subject, project, intent, owner, created_at) VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7)",
            params![id.key, id.nonce, &*open.subject, open.project.as_deref(), open.intent.as_deref(), opener, self.now],
        )?;
        self.known.threads.insert(id);
        self.join(id.key, opener, id.key)?;
        self.touch(Topic::Org(org_of(opener)));
        Ok(id)
    }

    pub fn find_thread(&mut self, org: Key, text: &str) -> StoreResult<Option<Id>> {
        let Some(id) = Id::parse(text, org) else { return Ok(None) };
        if !self.known.threads.contains(&id) {
            if self.nonce_at(Listing::Threads, id.key)? != Some(id.nonce) {
                return Ok(None);
            }
            self.known.threads.insert(id);
        }
        Ok(Some(id))
    }

    pub fn thread_id(&mut self, key: Key) -> StoreResult<Id> {
        let nonce = self.nonce_at(Listing::Threads, key)?;
        Ok(Id { key, nonce: nonce.ok_or_else(|| missing("thread", key))? })
    }

    pub fn owner(&mut self, thread: Key) -> StoreResult<Key> {
        self.store
            .int("SELECT owner FROM threads WHERE key = ?1", params![thread])?
            .ok_or_else(|| missing("thread", thread))
    }

    pub fn set_owner(&mut self, thread: Key, owner: Key) -> StoreResult<()> {
        self.store.execute("UPDATE threads SET owner = ?2 WHERE key = ?1", params![thread, owner])
    }

    pub(super) fn join(&mut self, thread: Key, agent: Key, by: Key) -> StoreResult<()> {
        if self.known.participants.insert((thread, agent)) {
            let sql = "INSERT INTO participants (thread, agent, joined) VALUES (?1, ?2, ?3) ON CONFLICT DO NOTHING";
            self.store.execute(sql, params![thread, agent, by])?;
        }
        Ok(())
    }

    pub fn is_participant(&mut self, thread: Key, agent: Key) -> StoreResult<bool> {
        let sql = "SELECT joined FROM participants WHERE thread = ?1 AND agent = ?2";
        Ok(self.store.int(sql, params![thread, agent])?.is_some())
    }

    /// In the order in which they joined.
    pub fn participants(&mut self, thread: Key) -> StoreResult<Vec<Key>> {
        self.store.ints("SELECT agent FROM participants WHERE thread = ?1 ORDER BY joined, agent", params![thread])
    }

    pub fn thread(&mut self, key: Key) -> StoreResult<Thread> {
        // The last message is looked up here, and not noted on each send, since sends are far more common.
        let sql = "SELECT nonce, subject, project, intent, owner, created_at, last_pruned_at,
                     (SELECT created_at FROM messages WHERE thread = ?1 AND acked = 0 ORDER BY key /*pg + 0 + 0 pg*/ DESC LIMIT 1),
                     (SELECT created_at FROM messages WHERE thread = ?1 AND acked = 1 ORDER BY key /*pg + 0 + 0 pg*/ DESC LIMIT 1)
                   FROM threads WHERE key = ?1";
        let stored = self.store.row(sql, params![key], |row| {
            let thread = Thread {
                id: Id { key, nonce: row.int(0)? }.to_string(),
                subject: row.text(1)?.to_owned(),
                project: row.maybe_text(2)?.map(str::to_owned),
                intent: row.maybe_text(3)?.map(str::to_owned),
                owner: String::new(),
                participants: Vec::new(),
                created_at: iso(row.int(5)?),
                last_message_at: row.maybe_int(6)?.max(row.maybe_int(7)?).max(row.maybe_int(8)?).map(iso),
            };
            Ok((thread, row.int(4)?))
        })?;
        let (thread, owner) = stored.ok_or_else(|| missing("thread", key))?;
        let participants = self.participants(key)?;
        Ok(Thread { owner: self.name_of(owner)?, participants: self.names_of(&participants)?, ..thread })
    }
}
