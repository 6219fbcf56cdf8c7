//! The functions of Go's templates, of Sprig and of Helm. Each file holds a table of them.

mod builtin;
mod case;
mod certificate;
mod crypto;
mod dict;
mod encoding;
mod helm;
mod json;
mod keys;
mod list;
mod math;
mod path;
mod random;
mod regex;
mod semver;
mod serial;
mod signature;
mod text;
pub(crate) mod time;
mod toml;
mod url;
mod yaml;

use std::sync::LazyLock;

use rustc_hash::FxHashMap;

pub use self::case::{lower, upper};
pub use self::path::clean_path;
pub use self::signature::{Args, Function, Param};
pub(crate) use self::signature::{Flow, Stops};
pub use self::yaml::to_yaml;
use crate::value::types::IntType;
use crate::{Data, Value};

static TABLES: [&[Function]; 19] = [
    builtin::FUNCTIONS,
    case::FUNCTIONS,
    certificate::FUNCTIONS,
    crypto::FUNCTIONS,
    dict::FUNCTIONS,
    encoding::FUNCTIONS,
    helm::FUNCTIONS,
    json::FUNCTIONS,
    list::FUNCTIONS,
    math::FUNCTIONS,
    path::FUNCTIONS,
    random::FUNCTIONS,
    regex::FUNCTIONS,
    semver::FUNCTIONS,
    text::FUNCTIONS,
    time::FUNCTIONS,
    toml::FUNCTIONS,
    url::FUNCTIONS,
    yaml::FUNCTIONS,
];

fn all() -> impl Iterator<Item = (&'static str, &'static Function)> {
    let functions = TABLES.iter().copied().flatten();
    functions.flat_map(|function| {
        function
            .aliases
            .iter()
            .chain([&function.name])
            .map(move |&name| (name, function))
    })
}

/// Every name that a template can call.
pub fn function_names() -> impl Iterator<Item = &'static str> {
    all().map(|(name, _)| name)
}

pub(crate) fn find(name: &[u8]) -> Option<&'static Function> {
    static BY_NAME: LazyLock<FxHashMap<&[u8], &Function>> = LazyLock::new(|| {
        all()
            .map(|(name, function)| (name.as_bytes(), function))
            .collect()
    });
    BY_NAME.get(name).copied()
}

/// What to tell someone who called a function that does not exist.
pub(crate) fn advice(name: &str) -> Option<String> {
    if matches!(name, "env" | "expandenv") {
        return Some("templates cannot read the environment; pass the value with `--set`".into());
    }
    // A long name may be further off than a slip, as `randAlphaNumeric` is.
    let nearest = dunnage_syntax::spelling::nearest_within(name.len() / 3, name, function_names())?;
    Some(format!("did you mean `{nearest}`?"))
}

#[inline]
pub(crate) fn methods_of(receiver: &Value) -> &'static [Function] {
    match &receiver.data {
        Data::Dict(dict) => dict.ty.methods,
        Data::List(list) => list.ty.methods,
        Data::Struct(object) => object.ty.methods,
        Data::Time(_) => time::TIME_METHODS,
        Data::Int(_, IntType::Duration) => time::DURATION_METHODS,
        Data::Int(_, IntType::Month | IntType::Weekday) => time::NAME_METHODS,
        _ => &[],
    }
}
