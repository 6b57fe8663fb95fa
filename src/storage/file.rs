//! Files that we keep for the user: versioned JSON, written atomically, private to the user.

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::sys::{fs, pace, time};
use crate::{Error, ErrorKind, Result};

const MAX_BYTES: usize = 64 << 20;

/// A struct with a file of its own. Its fields are stored beside a `version`.
pub trait Stored: Serialize + DeserializeOwned {
    /// Raise this only for a change that an older release would misread.
    const VERSION: u32;
}

pub enum Loaded<T> {
    Found(T),
    Missing,
    /// The file was unusable and has been renamed. This is the notice for the user.
    SetAside(String),
}

impl<T> Loaded<T> {
    /// The stored value, if any. A notice goes to `notices`.
    pub fn noting(self, notices: &mut Vec<String>) -> Option<T> {
        match self {
            Self::Found(value) => Some(value),
            Self::Missing => None,
            Self::SetAside(notice) => {
                notices.push(notice);
                None
            }
        }
    }
}

/// An error means that the file may be fine but cannot be read now, so it must not be overwritten.
pub async fn load<T: Stored>(path: &str) -> Result<Loaded<T>> {
    let bytes = match fs::read(path, MAX_BYTES).await {
        Err(error) if error.is(ErrorKind::NotFound) => return Ok(Loaded::Missing),
        result => result?,
    };
    pace::yield_if_due().await;
    match parse(&bytes.to_vec()) {
        Ok(value) => Ok(Loaded::Found(value)),
        Err(reason) => {
            let aside = format!("{path}.set-aside-{}", time::now_ms());
            fs::rename(path, &aside).await?;
            Ok(Loaded::SetAside(format!("A saved file {reason}. It was kept as {aside}.")))
        }
    }
}

pub async fn save<T: Stored>(path: &str, value: &T) -> Result<()> {
    #[derive(Serialize)]
    struct Versioned<'a, T> {
        version: u32,
        #[serde(flatten)]
        value: &'a T,
    }
    pace::yield_if_due().await;
    let json = serde_json::to_string(&Versioned { version: T::VERSION, value })?;
    fs::write_private(path, json.as_str()).await.map_err(|error| error.context(format!("Could not save {path}")))
}

fn parse<T: Stored>(bytes: &[u8]) -> Result<T> {
    #[derive(Deserialize)]
    struct VersionField {
        version: u32,
    }
    let damaged = |error: serde_json::Error| Error::new(format!("is damaged ({error})"));
    let text = crate::util::text::decode(bytes).unwrap_or_default();
    if serde_json::from_str::<VersionField>(&text).map_err(damaged)?.version > T::VERSION {
        return Err(Error::new("is from a newer version of signoff"));
    }
    serde_json::from_str(&text).map_err(damaged)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[derive(Debug, PartialEq, Serialize, Deserialize)]
    struct Note {
        text: String,
    }
    impl Stored for Note {
        const VERSION: u32 = 2;
    }

    #[test]
    fn only_whole_files_of_a_known_version_are_read() {
        let reason = |json: &str| parse::<Note>(json.as_bytes()).unwrap_err().to_string();
        assert_eq!(parse(br#"{"version":1,"text":"a"}"#), Ok(Note { text: "a".into() }));
        assert!(reason(r#"{"version":3,"text":"a"}"#).contains("newer"));
        assert!(reason(r#"{"version":2,"te"#).contains("damaged"));
    }
}
