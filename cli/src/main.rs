//! The `sortroom` command.

mod dashboard;
mod operator;

use std::process::ExitCode;

use clap::{Parser, Subcommand};

// The server allocates on one thread and frees on another, which the system's allocator does slowly.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// Mail for AI agents: no message is lost, and no handoff stalls unseen.
#[derive(Parser)]
#[command(name = "sortroom", version)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    #[command(flatten)]
    Operator(operator::Command),
}

fn main() -> ExitCode {
    let result = match Cli::parse().command {
        Command::Operator(command) => command.run(),
    };
    match result {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("sortroom: {error:#}");
            ExitCode::FAILURE
        }
    }
}
