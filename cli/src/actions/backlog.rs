//! Which of an agent's unacked mail fits a budget, and in what form.

use std::collections::HashSet;

use serde::Serialize;
use sortroom::Json;
use sortroom_core::inbox::{Digest, Layout, Shown, utf16_len};
use sortroom_core::json::Members;
use sortroom_core::mailbox::Mail;

use super::{Answer, Look, Voice, counted};

/// About the most that one line of seen mail takes, with its sender's header.
const LINE_UNITS: usize = 200;

pub struct Backlog<'a> {
    look: &'a Look,
    voice: Voice,
    /// By tier, then new before seen, then oldest first.
    found: Vec<Found>,
    /// How many messages there are to show, found or not.
    pub total: usize,
    /// There may be more than `total`.
    pub is_deeper: bool,
    /// How many seen messages are left out because only new ones were wanted.
    pub older: usize,
}

struct Found {
    mail: Mail,
    row: Json,
    is_new: bool,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Form {
    Line,
    Full,
}

/// Shows the message at this place in `found`, in at least this form.
type Step = (usize, Form);

impl<'a> Backlog<'a> {
    pub fn new(look: &'a Look, voice: Voice, new: Vec<Json>, seen: Vec<Json>) -> Self {
        let rows = new.into_iter().map(|row| (row, true)).chain(seen.into_iter().map(|row| (row, false)));
        let mut ids = HashSet::new();
        let mut found: Vec<_> = rows
            .filter_map(|(row, is_new)| Some(Found { mail: Mail::from_row(row.text())?, row, is_new }))
            .filter(|found| ids.insert(found.mail.id.clone()))
            .collect();
        found.sort_by_key(|found| found.mail.tier);
        Self { look, voice, total: found.len(), found, is_deeper: false, older: 0 }
    }

    /// Takes as many steps as leave the whole text, and its last line break, within the budget, and always one.
    pub fn answer(&self) -> Answer {
        let steps = self.steps();
        let fits = |count: &usize| utf16_len(&self.text(&self.shown(&steps[..*count]))) < self.look.budget;
        let counts: Vec<_> = (1..=steps.len()).collect();
        // The whole may fit where a little less does not, since it needs no word on what is left out.
        let count =
            if steps.is_empty() || fits(&steps.len()) { steps.len() } else { counts.partition_point(fits).max(1) };

        #[derive(Serialize)]
        struct Delivery<'a> {
            messages: Vec<&'a Json>,
            digest: String,
            more: usize,
        }
        let shown = self.shown(&steps[..count]);
        let messages = shown.iter().map(|(found, _)| &found.row).collect();
        let delivery = Delivery { messages, digest: self.digest(&shown), more: self.total - shown.len() };
        let unread = shown.iter().filter(|(found, _)| found.is_new).map(|(found, _)| found.mail.id.clone()).collect();
        Answer { unread, ..Answer::new(&delivery, self.text(&shown)) }
    }

    /// What the budget is spent on, in order. Seen mail of a higher tier gets its line ahead of new mail, but only
    /// up to half of the budget, so that no amount of it can hide what is new.
    fn steps(&self) -> Vec<Step> {
        let (new, seen): (Vec<_>, Vec<_>) = (0..self.found.len()).partition(|place| self.found[*place].is_new);
        let (ahead, behind) = seen.split_at(seen.len().min(self.look.budget / 2 / LINE_UNITS));
        let each = |places: &[usize], form| places.iter().map(|place| (*place, form)).collect::<Vec<Step>>();
        let first = new.first().or(seen.first()).map(|place| (*place, Form::Full));
        let mut by_tier = [each(&new, Form::Full), each(ahead, Form::Line)].concat();
        by_tier.sort();
        first.into_iter().chain(by_tier).chain(each(behind, Form::Line)).chain(each(&seen, Form::Full)).collect()
    }

    fn shown(&self, steps: &[Step]) -> Vec<(&Found, Form)> {
        let mut forms = vec![None; self.found.len()];
        for &(place, form) in steps {
            forms[place] = forms[place].max(Some(form));
        }
        self.found.iter().zip(forms).filter_map(|(found, form)| Some((found, form?))).collect()
    }

    fn digest(&self, shown: &[(&Found, Form)]) -> String {
        let mut digest = Digest::laid_out(Layout { in_order: true, clip_note: Some(self.voice.clip_note()) });
        for (Found { mail, .. }, form) in shown {
            digest.push(&match form {
                Form::Full => mail.shown(),
                Form::Line => {
                    let label = format!("(seen) message={} {}", mail.id, mail.label).into();
                    Shown { label, body: None, ..mail.shown() }
                }
            });
        }
        digest.text()
    }

    /// The digest, and what its reader must do next.
    fn text(&self, shown: &[(&Found, Form)]) -> String {
        let [ack, finish, history, mail] = ["ack", "finish", "history", "mail"].map(|action| self.voice.name(action));
        let mut lines = Vec::new();
        if !(shown.is_empty() && self.look.only_new) {
            lines.push(self.digest(shown));
        }
        if !shown.is_empty() {
            let came_nothing = self.look.wait_ms > 0 && !shown.iter().any(|(found, _)| found.is_new);
            let news = if came_nothing { "No new mail came. " } else { "" };
            lines.push(format!("\n{news}Mail stays until {ack} is given its message id.{}", self.rest(shown.len())));
        }
        if shown.iter().any(|(_, form)| *form == Form::Line) {
            lines.push(format!("Mail marked (seen) is cut to one line. Give {history} its id for all of it."));
        }
        let runs = shown.iter().filter(|(found, _)| found.mail.starts_run);
        let runs: Vec<_> = runs.map(|(found, _)| format!("run={}", found.mail.id)).collect();
        if !runs.is_empty() {
            let (runs, verb) = (runs.join(" "), if runs.len() == 1 { "is" } else { "are" });
            lines.push(format!("{runs} {verb} delegated work: only {finish} ends it, not a reply or an ack."));
        }
        let has_files = |row: &Json| row.parse::<Members>().is_ok_and(|row| row.get("attachments").is_some());
        if shown.iter().any(|(found, _)| has_files(&found.row)) {
            lines.push(self.voice.how_to_download().into());
        }
        if self.older > 0 {
            lines.push(format!("Not yet acked: {}. See {mail}.", counted(self.older, "older message")));
        }
        lines.join("\n")
    }

    fn rest(&self, shown: usize) -> String {
        match (self.total - shown, self.is_deeper) {
            (0, false) => String::new(),
            (0, true) => " There may be more; ack these to see it.".into(),
            (more, is_deeper) => {
                let at_least = if is_deeper { "At least " } else { "" };
                format!(" {at_least}{} did not fit; ack these to see them.", counted(more, "more message"))
            }
        }
    }
}
