//! The files of a review as they were read at one moment, set against the last round.

use std::cell::{Cell, RefCell};
use std::collections::BTreeSet;
use std::rc::Rc;

use super::api::{Anchor, AnchorState, Comment, Lines, Match, Matches, Placed, Side, ViewOptions};
use super::file::{FileSource, FileVersion, ReviewFile};
use super::load::{self, LoadedFiles};
use super::request::{Request, Subject};
use super::saved::{Opposite, Round, RoundFile};
use super::{anchor, diff};
use crate::Result;
use crate::sys::pace;

const MAX_MATCHES: usize = 1000;

type Position = (Option<u32>, Option<Lines>, AnchorState);

pub struct Revision {
    pub number: u32,
    /// Everything but its `sources`, which have become the files.
    pub loaded: LoadedFiles,
    /// What the page lists: `all`, or only what changed since the last look.
    pub files: Rc<[ReviewFile]>,
    pub all: Rc<[ReviewFile]>,
    /// The draft is placed again after each keystroke, and placing reads the whole file.
    places: RefCell<Vec<(Anchor, Position)>>,
}

impl Revision {
    pub async fn read(number: u32, request: &Request, view: &ViewOptions, rounds: &RoundFile) -> Result<Self> {
        let mut loaded = load::load(&request.subject, view, &request.directory).await?;
        // An answer never changes, so it has nothing to be compared with.
        let has_looked = rounds.last.number > 0 && !matches!(request.subject, Subject::Answers { .. });
        loaded.view.since_last_look &= has_looked;
        let mut sources = std::mem::take(&mut loaded.sources);
        let needs_pack = has_looked && (loaded.view.since_last_look || sources.iter().any(|source| source.is_document));
        let pack = if needs_pack { rounds.pack().await } else { None };
        let last_seen = |path: &str| {
            let seen = rounds.last.files.get(path)?;
            let bytes = pack.as_ref()?.slice(seen.packed.clone()?);
            (bytes.digest() == seen.digest).then(|| FileVersion::of(bytes))
        };
        let has_changed =
            |path: &str, digest: &str| rounds.last.files.get(path).is_none_or(|seen| seen.digest != digest);

        for source in sources.iter_mut().filter(|source| source.is_document) {
            source.old = last_seen(&source.path).filter(|_| has_changed(&source.path, &source.digest()));
        }
        let measure = async |sources: Vec<FileSource>| {
            let mut files = Vec::new();
            for (source, id) in sources.into_iter().zip(0..) {
                let mut file = ReviewFile::new(id, source, view.ignore_whitespace).await;
                file.summary.changed_since_last_look = has_looked.then(|| has_changed(&file.source.path, &file.digest));
                files.push(file);
                pace::yield_if_due().await;
            }
            Rc::<[ReviewFile]>::from(files)
        };
        let all = measure(sources).await;
        let mut files = all.clone();
        if loaded.view.since_last_look {
            let changed = all.iter().filter(|file| file.summary.changed_since_last_look == Some(true));
            let mut sources: Vec<FileSource> = pace::collect(changed.map(|file| file.source.clone())).await;
            sources.extend(
                left_the_diff(&loaded, &all, rounds)
                    .await
                    .into_iter()
                    .filter(|source| has_changed(&source.path, &source.digest())),
            );
            for source in &mut sources {
                pace::yield_if_due().await;
                let mode = source.new.as_ref().or(source.old.as_ref()).map(|version| version.mode);
                if let Some(seen) = last_seen(&source.path) {
                    (source.old, source.old_path) =
                        (Some(FileVersion { mode: mode.unwrap_or(seen.mode), ..seen }), None);
                } else if rounds.last.files.get(&source.path).is_some_and(|seen| seen.digest == super::file::DELETED) {
                    source.old = None;
                }
            }
            sources.retain(|source| source.old.is_some() || source.new.is_some());
            sources.sort_by(|a, b| a.path.cmp(&b.path));
            files = measure(sources).await;
        }
        Ok(Self { number, loaded, files, all, places: RefCell::default() })
    }

    fn file(&self, path: &str) -> Option<&ReviewFile> {
        let renamed = || self.files.iter().find(|file| file.source.old_path.as_deref() == Some(path));
        self.files.iter().find(|file| file.source.path == path).or_else(renamed)
    }

    fn file_in_any_view(&self, path: &str) -> Option<&ReviewFile> {
        self.file(path).or_else(|| self.all.iter().find(|file| file.source.path == path))
    }

    /// Fills in the quote of a new comment.
    pub fn quote(&self, anchor: &mut Anchor) {
        if let (None, Some(lines), Some(file)) = (&anchor.quote, anchor.lines, self.file(&anchor.path)) {
            anchor.quote = anchor::quote(&file.source.numbered(anchor.side), lines);
        }
    }

