use std::error::Error as StdError;
use std::time::Duration;
use std::{fmt, io};

use rustls::CertificateError;

use crate::proxy::Proxy;

/// Why a request got no reply. Its text never holds a URL or a credential.
#[derive(Clone, Debug)]
pub struct Error {
    pub kind: ErrorKind,
    /// The host and port of the proxy that the request went through.
    proxy: Option<String>,
    message: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ErrorKind {
    /// No connection was made, so nothing was sent.
    Connect,
    /// No trusted authority vouches for the server's certificate.
    UnknownAuthority,
    /// The server answered in something other than TLS.
    NotTls,
    /// One side refused the other's certificate or settings.
    Tls,
    /// The server stayed silent for too long.
    Timeout,
    /// The connection broke after the request may have been sent.
    Broken,
    /// The reply is past the caller's limit.
    TooLarge,
}

impl Error {
    pub(crate) fn new(kind: ErrorKind, message: impl Into<String>) -> Error {
        Error {
            kind,
            proxy: None,
            message: message.into(),
        }
    }

    pub(crate) fn timeout(patience: Duration) -> Error {
        let message = format!("no answer in {:.0} s", patience.as_secs_f32());
        Error::new(ErrorKind::Timeout, message)
    }

    /// Describes an error by its innermost cause. It is of the given kind unless TLS is that cause.
    pub(crate) fn caused_by(kind: ErrorKind, error: &(dyn StdError + 'static)) -> Error {
        let causes = std::iter::successors(Some(error), |&error| {
            match error.downcast_ref::<io::Error>() {
                // The `source` of an I/O error skips the error that it wraps.
                Some(error) => error.get_ref().map(|inner| inner as &dyn StdError),
                None => error.source(),
            }
        });
        let root = causes.last().unwrap_or(error);
        match root.downcast_ref::<rustls::Error>() {
            Some(rustls::Error::InvalidCertificate(CertificateError::UnknownIssuer)) => Error::new(
                ErrorKind::UnknownAuthority,
                "its certificate is signed by an unknown authority",
            ),
            Some(rustls::Error::InvalidMessage(rustls::InvalidMessage::InvalidContentType)) => {
                Error::new(ErrorKind::NotTls, "the server does not speak TLS")
            }
            Some(error) => Error::new(ErrorKind::Tls, error.to_string()),
            None => Error::new(kind, root.to_string()),
        }
    }

    pub(crate) fn through(self, proxy: Option<&Proxy>) -> Error {
        Error {
            proxy: proxy.map(Proxy::to_string),
            ..self
        }
    }
}

impl ErrorKind {
    /// Whether the server was reached, and TLS then failed.
    pub fn is_tls(self) -> bool {
        matches!(
            self,
            ErrorKind::UnknownAuthority | ErrorKind::NotTls | ErrorKind::Tls
        )
    }
}

impl fmt::Display for Error {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str(&self.message)?;
        match &self.proxy {
            Some(proxy) => write!(out, " (through the proxy {proxy})"),
            None => Ok(()),
        }
    }
}

impl StdError for Error {}

impl From<http::Error> for Error {
    fn from(_: http::Error) -> Error {
        let message = "the URL or a credential cannot be put in a request";
        Error::new(ErrorKind::Connect, message)
    }
}
