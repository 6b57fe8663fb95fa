//! The contents of many git objects, from two processes.

use std::collections::BTreeMap;

use super::error::Result;
use super::git::Git;
use crate::Error;
use crate::model::ObjectId;
use crate::sys::{Bytes, pace};

#[derive(Clone)]
pub enum Object {
    Content(Bytes),
    /// Never read; this is its size.
    TooLarge(u64),
}

impl Git {
    /// Objects by id, each of at most `limit` bytes and `budget` in all. One that is missing is left out.
    pub async fn objects(
        &self,
        ids: &[&ObjectId],
        limit: usize,
        mut budget: usize,
    ) -> Result<BTreeMap<ObjectId, Object>> {
        let (mut objects, mut wanted) = (BTreeMap::new(), Vec::new());
        for (id, size) in self.sizes(ids.iter().map(|id| id.as_str())).await? {
            if size <= limit.min(budget) as u64 {
                budget -= size as usize;
                wanted.push((id, size as usize));
            } else {
                objects.insert(id, Object::TooLarge(size));
            }
            pace::yield_if_due().await;
        }
        if wanted.is_empty() {
            return Ok(objects);
        }

        let request: String = pace::collect(wanted.iter().flat_map(|(id, _)| [id.as_str(), "\n"])).await;
        let output = self.run(&["cat-file", "--batch=%(objectname)"], Some(request.as_str().into())).await?;
        let mut offset = 0;
        for (id, size) in wanted {
            let start = offset + id.len() + 1;
            objects.insert(id, Object::Content(output.slice(start..start + size)));
            offset = start + size + 1;
            pace::yield_if_due().await;
        }
        if offset != output.len() {
            return Err(Error::new("The repository changed while it was being read").with_hint("Try again.").into());
        }
        Ok(objects)
    }

    /// One that is missing is left out.
    pub(super) async fn sizes(&self, ids: impl Iterator<Item = &str>) -> Result<Vec<(ObjectId, u64)>> {
        let request: String = pace::collect(ids.flat_map(|id| [id, "\n"])).await;
        if request.is_empty() {
            return Ok(Vec::new());
        }
        let arguments = ["cat-file", "--buffer", "--batch-check=%(objectname) %(objectsize)"];
        let output = self.run(&arguments, Some(request.as_str().into())).await?.text();
        let sizes = output.lines().filter_map(|line| line.split_once(' '));
        Ok(pace::collect(sizes.filter_map(|(id, size)| Some((id.into(), size.parse().ok()?)))).await)
    }
}
