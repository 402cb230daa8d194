//! `sortroom backup` and `sortroom restore`.

use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use clap::Args;
use sortroom_server::store::backup;

use super::Database;

#[derive(Args)]
pub struct Backup {
    #[command(flatten)]
    database: Database,
    /// The backup
    file: PathBuf,
}

impl Backup {
    pub fn take(self) -> Result<()> {
        backup::back_up(&self.sqlite_file()?, &self.file).context("cannot back up")?;
        eprintln!("Wrote {}.", self.file.display());
        Ok(())
    }

    pub fn restore(self) -> Result<()> {
        let replaced = backup::restore(&self.sqlite_file()?, &self.file).context("cannot restore")?;
        eprintln!("Restored {}. Any token revoked since that backup works again: revoke it anew.", self.file.display());
        if let Some(replaced) = replaced {
            eprintln!("The database that was there is now {}.", replaced.display());
        }
        Ok(())
    }

    fn sqlite_file(&self) -> Result<PathBuf> {
        let location = self.database.location()?;
        ensure!(!location.contains("://"), "this command is for SQLite; for PostgreSQL use pg_dump and pg_restore");
        Ok(location.into())
    }
}
