//! Exactly one notice when a controller dies, however many processes see it and whichever of them die in turn.
//!
//! Each reporter appends its notice first, and then all race to link `waits/<id>.end`. A link therefore never names
//! a notice that is not there, and a notice whose reporter died before linking is linked by whoever reads it.

use serde::{Deserialize, Serialize};

use super::draft::{Stamped, entry_of, new_id};
use super::home::is_safe_segment;
use super::line::Line;
use super::{Draft, Entry, Error, Inbox, InboxCode, InboxKind, Result};
use crate::json::{Json, to_text};
use crate::postoffice::wire::Tier;

const SETTLED: &str = "settled";

#[derive(Serialize, Deserialize)]
struct Wait {
    id: String,
    controller: String,
}

impl Inbox {
    /// Records that this node waits for `controller`, in place of any earlier wait.
    pub fn arm_wait(&self, controller: &str) -> Result<()> {
        self.home.make_folder(&self.waits())?;
        // Arming anew is how a garbled file is mended, so it must not stand in the way.
        if let Some(wait) = self.home.read_text(&self.armed_path())?.as_deref().and_then(parse_wait) {
            self.end_wait(&wait.id, SETTLED)?;
        }
        let wait = Wait { id: new_id(&*self.home.disk), controller: controller.into() };
        self.home.replace(&self.waits(), &self.armed_path(), &to_text(&wait))
    }

    /// Ends the wait, if there is one, so that no later death is reported for it.
    pub fn settle_wait(&self) -> Result<()> {
        self.armed()?.map_or(Ok(()), |wait| self.end_wait(&wait.id, SETTLED).map(drop))
    }

    /// Tells this node that its controller died. `None` if it does not wait for that one, or the wait has ended.
    pub fn append_controller_death_notice(&self, controller: &str) -> Result<Option<Entry>> {
        let Some(wait) = self.armed()?.filter(|wait| wait.controller == controller) else { return Ok(None) };
        if self.ending(&wait.id)?.is_some() {
            return Ok(None);
        }
        let body = format!("Controller {controller} has died. What you were waiting for will not come from it.");
        let data = Json::new(&serde_json::json!({ "body": body, "controller": controller })).ok();
        let input = to_text(&Draft { tier: Tier::Urgent, data, ..Draft::empty(InboxKind::Message) });
        let mut notice = Stamped::new(&*self.home.disk, &input)?;
        notice.set("ends_wait", to_text(&wait.id));
        let notice = entry_of(&self.append_stamped(vec![notice], true)?[0])?;
        Ok((self.end_wait(&wait.id, &notice.entry_id)? == notice.entry_id).then_some(notice))
    }

    /// Whether this is a death notice that lost its race, and so is never shown.
    pub(super) fn is_losing_notice(&self, line: &Line) -> Result<bool> {
        let Some(wait) = line.wait().filter(|wait| is_wait_id(wait)) else { return Ok(false) };
        let ending = match self.ending(&wait)? {
            Some(ending) => ending,
            None => {
                self.sync()?;
                self.home.make_folder(&self.waits())?;
                self.end_wait(&wait, &line.id())?
            }
        };
        Ok(ending != line.id())
    }

    /// Offers an ending, and gives the one that stands.
    fn end_wait(&self, id: &str, offered: &str) -> Result<String> {
        self.home.claim(&self.waits(), &self.end_path(id), offered)?;
        Ok(self.ending(id)?.unwrap_or_else(|| offered.into()))
    }

    fn ending(&self, id: &str) -> Result<Option<String>> {
        Ok(self.home.read_text(&self.end_path(id))?.map(|text| text.trim().into()))
    }

    fn armed(&self) -> Result<Option<Wait>> {
        let path = self.armed_path();
        let garbled = || Error::new(InboxCode::Disk, format!("{path} is garbled. Arm the wait again."));
        self.home.read_text(&path)?.map(|text| parse_wait(&text).ok_or_else(garbled)).transpose()
    }

    fn waits(&self) -> String {
        format!("{}/waits", self.folder)
    }

    fn armed_path(&self) -> String {
        format!("{}/waits/armed", self.folder)
    }

    fn end_path(&self, id: &str) -> String {
        format!("{}/waits/{id}.end", self.folder)
    }
}

fn parse_wait(text: &str) -> Option<Wait> {
    serde_json::from_str(text).ok().filter(|wait: &Wait| is_wait_id(&wait.id))
}

fn is_wait_id(id: &str) -> bool {
    id.len() <= 64 && is_safe_segment(id)
}
