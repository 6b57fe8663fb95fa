//! What a review looks for: the aspects that a user names, and the lenses that they stand for.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use crate::{Error, Result};

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Lens {
    Correctness,
    Regression,
    Tests,
    Documentation,
    Security,
    Performance,
    Quality,
    Errors,
    Comments,
    Types,
    Simplify,
}

/// Each lens with its name and the question that it asks, in the enum's order.
#[rustfmt::skip]
const LENSES: [(Lens, &str, &str); 11] = [
    (Lens::Correctness, "correctness", "Does the new code do what it is meant to, for every input that can reach it?"),
    (Lens::Regression, "regression", "Does a caller, a stored format or a behaviour that worked before now break?"),
    (Lens::Tests, "tests", "Is changed behaviour left untested, or is there a test that cannot fail?"),
    (Lens::Documentation, "documentation", "Do documents or examples now say something untrue, or omit a needed step?"),
    (Lens::Security, "security", "Can untrusted input or a missing check give access, leak data or run code?"),
    (Lens::Performance, "performance", "Does time, memory or I/O now grow badly at sizes that will really occur?"),
    (Lens::Quality, "quality", "Does the change break the repository's rules, or set a trap for the next change?"),
    (Lens::Errors, "errors", "Is a failure swallowed, misreported, or left with half of its work done?"),
    (Lens::Comments, "comments", "Does a comment in the code disagree with the code?"),
    (Lens::Types, "types", "Do the types admit a state that the code cannot handle?"),
    (Lens::Simplify, "simplify", "Could clearly less code do exactly the same?"),
];

/// What an unscoped review always covers.
const BASELINE: [Lens; 4] = [Lens::Correctness, Lens::Regression, Lens::Tests, Lens::Documentation];

const ASPECTS: [(&str, &[Lens]); 12] = [
    ("security", &[Lens::Security]),
    ("performance", &[Lens::Performance]),
    ("tests", &[Lens::Tests]),
    ("coverage", &[Lens::Tests]),
    ("docs", &[Lens::Documentation]),
    ("documentation", &[Lens::Documentation]),
    ("code", &[Lens::Correctness, Lens::Regression]),
    ("quality", &[Lens::Quality]),
    ("errors", &[Lens::Errors]),
    ("comments", &[Lens::Comments]),
    ("types", &[Lens::Types]),
    ("simplify", &[Lens::Simplify]),
];

impl Lens {
    pub fn name(self) -> &'static str {
        LENSES[self as usize].1
    }

    pub fn question(self) -> &'static str {
        LENSES[self as usize].2
    }
}

/// `a, b, c`
pub fn names(lenses: impl IntoIterator<Item = Lens>) -> String {
    lenses.into_iter().map(Lens::name).collect::<Vec<_>>().join(", ")
}

/// The lenses that a review is limited to. None means no limit.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Scope(BTreeSet<Lens>);

impl Scope {
    pub fn of<'a>(aspects: impl IntoIterator<Item = &'a str>) -> Result<Self> {
        let (mut lenses, mut is_all) = (BTreeSet::new(), false);
        for word in aspects {
            match ASPECTS.iter().find(|(aspect, _)| aspect.eq_ignore_ascii_case(word)) {
                Some((_, named)) => lenses.extend(*named),
                None if word.eq_ignore_ascii_case("all") => is_all = true,
                None => {
                    let (word, known) =
                        (crate::util::text::shorten(word, 80), ASPECTS.map(|(aspect, _)| aspect).join(", "));
                    return Err(Error::usage(format!(
                        "`{word}` is neither a pull request nor an aspect. The aspects are: all, {known}."
                    )));
                }
            }
        }
        Ok(if is_all { Self::default() } else { Self(lenses) })
    }

    pub fn is_limited(&self) -> bool {
        !self.0.is_empty()
    }

    pub fn allows(&self, lens: Lens) -> bool {
        !self.is_limited() || self.0.contains(&lens)
    }

    pub fn allowed(&self) -> Vec<Lens> {
        LENSES.iter().map(|(lens, ..)| *lens).filter(|&lens| self.allows(lens)).collect()
    }

    /// The lenses that some task must cover.
    pub fn required(&self) -> Vec<Lens> {
        if self.is_limited() { self.allowed() } else { BASELINE.into() }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn aspects_limit_and_all_lifts_the_limit() {
        assert_eq!(Scope::of(["Docs", "coverage"]).unwrap().allowed(), [Lens::Tests, Lens::Documentation]);
        assert_eq!(Scope::of(["security", "all"]).unwrap().required(), BASELINE);
    }

    #[test]
    fn an_unknown_aspect_lists_the_known_ones() {
        let message = Scope::of(["all", "speed"]).unwrap_err().to_string();
        assert!(message.contains("`speed`") && ASPECTS.iter().all(|(aspect, _)| message.contains(aspect)), "{message}");
    }

    #[test]
    fn the_table_and_the_schemas_name_each_lens_as_it_is_read() {
        for (lens, name, _) in LENSES {
            assert_eq!((lens.name(), serde_json::json!(lens)), (name, name.into()));
            for schema in [include_str!("agents/schemas/plan.json"), include_str!("agents/schemas/findings.json")] {
                assert!(schema.contains(&format!("\"{name}\"")), "{name}");
            }
        }
    }
}
