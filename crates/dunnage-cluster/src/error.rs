use dunnage_syntax::{Code, Diagnostic, Node};

#[derive(Clone, Debug)]
pub enum Error {
    Unreachable { server: String, cause: String },
    Credentials(String),
    Unreadable { action: String },
    Refused(Box<Refusal>),
}

/// The server's answer to a request that it would not carry out. Its texts may quote what was sent.
#[derive(Clone, Debug)]
pub struct Refusal {
    pub code: u16,
    pub reason: String,
    pub message: String,
    pub causes: Vec<StatusCause>,
    /// The kind of thing that the refusal is about, as a plural, where the server says.
    pub about: String,
    /// What was asked, in RBAC's words.
    pub action: String,
}

/// One entry of a Status's `details.causes`.
#[derive(Clone, Debug)]
pub struct StatusCause {
    pub reason: String,
    pub field: String,
    pub message: String,
}

impl Error {
    pub fn refusal(&self) -> Option<&Refusal> {
        if let Error::Refused(refusal) = self {
            Some(refusal)
        } else {
            None
        }
    }

    pub fn has_code(&self, code: u16) -> bool {
        self.refusal().is_some_and(|refusal| refusal.code == code)
    }
}

impl Refusal {
    /// Reads a Status, or the plain text that a proxy or an unknown path gives.
    pub(crate) fn new(code: u16, status: Option<&Node>, text: &str, action: &str) -> Refusal {
        let status = status.unwrap_or(&Node::NULL);
        let field = |node: &Node, keys: &[&str]| node.str_at(keys).unwrap_or_default().to_owned();
        let cause = |node: &Node| StatusCause {
            reason: field(node, &["reason"]),
            field: field(node, &["field"]),
            message: field(node, &["message"]),
        };
        let plain = || {
            format!(
                "HTTP {code} {}",
                text[..text.floor_char_boundary(300)].trim()
            )
        };
        Refusal {
            code,
            reason: field(status, &["reason"]),
            message: status
                .str_at(&["message"])
                .map_or_else(plain, str::to_owned),
            causes: status
                .items_at(&["details", "causes"])
                .iter()
                .map(cause)
                .collect(),
            about: field(status, &["details", "kind"]),
            action: action.to_owned(),
        }
    }

    /// Whether RBAC said no, as against admission.
    pub fn lacks_permission(&self) -> bool {
        self.code == 403 && self.message.contains(" cannot ") && self.message.contains("User \"")
    }

    pub fn is_webhook_failure(&self) -> bool {
        self.message.contains("failed calling webhook")
    }
}

impl From<Error> for Diagnostic {
    fn from(error: Error) -> Diagnostic {
        match error {
            Error::Unreachable { server, cause } => Diagnostic::error(
                Code::Unreachable,
                format!("cannot reach the cluster at {server}: {cause}"),
            ),
            Error::Credentials(message) => Diagnostic::error(Code::Credentials, message),
            Error::Unreadable { action } => Diagnostic::error(
                Code::Server,
                format!("the reply to `{action}` is not what a Kubernetes API server sends"),
            ),
            Error::Refused(refusal) if refusal.lacks_permission() => Diagnostic::error(
                Code::Forbidden,
                format!("no permission: {}", refusal.message),
            ),
            Error::Refused(refusal) => Diagnostic::error(
                Code::Server,
                format!("cannot {}: {}", refusal.action, refusal.message),
            ),
        }
    }
}

impl From<Error> for Vec<Diagnostic> {
    fn from(error: Error) -> Self {
        vec![error.into()]
    }
}
