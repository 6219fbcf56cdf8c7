//! Keeps secret text out of diffs, and out of text that others wrote.

use std::collections::{BTreeSet, HashSet};

use dunnage_manifest::Object;
use dunnage_syntax::walk::map_children;
use dunnage_syntax::{Diagnostic, FieldPath, Key, Node, Step, json};

use super::pattern::{Pattern, values_of};

pub const MASK: &str = "(sensitive)";

#[derive(Clone, Default)]
pub struct Redactor {
    patterns: BTreeSet<Pattern>,
}

impl Redactor {
    /// Hides these texts. A short one is hidden only between quotes, since it may be an ordinary
    /// word.
    pub fn of<T: AsRef<str>>(secrets: impl IntoIterator<Item = T>) -> Redactor {
        let mut patterns = BTreeSet::new();
        for secret in secrets {
            let (plain, quoted) = (secret.as_ref(), format!("{:?}", secret.as_ref()));
            if !Pattern::new(plain).is_short() {
                patterns.extend([plain, &quoted[1..quoted.len() - 1]].map(Pattern::new));
            } else if !plain.is_empty() {
                patterns.insert(Pattern::new(&quoted));
            }
        }
        Redactor { patterns }
    }

    /// Like [`Redactor::of`], for prose. A short text is hidden wherever it is a whole word.
    pub fn of_words<T: AsRef<str>>(secrets: &[T]) -> Redactor {
        let words = secrets.iter().map(|secret| Pattern::new(secret.as_ref()));
        Redactor::of(secrets).and(Redactor::of_patterns(words.collect()))
    }

    /// Hides text that a record has kept.
    pub(crate) fn of_patterns(patterns: BTreeSet<Pattern>) -> Redactor {
        Redactor { patterns }
    }

    /// Also hides what another does.
    pub(crate) fn and(mut self, other: Redactor) -> Redactor {
        self.patterns.extend(other.patterns);
        self
    }

    /// Also hides the values of the Secrets among a release's objects. A short value is no secret
    /// outside its Secret, and nor is one that is an object's name or namespace.
    pub(crate) fn with_secrets<'a>(
        mut self,
        objects: impl Iterator<Item = &'a Object> + Clone,
    ) -> Redactor {
        let public: HashSet<&str> = objects
            .clone()
            .flat_map(|object| [object.name(), object.namespace()])
            .collect();
        for (value, forms) in objects
            .flat_map(values_of)
            .filter(|(value, _)| !public.contains(&*value.start))
        {
            self.patterns.extend(
                forms
                    .into_iter()
                    .chain([value])
                    .filter(|form| !form.is_short()),
            );
        }
        self
    }

    /// Also hides each value of one Secret, however short, for text about that Secret.
    pub(crate) fn about(&self, object: &Object) -> Redactor {
        let mut redactor = self.clone();
        for (value, forms) in values_of(object) {
            redactor.patterns.extend(forms.into_iter().chain([value]));
        }
        redactor
    }

    pub fn text(&self, text: &str) -> String {
        let mut found: Vec<_> = self
            .patterns
            .iter()
            .flat_map(|pattern| pattern.find_in(text))
            .collect();
        found.sort_unstable_by_key(|range| range.start);
        let (mut shown, mut copied) = (String::new(), None);
        for range in found {
            // Secrets that overlap or touch get one mask.
            if copied.is_none_or(|end| end < range.start) {
                shown += &text[copied.unwrap_or(0)..range.start];
                shown += MASK;
            }
            copied = copied.max(Some(range.end));
        }
        shown + &text[copied.unwrap_or(0)..]
    }

    pub fn diagnostic(&self, diagnostic: &mut Diagnostic) {
        diagnostic.message = self.text(&diagnostic.message);
        diagnostic.help = diagnostic.help.as_deref().map(|help| self.text(help));
    }

    /// Hides the secrets on both sides of a change. Where the new text has one, the old text has
    /// its predecessor, whether or not that is known.
    pub(crate) fn change(&self, before: Option<&mut Node>, mut after: Option<&mut Node>) {
        if let Some(after) = &mut after {
            self.node(after);
        }
        let Some(before) = before else { return };
        self.node(before);
        if let Some(new) = after
            .as_deref()
            .and_then(Node::as_str)
            .filter(|new| new.contains(MASK))
        {
            *before = before
                .as_str()
                .map_or(MASK.into(), |old| masked_like(old, new))
                .into();
        }
    }

    /// Gives an object as it may be shown. A Secret keeps its keys.
    pub(crate) fn object(&self, object: &Object) -> Node {
        let mut root = match object.is_secret() {
            true => without_secret_fields(&object.root, &FieldPath::default()),
            false => object.root.clone(),
        };
        self.node(&mut root);
        root
    }

    /// Gives a tree with the secrets in its keys and values hidden.
    pub fn tree(&self, tree: &Node) -> Node {
        let mut shown = tree.clone();
        self.node(&mut shown);
        shown
    }

    fn node(&self, node: &mut Node) {
        if let Some(items) = node.as_list_mut() {
            items.iter_mut().for_each(|item| self.node(item));
        } else if let Some(map) = node.as_map_mut() {
            map.iter_mut().for_each(|(_, value)| self.node(value));
            let shown = |key: &Key| Key::new(self.text(&key.name), key.span);
            if map
                .entries()
                .iter()
                .any(|(key, _)| shown(key).name != key.name)
            {
                let entries = map.entries().iter();
                *map = entries
                    .map(|(key, value)| (shown(key), value.clone()))
                    .collect();
            }
        } else {
            let text = json::unquoted(node);
            let shown = self.text(&text);
            if shown != text {
                *node = shown.into();
            }
        }
    }
}

