//! The contents of many git objects, from two processes.

use std::collections::BTreeMap;

use super::Git;
use crate::sys::{Bytes, pace};
use crate::{Error, Result};

#[derive(Clone)]
pub enum Object {
    Content(Bytes),
    /// Never read; this is its size.
    TooLarge(u64),
}

impl Git {
    /// Objects by id, each of at most `limit` bytes and `budget` in all. One that is missing is left out.
    pub async fn objects(&self, ids: &[&str], limit: usize, mut budget: usize) -> Result<BTreeMap<String, Object>> {
        let mut objects = BTreeMap::new();
        if ids.is_empty() {
            return Ok(objects);
        }
        let sizes = self
            .run(&["cat-file", "--batch-check=%(objectname) %(objectsize)"], Some(&(ids.join("\n") + "\n")))
            .await?
            .text();
        let mut wanted = Vec::new();
        for (id, size) in sizes.lines().filter_map(|line| line.split_once(' ')) {
            match size.parse::<u64>() {
                Ok(size) if size <= limit.min(budget) as u64 => {
                    budget -= size as usize;
                    wanted.push((id, size as usize));
                }
                Ok(size) => drop(objects.insert(id.to_owned(), Object::TooLarge(size))),
                Err(_) => {}
            }
            pace::yield_if_due().await;
        }
        let request: String = pace::collect(wanted.iter().flat_map(|&(id, _)| [id, "\n"])).await;
        let output = self.run(&["cat-file", "--batch=%(objectname)"], Some(&request)).await?;
        let mut offset = 0;
        for (id, size) in wanted {
            let start = offset + id.len() + 1;
            objects.insert(id.to_owned(), Object::Content(output.slice(start..start + size)));
            offset = start + size + 1;
            pace::yield_if_due().await;
        }
        if offset != output.len() {
            return Err(Error::new("The repository changed while it was being read. Try again."));
        }
        Ok(objects)
    }
}
