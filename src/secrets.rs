//! Masks secrets in text that leaves the machine or is stored.
