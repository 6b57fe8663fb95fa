//! `node:fs/promises`, and the one call of `node:fs` that must not wait.

use js_sys::{Array, Promise, Uint8Array};
use serde::Serialize;
use wasm_bindgen::prelude::*;

use super::buffer::Buffer;
use super::loader::{BoundCall, Method, Owned, builtin};
use super::{object, resolved, returned, settle};
use crate::Result;
use crate::sys::fs::{Metadata, OpenMode};

#[wasm_bindgen]
extern "C" {
    type FsPromises;
    #[wasm_bindgen(method, catch)]
    fn stat(this: &FsPromises, path: &JsValue) -> Result<Option<Promise>, JsValue>;
    #[wasm_bindgen(method, catch)]
    fn lstat(this: &FsPromises, path: &JsValue) -> Result<Option<Promise>, JsValue>;
    #[wasm_bindgen(method, catch, js_name = readFile)]
    fn read_file(this: &FsPromises, path: &JsValue) -> Result<Option<Promise>, JsValue>;
    #[wasm_bindgen(method, catch)]
    fn access(this: &FsPromises, path: &JsValue, mode: u32) -> Result<Option<Promise>, JsValue>;
    #[wasm_bindgen(method, catch)]
    fn realpath(this: &FsPromises, path: &str) -> Result<Option<Promise>, JsValue>;
    #[wasm_bindgen(method, catch)]
    fn readdir(this: &FsPromises, path: &str) -> Result<Option<Promise>, JsValue>;
    #[wasm_bindgen(method, catch)]
    fn mkdir(this: &FsPromises, path: &str, options: &JsValue) -> Result<Option<Promise>, JsValue>;
    #[wasm_bindgen(method, catch, js_name = writeFile)]
    fn write_file(
        this: &FsPromises,
        path: &str,
        data: &Uint8Array,
        options: &JsValue,
    ) -> Result<Option<Promise>, JsValue>;
    #[wasm_bindgen(method, catch, js_name = appendFile)]
    fn append_file(
        this: &FsPromises,
        path: &str,
        data: &Uint8Array,
        options: &JsValue,
    ) -> Result<Option<Promise>, JsValue>;
    #[wasm_bindgen(method, catch, js_name = copyFile)]
    fn copy_file(this: &FsPromises, from: &str, to: &str) -> Result<Option<Promise>, JsValue>;
    #[wasm_bindgen(method, catch)]
    fn cp(this: &FsPromises, from: &str, to: &str, options: &JsValue) -> Result<Option<Promise>, JsValue>;
    #[wasm_bindgen(method, catch)]
    fn chmod(this: &FsPromises, path: &str, mode: u32) -> Result<Option<Promise>, JsValue>;
    #[wasm_bindgen(method, catch)]
    fn utimes(
        this: &FsPromises,
        path: &str,
        accessed_seconds: f64,
        modified_seconds: f64,
    ) -> Result<Option<Promise>, JsValue>;
    #[wasm_bindgen(method, catch)]
    fn rename(this: &FsPromises, from: &str, to: &str) -> Result<Option<Promise>, JsValue>;
    #[wasm_bindgen(method, catch)]
    fn rm(this: &FsPromises, path: &str, options: &JsValue) -> Result<Option<Promise>, JsValue>;
    #[wasm_bindgen(method, catch)]
    fn rmdir(this: &FsPromises, path: &str) -> Result<Option<Promise>, JsValue>;
    #[wasm_bindgen(method, catch)]
    fn open(this: &FsPromises, path: &str, flags: &str, mode: u32) -> Result<Option<Promise>, JsValue>;

    type Fs;
    #[wasm_bindgen(method, getter, js_name = rmSync)]
    fn rm_sync(this: &Fs) -> Method;

    type Stats;
    #[wasm_bindgen(method, getter)]
    fn mode(this: &Stats) -> u32;
    #[wasm_bindgen(method, getter)]
    fn size(this: &Stats) -> f64;
    #[wasm_bindgen(method, getter, js_name = mtimeMs)]
    fn mtime_ms(this: &Stats) -> f64;
    #[wasm_bindgen(method, getter, js_name = ctimeMs)]
    fn ctime_ms(this: &Stats) -> f64;

    type FileHandle;
    #[wasm_bindgen(method, catch)]
    fn write(this: &FileHandle, data: &Uint8Array) -> Result<Option<Promise>, JsValue>;
    #[wasm_bindgen(method, catch, js_name = write)]
    fn write_at(
        this: &FileHandle,
        data: &Uint8Array,
        start: u32,
        length: u32,
        position: f64,
    ) -> Result<Option<Promise>, JsValue>;
    #[wasm_bindgen(method, catch)]
    fn sync(this: &FileHandle) -> Result<Option<Promise>, JsValue>;
    #[wasm_bindgen(method, catch)]
    fn close(this: &FileHandle) -> Result<Option<Promise>, JsValue>;

    type WriteResult;
    #[wasm_bindgen(method, getter, js_name = bytesWritten)]
    fn bytes_written(this: &WriteResult) -> u32;
}

#[derive(Serialize)]
struct MkdirOptions {
    recursive: bool,
    mode: u32,
}

