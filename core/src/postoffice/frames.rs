//! The frames on a socket, as both sides read and write them. `docs/protocol.md` says what each means.

use std::fmt::Write;

/// Between the frames of one message. Valid JSON never holds it bare.
pub const SEPARATOR: char = '\u{1e}';
pub const SOCKET_PATH: &str = "/agents/socket";
/// The reply header by which a server offers its socket.
pub const SOCKET_HEADER: &str = "sortroom-socket";
/// For a message from a client.
pub const MAX_MESSAGE_BYTES: usize = 8 << 20;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Frame<'a> {
    /// An empty token frees the slot.
    Token {
        slot: u32,
        token: &'a str,
    },
    Call {
        id: u32,
        slot: u32,
        json: &'a str,
    },
    Stand {
        id: u32,
        slot: u32,
        window: u32,
        json: &'a str,
    },
    Credit {
        id: u32,
        bytes: u32,
    },
    Withdraw {
        id: u32,
    },
    Heartbeat,
    Reply {
        id: u32,
        status: u16,
        json: &'a str,
    },
    Page {
        id: u32,
        json: &'a str,
    },
}

/// Each frame of a message, or `None` for one that cannot be read.
pub fn parse(message: &str) -> impl Iterator<Item = Option<Frame<'_>>> {
    message.split(SEPARATOR).map(Frame::parse)
}

impl<'a> Frame<'a> {
    fn parse(text: &'a str) -> Option<Self> {
        let (letter, mut rest) = text.split_at_checked(1)?;
        let mut number = || {
            let digits;
            (digits, rest) = rest.split_once(' ').unwrap_or((rest, ""));
            digits.parse::<u32>().ok()
        };
        let id = number()?;
        Some(match letter {
            "T" => Self::Token { slot: id, token: rest },
            "C" => Self::Call { id, slot: number()?, json: rest },
            "S" => Self::Stand { id, slot: number()?, window: number()?, json: rest },
            "W" => Self::Credit { id, bytes: number()? },
            "X" => Self::Withdraw { id },
            "H" => Self::Heartbeat,
            "R" => Self::Reply { id, status: number()?.try_into().ok()?, json: rest },
            "P" => Self::Page { id, json: rest },
            _ => return None,
        })
    }

    pub fn add_to(self, message: &mut String) {
        if !message.is_empty() {
            message.push(SEPARATOR);
        }
        let (letter, numbers, text): (char, &[u32], &str) = match self {
            Self::Token { slot, token } => ('T', &[slot], token),
            Self::Call { id, slot, json } => ('C', &[id, slot], json),
            Self::Stand { id, slot, window, json } => ('S', &[id, slot, window], json),
            Self::Credit { id, bytes } => ('W', &[id, bytes], ""),
            Self::Withdraw { id } => ('X', &[id], ""),
            Self::Heartbeat => ('H', &[0], ""),
            Self::Reply { id, status, json } => ('R', &[id, status.into()], json),
            Self::Page { id, json } => ('P', &[id], json),
        };
        for (place, number) in numbers.iter().enumerate() {
            let _ = write!(message, "{}{number}", if place == 0 { letter } else { ' ' });
        }
        if !text.is_empty() {
            message.extend([" ", text]);
        }
    }
}
