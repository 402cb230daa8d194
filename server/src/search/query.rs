//! What a caller is looking for, and whether a message's text has it.
//!
//! A query has no syntax. Each of its words must be found, and words that are joined, as in `src/main.rs` or in a
//! script without spaces, must be found in a row.

use std::cmp::Reverse;
use std::ops::ControlFlow;

use foldhash::{HashMap, HashSet};

use super::terms::Term;
use super::words::each_word;

/// A longer row of words counts as several, so that matching takes time in proportion to the text.
const MAX_ROW_WORDS: usize = 48;
/// More would cost the index more than they spare.
const MAX_TERMS: usize = 8;
const SNIPPET_CHARS_BEFORE: usize = 60;
const SNIPPET_CHARS: usize = 200;
const ROOT: usize = 0;

/// The rows of words, as a tree in which those that begin alike share their start.
#[derive(Default)]
pub struct Query {
    /// A number for each different word.
    words: HashMap<String, usize>,
    /// From a node and a word to the next node.
    edges: HashMap<(usize, usize), usize>,
    /// The nodes at which a row ends.
    ends: HashSet<usize>,
    /// Every message that matches has all of these. There are none if the query has no words.
    pub terms: Vec<Term>,
}

impl Query {
    pub fn parse(text: &str) -> Self {
        let (mut query, mut terms) = (Self::default(), Vec::new());
        let (mut node, mut length, mut before) = (ROOT, 0, Term(0));
        let _ = each_word(text, |word| {
            if !word.is_joined || length == MAX_ROW_WORDS {
                query.ends.insert(node);
                (node, length) = (ROOT, 0);
            }
            let term = Term::word(&word.folded);
            // The longer, the rarer, as a rule.
            terms.push(match word.is_unspaced && length > 0 {
                true => (Reverse(2 * word.folded.len()), before.followed_by(&word.folded)),
                false => (Reverse(word.folded.len()), term),
            });
            let (new_word, new_node) = (query.words.len(), query.edges.len() + 1);
            let number = *query.words.entry(word.folded.clone()).or_insert(new_word);
            (node, length, before) = (*query.edges.entry((node, number)).or_insert(new_node), length + 1, term);
            ControlFlow::Continue(())
        });
        query.ends.insert(node);
        query.ends.remove(&ROOT);
        terms.sort_unstable();
        terms.dedup();
        Self { terms: terms.into_iter().take(MAX_TERMS).map(|(_, term)| term).collect(), ..query }
    }

    /// The text around the first thing found, if everything is.
    pub fn snippet(&self, texts: &[String]) -> Option<String> {
        let (mut found, mut first) = (HashSet::default(), None);
        let whole = texts.iter().try_for_each(|text| {
            self.each_match(text, |end, start| {
                first.get_or_insert((text, start));
                found.insert(end);
                if found.len() == self.ends.len() { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
            })
        });
        first.filter(|_| whole.is_break()).map(|(text, start)| around(text, start))
    }

    /// Gives `take` the last node of each row that the text has, and where that begins.
    fn each_match(&self, text: &str, mut take: impl FnMut(usize, usize) -> ControlFlow<()>) -> ControlFlow<()> {
        // The rows that are under way: each one's node, and where it began.
        let (mut begun, mut going_on) = (Vec::new(), Vec::new());
        each_word(text, |word| {
            if word.is_unspaced && !word.is_joined {
                begun.clear();
            }
            begun.push((ROOT, word.start));
            for number in word.forms().filter_map(|form| self.words.get(form)) {
                going_on.extend(
                    begun.iter().filter_map(|(node, start)| Some((*self.edges.get(&(*node, *number))?, *start))),
                );
            }
            going_on.sort_unstable();
            going_on.dedup();
            begun.clear();
            begun.append(&mut going_on);
            let mut ended = begun.iter().filter(|(node, _)| self.ends.contains(node));
            ended.try_for_each(|(node, start)| take(*node, *start))
        })
    }
}

/// On one line.
fn around(text: &str, at: usize) -> String {
    let start = text[..at].char_indices().nth_back(SNIPPET_CHARS_BEFORE).map_or(0, |(start, _)| start);
    let end = text[start..].char_indices().nth(SNIPPET_CHARS).map_or(text.len(), |(length, _)| start + length);
    let words = text[start..end].split(|c: char| c.is_whitespace() || c.is_control()).filter(|word| !word.is_empty());
    let cut = |is_cut| if is_cut { "…" } else { "" };
    [cut(start > 0), &words.collect::<Vec<_>>().join(" "), cut(end < text.len())].concat()
}
