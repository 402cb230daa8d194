//! The loop that joins the parts: post office → inbox → digest → agent → commit → ack.

mod mail;

pub use mail::Mail;
