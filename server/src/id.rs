//! Keys, which order the rows, and ids and cursors, which name them to callers.

use std::fmt;

use serde::{Serialize, Serializer};
use uuid::Uuid;

/// An organisation's number above [`COUNT_BITS`] bits of its own count. The count 0 is the organisation's own key.
pub type Key = i64;

const COUNT_BITS: u32 = 40;
pub const KEYS_PER_ORG: i64 = 1 << COUNT_BITS;
pub const NONCE_MASK: i64 = (1 << 48) - 1;
/// The sender of the post office's own notices.
pub const SYSTEM: Key = 0;

pub fn org_of(key: Key) -> Key {
    key & !(KEYS_PER_ORG - 1)
}

/// A row's public name: a version 8 UUID that holds its count, so that finding the row needs no further index, and a
/// random nonce, so that it cannot be guessed and is not used again after a restore.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Id {
    pub key: Key,
    pub nonce: i64,
}

impl Id {
    const VERSION_AND_VARIANT: u128 = 0x8000_8000 << 48;

    /// The row that `text` would name in this organisation. The caller must still compare the nonce.
    pub fn parse(text: &str, org: Key) -> Option<Self> {
        let uuid = Uuid::try_parse(text).ok()?;
        let nonce = (uuid.as_u128() >> 80) as i64;
        let id = Self { key: org | ((uuid.as_u128() as i64 ^ nonce) & (KEYS_PER_ORG - 1)), nonce };
        (id.uuid() == uuid).then_some(id)
    }

    fn uuid(self) -> Uuid {
        let masked_count = (self.key - org_of(self.key)) ^ self.nonce;
        Uuid::from_u128((self.nonce as u128) << 80 | Self::VERSION_AND_VARIANT | masked_count as u128)
    }
}

impl fmt::Display for Id {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        self.uuid().fmt(formatter)
    }
}

impl Serialize for Id {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self.uuid().hyphenated().encode_lower(&mut Uuid::encode_buffer()))
    }
}

/// A position in the order in which an organisation's rows became visible, and the epoch in which that was given out.
pub struct Cursor {
    pub epoch: i64,
    pub last: Id,
}

impl Cursor {
    pub fn parse(text: &str, org: Key) -> Option<Self> {
        let (epoch, last) = text.split_once('.')?;
        Some(Self { epoch: i64::from_str_radix(epoch, 16).ok()?, last: Id::parse(last, org)? })
    }
}

impl fmt::Display for Cursor {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "{:x}.{}", self.epoch, self.last.uuid().simple())
    }
}
