//! Runs with their descendants beneath them, cut to a size that suits a model's context.

use sortroom::PostOffice;
use sortroom::wire::{MailBox, MessagesRead, Run, RunStatus};
use sortroom_core::postoffice::MAX_PAGE_ROWS;

use super::Result;
use super::status::quoted;

const MAX_CHILDREN: usize = 10;
/// For all the trees of one status together.
const MAX_DESCENDANTS: usize = 100;

enum Entry<'a> {
    Root(&'a Run),
    Descendant(Box<Run>),
    LeftOut(String),
}

/// The trees of one status.
pub(super) struct Trees<'a> {
    pub office: &'a PostOffice,
    /// An observer sees every run, and any other agent those that it started or was given.
    pub is_observer: bool,
    /// The descendants that have been given a line.
    pub drawn: Vec<Run>,
}

impl Trees<'_> {
    /// A line for `root`, and for each descendant that there is room for.
    pub async fn draw(&mut self, root: &Run) -> Result<String> {
        let (mut lines, mut pending) = (Vec::new(), vec![(1, Entry::Root(root))]);
        while let Some((depth, entry)) = pending.pop() {
            let indent = "  ".repeat(depth);
            let (run, place) = match &entry {
                Entry::Root(run @ Run { thread, from, to, deadline_at, .. }) => {
                    (*run, format!("thread={thread} from={from} to={to} deadline={deadline_at}"))
                }
                Entry::Descendant(run) => (&**run, format!("to={}", run.to)),
                Entry::LeftOut(words) => {
                    lines.push(format!("{indent}… {words}"));
                    continue;
                }
            };
            let (id, summary) = (&run.id, quoted(&run.summary));
            lines.push(format!("{indent}run={id} {place} {} {summary}{}", stage_of(run), progress_of(run)));
            if run.has_children == Some(true) {
                let children = self.children(id).await?;
                pending.extend(children.into_iter().rev().map(|child| (depth + 1, child)));
            }
        }
        Ok(lines.join("\n"))
    }

    /// In the order of their starts. Where not all fit, the open ones come first.
    async fn children(&mut self, parent: &str) -> Result<Vec<Entry<'static>>> {
        let room = MAX_CHILDREN.min(MAX_DESCENDANTS - self.drawn.len());
        if room == 0 {
            return Ok(vec![Entry::LeftOut("and its children".into())]);
        }
        let (parent, limit) = (Some(parent.into()), Some(MAX_PAGE_ROWS.into()));
        let r#box = self.is_observer.then_some(MailBox::All);
        let read = MessagesRead { parent, limit, r#box, bodies: Some(false), ..MessagesRead::default() };
        let mut runs = self.office.runs_read(&read).await?.runs;
        if runs.is_empty() {
            return Ok(vec![Entry::LeftOut("and children, which only their own agents and observers see".into())]);
        }
        let is_cut = runs.len() >= MAX_PAGE_ROWS as usize;
        if runs.len() > room {
            let open = self.office.runs_read(&MessagesRead { status: Some("started".into()), ..read }).await?.runs;
            runs.retain(|run| open.iter().all(|other| other.id != run.id));
            runs.splice(..0, open);
        }
        let more = runs.len().saturating_sub(room);
        runs.truncate(room);
        self.drawn.extend(runs.iter().cloned());
        let left_out = Entry::LeftOut(format!("and {}{more} more", if is_cut { "at least " } else { "" }));
        Ok(runs.into_iter().map(|run| Entry::Descendant(run.into())).chain((more > 0).then_some(left_out)).collect())
    }
}

/// The stage of an open run, and the status of one that has ended.
pub(super) fn stage_of(run: &Run) -> String {
    let Some(stage) = run.stage else { return format!("status={}", run.status) };
    let due = run.due_at.as_ref().map(|due_at| format!(" due={due_at}")).unwrap_or_default();
    format!("stage={stage}{due}")
}

/// What else is known of an open run, each part after a space.
pub(super) fn progress_of(run: &Run) -> String {
    let progress = run.progress.as_ref().map(|progress| format!(" progress={}", quoted(&progress.text)));
    let retries = run.last_error.as_ref().zip(run.retried.zip(run.retries));
    let retries = retries.map(|(error, (used, most))| format!(" retried={used}/{most} last_error={}", quoted(error)));
    [progress, retries].into_iter().flatten().filter(|_| run.status == RunStatus::Started).collect()
}
