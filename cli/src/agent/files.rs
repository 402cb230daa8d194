//! Files between this machine's disk and the post office. Only the command has these, and no tool.

use std::fs::File;
use std::io::{ErrorKind, IsTerminal, Read, Write, stdin, stdout};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use axum::body::Bytes;
use clap::Args;
use sortroom::wire::Attachment;
use sortroom::{Error, MAX_FILE_BYTES, PostOffice};

use super::assignment::patiently;
use crate::actions::Answer;
use crate::terminal::Terminal;

#[derive(Args)]
pub struct Attach {
    /// A file of up to 64 MiB to go with it. May be repeated
    #[arg(long = "attach", value_name = "FILE")]
    paths: Vec<PathBuf>,
}

impl Attach {
    /// Gives their ids.
    pub async fn upload(self, office: &PostOffice) -> Result<Vec<String>> {
        let mut ids = Vec::new();
        for path in self.paths {
            ensure!(path != Path::new("-"), Error::rejected("--attach takes a file. For a pipe, give /dev/stdin."));
            ids.push(Upload { path, name: None, r#type: None }.run(office).await?.id);
        }
        Ok(ids)
    }
}

#[derive(Args)]
pub struct Upload {
    /// A file of up to 64 MiB, or - for standard input
    #[arg(value_name = "FILE")]
    path: PathBuf,
    /// What its readers see it called [default: the file's own name]
    #[arg(long, required_if_eq("path", "-"))]
    name: Option<String>,
    /// Its media type [default: guessed from the name]
    #[arg(long, value_name = "TYPE")]
    r#type: Option<String>,
}

impl Upload {
    pub async fn run(self, office: &PostOffice) -> Result<Attachment> {
        let path = self.path.display();
        let bytes = Bytes::from(read(&self.path).with_context(|| format!("cannot read {path}"))?);
        ensure!(bytes.len() <= MAX_FILE_BYTES, Error::rejected(format!("{path} is over the limit of 64 MiB.")));
        let name = self.name.unwrap_or_else(|| self.path.file_name().unwrap_or_default().to_string_lossy().into());
        let media_type = self.r#type.as_deref().or_else(|| mime_guess::from_path(&name).first_raw());
        Ok(patiently(office, || office.upload(bytes.clone(), &name, media_type)).await?)
    }
}

/// Up to one byte past the limit.
fn read(path: &Path) -> std::io::Result<Vec<u8>> {
    let input: Box<dyn Read> = if path == Path::new("-") { Box::new(stdin()) } else { Box::new(File::open(path)?) };
    let mut bytes = Vec::new();
    input.take(MAX_FILE_BYTES as u64 + 1).read_to_end(&mut bytes)?;
    Ok(bytes)
}

/// Another agent chose the file's name and its bytes, so the one is never a path and the other never meets a terminal.
#[derive(Args)]
pub struct Download {
    /// The file's id, as mail and outcomes list it
    id: String,
    /// Where to save it, in place of any file there [default: standard output]
    #[arg(long, short, value_name = "FILE")]
    output: Option<PathBuf>,
}

impl Download {
    pub async fn run(self, office: &PostOffice, terminal: Terminal) -> Result<()> {
        let download = patiently(office, || office.download(&self.id));
        let Some(path) = self.output.filter(|path| path != Path::new("-")) else {
            let refusal = "A file is not printed to a terminal, or as JSON. Give --output FILE, or use a pipe.";
            ensure!(!terminal.json && !stdout().is_terminal(), Error::rejected(refusal));
            let bytes = download.await?;
            return match stdout().write_all(&bytes).and_then(|()| stdout().flush()) {
                Err(error) if error.kind() == ErrorKind::BrokenPipe => Ok(()),
                written => written.context("cannot write to standard output"),
            };
        };
        let (file, bytes) = tokio::try_join!(patiently(office, || office.file(&self.id)), download)?;
        std::fs::write(&path, bytes).with_context(|| format!("cannot write {}", path.display()))?;
        terminal.show(&Answer::new(&file, format!("Saved to {}", path.display())))
    }
}
