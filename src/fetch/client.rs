//! Polite HTTP: an honest User-Agent, timeouts, and retries that back off and heed Retry-After.

use std::io::{self, Read};
use std::path::Path;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};
use ureq::http::{Response, Uri};
use ureq::tls::{RootCerts, TlsConfig};
use ureq::{Agent, Body};

use super::proxy;
use crate::files::{cause, name_of};
use crate::mail::date;
use crate::model::time;
use crate::text::{decode, regex};

const USER_AGENT: &str =
    concat!("buildsift/", env!("CARGO_PKG_VERSION"), " (reads CI mail and build history)");
/// A server that asks for a longer pause is left alone until the next run.
const LONGEST_PAUSE: Duration = Duration::from_secs(300);
/// How much of a page is searched for the signs of a bot check.
const BOT_CHECK_LIMIT: u64 = 1 << 20;

/// Makes a pause that no server asked for. Tests shorten these, since a mock needs no rest.
pub fn hold_back(pause: Duration) {
    let divisor = std::env::var("BUILDSIFT_TEST_HASTE").ok().and_then(|text| text.parse().ok());
    std::thread::sleep(pause.checked_div(divisor.unwrap_or(1)).unwrap_or(pause));
}

pub struct Client {
    agent: Agent,
    retries: u8,
    /// The media type to ask for.
    accept: &'static str,
    /// Retry-After holds for every connection.
    not_before: Mutex<Instant>,
}

/// What lets a server say that a file has not changed.
#[derive(Debug, Default, Clone, PartialEq, Serialize, Deserialize)]
pub struct Validators {
    pub etag: Option<String>,
    pub last_modified: Option<String>,
}

#[derive(Debug)]
pub enum Fault {
    NotFound,
    /// A temporary fault, which is worth another try.
    Passing(String),
    Final(String),
}

impl std::fmt::Display for Fault {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Fault::NotFound => formatter.write_str("the server answered 404 Not Found"),
            Fault::Passing(reason) | Fault::Final(reason) => formatter.write_str(reason),
        }
    }
}

impl Fault {
    pub fn unwritable(path: &Path, error: &io::Error) -> Self {
        Fault::Final(format!("can't write {}: {}", name_of(path), cause(error)))
    }

    pub fn broken_off(error: io::Error) -> Self {
        Fault::Passing(format!("the download broke off: {}", cause(&error)))
    }

    /// Returns a fault if the page is a bot check, which only a browser can pass.
    pub fn of_bot_check(page: impl Read) -> Option<Self> {
        let mut bytes = Vec::new();
        page.take(BOT_CHECK_LIMIT).read_to_end(&mut bytes).ok();
        let signs = regex!(concat!(
            r"(?i)anubis|captcha|turnstile|cf[-_]chl|challenge-platform|ddos-guard|just a moment|checking your browser",
            r"|not a (?:ro)?bot|(?:are|re) (?:a )?human|enable javascript|proof.of.work"
        ));
        signs.is_match(&decode(&bytes)).then(|| Fault::Final(
            "the server answered with a bot check, which only a browser can pass; download the files in a browser and give them to `mine`, or ask the site to admit the User-Agent buildsift".to_owned(),
        ))
    }
}

/// Whether the answer says where it ends, so that reading it fails if it is cut.
pub fn states_its_length(response: &Response<Body>) -> bool {
    response.body().content_length().is_some()
        || header(response, "transfer-encoding")
            .is_some_and(|coding| coding.to_lowercase().contains("chunked"))
}

impl Validators {
    pub fn of(response: &Response<Body>) -> Self {
        Validators {
            etag: header(response, "etag"),
            last_modified: header(response, "last-modified"),
        }
    }
}

