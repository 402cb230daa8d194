//! The socket's frames, written and read again.

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use sortroom_core::postoffice::frames::{self, Frame, SEPARATOR};

type Parts = (u8, [u32; 3], String);

fn frame((kind, [id, slot, number], json): &Parts) -> Frame<'_> {
    let (id, slot, number) = (*id, *slot, *number);
    match kind {
        0 => Frame::Token { slot, token: json },
        1 => Frame::Call { id, slot, json },
        2 => Frame::Stand { id, slot, window: number, json },
        3 => Frame::Credit { id, bytes: number },
        4 => Frame::Withdraw { id },
        5 => Frame::Heartbeat,
        6 => Frame::Reply { id, status: number as u16, json },
        _ => Frame::Page { id, json },
    }
}

fn written<'a>(frames: impl IntoIterator<Item = Frame<'a>>) -> String {
    let mut message = String::new();
    frames.into_iter().for_each(|frame| frame.add_to(&mut message));
    message
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(15), failure_persistence: None, ..Default::default() })]

    #[test]
    fn frames_come_back_as_they_were_written(
        parts in prop::collection::vec((0..8u8, any::<[u32; 3]>(), "( |[0-9]|[^\u{1e}]){0,20}"), 1..8),
    ) {
        let message = written(parts.iter().map(frame));
        let expected: Vec<_> = parts.iter().map(frame).map(Some).collect();
        prop_assert_eq!(frames::parse(&message).collect::<Vec<_>>(), expected);
    }

    #[test]
    fn any_text_is_read_frame_by_frame(message in "([TCSWXHRPé]?([0-9]{0,11} ?){0,4}[{é ]{0,3}\u{1e}?){0,6}") {
        prop_assert_eq!(frames::parse(&message).count(), message.matches(SEPARATOR).count() + 1);
        for frame in frames::parse(&message).flatten() {
            let again = written([frame]);
            prop_assert_eq!(frames::parse(&again).collect::<Vec<_>>(), [Some(frame)]);
        }
    }
}
