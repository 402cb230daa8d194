//! `sortroom doctor`, which changes nothing and starts nothing.

use std::path::Path;

use anyhow::{Result, ensure};
use sortroom::{Code, Options, ProcessEnvironment, TokioHost};
use sortroom_core::environment::setting;
use sortroom_core::postoffice::config::DEFAULT_URL;

use super::access::ask;
use super::settings::{Change, Ledger, read};
use super::steps::steps_left;
use super::{Program, Seat};
use crate::actions::counted;
use crate::home::Home;
use crate::local::Record;
use crate::operator::database_served_at;
use crate::terminal::print;
use crate::waking::waiters;

/// What is well, or what is wrong and how to mend it.
type Finding = Result<String, String>;

pub fn run(home: &Home, name: Option<&str>) -> Result<()> {
    let (mut seats, ledger) = (Seat::all(home)?, Ledger::read(home)?);
    seats.retain(|seat| name.is_none_or(|name| seat.name.eq_ignore_ascii_case(name)));
    let mut faults = 0;
    if seats.is_empty() {
        let url = setting(&ProcessEnvironment, "SORTROOM_URL").unwrap_or_else(|| DEFAULT_URL.into());
        let again = format!("run `sortroom setup claude|codex|gemini|opencode --as {}`", name.unwrap_or("NAME"));
        let none = Err(format!("No such agent is set up. In your project's folder, {again}."));
        faults += report("This machine", &[post_office(home, &url, &again)?, none])?;
    }
    for seat in seats {
        let heading = format!("{} as {}, in {}", seat.program.title(), seat.name, seat.folder.display());
        faults += report(&heading, &examine(home, &seat, &ledger)?)?;
    }
    ensure!(faults == 0, "found {}", counted(faults, "problem"));
    Ok(())
}

fn report(heading: &str, findings: &[Finding]) -> Result<usize> {
    print(heading)?;
    for finding in findings {
        print(
            &finding.as_ref().map_or_else(|fault| format!("  PROBLEM  {fault}"), |fact| format!("  ok       {fact}")),
        )?;
    }
    Ok(findings.iter().filter(|finding| finding.is_err()).count())
}

fn examine(home: &Home, seat: &Seat, ledger: &Ledger) -> Result<Vec<Finding>> {
    let Seat { program, name, folder, .. } = seat;
    if !folder.exists() {
        return Ok(vec![Ok("The folder is gone. The next `sortroom setup` forgets it.".into())]);
    }
    let again = format!("run `sortroom setup {} --as {name}` in that folder", program.word());
    let mut findings = vec![post_office(home, &seat.url, &again)?];
    match ask(&seat.office(home, TokioHost::default(), Options { retries: Some(0), ..Options::default() }))? {
        Ok(reply) if !reply.caller.eq_ignore_ascii_case(name) => {
            findings.push(Err(format!("The token saved for {name} is {}'s. To mend it, {again}.", reply.caller)));
        }
        Ok(reply) if !reply.scopes.iter().any(|scope| scope.ends_with("write")) => {
            findings.push(Err(format!("The token of {name} may not send. Run `sortroom token issue {name} --save`.")));
        }
        Ok(_) => findings.push(Ok(format!("The token of {name} works."))),
        Err(error) if error.code == Code::Unavailable && findings[0].is_err() => {}
        Err(error) => findings.push(Err(format!(
            "The token of {name} does not work. {error} To mend it, {again}, with a new name if {name} was retired."
        ))),
    }
    let changes = ledger.changes_for(*program, folder);
    if changes.is_empty() {
        findings.push(Err(format!("Nothing is known of its settings. To mend it, {again}.")));
    }
    findings.extend(changes.into_iter().map(|(path, change)| settings(path, change, &again)));
    findings.extend(steps_left(seat, ledger).into_iter().map(Err));
    findings.push(waking(home, seat));
    Ok(findings)
}

fn post_office(home: &Home, url: &str, again: &str) -> Result<Finding> {
    if database_served_at(url)?.is_some() {
        return Ok(Ok(format!("The post office answers at {url}.")));
    }
    let record = Record::read(home)?;
    Ok(Err(match record.is_at(url) {
        true if record.is_stopped => format!("The post office was ended by `sortroom stop`. To start it, {again}."),
        true => format!("The post office at {url} is not running. The agent will start it; or {again}."),
        false => format!("No post office answers at {url}. Start it with `sortroom serve`, or {again}."),
    }))
}

fn settings(path: &Path, change: &Change, again: &str) -> Finding {
    let shown = path.display();
    match read(path).and_then(|text| change.is_in(&text.unwrap_or_default())) {
        Err(error) => Err(format!("{shown} cannot be read: {error:#}. Correct it, and {again}.")),
        Ok(false) => Err(format!("{shown} lacks some of sortroom's settings. To mend it, {again}.")),
        Ok(true) => match command_of(change).filter(|command| !Path::new(command).exists()) {
            Some(command) => Err(format!("{shown} names {command}, which is gone. To mend it, {again}.")),
            None => Ok(format!("{shown} has sortroom's settings.")),
        },
    }
}

/// The program that it starts as the MCP server, which the hooks run too.
fn command_of(change: &Change) -> Option<&str> {
    let command = match change {
        Change::Json(entries) => entries.iter().find_map(|entry| entry.value.get("command"))?,
        Change::Toml(server) => &server["command"],
        Change::Line(_) | Change::Whole(_) => return None,
    };
    command.get(0).unwrap_or(command).as_str()
}

fn waking(home: &Home, seat: &Seat) -> Finding {
    let waiters = waiters(home, seat);
    if let Some(failure) = waiters.iter().flatten().next() {
        return Err(format!("Waking it failed: {failure}. See that `codex queue --help` works, and restart Codex."));
    }
    Ok(match (seat.program, waiters.len()) {
        (Program::Gemini, _) => "It hears of mail while it works. Gemini CLI has no way to be woken.".into(),
        (Program::Claude, 0) => "No session is waiting to be woken. Start `claude` there.".into(),
        (program, 0) => format!("No session is waiting to be woken. Start `{}` there, and prompt it.", program.word()),
        (_, count) => format!("New mail wakes {}.", counted(count, "open session")),
    })
}
