//! Polite HTTP: an honest User-Agent, timeouts, and retries that back off and heed Retry-After.

use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant, SystemTime};

use serde::{Deserialize, Serialize};
use ureq::http::Response;
use ureq::tls::{RootCerts, TlsConfig};
use ureq::{Agent, Body};

use crate::mail::{Time, date};

const USER_AGENT: &str =
    concat!("buildsift/", env!("CARGO_PKG_VERSION"), " (mailing list archive reader)");
/// A server that asks for a longer pause is left alone until the next run.
const LONGEST_PAUSE: Duration = Duration::from_secs(300);

pub struct Client {
    agent: Agent,
    retries: u8,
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
    /// Worth another try.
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

impl Validators {
    pub fn of(response: &Response<Body>) -> Self {
        Validators {
            etag: header(response, "etag"),
            last_modified: header(response, "last-modified"),
        }
    }
}

impl Client {
    /// Takes its proxy from the environment, and trusts the system's certificates.
    pub fn new(timeout: Duration, retries: u8) -> Self {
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
            .max_idle_connections(0)
            .timeout_resolve(Some(timeout))
            .timeout_connect(Some(timeout))
            .timeout_per_read(Some(timeout))
            .timeout_per_write(Some(timeout));
        Client { agent: config.build().into(), retries, not_before: Mutex::new(Instant::now()) }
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
                    "the server asks to be left alone for {} seconds",
                    pause.as_secs()
                )));
            }
            std::thread::sleep(pause);
            match self
                .request(url, validators)
                .and_then(|response| response.map(&mut receive).transpose())
            {
                Err(Fault::Passing(_)) if attempt < self.retries => {
                    std::thread::sleep(Duration::from_secs(1 << attempt.min(6)));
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

    fn request(&self, url: &str, validators: &Validators) -> Result<Option<Response<Body>>, Fault> {
        let mut request = self.agent.get(url);
        for (name, value) in
            [("If-None-Match", &validators.etag), ("If-Modified-Since", &validators.last_modified)]
        {
            if let Some(value) = value {
                request = request.header(name, value);
            }
        }
        let response = request.call().map_err(|error| match error {
            ureq::Error::Io(_)
            | ureq::Error::Timeout(_)
            | ureq::Error::Protocol(_)
            | ureq::Error::ConnectionFailed => Fault::Passing(error.to_string()),
            _ => Fault::Final(error.to_string()),
        })?;
        let answer = format!("the server answered {}", response.status());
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
    seconds.or_else(|| (date::parse(&value)? - Time::from(SystemTime::now())).to_std().ok())
}
