use dunnage_syntax::{Code, Span};

pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a template could not be parsed or run. Its message quotes no string value, since any may be
/// a password.
#[derive(Debug)]
pub struct Error(pub(crate) Box<Failure>);

#[derive(Debug)]
pub(crate) struct Failure {
    pub code: Code,
    pub message: String,
    pub help: Option<String>,
    /// The failing expression, then each call that led to it. Empty until the evaluator has seen
    /// the error.
    pub places: Vec<Span>,
    /// Where the values at fault came from.
    pub values: Vec<Span>,
    /// Whether Go's encoders fail in the same way, which `toJson` and `toYaml` pass over in
    /// silence.
    pub is_unwritable: bool,
}

impl Error {
    pub fn new(message: impl Into<String>) -> Error {
        Error::coded(Code::Template, message)
    }

    pub fn coded(code: Code, message: impl Into<String>) -> Error {
        let (message, places, values) = (message.into(), Vec::new(), Vec::new());
        Error(Box::new(Failure {
            code,
            message,
            help: None,
            places,
            values,
            is_unwritable: false,
        }))
    }

    pub(crate) fn unwritable(number: f64) -> Error {
        let mut error = Error::new(format!("JSON has no way to write {number}"));
        error.0.is_unwritable = true;
        error
    }

    pub(crate) fn limit(message: impl Into<String>) -> Error {
        Error::coded(Code::Limit, message)
    }

    /// Places the error, unless it has a place already.
    pub(crate) fn at(mut self, span: Span) -> Error {
        if self.0.places.is_empty() {
            self.0.places.push(span);
        }
        self
    }

    pub(crate) fn called_from(mut self, span: Span) -> Error {
        self.0.places.push(span);
        self
    }

    /// Names the origin of a value at fault.
    pub fn because_of(mut self, origin: Span) -> Error {
        self.0.values.push(origin);
        self
    }

    pub fn help(mut self, help: impl Into<String>) -> Error {
        self.0.help = Some(help.into());
        self
    }
}

/// Returns a template error with a formatted message.
macro_rules! fail {
    ($($message:tt)*) => {
        return Err($crate::Error::new(format!($($message)*)))
    };
}
pub(crate) use fail;
