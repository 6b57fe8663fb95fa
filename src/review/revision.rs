//! The files of a review as they were read at one moment, set against the last round.

use std::cell::RefCell;
use std::rc::Rc;

use super::api::{Anchor, AnchorState, Comment, Lines, Match, Matches, Placed, Side, ViewOptions};
use super::file::{DELETED, FileSource, FileVersion, ReviewFile};
use super::load::{self, LoadedFiles, Reading};
use super::request::{Request, Subject};
use super::saved::{Opposite, Round, RoundFile};
use super::{anchor, diff};
use crate::Result;
use crate::model::StartingPoint;
use crate::sys::pace;

const MAX_MATCHES: usize = 1000;

type Position = (Option<u32>, Option<Lines>, AnchorState);

pub struct Revision {
    pub number: u32,
    pub reading: Rc<Reading>,
    /// Everything but its `sources`, which have become the files.
    pub loaded: LoadedFiles,
    /// What the page lists: `all`, or only what changed since the last look.
    pub files: Rc<[ReviewFile]>,
    pub all: Rc<[ReviewFile]>,
    /// The draft is placed again after each keystroke, and placing reads the whole file.
    places: RefCell<Vec<(Anchor, Position)>>,
}

impl Revision {
    /// `start` is the session's.
    pub async fn load(
        number: u32,
        request: &Request,
        reading: Rc<Reading>,
        view: &ViewOptions,
        rounds: &RoundFile,
        start: Option<&StartingPoint>,
    ) -> Result<Self> {
        let mut loaded = load::load(request, &reading, view, start).await?;
        // An answer never changes, so it has nothing to be compared with.
        let has_looked = rounds.last.number > 0 && !matches!(request.subject, Subject::Answers { .. });
        loaded.view.since_last_look &= has_looked;
        let has_changed =
            |path: &str, digest: &str| rounds.last.files.get(path).is_none_or(|seen| seen.digest != digest);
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

        let mut sources = std::mem::take(&mut loaded.sources);
        for source in sources.iter_mut().filter(|source| has_looked && source.is_document) {
            if has_changed(&source.path, &source.digest()) {
                source.old = rounds.content(&source.path).await.map(FileVersion::of);
            }
        }
        let all = measure(sources).await;

        let files = match (&*reading, &loaded.sides) {
            _ if !loaded.view.since_last_look => all.clone(),
            (Reading::Repository(repository), Some((old_side, _))) => {
                let last_look = rounds.tree(&repository.snapshot, old_side).await?;
                let since = repository.load(&loaded.view, &request.directory, start, Some(last_look)).await;
                loaded = since.map_err(|error| error.context("The changes since your last look cannot be shown"))?;
                measure(std::mem::take(&mut loaded.sources)).await
            }
            _ => measure(against_last_round(&all, rounds).await).await,
        };
        Ok(Self { number, reading, loaded, files, all, places: RefCell::default() })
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

/// The files that have changed since the last round, each with what that round showed as its old side.
async fn against_last_round(all: &[ReviewFile], rounds: &RoundFile) -> Vec<FileSource> {
    let mut sources = Vec::new();
    for file in all.iter().filter(|file| file.summary.changed_since_last_look == Some(true)) {
        let mut source = file.source.clone();
        if let Some(seen) = rounds.content(&source.path).await.map(FileVersion::of) {
            let mode = source.new.as_ref().or(source.old.as_ref()).map_or(seen.mode, |version| version.mode);
            (source.old, source.old_path) = (Some(FileVersion { mode, ..seen }), None);
        } else if rounds.last.files.get(&source.path).is_some_and(|seen| seen.digest == DELETED) {
            source.old = None;
        }
        sources.extend(Some(source).filter(|source| source.old.is_some() || source.new.is_some()));
        pace::yield_if_due().await;
    }
    sources
}
