//! Who may talk to a review.

pub const SECURITY_HEADERS: [(&str, &str); 5] = [
    (
        "content-security-policy",
        "default-src 'none'; script-src 'self' 'wasm-unsafe-eval'; style-src 'self'; img-src 'self' data:; \
         connect-src 'self'; worker-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'",
    ),
    // The address is the secret.
    ("referrer-policy", "no-referrer"),
    ("cache-control", "no-store"),
    ("x-content-type-options", "nosniff"),
    ("cross-origin-resource-policy", "same-origin"),
];

/// Why a request with these headers is refused, if it is. Any port will do, since a forwarded one
/// may have another number; another name could be a web site's, pointed at this machine.
pub fn refusal(host: Option<&str>, origin: Option<&str>) -> Option<&'static str> {
    let host = host.unwrap_or_default().to_lowercase();
    let name =
        host.rsplit_once(':').filter(|(_, port)| port.parse::<u16>().is_ok()).map_or(host.as_str(), |(name, _)| name);
    if !["127.0.0.1", "localhost", "[::1]"].contains(&name) {
        return Some("Open this review as 127.0.0.1 or localhost. From another machine, forward the port.");
    }
    origin
        .is_some_and(|origin| origin.to_lowercase() != format!("http://{host}"))
        .then_some("Requests from other sites are refused.")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_loopback_names_and_the_pages_own_origin_pass() {
        assert_eq!(refusal(Some("localhost:9"), Some("http://localhost:9")), None);
        assert_eq!(refusal(Some("[::1]"), None), None);
        assert!(refusal(None, None).is_some());
        assert!(refusal(Some("localhost.example.com:9"), None).is_some());
        assert!(refusal(Some("localhost:9"), Some("http://localhost:10")).is_some());
        assert!(refusal(Some("localhost:9"), Some("null")).is_some());
    }
}
