//! Statements that are waiting to be sent, and answers that are waiting to be asked for.

use foldhash::HashMap;
use tokio_postgres::Row;

use super::dialect::{Value, is_plain_insert};

/// Bounds the memory that a transaction holds, and the time that one statement takes.
const MAX_QUEUED_BYTES: usize = 1 << 20;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Purpose {
    Write,
    Query,
    /// A query that is expected.
    Foresight,
}

/// One statement, to be run for each set of parameters.
pub struct Step {
    pub purpose: Purpose,
    pub sql: String,
    pub parameters: Vec<Vec<Value>>,
    is_batchable: bool,
}

#[derive(Default)]
pub struct Queue {
    steps: Vec<Step>,
    bytes: usize,
}

impl Queue {
    /// Inserts that follow one another may run in any order, as may expected queries. So those that are alike are
    /// made one step.
    pub fn push(&mut self, purpose: Purpose, sql: &str, values: Vec<Value>) {
        self.bytes += values.iter().map(Value::size).sum::<usize>();
        let mut movable = self.steps.iter_mut().rev().take_while(|step| step.is_batchable && step.purpose == purpose);
        if let Some(step) = movable.find(|step| step.sql == sql) {
            return step.parameters.push(values);
        }
        let is_batchable = purpose == Purpose::Foresight || is_plain_insert(sql);
        self.steps.push(Step { purpose, sql: sql.to_owned(), parameters: vec![values], is_batchable });
    }

    pub fn foresees(&self, sql: &str, values: &[Value]) -> bool {
        let alike = self.steps.iter().filter(|step| step.purpose == Purpose::Foresight && step.sql == sql);
        alike.flat_map(|step| &step.parameters).any(|expected| expected == values)
    }

    pub fn is_full(&self) -> bool {
        self.bytes > MAX_QUEUED_BYTES
    }

    pub fn take(&mut self) -> Vec<Step> {
        std::mem::take(self).steps
    }
}

/// Each answer is given once. Asking again goes to the database, and so sees what was written meanwhile.
#[derive(Default)]
pub struct Answers(HashMap<String, HashMap<Vec<Value>, Vec<Row>>>);

impl Answers {
    /// `rows` are those of each set of the step's parameters.
    pub fn keep(&mut self, step: Step, rows: Vec<Vec<Row>>) {
        self.0.entry(step.sql).or_default().extend(step.parameters.into_iter().zip(rows));
    }

    pub fn take(&mut self, sql: &str, values: &[Value]) -> Option<Vec<Row>> {
        self.0.get_mut(sql)?.remove(values)
    }

    pub fn clear(&mut self) {
        self.0.clear();
    }
}
