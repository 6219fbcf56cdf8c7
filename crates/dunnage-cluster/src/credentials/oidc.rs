//! The `oidc` auth provider.
//!
//! Many identity providers take a refresh token only once. So the new tokens are written back to
//! the kubeconfig, as kubectl writes them, and runs that share the file take turns.

use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use bytes::Bytes;
use dunnage_http::{Client, Login, Proxies, Settings, Tls, Trust, block_on};
use http::header::{ACCEPT, AUTHORIZATION, CONTENT_TYPE, LOCATION};
use http::{Request, Response, Uri};
use jiff::Timestamp;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::Value;

use super::credential::Credential;
use crate::kubeconfig::{AuthProvider, LockedUser, Pem};

const ID_TOKEN: &str = "id-token";
const REFRESH_TOKEN: &str = "refresh-token";
/// A token is replaced this many seconds before it expires, so that it does not expire on its way.
const EXPIRY_MARGIN: f64 = 10.0;
const PATIENCE: Duration = Duration::from_secs(30);
const MAX_REPLY_BYTES: usize = 1 << 20;
const MAX_REDIRECTS: usize = 10;
const RESERVED: &AsciiSet = &NON_ALPHANUMERIC
    .remove(b'-')
    .remove(b'_')
    .remove(b'.')
    .remove(b'~');

pub(super) struct Oidc {
    provider: AuthProvider,
    tokens: Mutex<Tokens>,
}

struct Tokens {
    id: Option<String>,
    refresh: Option<String>,
}

impl Oidc {
    pub(super) fn new(provider: &AuthProvider) -> Result<Oidc, String> {
        if provider.name != "oidc" {
            return Err(format!(
                "the auth provider {:?} is not supported, here or in kubectl: use its credential plugin, such as gke-gcloud-auth-plugin or kubelogin",
                provider.name
            ));
        }
        Ok(Oidc {
            provider: provider.clone(),
            tokens: Mutex::new(Tokens {
                id: provider.config.get(ID_TOKEN).cloned(),
                refresh: provider.config.get(REFRESH_TOKEN).cloned(),
            }),
        })
    }

    pub(super) fn credential(&self) -> Result<Credential, String> {
        let mut tokens = self.tokens.lock().unwrap_or_else(PoisonError::into_inner);
        if !tokens.are_current() {
            self.renew(&mut tokens).map_err(|cause| {
                format!(
                    "cannot refresh the OIDC token of user {:?}: {cause}",
                    self.provider.user
                )
            })?;
        }
        Ok(Credential {
            expires: tokens.expiry(),
            ..Credential::bearer(tokens.id.as_deref().unwrap_or_default())?
        })
    }

    fn renew(&self, tokens: &mut Tokens) -> Result<(), String> {
        let Some(path) = &self.provider.file else {
            return self.refresh(tokens);
        };
        let unwritable = |error| format!("cannot store new tokens in {}: {error}", path.display());
        // The refresh token is spent only once it is clear that its successor can be stored.
        let mut user = LockedUser::open(path, &self.provider.user).map_err(unwritable)?;
        *tokens = Tokens {
            id: user.setting(ID_TOKEN),
            refresh: user.setting(REFRESH_TOKEN),
        };
        if tokens.are_current() {
            return Ok(());
        }
        let outcome = self.refresh(tokens);
        let settings = [(ID_TOKEN, &tokens.id), (REFRESH_TOKEN, &tokens.refresh)];
        let changed: Vec<_> = (settings.into_iter())
            .filter(|(key, token)| user.setting(key) != **token)
            .filter_map(|(key, token)| Some((key, token.as_deref()?)))
            .collect();
        if !changed.is_empty() {
            user.store(&changed).map_err(unwritable)?;
        }
        outcome
    }

    /// A new refresh token is kept even if the reply is otherwise of no use.
    fn refresh(&self, tokens: &mut Tokens) -> Result<(), String> {
        let refresh_token = tokens
            .refresh
            .as_ref()
            .ok_or("it has no `refresh-token`; log in again")?;
        let client = self.client()?;
        let endpoint = token_endpoint(&client, self.required("idp-issuer-url")?)?;
        let login = Login {
            username: escaped(self.required("client-id")?),
            password: escaped(self.setting("client-secret").unwrap_or_default()),
        };
        let post =
            || Request::post(&endpoint).header(CONTENT_TYPE, "application/x-www-form-urlencoded");
        let mut form = format!(
            "grant_type=refresh_token&refresh_token={}",
            escaped(refresh_token)
        );
        // Some providers want the client named in a header and others in the form. Go tries them in
        // this order.
        let signed = post().header(AUTHORIZATION, login.basic());
        let mut reply = send(&client, signed, form.clone())?;
        if !reply.status().is_success() {
            form += &format!("&client_id={}", login.username);
            if !login.password.is_empty() {
                form += &format!("&client_secret={}", login.password);
            }
            reply = send(&client, post(), form)?;
        }
        let field = |key: &str| reply.body()[key].as_str().filter(|text| !text.is_empty());
        if !reply.status().is_success() {
            let code = field("error").map(|code| format!(" ({code})"));
            return Err(format!(
                "the identity provider says {}{}; log in again",
                reply.status(),
                code.unwrap_or_default()
            ));
        }
        if let Some(refresh) = field("refresh_token") {
            tokens.refresh = Some(refresh.to_owned());
        }
        let id = field("id_token").ok_or("the identity provider gave no ID token")?;
        tokens.id = Some(id.to_owned());
        Ok(())
    }

