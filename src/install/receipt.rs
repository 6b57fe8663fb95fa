//! What `install` did in one scope, so that `uninstall` undoes that and no more.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::config::ConfigScope;
use crate::Result;
use crate::storage::{self, Stored};
use crate::sys::{env, fs, path, stdio};
use crate::util::text;

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Receipt {
    /// The entry that we wrote.
    pub package: Option<String>,
    /// The plugin lists that we added.
    pub keys: Vec<String>,
    pub blank: Option<BlankConfig>,
    /// The digest of each stub that we wrote, by its path.
    pub stubs: BTreeMap<String, String>,
    /// The directories that we made, outermost first.
    pub directories: Vec<String>,
}

/// A configuration file that had no settings before ours. Other files are never copied: they may hold keys.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct BlankConfig {
    /// `None` if there was no file.
    pub before: Option<String>,
    /// Of the file as we left it.
    pub digest: String,
}

impl Stored for Receipt {
    const VERSION: u32 = 1;
}

/// A path that belongs to `scope`, under `parent`.
pub fn scope_path(parent: &str, scope: &ConfigScope) -> String {
    path::join(&[parent, "installs", &text::digest(&scope.root)])
}

fn file(scope: &ConfigScope) -> String {
    format!("{}.json", scope_path(&env::state_directory(), scope))
}

impl Receipt {
    pub async fn load(scope: &ConfigScope) -> Result<Option<Self>> {
        let mut notices = Vec::new();
        let receipt = storage::load(&file(scope)).await?.noting(&mut notices);
        notices.iter().for_each(|notice| stdio::report(notice));
        Ok(receipt)
    }

    pub async fn save(&self, scope: &ConfigScope) -> Result<()> {
        storage::save(&file(scope), self).await
    }

    pub async fn discard(scope: &ConfigScope) -> Result<()> {
        fs::remove(&file(scope)).await
    }

    pub async fn create_directory(&mut self, directory: &str) -> Result<()> {
        let (mut missing, first) = (directory.to_owned(), self.directories.len());
        while fs::link_metadata(&missing).await.is_err() && path::parent(&missing) != missing {
            let parent = path::parent(&missing);
            self.directories.insert(first, std::mem::replace(&mut missing, parent));
        }
        fs::create_directory(directory).await
    }
}
