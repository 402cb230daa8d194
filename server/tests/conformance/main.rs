//! What every store must do. It runs on SQLite, or on the PostgreSQL at `SORTROOM_TEST_POSTGRES` if that is set.

mod delays;
mod files;
mod groups;
mod leases;
mod lists;
mod loops;
mod mail;
mod model;
mod office;
mod retirement;
mod retries;
mod search;
mod servers;
mod team;
mod trees;
mod unread;