#[derive(Serialize)]
struct WriteOptions {
    flag: &'static str,
    mode: u32,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct CpOptions {
    recursive: bool,
    /// Otherwise a relative link in the copy would point back into the original.
    verbatim_symlinks: bool,
}

#[derive(Serialize)]
struct RmOptions {
    force: bool,
    recursive: bool,
}

fn module() -> FsPromises {
    builtin("node:fs/promises")
}

fn path_value(path: &[u8]) -> JsValue {
    match str::from_utf8(path) {
        Ok(text) => text.into(),
        // Joining makes a `Buffer` of a plain `Uint8Array`.
        Err(_) => Buffer::concat([&Buffer::copy_of(path)]).0.into(),
    }
}

fn flag(how: OpenMode) -> &'static str {
    match how {
        OpenMode::Truncate => "w",
        OpenMode::CreateNew => "wx",
        OpenMode::Existing => "r+",
    }
}

fn metadata(stats: Stats) -> Metadata {
    Metadata::new(stats.mode(), stats.size() as u64, stats.mtime_ms(), stats.ctime_ms())
}

pub async fn stat(path: &[u8]) -> Result<Metadata> {
    resolved(module().stat(&path_value(path))).await.map(metadata)
}

pub async fn lstat(path: &[u8]) -> Result<Metadata> {
    resolved(module().lstat(&path_value(path))).await.map(metadata)
}

pub async fn read_file(path: &[u8]) -> Result<Buffer> {
    settle(module().read_file(&path_value(path))).await.map(Buffer::from_js)
}

pub async fn is_readable(path: &[u8]) -> bool {
    const R_OK: u32 = 4;
    settle(module().access(&path_value(path), R_OK)).await.is_ok()
}

pub async fn real_path(path: &str) -> Result<String> {
    Ok(settle(module().realpath(path)).await?.as_string().unwrap_or_default())
}

pub async fn read_directory(path: &str) -> Result<Vec<String>> {
    let names: Array = resolved(module().readdir(path)).await?;
    Ok(names.iter().filter_map(|name| name.as_string()).collect())
}

pub async fn create_directories(path: &str, mode: u32) -> Result<()> {
    settle(module().mkdir(path, &object(&MkdirOptions { recursive: true, mode }))).await.map(drop)
}

pub async fn write_file(path: &str, content: &Buffer, how: OpenMode, mode: u32) -> Result<()> {
    settle(module().write_file(path, &content.0, &object(&WriteOptions { flag: flag(how), mode }))).await.map(drop)
}

pub async fn append_file(path: &str, content: &Buffer, mode: u32) -> Result<()> {
    settle(module().append_file(path, &content.0, &object(&WriteOptions { flag: "a", mode }))).await.map(drop)
}

pub async fn copy_file(from: &str, to: &str) -> Result<()> {
    settle(module().copy_file(from, to)).await.map(drop)
}

pub async fn copy_tree(from: &str, to: &str) -> Result<()> {
    settle(module().cp(from, to, &object(&CpOptions { recursive: true, verbatim_symlinks: true }))).await.map(drop)
}

pub async fn set_mode(path: &str, mode: u32) -> Result<()> {
    settle(module().chmod(path, mode)).await.map(drop)
}

pub async fn set_times(path: &str, ms: f64) -> Result<()> {
    settle(module().utimes(path, ms / 1000.0, ms / 1000.0)).await.map(drop)
}

pub async fn rename(from: &str, to: &str) -> Result<()> {
    settle(module().rename(from, to)).await.map(drop)
}

pub async fn remove_file(path: &str) -> Result<()> {
    settle(module().rm(path, &object(&RmOptions { force: true, recursive: false }))).await.map(drop)
}

pub async fn remove_directory(path: &str) -> Result<()> {
    settle(module().rmdir(path)).await.map(drop)
}

pub async fn remove_tree(path: &str) -> Result<()> {
    settle(module().rm(path, &object(&RmOptions { force: true, recursive: true }))).await.map(drop)
}

pub struct Removal {
    _removal: Owned,
}

impl Removal {
    pub fn new(path: &str) -> Self {
        let fs: Fs = builtin("node:fs");
        let options = object(&RmOptions { force: true, recursive: true });
        Self { _removal: Owned::new(BoundCall::new(&fs.rm_sync(), &fs, &[path.into(), options])) }
    }
}

pub struct File {
    handle: FileHandle,
    _open: Owned,
}

impl File {
    pub async fn open(path: &str, how: OpenMode, mode: u32) -> Result<Self> {
        let opening = returned(module().open(path, flag(how), mode))?;
        Ok(Self { _open: Owned::file(&opening), handle: resolved(Ok(Some(opening))).await? })
    }

    /// Writes at `position`, or else after the last write. Gives the number of bytes that were taken.
    pub async fn write(&self, content: &Buffer, position: Option<usize>) -> Result<usize> {
        let writing = match position {
            Some(position) => self.handle.write_at(&content.0, 0, content.0.length(), position as f64),
            None => self.handle.write(&content.0),
        };
        Ok(resolved::<WriteResult>(writing).await?.bytes_written() as usize)
    }

    pub async fn sync(&self) -> Result<()> {
        settle(self.handle.sync()).await.map(drop)
    }

    pub async fn close(self) -> Result<()> {
        settle(self.handle.close()).await.map(drop)
    }
}
