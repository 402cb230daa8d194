//! From the ledger's SQL and values to PostgreSQL's, and back.

use std::error::Error;

use bytes::BytesMut;
use tokio_postgres::types::{IsNull, ToSql, Type, to_sql_checked};

use super::failure;
use crate::store::{Param, Row, StoreResult};

/// The statement, for one set of parameters.
pub fn single(sql: &str) -> String {
    with_parameters(sql, "$")
}

/// Whether this is an `INSERT` of one row that reads nothing, so that it may pass others of its kind.
pub fn is_plain_insert(sql: &str) -> bool {
    sql.starts_with("INSERT") && sql.contains("VALUES (?") && !sql.contains("SELECT")
}

/// The statement, for an array in place of each parameter. A query's rows end with the place of their parameters.
pub fn batched(sql: &str, types: &[Type]) -> String {
    let list = |item: &dyn Fn(usize, &Type) -> String| {
        types.iter().enumerate().map(|(index, kind)| item(index + 1, kind)).collect::<Vec<_>>().join(", ")
    };
    let arrays = list(&|number, kind| format!("${number}::{}[]", kind.name()));
    let names = list(&|number, _| format!("p{number}"));
    let batch = format!("unnest({arrays}) WITH ORDINALITY AS batch ({names}, place)");
    let sql = with_parameters(sql, "batch.p");
    match sql.split_once("VALUES (").and_then(|(head, rest)| Some((head, rest.split_once(')')?))) {
        Some((head, (row, tail))) => format!("{head} SELECT {row} FROM {batch} {tail}"),
        // OFFSET keeps the planner from making a join of it, so each lookup uses the index that it would alone.
        None => format!("SELECT found.*, batch.place FROM {batch}, LATERAL ({sql} OFFSET 0) AS found"),
    }
}

fn with_parameters(sql: &str, prefix: &str) -> String {
    sql.replace('?', prefix).replace("/*pg", "").replace("pg*/", "")
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Value {
    Null,
    Int(i64),
    Text(String),
}

impl Value {
    pub fn all(params: &[Param]) -> Vec<Self> {
        let own = |param: &Param| match *param {
            Param::Null => Self::Null,
            Param::Int(value) => Self::Int(value),
            Param::Text(text) => Self::Text(text.to_owned()),
        };
        params.iter().map(own).collect()
    }

    pub fn size(&self) -> usize {
        size_of::<Self>() + if let Self::Text(text) = self { text.len() } else { 0 }
    }
}

impl ToSql for Value {
    fn to_sql(&self, kind: &Type, out: &mut BytesMut) -> Result<IsNull, Box<dyn Error + Sync + Send>> {
        match (self, kind) {
            (Self::Null, _) => Ok(IsNull::Yes),
            (Self::Int(value), &Type::INT4) => i32::try_from(*value)?.to_sql(kind, out),
            (Self::Int(value), _) => value.to_sql_checked(kind, out),
            (Self::Text(text), &Type::BYTEA) => text.as_bytes().to_sql(kind, out),
            (Self::Text(text), _) => text.to_sql_checked(kind, out),
        }
    }

    fn accepts(_: &Type) -> bool {
        true
    }

    to_sql_checked!();
}

impl Row for tokio_postgres::Row {
    fn maybe_int(&self, column: usize) -> StoreResult<Option<i64>> {
        match self.columns().get(column).map(|column| column.type_()) {
            // A literal such as `SELECT 1`.
            Some(&Type::INT4) => Ok(self.try_get::<_, Option<i32>>(column)?.map(i64::from)),
            _ => Ok(self.try_get(column)?),
        }
    }

    fn maybe_text(&self, column: usize) -> StoreResult<Option<&str>> {
        let bytes: Option<&[u8]> = self.try_get(column)?;
        bytes.map(str::from_utf8).transpose().map_err(|error| failure(&error))
    }
}
