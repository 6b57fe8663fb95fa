//! What a feature registers with the host. Plain data, so that start-up needs none of its logic.

use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, Default)]
pub struct Manifest {
    pub tools: Vec<ToolDefinition>,
    pub agents: Vec<AgentDefinition>,
    pub skills: Vec<SkillDefinition>,
}

#[derive(Debug, Clone)]
pub struct ToolDefinition {
    pub name: &'static str,
    pub description: &'static str,
    /// A JSON Schema, as text. The host checks the model's input against it.
    pub input_schema: &'static str,
    /// Plannotator has a tool of this name, and keeps it when it is active.
    pub yields_to_plannotator: bool,
}

#[derive(Debug, Clone, Serialize)]
pub struct AgentDefinition {
    pub id: &'static str,
    pub description: &'static str,
    pub system: &'static str,
    /// `primary`, `subagent` or `all`.
    pub mode: &'static str,
    pub hidden: bool,
    /// The user's configuration can overrule these.
    pub permissions: Vec<Rule>,
}

/// A skill that is loaded only on request.
#[derive(Debug, Clone)]
pub struct SkillDefinition {
    pub id: &'static str,
    pub description: &'static str,
    pub content: &'static str,
}

/// Of the rules that match, the last one wins. `*` matches anything.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Rule {
    pub action: String,
    pub resource: String,
    pub effect: Effect,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Effect {
    Allow,
    Ask,
    Deny,
}
