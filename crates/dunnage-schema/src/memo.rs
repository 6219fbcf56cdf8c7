//! What is compiled from text, kept for the life of the process. CRDs repeat their patterns and
//! rules many times.

use std::sync::{Arc, LazyLock, Mutex, PoisonError};

use regex::Regex;
use rustc_hash::FxHashMap;

const MAX_ENTRIES: usize = 4096;

pub(crate) type Compiled<T> = Result<Arc<T>, String>;

pub(crate) struct Memo<T> {
    compile: fn(&str) -> Result<T, String>,
    known: LazyLock<Mutex<FxHashMap<String, Compiled<T>>>>,
}

pub(crate) static PATTERNS: Memo<Regex> = Memo::new(dunnage_syntax::regex::compile);

impl<T> Memo<T> {
    pub(crate) const fn new(compile: fn(&str) -> Result<T, String>) -> Memo<T> {
        Memo {
            compile,
            known: LazyLock::new(Mutex::default),
        }
    }

    pub(crate) fn get(&self, text: &str) -> Compiled<T> {
        let mut known = self.known.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(compiled) = known.get(text) {
            return compiled.clone();
        }
        if known.len() >= MAX_ENTRIES {
            known.clear();
        }
        known
            .entry(text.into())
            .or_insert((self.compile)(text).map(Arc::new))
            .clone()
    }
}
