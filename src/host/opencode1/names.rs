//! Features use OpenCode 2's names for tools and permissions.

/// `(OpenCode 1's, ours)`
const RENAMED: [(&str, &str); 3] = [("bash", "shell"), ("task", "subagent"), ("apply_patch", "patch")];

pub fn ours(name: String) -> String {
    RENAMED.iter().find(|(theirs, _)| *theirs == name).map_or(name, |(_, ours)| (*ours).into())
}

pub fn theirs(name: &str) -> &str {
    RENAMED.iter().find(|(_, ours)| *ours == name).map_or(name, |(theirs, _)| theirs)
}
