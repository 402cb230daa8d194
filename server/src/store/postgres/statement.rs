//! A statement with its parameters, and the values in its rows. Text is UTF-8 in `bytea`, since `text` refuses NUL.

use std::borrow::Cow;

use tokio_postgres::Row;
use tokio_postgres::types::{FromSql, ToSql, Type};

use super::failure;
use crate::store::StoreResult;

pub enum Value {
    Int(Option<i64>),
    Text(Option<Vec<u8>>),
}

macro_rules! values {
    ($($value:expr),* $(,)?) => { [$($crate::store::postgres::statement::Value::from($value)),*] };
}
pub(super) use values;

macro_rules! value_from {
    ($($type:ty: $value:ident => $made:expr,)*) => {$(
        impl From<$type> for Value {
            fn from($value: $type) -> Self {
                $made
            }
        }
    )*};
}

value_from! {
    i64: int => Self::Int(Some(int)),
    Option<i64>: int => Self::Int(int),
    bool: flag => Self::Int(Some(flag.into())),
    &str: text => Self::Text(Some(text.into())),
    &[u8]: bytes => Self::Text(Some(bytes.into())),
    &String: text => text.as_str().into(),
    &Option<String>: text => Self::Text(text.clone().map(String::into_bytes)),
}

pub struct Statement {
    pub sql: Cow<'static, str>,
    pub params: Vec<(Box<dyn ToSql + Send + Sync>, Type)>,
    /// It is for no rows, and so is not sent.
    pub is_idle: bool,
}

impl Statement {
    pub fn bare(sql: impl Into<Cow<'static, str>>) -> Self {
        Self::with(sql, [])
    }

    pub fn with<const N: usize>(sql: impl Into<Cow<'static, str>>, values: [Value; N]) -> Self {
        let param = |value| match value {
            Value::Int(int) => (Box::new(int) as Box<dyn ToSql + Send + Sync>, Type::INT8),
            Value::Text(text) => (Box::new(text) as _, Type::BYTEA),
        };
        Self { sql: sql.into(), params: values.into_iter().map(param).collect(), is_idle: false }
    }

    /// Each parameter is an array, with one column of the rows.
    pub fn for_all<const N: usize>(
        sql: impl Into<Cow<'static, str>>,
        rows: impl IntoIterator<Item = [Value; N]>,
    ) -> Self {
        let mut columns = [const { (Vec::new(), Vec::new()) }; N];
        for (column, value) in rows.into_iter().flat_map(|row| row.into_iter().enumerate()) {
            match value {
                Value::Int(int) => columns[column].0.push(int),
                Value::Text(text) => columns[column].1.push(text),
            }
        }
        let is_idle = columns.iter().all(|(ints, texts)| ints.is_empty() && texts.is_empty());
        let param = |(ints, texts): (Vec<_>, Vec<_>)| match texts.is_empty() {
            true => (Box::new(ints) as Box<dyn ToSql + Send + Sync>, Type::INT8_ARRAY),
            false => (Box::new(texts) as _, Type::BYTEA_ARRAY),
        };
        Self { sql: sql.into(), params: columns.into_iter().map(param).collect(), is_idle }
    }

    pub fn for_keys(sql: impl Into<Cow<'static, str>>, keys: &[i64]) -> Self {
        Self::for_all(sql, keys.iter().map(|key| values![*key]))
    }
}

/// Reads a row's columns from left to right.
pub struct Columns<'a>(&'a Row, usize);

impl<'a> Columns<'a> {
    pub fn of(row: &'a Row) -> Self {
        Self(row, 0)
    }

    pub fn get<T: FromSql<'a>>(&mut self) -> StoreResult<T> {
        self.1 += 1;
        Ok(self.0.try_get(self.1 - 1)?)
    }

    pub fn text(&mut self) -> StoreResult<&'a str> {
        str::from_utf8(self.get()?).map_err(|error| failure(&error))
    }

    pub fn maybe_text(&mut self) -> StoreResult<Option<String>> {
        self.get::<Option<Vec<u8>>>()?.map(String::from_utf8).transpose().map_err(|error| failure(&error))
    }
}