    pub async fn place<'a>(&self, comments: impl IntoIterator<Item = &'a Comment>) -> Vec<Placed> {
        pace::collect(comments.into_iter().map(|comment| self.placed(comment))).await
    }

    pub async fn place_earlier(&self, last: &Round) -> Vec<Placed> {
        let placed = last.comments.iter().map(|(round, comment)| {
            let mut placed = Placed { round: Some(*round), ..self.placed(comment) };
            if let Some(Opposite { line, quote }) = last.opposite(*round, comment)
                && let Some(file) = comment.anchor.as_ref().and_then(|anchor| self.file_in_any_view(&anchor.path))
            {
                let is_intact = anchor::is_intact(&file.source.numbered(Side::New), quote, *line);
                placed.lines = placed.lines.filter(|_| placed.state == AnchorState::Untouched);
                placed.state = if is_intact { AnchorState::Untouched } else { AnchorState::Changed };
            }
            placed
        });
        pace::collect(placed).await
    }

    /// `None` unless `comment` is on lines of the old side, in a file that is known whole.
    pub fn opposite(&self, comment: &Comment) -> Option<Opposite> {
        let anchor = comment.anchor.as_ref().filter(|anchor| anchor.side == Side::Old)?;
        let file = self.file(&anchor.path).filter(|file| file.source.patch.is_none())?;
        let lines = self.placed(comment).lines?;
        let span = diff::opposite(&file.edits, lines.start - 1..lines.end);
        let quote = anchor::quote_span(&file.source.numbered(Side::New), span.start as usize..span.end as usize)?;
        Some(Opposite { line: span.start + 1, quote })
    }

    fn placed(&self, comment: &Comment) -> Placed {
        let general = (None, None, AnchorState::Untouched);
        let (file, lines, state) = comment.anchor.as_ref().map_or(general, |anchor| self.remembered_place(anchor));
        Placed { comment: comment.clone(), file, lines, state, round: None }
    }

    fn remembered_place(&self, anchor: &Anchor) -> Position {
        let remembered = self.places.borrow().iter().find(|(known, _)| known == anchor).map(|(_, place)| *place);
        remembered.unwrap_or_else(|| {
            let place = self.find_place(anchor);
            self.places.borrow_mut().push((anchor.clone(), place));
            place
        })
    }

    fn find_place(&self, anchor: &Anchor) -> Position {
        let Some(file) = self.file_in_any_view(&anchor.path) else {
            return (None, None, AnchorState::Gone);
        };
        let (lines, state) = match (anchor.lines, &anchor.quote) {
            (Some(lines), Some(quote)) => anchor::locate(&file.source.numbered(anchor.side), quote, lines.start),
            (Some(_), None) => (None, AnchorState::Gone),
            (None, _) => (None, AnchorState::Untouched),
        };
        (self.file(&anchor.path).map(|file| file.summary.id), lines, state)
    }

    pub async fn search(&self, query: &str) -> Matches {
        let (query, mut matches) = (query.to_lowercase(), Vec::new());
        for file in self.files.iter().filter(|_| !query.is_empty()) {
            let lines: Vec<(Side, u32, String)> = match file.source.is_document {
                true => {
                    file.source.numbered(Side::New).into_iter().map(|(line, text)| (Side::New, line, text)).collect()
                }
                false => (file.hunks().into_iter().flat_map(|hunk| hunk.rows))
                    .map(|row| {
                        (
                            if row.new.is_some() { Side::New } else { Side::Old },
                            row.new.or(row.old).unwrap_or_default(),
                            row.text,
                        )
                    })
                    .collect(),
            };
            let found = lines.into_iter().filter(|(.., text)| text.to_lowercase().contains(&query));
            matches.extend(found.map(|(side, line, _)| Match { id: file.summary.id, side, line }));
            if matches.len() > MAX_MATCHES {
                matches.truncate(MAX_MATCHES);
                return Matches { matches, truncated: true };
            }
            pace::yield_if_due().await;
        }
        Matches { matches, truncated: false }
    }
}

/// The files of the last round that have since been reverted, committed or removed, as they are now.
async fn left_the_diff(loaded: &LoadedFiles, all: &[ReviewFile], rounds: &RoundFile) -> Vec<FileSource> {
    let Some(snapshot) = loaded.snapshot.as_ref().filter(|_| loaded.shows_disk) else { return Vec::new() };
    let listed: BTreeSet<&String> = pace::collect(all.iter().map(|file| &file.source.path)).await;
    let (mut sources, budget) = (Vec::new(), Cell::new(load::MAX_TOTAL_BYTES));
    for path in rounds.last.files.keys().filter(|path| !listed.contains(path)) {
        let new = load::read_from_disk(&snapshot.root, path.as_bytes(), &budget).await;
        sources.push(FileSource { path: path.clone(), new, ..FileSource::default() });
        pace::yield_if_due().await;
    }
    sources
}
