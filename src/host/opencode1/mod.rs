//! The adapter for OpenCode 1.