impl Client {
    /// Trusts the system's certificates.
    pub fn new(timeout: Duration, retries: u8, accept: &'static str, keeps_alive: bool) -> Self {
        #[expect(
            deprecated,
            reason = "ring lacks post-quantum key exchange, but builds in seconds; the archives are public"
        )]
        let tls = TlsConfig::builder()
            .root_certs(RootCerts::PlatformVerifier)
            .unversioned_rustls_crypto_provider(Arc::new(rustls::crypto::ring::default_provider()))
            .build();
        let config = Agent::config_builder()
            .user_agent(USER_AGENT)
            .accept_encoding("identity")
            .http_status_as_error(false)
            .tls_config(tls)
            .max_idle_connections(usize::from(keeps_alive))
            .timeout_resolve(Some(timeout))
            .timeout_connect(Some(timeout))
            .timeout_per_read(Some(timeout))
            .timeout_per_write(Some(timeout));
        Client {
            agent: config.build().into(),
            retries,
            accept,
            not_before: Mutex::new(Instant::now()),
        }
    }

    /// Passes a 200 response to `receive`, and gives `None` for a 304.
    pub fn get<T>(
        &self,
        url: &str,
        validators: &Validators,
        mut receive: impl FnMut(Response<Body>) -> Result<T, Fault>,
    ) -> Result<Option<T>, Fault> {
        let mut attempt = 0;
        loop {
            let pause = self.pause();
            if pause > LONGEST_PAUSE {
                return Err(Fault::Final(format!(
                    "the server asks for a pause of {} seconds; try again later",
                    pause.as_secs()
                )));
            }
            std::thread::sleep(pause);
            match self
                .send(url, validators)
                .and_then(|response| self.accept(response, validators))
                .and_then(|response| response.map(&mut receive).transpose())
            {
                Err(Fault::Passing(_)) if attempt < self.retries => {
                    hold_back(Duration::from_secs(1 << attempt.min(6)));
                    attempt += 1;
                }
                result => return result,
            }
        }
    }

    fn pause(&self) -> Duration {
        self.not_before
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .saturating_duration_since(Instant::now())
    }

    fn send(&self, url: &str, validators: &Validators) -> Result<Response<Body>, Fault> {
        let url: Uri =
            url.parse().map_err(|error| Fault::Final(format!("bad address: {error}")))?;
        let proxy = proxy::for_url(&url).map_err(Fault::Final)?;
        let mut request =
            self.agent.get(url).config().proxy(proxy).build().header("Accept", self.accept);
        for (name, value) in
            [("If-None-Match", &validators.etag), ("If-Modified-Since", &validators.last_modified)]
        {
            if let Some(value) = value {
                request = request.header(name, value);
            }
        }
        request.call().map_err(|error| match error {
            ureq::Error::Io(_)
            | ureq::Error::Timeout(_)
            | ureq::Error::Protocol(_)
            | ureq::Error::ConnectionFailed => Fault::Passing(error.to_string()),
            _ => Fault::Final(error.to_string()),
        })
    }

    fn accept(
        &self,
        mut response: Response<Body>,
        validators: &Validators,
    ) -> Result<Option<Response<Body>>, Fault> {
        let answer = format!("the server answered {}", response.status());
        if matches!(response.status().as_u16(), 401 | 403 | 429 | 503)
            && let Some(fault) = Fault::of_bot_check(response.body_mut().as_reader())
        {
            return Err(fault);
        }
        match response.status().as_u16() {
            200 => Ok(Some(response)),
            304 if *validators != Validators::default() => Ok(None),
            404 | 410 => Err(Fault::NotFound),
            408 | 429 | 500..=599 => {
                let mut not_before = self.not_before.lock().unwrap_or_else(PoisonError::into_inner);
                *not_before =
                    (*not_before).max(Instant::now() + retry_after(&response).unwrap_or_default());
                Err(Fault::Passing(answer))
            }
            _ => Err(Fault::Final(answer)),
        }
    }
}

fn header(response: &Response<Body>, name: &str) -> Option<String> {
    response.headers().get(name)?.to_str().ok().map(str::to_owned)
}

/// In seconds, or as a date.
fn retry_after(response: &Response<Body>) -> Option<Duration> {
    let value = header(response, "retry-after")?;
    let seconds =
        value.trim().parse::<u32>().ok().map(|seconds| Duration::from_secs(seconds.into()));
    seconds.or_else(|| (date::parse(&value)? - time::now()).to_std().ok())
}
