//! Starting runs, asking after them and ending them.

use sortroom::delegation::{Delegate, Standing};
use sortroom::wire::Outcome;

use super::{Actions, Answer, Result};

impl Actions {
    pub async fn delegate(&self, input: Delegate) -> Result {
        let receipt = self.office.delegate(input).await?;
        let notes = self.offline_notes(receipt.offline.as_deref().unwrap_or_default()).await;
        Ok(Answer { notes, ..Answer::new(&receipt, format!("Started: run={}\n{}", receipt.run_id, receipt.note)) })
    }

    pub async fn outcome(&self, run: &str, wait_ms: u64) -> Result {
        let standing = self.office.outcome(run, wait_ms).await?;
        let text = match &standing {
            Standing::Started(receipt) => format!("The {} agent has not finished yet.", receipt.agent),
            Standing::Ended(outcome) => outcome.announcement(),
        };
        Ok(Answer::new(&standing, text))
    }

    /// `words` is the answer, or the reason for a failure.
    pub async fn finish(&self, run: &str, outcome: Outcome, words: String) -> Result {
        let ended = match outcome {
            Outcome::Delivered => self.office.finish(run, Ok(words)).await?,
            Outcome::Failed => self.office.finish(run, Err(words)).await?,
            Outcome::Cancelled => self.office.cancel(run).await?,
        };
        Ok(Answer::new(&ended, format!("Ended as {outcome}: run={}", ended.run_id)))
    }
}
