//! What the verbs take and give. The TypeScript and Python types are generated from these.

mod inputs;
mod overview;
mod replies;
mod rows;
mod runs;
mod search;
mod team;

pub use inputs::*;
pub use overview::*;
pub use replies::*;
pub use rows::*;
pub use runs::*;
pub use search::*;
pub use team::*;

/// Declares structs that cross the wire. Fields after `optional:` are `Option`s that are left out when unset.
macro_rules! records {
    ($(
        $(#[$attribute:meta])*
        pub struct $name:ident {
            $($(#[$field_attribute:meta])* pub $field:ident: $type:ty,)*
            $(optional: $($(#[$optional_attribute:meta])* pub $optional:ident: $optional_type:ty,)*)?
        }
    )*) => {$(
        #[derive(Clone, Debug, PartialEq, serde::Serialize, serde::Deserialize)]
        #[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
        #[cfg_attr(target_family = "wasm", serde(remote = "Self"))]
        $(#[$attribute])*
        pub struct $name {
            $($(#[$field_attribute])* pub $field: $type,)*
            $($(
                $(#[$optional_attribute])*
                #[serde(default, skip_serializing_if = "Option::is_none")]
                pub $optional: Option<$optional_type>,
            )*)?
        }

        #[cfg(target_family = "wasm")]
        impl serde::Serialize for $name {
            fn serialize<S: serde::Serializer>(&self, serializer: S) -> ::std::result::Result<S::Ok, S::Error> {
                Self::serialize(self, serializer)
            }
        }

        #[cfg(target_family = "wasm")]
        $crate::object_only::object_only!($name);
    )*};
}

/// Declares enums that cross the wire as one of a few words.
macro_rules! words {
    ($($(#[$attribute:meta])* pub enum $name:ident { $($variant:ident = $word:literal),* $(,)? })*) => {$(
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, serde::Serialize, serde::Deserialize)]
        #[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
        $(#[$attribute])*
        pub enum $name {
            $(#[serde(rename = $word)] $variant),*
        }

        impl $name {
            pub const ALL: &[Self] = &[$(Self::$variant),*];

            pub fn word(self) -> &'static str {
                match self {
                    $(Self::$variant => $word),*
                }
            }

            pub fn from_word(word: &str) -> Option<Self> {
                Self::ALL.iter().copied().find(|known| known.word() == word)
            }
        }

        impl std::fmt::Display for $name {
            fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
                formatter.write_str(self.word())
            }
        }
    )*};
}

pub(crate) use {records, words};
