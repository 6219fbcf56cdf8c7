//! Requests to one repository of a registry, which log in when the registry asks.

use http::StatusCode;
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};

use super::credentials::{self, Login};
use super::reference::Reference;
use crate::address::Address;
use crate::document::{self, text};
use crate::error::{Result, failure};
use crate::http::{Client, Limit, Reply, Request};
use crate::query::Access;
use crate::settings::Settings;

pub(super) const REPLY_SIZE: Limit = Limit {
    name: "registry reply size",
    bytes: 8 << 20,
};

pub(super) struct Session<'a> {
    settings: &'a Settings,
    reference: &'a Reference,
    access: &'a Access,
    client: Client,
    /// `/v2/<repository>/`
    root: Address,
    authorization: Option<String>,
}

impl<'a> Session<'a> {
    pub fn new(
        settings: &'a Settings,
        reference: &'a Reference,
        access: &'a Access,
    ) -> Result<Self> {
        let scheme = if access.plain_http { "http" } else { "https" };
        let host = if reference.is_on_docker_hub() {
            "registry-1.docker.io"
        } else {
            &reference.registry
        };
        let root = Address::parse(&format!("{scheme}://{host}/v2/{}/", reference.repository))?;
        Ok(Session {
            settings,
            reference,
            access,
            client: Client::new(&access.tls)?,
            root,
            authorization: None,
        })
    }

    pub fn address(&self, path: &str) -> Result<Address> {
        Address::parse(&format!("{}{path}", self.root.as_str()))
    }

    pub fn get(&mut self, address: &Address, accept: &str) -> Result<Reply> {
        let reply = self.send(address, accept)?;
        // A host that the registry redirects to has no claim on the registry's credentials.
        if !is_denial(&reply) || !self.root.may_share_with(&reply.answered_by) {
            return Ok(reply);
        }
        // A public chart needs no login, so a broken credential helper matters only once the
        // registry refuses.
        let login = match &self.access.credentials {
            Some(credentials) => Ok(Some(Login::Password(credentials.clone()))),
            None => credentials::stored(self.settings, self.reference),
        };
        let challenge = reply.header("www-authenticate").unwrap_or_default();
        self.authorization =
            self.answer(challenge, login.as_ref().ok().and_then(Option::as_ref))?;
        let reply = if self.authorization.is_some() {
            self.send(address, accept)?
        } else {
            reply
        };
        if !is_denial(&reply) {
            return Ok(reply);
        }
        let error = failure(format!(
            "the registry denies access to {}: it says {}",
            self.reference,
            reply.status()
        ));
        Err(error.help(match login {
            Ok(Some(_)) => {
                "check the chart's name, and that the credentials are current and may pull it"
                    .into()
            }
            Ok(None) => {
                format!(
                    "check the chart's name, or log in with `helm registry login {}`",
                    self.reference.registry
                )
            }
            Err(problem) => problem.message.clone(),
        }))
    }

    fn send(&self, address: &Address, accept: &str) -> Result<Reply> {
        let authorization = self
            .authorization
            .clone()
            .filter(|_| self.root.may_share_with(address));
        self.client.get(
            &Request::to(address)
                .signed(authorization)
                .header("accept", accept),
        )
    }

    /// The `Authorization` that meets a challenge, if one can be had.
    fn answer(&self, challenge: &str, login: Option<&Login>) -> Result<Option<String>> {
        let (scheme, parameters) = challenge.trim().split_once(' ').unwrap_or((challenge, ""));
        Ok(match (scheme.to_ascii_lowercase().as_str(), login) {
            ("basic", Some(Login::Password(credentials))) => Some(credentials.basic()),
            ("bearer", Some(Login::AccessToken(token))) => Some(format!("Bearer {token}")),
            ("bearer", _) => self
                .token(parameters, login)?
                .map(|token| format!("Bearer {token}")),
            _ => None,
        })
    }

    fn token(&self, parameters: &str, login: Option<&Login>) -> Result<Option<String>> {
        let realm = Address::parse(parameter(parameters, "realm").unwrap_or_default())?;
        if login.is_some() && self.root.is_secure() && !realm.is_secure() {
            return Err(failure(format!(
                "{} asks for its credentials to go to {realm}, without TLS",
                self.reference
            )));
        }
        let scope = format!("repository:{}:pull", self.reference.repository);
        let mut fields = vec![("scope", parameter(parameters, "scope").unwrap_or(&scope))];
        fields.extend(parameter(parameters, "service").map(|service| ("service", service)));
        let reply = if let Some(Login::RefreshToken(token)) = login {
            fields.extend([
                ("grant_type", "refresh_token"),
                ("refresh_token", token),
                ("client_id", "dunnage"),
            ]);
            self.client.post_form(&realm, &form(&fields))?
        } else {
            let joint = if realm.as_str().contains('?') {
                '&'
            } else {
                '?'
            };
            let address = Address::parse(&format!("{}{joint}{}", realm.as_str(), form(&fields)))?;
            let basic = if let Some(Login::Password(credentials)) = login {
                Some(credentials.basic())
            } else {
                None
            };
            self.client.get(&Request::to(&address).signed(basic))?
        };
        if is_denial(&reply) {
            return Ok(None);
        }
        let granted = document::parse(&reply.success()?.bytes(REPLY_SIZE)?, &realm)?;
        let token = text(&granted, "token").or_else(|| text(&granted, "access_token"));
        token
            .map(Some)
            .ok_or_else(|| failure(format!("{realm} gave no token for {}", self.reference)))
    }
}

fn is_denial(reply: &Reply) -> bool {
    matches!(
        reply.status(),
        StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN
    )
}

fn form(fields: &[(&str, &str)]) -> String {
    let pairs = fields
        .iter()
        .map(|(name, value)| format!("{name}={}", utf8_percent_encode(value, NON_ALPHANUMERIC)));
    pairs.collect::<Vec<_>>().join("&")
}

/// One value of `realm="https://…",service=x,scope="repository:a:pull,push"`.
fn parameter<'a>(mut rest: &'a str, wanted: &str) -> Option<&'a str> {
    loop {
        let (name, value) = rest.split_once('=')?;
        let (value, after) = match value.trim_start().strip_prefix('"') {
            Some(quoted) => quoted.split_once('"')?,
            None => value.split_once(',').unwrap_or((value, "")),
        };
        if name.trim_matches([' ', ',']).eq_ignore_ascii_case(wanted) {
            return Some(value.trim());
        }
        rest = after;
    }
}