/// Whether this field of a Secret is hidden. Tools copy a Secret's values into its annotations, so
/// those are hidden too.
pub(crate) fn is_secret_field(path: &[Step]) -> bool {
    let starts_with = |keys: &[&str]| path.starts_with(&FieldPath::of(keys).0);
    let public = ["apiVersion", "kind", "metadata", "type", "immutable"];
    starts_with(&["metadata", "annotations"]) || !public.iter().any(|key| starts_with(&[key]))
}

fn without_secret_fields(node: &Node, path: &FieldPath) -> Node {
    match node.as_map() {
        Some(_) => map_children(node, |step, child| {
            without_secret_fields(child, &path.with(step))
        }),
        None if is_secret_field(&path.0) && !node.is_null() => MASK.into(),
        None => node.clone(),
    }
}

/// Masks each changed line of `old` in the place where a line of `new` that starts alike has its
/// masks.
fn masked_like(old: &str, new: &str) -> String {
    let masks = |line: &str| line.matches(MASK).count();
    let (old_lines, new_lines): (HashSet<&str>, HashSet<&str>) =
        (old.lines().collect(), new.lines().collect());
    let models: Vec<&str> = new
        .lines()
        .filter(|line| masks(line) > 0 && !old_lines.contains(line))
        .collect();
    let is_one_line = new_lines.len() == 1 && masks(old) < masks(new);
    let mask_line = |line: &str| {
        let around = models.iter().filter_map(|model| {
            Some((
                *model,
                model.split_once(MASK)?.0,
                model.rsplit_once(MASK)?.1,
            ))
        });
        match around
            .filter(|(_, start, _)| line.starts_with(start))
            .max_by_key(|(_, start, _)| start.len())
        {
            Some((model, ..)) if masks(line) >= masks(model) => line.into(),
            Some((_, start, end)) if line[start.len()..].ends_with(end) => {
                format!("{start}{MASK}{end}")
            }
            Some((_, start, _)) => format!("{start}{MASK}"),
            None if is_one_line => MASK.into(),
            None => line.to_owned(),
        }
    };
    let lines = old
        .split('\n')
        .map(|line| match line.is_empty() || new_lines.contains(line) {
            true => line.to_owned(),
            false => mask_line(line),
        });
    lines.collect::<Vec<_>>().join("\n")
}

#[cfg(test)]
mod tests {
    use super::*;

    fn secret(values: &[(&str, &str)]) -> Object {
        let mut root = Node::NULL;
        root.set_at(&["kind"], "Secret");
        root.set_at(&["metadata", "name"], "database");
        root.set_at(
            &["stringData"],
            values.iter().copied().collect::<dunnage_syntax::Map>(),
        );
        Object::new(root)
    }

    #[test]
    fn a_secrets_values_are_hidden_but_not_names_or_short_words() {
        let secret = secret(&[
            ("a", "two\nlines"),
            ("b", "database"),
            ("c", "on"),
            ("d", "sensitive"),
        ]);
        let everywhere = Redactor::default().with_secrets([&secret].into_iter());
        let text = r#"database: "two\nlines" dHdvCmxpbmVz two%0Alines on only sensitive"#;
        assert_eq!(
            everywhere.text(text),
            r#"database: "(sensitive)" (sensitive) (sensitive) on only (sensitive)"#
        );
        assert_eq!(
            everywhere.about(&secret).text("on only"),
            "(sensitive) only"
        );
    }

    #[test]
    fn a_long_secret_is_hidden_whole_even_where_it_is_cut_short() {
        let long = "é-long-".repeat(100);
        let redactor = Redactor::of([&*long, "abc"]);
        assert_eq!(
            redactor.text(&format!("<{long}> abc \"abc\"")),
            "<(sensitive)> abc (sensitive)"
        );
        assert_eq!(redactor.text(&format!("<{}", &long[..400])), "<(sensitive)");
    }

    #[test]
    fn an_unknown_old_secret_is_hidden_where_the_new_one_stands() {
        let redactor = Redactor::of(["second-secret"]);
        for (old, new, expected) in [
            ("app:first@db", "app:second-secret@db", "app:(sensitive)@db"),
            ("other:first", "app:second-secret", "(sensitive)"),
            (
                "app:second-secret@a",
                "app:second-secret@b",
                "app:(sensitive)@a",
            ),
            (
                "mode: a\nkey: first\n",
                "mode: b\nkey: second-secret\n",
                "mode: a\nkey: (sensitive)\n",
            ),
        ] {
            let (mut before, mut after) = (Node::from(old), Node::from(new));
            redactor.change(Some(&mut before), Some(&mut after));
            assert_eq!(before.as_str(), Some(expected));
        }
    }
}
