//! The agents' part of a run from the command line. It happens in the OpenCode that `signoff review-pr` has started:
//! the job and its result are files there, and progress is lines on the server's output.

use std::rc::Rc;

use async_trait::async_trait;
use serde::{Deserialize, Serialize};

use crate::host::CommandCall;
use crate::pr::agents::{self, AgentPool, ProgressReporter, ReviewJob};
use crate::pr::finding::Reviewed;
use crate::sys::{env, fs, path, stdio};
use crate::{Error, Result};

/// Names the directory of the two files. Only that OpenCode has it set.
pub const DIRECTORY_VARIABLE: &str = "SIGNOFF_PR_JOB";
const PREFIX: &str = "signoff-pr ";
const MAX_BYTES: usize = 128 << 20;

#[derive(Debug, PartialEq, Serialize, Deserialize)]
pub enum JobMessage {
    Progress(String),
    Failed(String),
    /// The result is in its file.
    Finished,
}

impl JobMessage {
    fn send(&self) {
        stdio::print(&format!("{PREFIX}{}", serde_json::json!(self)));
    }

    pub fn read(line: &str) -> Option<Self> {
        serde_json::from_str(line.strip_prefix(PREFIX)?).ok()
    }
}

struct JobOutput;

#[async_trait(?Send)]
impl ProgressReporter for JobOutput {
    async fn stage(&self, text: &str) {
        JobMessage::Progress(text.into()).send();
    }

    async fn step(&self, text: &str) {
        self.stage(text).await;
    }
}

async fn write(directory: &str, name: &str, value: &impl Serialize) -> Result<()> {
    fs::write_private(&path::join(&[directory, name]), serde_json::to_string(value)?.as_str()).await
}

async fn read<T: serde::de::DeserializeOwned>(directory: &str, name: &str) -> Result<T> {
    let bytes = fs::read(path::join(&[directory, name]).as_str(), MAX_BYTES).await?;
    serde_json::from_slice(&bytes.to_vec()).map_err(Error::from)
}

pub async fn write_job(directory: &str, job: &ReviewJob) -> Result<()> {
    write(directory, "job.json", job).await
}

pub async fn read_result(directory: &str) -> Result<Reviewed> {
    read(directory, "result.json").await
}

/// The work to start, if this OpenCode was started for a job.
pub fn requested_work(pool: &Rc<AgentPool>, call: &CommandCall) -> Option<impl Future<Output = ()> + use<>> {
    let (directory, pool, session) = (env::var(DIRECTORY_VARIABLE)?, pool.clone(), call.session.clone());
    Some(async move {
        let work = async {
            let reviewed = agents::review(&pool, &read(&directory, "job.json").await?, &session, &JobOutput).await?;
            write(&directory, "result.json", &reviewed).await
        };
        work.await.map_or_else(|error| JobMessage::Failed(error.to_string()), |()| JobMessage::Finished).send();
    })
}
