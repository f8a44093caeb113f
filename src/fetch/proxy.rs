//! Which proxy a URL goes through, by curl's conventions.
//!
//! ureq's own reading of the variables ignores the URL's scheme, passes over a proxy that it can't
//! use in silence, and knows no networks or subdomains in `no_proxy`.

use std::net::IpAddr;

use ipnet::IpNet;
use ureq::http::Uri;
use ureq::{Proxy, ProxyProtocol};

/// The error names a variable whose proxy can't be used. It never shows the value, which can hold
/// a password.
pub fn for_url(url: &Uri) -> Result<Option<Proxy>, String> {
    let host = url.host().unwrap_or_default();
    if variable("no_proxy").is_some_and(|(_, exempt)| is_exempt(host, &exempt)) {
        return Ok(None);
    }
    let own = format!("{}_proxy", url.scheme_str().unwrap_or_default());
    let Some((name, value)) = variable(&own).or_else(|| variable("all_proxy")) else {
        return Ok(None);
    };
    let fault = match Proxy::new(&value) {
        Ok(proxy) if matches!(proxy.protocol(), ProxyProtocol::Http | ProxyProtocol::Https) => {
            return Ok(Some(proxy));
        }
        Ok(_) => "names a socks proxy, which buildsift can't use",
        Err(_) => "is not the address of an http:// or https:// proxy",
    };
    Err(format!("{name} {fault}; name an HTTP proxy there, or add {host} to NO_PROXY to go direct"))
}

/// The name and value of a variable that is set. Lower case goes before upper case.
fn variable(name: &str) -> Option<(String, String)> {
    [name.to_lowercase(), name.to_uppercase()].into_iter().find_map(|name| {
        let value = crate::text::non_empty(&std::env::var_os(&name)?.to_string_lossy())?;
        Some((name, value))
    })
}

/// `list` holds `*`, domains, addresses and networks, with commas or spaces between them.
fn is_exempt(host: &str, list: &str) -> bool {
    let bare = |name: &str| name.trim_matches(['[', ']', '.']).to_lowercase();
    let host = bare(host);
    list.split([',', ' ', '\t']).filter(|entry| !entry.is_empty()).any(|entry| {
        let domain = bare(entry.trim_start_matches('*'));
        match (host.parse::<IpAddr>(), entry.parse::<IpNet>()) {
            _ if entry == "*" || host == domain => true,
            (Ok(address), Ok(network)) => network.contains(&address),
            (Ok(_), Err(_)) => false,
            (Err(_), _) => host.ends_with(&format!(".{domain}")),
        }
    })
}

#[cfg(test)]
mod tests {
    #[test]
    fn no_proxy_names_whole_domains_and_networks() {
        for (host, list, expected) in [
            ("lists.example.org", "a.test, Example.org", true),
            ("lists.example.org", "a.test .example.org.", true),
            ("example.org", ".example.org", true),
            ("badexample.org", "example.org", false),
            ("127.0.0.1", "0.0.1", false),
            ("127.0.0.1", "localhost , 127.0.0.0/8", true),
            ("[::1]", "::1", true),
            ("example.org", "*", true),
        ] {
            assert_eq!(super::is_exempt(host, list), expected, "{host} in {list}");
        }
    }
}
