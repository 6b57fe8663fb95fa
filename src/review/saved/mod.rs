//! What a review keeps on disk, in `<state>/reviews/<subject>/`.

mod draft;
mod round;

pub use self::draft::{DraftFile, SavedDraft};
pub use self::round::{Opposite, Round, RoundFile};
use super::request::{Request, Subject};
use crate::Result;
use crate::storage::prune::is_old;
use crate::sys::{env, fs, log, path};
use crate::util::text::digest;

fn root() -> String {
    path::join(&[&env::state_directory(), "reviews"])
}

/// Reviews of one thing share a directory, so that a draft is found from a later session too.
pub fn directory(request: &Request) -> String {
    path::join(&[&root(), &subject_key(request)])
}

/// Equal for reviews of one thing.
pub fn subject_key(request: &Request) -> String {
    let subject = match &request.subject {
        Subject::Changes { directory, .. } => format!("changes {directory}"),
        Subject::Commits { name, .. } | Subject::Patch { name, .. } => format!("patch {name}"),
        Subject::Files { paths } => format!("files {}", paths.join("\0")),
        Subject::Text { .. } => format!("text {}", request.directory),
        Subject::Answers { .. } => format!("answers {}", request.session.as_deref().unwrap_or_default()),
        Subject::Plan { name, .. } => format!("plan {name}"),
    };
    digest(subject)
}

/// Keeps feedback that has not reached the agent, and returns the file's path.
pub async fn keep_undelivered(feedback: &str) -> Result<String> {
    let file = path::join(&[&env::state_directory(), "undelivered", &format!("{}.md", &digest(feedback)[..12])]);
    fs::write_private(&file, feedback).await.map(|()| file)
}

/// Removes what is old, but never a person's unsent words.
pub async fn prune() {
    for subject in fs::list(&root()).await.unwrap_or_default() {
        if let Err(error) = prune_directory(&path::join(&[&root(), &subject])).await {
            log::warn(format!("Old reviews could not be pruned: {error}"));
        }
    }
}

async fn prune_directory(directory: &str) -> Result<()> {
    let was_left_alone = is_old(directory, fs::FileKind::Directory).await;
    for name in fs::list(directory).await? {
        let file = path::join(&[directory, &name]);
        let may_hold_words = name.contains(".set-aside-");
        if !may_hold_words && is_old(&file, fs::FileKind::File).await && !draft::holds_comments(&file).await {
            fs::remove(&file).await?;
        }
    }
    if was_left_alone && fs::list(directory).await?.is_empty() {
        fs::remove_directory(directory).await?;
    }
    Ok(())
}
