//! The flags of `signoff status`, and what each requirement means.

use lexopt::prelude::*;

use crate::model::{SessionId, SessionStatus};
use crate::util::text::nearest;
use crate::{Error, Result};

const FLAGS: [&str; 5] = ["session", "all", "json", "require", "commit"];
const REQUIREMENTS: [(&str, Requirement); 3] =
    [("check", Requirement::Check), ("review", Requirement::Review), ("plan", Requirement::Plan)];

#[derive(Debug, Default, PartialEq, Eq)]
pub struct StatusArguments {
    pub sessions: SessionChoice,
    pub json: bool,
    pub required: Vec<Requirement>,
    pub commit: Option<String>,
}

#[derive(Debug, Default, PartialEq, Eq)]
pub enum SessionChoice {
    #[default]
    Here,
    One(SessionId),
    All,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Requirement {
    Check,
    Review,
    Plan,
}

/// `None` asks for help.
pub fn parse(words: Vec<String>) -> Result<Option<StatusArguments>> {
    let (mut arguments, mut parser) = (StatusArguments::default(), lexopt::Parser::from_args(words));
    while let Some(argument) = parser.next()? {
        match argument {
            Long("help") | Short('h') => return Ok(None),
            Long("session" | "all") if arguments.sessions != SessionChoice::Here => {
                return Err(Error::usage("Give --session once, or --all, but not both."));
            }
            Long("session") => arguments.sessions = SessionChoice::One(parser.value()?.string()?.into()),
            Long("all") => arguments.sessions = SessionChoice::All,
            Long("json") => arguments.json = true,
            Long("commit") => arguments.commit = Some(parser.value()?.string()?),
            Long("require") => {
                for name in parser.value()?.string()?.split(',') {
                    arguments.required.push(requirement(name.trim())?);
                }
            }
            Long(name) => {
                let closest = nearest(name, FLAGS).unwrap_or_default();
                return Err(Error::usage(format!("--{name} is not a flag here"))
                    .with_hint(format!("Did you mean --{closest}?")));
            }
            other => return Err(Error::from(other.unexpected()).with_hint("See `signoff status --help`.")),
        }
    }
    if arguments.sessions == SessionChoice::All && (!arguments.required.is_empty() || arguments.commit.is_some()) {
        return Err(Error::usage("--require and --commit are about one repository").with_hint("Leave --all out."));
    }
    Ok(Some(arguments))
}

fn requirement(name: &str) -> Result<Requirement> {
    let known = REQUIREMENTS.iter().find(|(known, _)| *known == name).map(|(_, requirement)| *requirement);
    known.ok_or_else(|| {
        Error::usage(format!("`{name}` is not a requirement")).with_hint("Give any of check, review and plan.")
    })
}

impl Requirement {
    /// The session whose verdict counts: the latest on this code. For a plan, the latest of the sessions that have one
    /// on this code, if any has, as an old session's plan says nothing of newer work.
    pub fn deciding(self, statuses: &[SessionStatus]) -> Option<&SessionStatus> {
        let check_ms = |status: &SessionStatus| {
            status.check.current().filter(|(_, freshness)| freshness.is_fresh()).map(|(verdict, _)| verdict.at_ms)
        };
        let review_ms = |status: &SessionStatus| {
            status.review.last.as_ref().filter(|_| status.review.is_fresh()).map(|(signoff, _)| signoff.at_ms)
        };
        let latest = |at_ms: &dyn Fn(&SessionStatus) -> Option<u64>| {
            statuses
                .iter()
                .filter_map(|status| Some((at_ms(status)?, status)))
                .max_by_key(|(at_ms, _)| *at_ms)
                .map(|(_, status)| status)
        };
        match self {
            Self::Check => latest(&check_ms),
            Self::Review => latest(&review_ms),
            Self::Plan => {
                let plan_ms = |status: &SessionStatus| {
                    check_ms(status).or(review_ms(status)).and(status.plan.last.as_ref()).map(|plan| plan.at_ms)
                };
                latest(&plan_ms).or(statuses.first())
            }
        }
    }

    pub fn is_met(self, status: &SessionStatus) -> bool {
        match self {
            Self::Check => status.check.is_met(),
            Self::Review => status.review.is_met(),
            Self::Plan => status.plan.is_met(),
        }
    }

    pub fn complaint(self, code: &str) -> String {
        match self {
            Self::Check => format!("the check has not passed on {code}. Run it with /signoff-check run."),
            Self::Review => {
                format!("no approval covers all of {code}. Review it with /signoff-review --diff-type session.")
            }
            Self::Plan => "no plan has been approved for this work.".into(),
        }
    }
}
