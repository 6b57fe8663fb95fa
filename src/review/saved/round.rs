//! What the reader saw and said the last time that they reviewed this, in this session.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::Result;
use crate::model::SessionId;
use crate::review::api::{Comment, Quote};
use crate::review::file::ReviewFile;
use crate::storage::{self, Stored};
use crate::sys::{Bytes, fs, pace, path, random, time};
use crate::util::text::{digest, hex};

const MAX_PACK_BYTES: usize = 64 << 20;
const FILES_PER_WRITE: usize = 100;
/// Comments are shown for this many rounds after they were sent.
const REMEMBERED_ROUNDS: u32 = 3;
/// A shell has no session, so its rounds end when they have been left for a day.
const SHELL_SESSION_MS: u64 = 24 * 3600 * 1000;

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Round {
    /// 0 before the first has ended.
    pub number: u32,
    at_ms: u64,
    /// With the number of the round that each was sent in.
    pub comments: Vec<(u32, Comment)>,
    /// For comments on the old side, by [`key`].
    opposites: BTreeMap<String, Opposite>,
    pub viewed: BTreeMap<String, String>,
    pub files: BTreeMap<String, Seen>,
    /// The name of the file that holds the contents, one after another.
    pack: String,
}

impl Round {
    pub fn opposite(&self, round: u32, comment: &Comment) -> Option<&Opposite> {
        self.opposites.get(&key(round, comment))
    }
}

fn key(round: u32, comment: &Comment) -> String {
    format!("{round} {}", comment.id)
}

/// The old side of a diff never changes, so a comment on it is judged by what the new side had in its place.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Opposite {
    pub line: u32,
    pub quote: Quote,
}

impl Stored for Round {
    const VERSION: u32 = 1;
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Seen {
    pub digest: String,
    /// Where its content is in the pack, if it was kept.
    pub packed: Option<std::ops::Range<usize>>,
}

pub struct RoundFile {
    directory: String,
    stem: String,
    pub last: Round,
}

impl RoundFile {
    pub async fn open(directory: &str, session: Option<&SessionId>, notices: &mut Vec<String>) -> Result<Self> {
        let mut rounds = Self {
            directory: directory.into(),
            stem: session.map_or("shell".into(), |session| digest(session.as_str())),
            last: Round::default(),
        };
        let saved: Option<Round> = storage::load(&rounds.file()).await?.noting(notices);
        let is_current =
            |round: &Round| session.is_some() || time::now_ms().saturating_sub(round.at_ms) < SHELL_SESSION_MS;
        rounds.last = saved.filter(is_current).unwrap_or_default();
        Ok(rounds)
    }

    fn file(&self) -> String {
        self.path(&format!("{}.round.json", self.stem))
    }

    fn path(&self, name: &str) -> String {
        path::join(&[&self.directory, &path::file_name(name)])
    }

    /// The contents that the last round showed, if they are still there.
    pub async fn pack(&self) -> Option<Bytes> {
        fs::read(&self.path(&self.last.pack), MAX_PACK_BYTES).await.ok()
    }

    /// Ends the round in which `files` were shown and `sent` was said.
    pub async fn finish(
        &self,
        files: &[ReviewFile],
        sent: Vec<(Option<Opposite>, Comment)>,
        viewed: BTreeMap<String, String>,
    ) -> Result<()> {
        let number = self.last.number + 1;
        let remembered = self.last.comments.iter().filter(|(round, _)| number - round < REMEMBERED_ROUNDS);
        let remembered = remembered
            .map(|(round, comment)| (*round, (self.last.opposite(*round, comment).cloned(), comment.clone())));
        let (mut comments, mut opposites) = (Vec::new(), BTreeMap::new());
        for (round, (opposite, comment)) in remembered.chain(sent.into_iter().map(|said| (number, said))) {
            opposites.extend(opposite.map(|opposite| (key(round, &comment), opposite)));
            comments.push((round, comment));
        }
        let mut round = Round {
            number,
            at_ms: time::now_ms(),
            comments,
            opposites,
            viewed,
            files: BTreeMap::new(),
            pack: format!("{}.{}.pack", self.stem, hex(&random::bytes(4))),
        };
        // Nothing names the pack until it is whole. It is written in pieces, as joining it would stall the host.
        fs::create_private_directory(&self.directory).await?;
        let pack = fs::OpenFile::create_private(&self.path(&round.pack)).await?;
        let (mut contents, mut size) = (Vec::new(), 0);
        for file in files {
            let bytes = file
                .source
                .new
                .as_ref()
                .and_then(|version| version.bytes())
                .filter(|bytes| size + bytes.len() <= MAX_PACK_BYTES);
            let packed = bytes.map(|bytes| size..size + bytes.len());
            size += bytes.map_or(0, Bytes::len);
            contents.extend(bytes.cloned());
            round.files.insert(file.source.path.clone(), Seen { digest: file.digest.clone(), packed });
            if contents.len() == FILES_PER_WRITE {
                pack.write(&Bytes::concat(&std::mem::take(&mut contents))).await?;
            }
            pace::yield_if_due().await;
        }
        pack.write(&Bytes::concat(&contents)).await?;
        pack.close().await?;
        storage::save(&self.file(), &round).await?;
        self.remove_old_pack().await
    }

    /// The next review is a first round again.
    pub async fn forget(&self) -> Result<()> {
        fs::remove(&self.file()).await?;
        self.remove_old_pack().await
    }

    async fn remove_old_pack(&self) -> Result<()> {
        if self.last.pack.is_empty() { Ok(()) } else { fs::remove(&self.path(&self.last.pack)).await }
    }
}
