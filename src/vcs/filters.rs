//! What git converts between the disk and a commit, and how to ask git about files without running a filter.

use std::collections::{BTreeMap, BTreeSet};

use super::checkout::Layout;
use super::error::Result;
use super::git::{Git, nul_terminated};
use super::{config, index};
use crate::model::RepoPath;
use crate::sys::{fs, pace};

/// Its name and its value.
type Attribute<'a> = (&'a [u8], &'a [u8]);

/// A repository's settings for conversions.
pub struct ConversionSettings {
    filter_drivers: BTreeSet<String>,
    has_autocrlf: bool,
    /// The file system has no executable bit, or no links, so modes come from the index.
    pub ignores_executable_bit: bool,
    pub lacks_symlinks: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Conversion {
    /// By a program, such as Git LFS or git-crypt. We never run it: it may write in `.git`, or fetch.
    Filter,
    /// By git itself, to UTF-8.
    Encoding,
    /// By git itself: line ends where the file is declared to be text, or `$Id$`.
    Declared,
    /// Line ends, if the file looks like text and the index has no CRLF in it.
    Guessed,
}

impl Git {
    pub(super) async fn conversion_settings(&self) -> Result<ConversionSettings> {
        let settings = self.settings(r"^(core\.(autocrlf|filemode|symlinks)|filter\..*\.(clean|process))$").await?;
        let driver = |key: &str| Some(key.strip_prefix("filter.")?.rsplit_once('.')?.0.to_owned());
        Ok(ConversionSettings {
            filter_drivers: settings.iter().filter_map(|(key, _)| driver(key)).collect(),
            has_autocrlf: config::switch(&settings, "core.autocrlf") == Some(true),
            ignores_executable_bit: config::switch(&settings, "core.filemode") == Some(false),
            lacks_symlinks: config::switch(&settings, "core.symlinks") == Some(false),
        })
    }

    /// For any command that may compare a file's content.
    pub(super) fn without_filters(self, settings: &ConversionSettings) -> Self {
        settings.filter_drivers.iter().fold(self, |git, driver| {
            git.with_setting(&format!("filter.{driver}.clean"), "")
                .with_setting(&format!("filter.{driver}.process"), "")
                .with_setting(&format!("filter.{driver}.required"), "false")
        })
    }

    /// Those of `paths` that something converts.
    pub(super) async fn conversions(
        &self,
        settings: &ConversionSettings,
        paths: impl Iterator<Item = &[u8]>,
    ) -> Result<BTreeMap<RepoPath, Conversion>> {
        let paths: Vec<&[u8]> = pace::collect(paths).await;
        let mut conversions = BTreeMap::new();
        if paths.is_empty() {
            return Ok(conversions);
        }
        if settings.has_autocrlf {
            conversions = pace::collect(paths.iter().map(|&path| (path.into(), Conversion::Guessed))).await;
        }

        let output = self.run(&["check-attr", "-z", "--stdin", "--all"], Some(nul_terminated(paths))).await?.to_vec();
        let mut fields = output.split(|&byte| byte == 0);
        let mut attributes: BTreeMap<&[u8], Vec<Attribute>> = BTreeMap::new();
        while let (Some(path), Some(name), Some(value)) = (fields.next(), fields.next(), fields.next()) {
            attributes.entry(path).or_default().push((name, value));
            pace::yield_if_due().await;
        }
        for (path, attributes) in attributes {
            match settings.conversion(&attributes) {
                Some(conversion) => conversions.insert(path.into(), conversion),
                None => conversions.remove(&path.into()),
            };
            pace::yield_if_due().await;
        }
        Ok(conversions)
    }

    /// Those of `paths` that have not been written since the index noted them.
    ///
    /// Git goes by whole seconds, and reads a file that is as young as the index. With its filter off, such a file
    /// always differs. The index has the exact times, so this goes by those.
    pub(super) async fn unwritten(&self, layout: &Layout, paths: &BTreeSet<RepoPath>) -> Result<BTreeSet<RepoPath>> {
        let mut unwritten = BTreeSet::new();
        if paths.is_empty() {
            return Ok(unwritten);
        }
        let Ok(index_file) = fs::metadata(&layout.index_file()).await else { return Ok(unwritten) };

        let is_same_time = |one: f64, other: f64| (one - other).abs() < 0.001;
        for (entry, recorded) in index::recorded_stats(&self.list_stats().await?.to_vec()) {
            let path = RepoPath::from(entry.path);
            if let Some(recorded) = recorded.filter(|_| entry.stage == 0 && paths.contains(&path))
                && let Ok(found) = fs::link_metadata(&layout.locate(&path)[..]).await
                && found.size == recorded.size
                && is_same_time(found.modified_ms, recorded.modified_ms)
                && is_same_time(found.changed_ms, recorded.changed_ms)
                && found.changed_ms < index_file.modified_ms
            {
                unwritten.insert(path);
            }
            pace::yield_if_due().await;
        }
        Ok(unwritten)
    }
}

impl ConversionSettings {
    pub fn has_filters(&self) -> bool {
        !self.filter_drivers.is_empty()
    }

    fn conversion(&self, attributes: &[Attribute]) -> Option<Conversion> {
        let value = |name: &str| {
            let (_, value) = attributes.iter().find(|(known, _)| *known == name.as_bytes())?;
            str::from_utf8(value).ok()
        };
        let is_on = |name| value(name).is_some_and(|value| value != "unset");
        if value("filter").is_some_and(|driver| self.filter_drivers.contains(driver)) {
            return Some(Conversion::Filter);
        }
        if is_on("working-tree-encoding") {
            return Some(Conversion::Encoding);
        }
        if is_on("ident") {
            return Some(Conversion::Declared);
        }
        match value("text").or(value("crlf")) {
            Some("unset") => None,
            Some("auto") => Some(Conversion::Guessed),
            Some(_) => Some(Conversion::Declared),
            None if is_on("eol") => Some(Conversion::Declared),
            None => self.has_autocrlf.then_some(Conversion::Guessed),
        }
    }
}