    fn client(&self) -> Result<Client, String> {
        let data = self.setting("idp-certificate-authority-data");
        let authority = match (data, self.setting("idp-certificate-authority")) {
            (Some(data), _) => Some(
                Pem::from_base64(data).ok_or("`idp-certificate-authority-data` is not base64")?,
            ),
            (None, path) => path.map(|path| Pem::File(self.locate(Path::new(path)))),
        };
        let trust = match authority {
            Some(authority) => Trust::from_pem(&authority.read()?)
                .ok_or("`idp-certificate-authority` holds no certificate in PEM form")?,
            None => Trust::System,
        };
        let settings = Settings {
            tls: Tls {
                trust,
                ..Tls::default()
            },
            proxies: Proxies::Environment,
            connect_timeout: PATIENCE,
            logs_query: false,
        };
        Client::new(&settings).map_err(|error| error.to_string())
    }

    /// kubectl takes this one path from the working directory, and all others from the
    /// kubeconfig's.
    fn locate(&self, path: &Path) -> PathBuf {
        match self.provider.file.as_deref().and_then(Path::parent) {
            Some(folder) if !path.exists() => folder.join(path),
            _ => path.to_owned(),
        }
    }

    fn setting(&self, key: &str) -> Option<&str> {
        self.provider.config.get(key).map(String::as_str)
    }

    fn required(&self, key: &str) -> Result<&str, String> {
        self.setting(key)
            .ok_or_else(|| format!("it has no `{key}`"))
    }
}

impl Tokens {
    fn are_current(&self) -> bool {
        self.expiry()
            .is_some_and(|expiry| expiry > Timestamp::now())
    }

    fn expiry(&self) -> Option<Timestamp> {
        let claims = self.id.as_ref()?.split('.').nth(1)?.trim_end_matches('=');
        let claims: Value =
            serde_json::from_slice(&BASE64_URL_SAFE_NO_PAD.decode(claims).ok()?).ok()?;
        let stated = &claims["exp"];
        let seconds = stated.as_f64().or_else(|| stated.as_str()?.parse().ok())?;
        let latest = Timestamp::MAX.as_second();
        Timestamp::from_second(((seconds - EXPIRY_MARGIN) as i64).min(latest)).ok()
    }
}

fn token_endpoint(client: &Client, issuer: &str) -> Result<String, String> {
    let mut url = format!(
        "{}/.well-known/openid-configuration",
        issuer.trim_end_matches('/')
    );
    for _ in 0..=MAX_REDIRECTS {
        let reply = send(client, Request::get(&url), String::new())?;
        let location = reply
            .headers()
            .get(LOCATION)
            .and_then(|value| value.to_str().ok());
        let Some(location) = location.filter(|_| reply.status().is_redirection()) else {
            let endpoint = reply.body()["token_endpoint"].as_str().map(str::to_owned);
            let status = reply.status();
            return endpoint.ok_or(format!(
                "the identity provider names no token endpoint ({status})"
            ));
        };
        url = match url.parse::<Uri>().map(Uri::into_parts) {
            Ok(http::uri::Parts {
                scheme: Some(scheme),
                authority: Some(host),
                ..
            }) if location.starts_with('/') => {
                format!("{scheme}://{host}{location}")
            }
            _ => location.to_owned(),
        };
    }
    Err("the identity provider redirects without end".into())
}

/// A body that is not JSON is read as null.
fn send(
    client: &Client,
    request: http::request::Builder,
    body: String,
) -> Result<Response<Value>, String> {
    let request = request
        .header(ACCEPT, "application/json")
        .body(Bytes::from(body));
    let client = client.clone();
    block_on(async move {
        let (head, body) = client.send(request?, PATIENCE).await?.into_parts();
        let body = serde_json::from_slice(&body.read(MAX_REPLY_BYTES).await?);
        Ok(Response::from_parts(head, body.unwrap_or_default()))
    })
    .map_err(|error| format!("cannot reach the identity provider: {error}"))
}

fn escaped(text: &str) -> String {
    utf8_percent_encode(text, RESERVED).to_string()
}
