//! The entries past the cursor, and the stage that each has reached. Every change of stage is in [`Stage::after`].
//!
//! What a stage is asked for is indexed as it changes, so that no step costs more for the backlog behind it.

use std::collections::{BTreeSet, VecDeque};
use std::ops::Range;

use super::mail::message_id_of;
use super::queue::{Place, Queue, set_member};
use crate::inbox::Entry;

#[derive(Clone, Copy, PartialEq)]
enum Stage {
    /// It may go into a batch.
    Due { tries: u32 },
    /// It failed in a batch of its own. The time is on the steady clock.
    Waiting { tries: u32, until_ms: u64 },
    /// It is in a batch.
    Out,
    /// It is done or canceled, and the post office has yet to confirm its ack.
    AckOwed,
    /// The cursor may pass it.
    Finished,
}

#[derive(Clone, Copy)]
pub(super) enum Event {
    /// It was read from the inbox, or its batch was released.
    Offered {
        tries: u32,
        wait_until_ms: Option<u64>,
    },
    WaitEnded,
    HandedOut,
    /// It was committed or canceled.
    Settled,
    Acked,
    /// The post office has sent it again.
    SeenUnacked,
}

impl Stage {
    fn after(self, event: Event, is_remote: bool) -> Self {
        use {Event::*, Stage::*};
        match (self, event) {
            (Out, Offered { tries, wait_until_ms: Some(until_ms) }) => Waiting { tries, until_ms },
            (Out, Offered { tries, .. }) | (Waiting { tries, .. }, WaitEnded) => Due { tries },
            (Due { .. }, HandedOut) => Out,
            (Due { .. } | Waiting { .. } | Out, Settled) | (Finished, SeenUnacked) if is_remote => AckOwed,
            (Due { .. } | Waiting { .. } | Out, Settled) | (AckOwed, Acked) => Finished,
            (stage, _) => stage,
        }
    }
}

struct Slot {
    entry: Entry,
    /// Its id at the post office, if it came from there.
    message: Option<String>,
    stage: Stage,
}

#[derive(Default)]
pub(super) struct Slots {
    slots: VecDeque<Slot>,
    first_place: Place,
    /// An id has several places if someone copied a line.
    by_entry: BTreeSet<(String, Place)>,
    by_message: BTreeSet<(String, Place)>,
    pub due: Queue,
    waiting: BTreeSet<(u64, Place)>,
    ack_owed: BTreeSet<Place>,
}

impl Slots {
    /// Gives its place. No batch can take it until it is [`Event::Offered`].
    pub fn push(&mut self, entry: Entry) -> Place {
        let (place, message) = (self.first_place + self.slots.len(), message_id_of(&entry));
        self.by_entry.insert((entry.entry_id.clone(), place));
        self.by_message.extend(message.clone().map(|message| (message, place)));
        self.slots.push_back(Slot { entry, message, stage: Stage::Out });
        place
    }

    pub fn apply_to_entry(&mut self, id: &str, event: Event) {
        places(&self.by_entry, id).into_iter().for_each(|place| self.apply(place, event));
    }

    pub fn apply_to_message(&mut self, message: &str, event: Event) {
        places(&self.by_message, message).into_iter().for_each(|place| self.apply(place, event));
    }

    /// Says whether any wait has ended.
    pub fn end_waits(&mut self, now_ms: u64) -> bool {
        let over: Vec<_> = self.waiting.range(..=(now_ms, Place::MAX)).map(|(_, place)| *place).collect();
        over.iter().for_each(|place| self.apply(*place, Event::WaitEnded));
        !over.is_empty()
    }

    pub fn apply(&mut self, place: Place, event: Event) {
        let slot = &mut self.slots[place - self.first_place];
        let next = slot.stage.after(event, slot.message.is_some());
        for (stage, is_in) in [(std::mem::replace(&mut slot.stage, next), false), (next, true)] {
            match stage {
                Stage::Due { tries } => self.due.set_member(place, &slot.entry, tries, is_in),
                Stage::Waiting { until_ms, .. } => set_member(&mut self.waiting, (until_ms, place), is_in),
                Stage::AckOwed => set_member(&mut self.ack_owed, place, is_in),
                Stage::Out | Stage::Finished => {}
            }
        }
    }

    pub fn entry(&self, place: Place) -> &Entry {
        &self.slots[place - self.first_place].entry
    }

    pub fn is_empty(&self) -> bool {
        self.slots.is_empty()
    }

    pub fn has_entry(&self, id: &str) -> bool {
        !places(&self.by_entry, id).is_empty()
    }

    pub fn has_message(&self, message: &str) -> bool {
        !places(&self.by_message, message).is_empty()
    }

    /// Whether any of these entries came from the post office.
    pub fn has_remote(&self, ids: &BTreeSet<String>) -> bool {
        let mut all = ids.iter().flat_map(|id| places(&self.by_entry, id));
        all.any(|place| self.slots[place - self.first_place].message.is_some())
    }

    /// The messages whose ack is owed, from this place on.
    pub fn owed_acks(&self, from: Place) -> impl Iterator<Item = (Place, &String)> {
        let message_at = |place: &Place| Some((*place, self.slots[place - self.first_place].message.as_ref()?));
        self.ack_owed.range(from..).filter_map(message_at)
    }

    /// The places that the cursor may pass.
    pub fn finished(&self) -> Range<Place> {
        let count = self.slots.iter().take_while(|slot| slot.stage == Stage::Finished).count();
        let mut finished = self.first_place..self.first_place + count;
        // If someone copied a line, a cursor with its id would stand for the later copy, and skip all between.
        let has_later_copy = |place| places(&self.by_entry, &self.entry(place).entry_id).last() != Some(&place);
        while !finished.is_empty() && has_later_copy(finished.end - 1) {
            finished.end -= 1;
        }
        finished
    }

    /// Forgets the first entry, which is finished, and gives its id at the post office.
    pub fn pop(&mut self) -> Option<String> {
        let (Slot { entry, message, .. }, place) = (self.slots.pop_front()?, self.first_place);
        self.first_place += 1;
        self.by_entry.remove(&(entry.entry_id, place));
        self.by_message.take(&(message?, place)).map(|(message, _)| message)
    }
}

fn places(index: &BTreeSet<(String, Place)>, id: &str) -> Vec<Place> {
    index.range((id.to_owned(), 0)..).take_while(|(other, _)| other == id).map(|(_, place)| *place).collect()
}
