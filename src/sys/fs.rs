//! Files. Everything is asynchronous, as other sessions share this thread.

use serde_json::json;

use super::js::{Js, args};
use super::shim::{Owned, builtin};
use super::{Bytes, path, random};
use crate::{Error, ErrorKind, Result};

const PRIVATE_FILE: u32 = 0o600;
const PRIVATE_DIRECTORY: u32 = 0o700;

/// A path as text, or as bytes for a name from git that may not be UTF-8.
#[derive(Clone)]
pub struct Path(Js);

impl From<&str> for Path {
    fn from(path: &str) -> Self {
        Self(path.into())
    }
}

impl From<&String> for Path {
    fn from(path: &String) -> Self {
        Self(path.into())
    }
}

impl From<&[u8]> for Path {
    fn from(path: &[u8]) -> Self {
        std::str::from_utf8(path).map_or_else(|_| Self((&Bytes::concat(&[path.into()])).into()), Self::from)
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum FileKind {
    File,
    Directory,
    Symlink,
    Other,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Metadata {
    pub kind: FileKind,
    pub size: u64,
    pub modified_ms: f64,
    /// The permission bits.
    pub mode: u32,
}

async fn call(function: &str, arguments: &[Js]) -> Result<Js> {
    builtin("node:fs/promises").call_async(function, arguments).await
}

async fn inspect(function: &str, path: Path) -> Result<Metadata> {
    let stats = call(function, &[path.0]).await?;
    let number = |key| stats.get(key).number().unwrap_or_default();
    let mode = number("mode") as u32;
    let kind = match mode & 0o170_000 {
        0o100_000 => FileKind::File,
        0o040_000 => FileKind::Directory,
        0o120_000 => FileKind::Symlink,
        _ => FileKind::Other,
    };
    Ok(Metadata { kind, size: number("size") as u64, modified_ms: number("mtimeMs"), mode: mode & 0o7777 })
}

/// Follows a link.
pub async fn metadata(path: impl Into<Path>) -> Result<Metadata> {
    inspect("stat", path.into()).await
}

/// Describes a link itself.
pub async fn link_metadata(path: impl Into<Path>) -> Result<Metadata> {
    inspect("lstat", path.into()).await
}

/// Reads a regular file of at most `limit` bytes. A pipe or a device could block for ever, and is refused.
pub async fn read(path: impl Into<Path>, limit: usize) -> Result<Bytes> {
    let path = path.into();
    let found = metadata(path.clone()).await?;
    let name = || path.0.string().unwrap_or_else(|| "the file".into());
    if found.kind != FileKind::File {
        return Err(Error::new(format!("{} is not a regular file", name())));
    }
    if found.size > limit as u64 {
        return Err(Error::new(format!("{} is larger than {} KB", name(), limit >> 10)).with_kind(ErrorKind::TooLarge));
    }
    call("readFile", &[path.0]).await.map(Bytes::from_js)
}

/// A text file in any encoding that [`crate::util::text::decode`] knows, or `None` if there is no such file.
pub async fn read_text(path: &str, limit: usize) -> Result<Option<String>> {
    match read(path, limit).await {
        Ok(bytes) => crate::util::text::decode(&bytes.to_vec())
            .map(Some)
            .ok_or_else(|| Error::new(format!("{path} is not a text file"))),
        Err(error) if error.is_absent() => Ok(None),
        Err(error) => Err(error),
    }
}

pub async fn read_link(path: impl Into<Path>) -> Result<String> {
    Ok(call("readlink", &[path.into().0]).await?.string().unwrap_or_default())
}

pub async fn real_path(path: &str) -> Result<String> {
    Ok(call("realpath", args![path]).await?.string().unwrap_or_default())
}

/// The names in a directory, sorted; none if it does not exist.
pub async fn list(directory: &str) -> Result<Vec<String>> {
    let mut names: Vec<String> = match call("readdir", args![directory]).await {
        Err(error) if error.is(ErrorKind::NotFound) => Vec::new(),
        result => result?.parse()?,
    };
    names.sort();
    Ok(names)
}

pub async fn create_directory(path: &str) -> Result<()> {
    call("mkdir", args![path, json!({ "recursive": true })]).await.map(drop)
}

pub async fn create_private_directory(path: &str) -> Result<()> {
    call("mkdir", args![path, json!({ "recursive": true, "mode": PRIVATE_DIRECTORY })]).await.map(drop)
}

/// Replaces a file atomically, in a directory that exists: a reader, even after a power cut, sees all or none.
pub async fn replace(path: &str, content: impl Into<Bytes>, mode: u32) -> Result<()> {
    let content = content.into();
    let temporary = format!("{path}.{}.tmp", crate::util::text::hex(&random::bytes(4)));
    let _leftover = RemovedOnDrop::new(&temporary);
    let file = OpenFile::open(&temporary, "wx", mode).await?;
    file.write(&content).await?;
    file.handle.call_async("sync", &[]).await?;
    file.close().await?;
    rename(&temporary, path).await
}

/// [`replace`] for a file that only the user may read. Creates its directory.
pub async fn write_private(path: &str, content: impl Into<Bytes>) -> Result<()> {
    create_private_directory(&path::parent(path)).await?;
    replace(path, content, PRIVATE_FILE).await
}

/// Fails with `EEXIST` if the file is there, which makes it a lock.
pub async fn create_new(path: &str, content: &str) -> Result<()> {
    call("writeFile", args![path, content, json!({ "flag": "wx", "mode": PRIVATE_FILE })]).await.map(drop)
}

pub async fn append(path: &str, content: &str) -> Result<()> {
    call("appendFile", args![path, content, json!({ "mode": PRIVATE_FILE })]).await.map(drop)
}

/// Unlike a new file's mode, this is not narrowed by the umask.
pub async fn set_mode(path: &str, mode: u32) -> Result<()> {
    call("chmod", args![path, mode]).await.map(drop)
}

/// Sets the modification time to now.
pub async fn touch(path: &str) -> Result<()> {
    let now = super::time::now_ms() as f64 / 1000.0;
    call("utimes", args![path, now, now]).await.map(drop)
}

pub async fn rename(from: &str, to: &str) -> Result<()> {
    call("rename", args![from, to]).await.map(drop)
}

/// Removes a file. One that is not there is no error.
pub async fn remove(path: &str) -> Result<()> {
    call("rm", args![path, json!({ "force": true })]).await.map(drop)
}

/// Removes a directory if it is empty.
pub async fn remove_directory(path: &str) -> Result<()> {
    call("rmdir", args![path]).await.map(drop)
}

/// Removes a directory with all that is in it.
pub async fn remove_tree(path: &str) -> Result<()> {
    call("rm", args![path, json!({ "force": true, "recursive": true })]).await.map(drop)
}

/// Removes a file, or a small directory, when dropped or after a crash.
pub struct RemovedOnDrop {
    _removal: Owned,
}

impl RemovedOnDrop {
    pub fn new(path: &str) -> Self {
        let remove = builtin("node:fs").bind("rmSync", args![path, json!({ "force": true, "recursive": true })]);
        Self { _removal: Owned::new(remove) }
    }
}

/// A file that is written piece by piece.
pub struct OpenFile {
    handle: Js,
    _open: Owned,
}

impl OpenFile {
    /// Creates or empties a file that only the user may read.
    pub async fn create_private(path: &str) -> Result<Self> {
        Self::open(path, "w", PRIVATE_FILE).await
    }

    async fn open(path: &str, flags: &str, mode: u32) -> Result<Self> {
        let opening = builtin("node:fs/promises").call("open", args![path, flags, mode])?;
        Ok(Self { _open: Owned::file(&opening), handle: opening.settle().await? })
    }

    pub async fn write(&self, content: &Bytes) -> Result<()> {
        let mut written = 0;
        while written < content.len() {
            let result = self.handle.call_async("write", args![&content.slice(written..content.len())]).await?;
            let count = result.get("bytesWritten").number().filter(|&count| count > 0.0);
            written += count.ok_or_else(|| Error::new("the disk took no more data"))? as usize;
        }
        Ok(())
    }

    pub async fn close(self) -> Result<()> {
        self.handle.call_async("close", &[]).await.map(drop)
    }
}
