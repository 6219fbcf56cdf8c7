//! Passes rendered objects through a program of the user's.

use std::collections::HashMap;
use std::io::{ErrorKind, Write};
use std::process::{Command, Stdio};

use dunnage_helm::{SHORTEST_SECRET, secret_values};
use dunnage_manifest::{Manifests, Object};
use dunnage_syntax::walk::graft_spans;
use dunnage_syntax::{Code, Diagnostic, Node, Sources, yaml};

/// A program that reads manifests on its standard input, and prints those that take their place.
#[derive(Clone)]
pub struct PostRenderer {
    pub program: String,
    pub arguments: Vec<String>,
}

impl PostRenderer {
    /// Takes a program and its arguments. It gives `None` for no words.
    pub fn of(words: &[String]) -> Option<PostRenderer> {
        let (program, arguments) = words.split_first()?;
        Some(PostRenderer {
            program: program.clone(),
            arguments: arguments.into(),
        })
    }

    /// What the program leaves unchanged still points at its template.
    pub(crate) fn run(
        &self,
        sources: &Sources,
        objects: &[Object],
    ) -> Result<Manifests, Diagnostic> {
        let input: String = objects
            .iter()
            .map(|object| format!("---\n{}", yaml::to_string(&object.root)))
            .collect();
        let output = self
            .pipe(&input)
            .map_err(|error| without_secrets(error, objects))?;
        let source = sources.add_bytes("<post-renderer>", output)?;
        sources.conceal(source.span());
        let mut read = dunnage_manifest::read(sources, &source);
        for error in read.diagnostics.iter_mut().filter(|found| found.is_error()) {
            error.message = format!(
                "error validating data from the post-renderer: {}",
                error.message
            );
        }
        let by_id: HashMap<_, _> = objects.iter().map(|object| (object.id(), object)).collect();
        for object in &mut read.objects {
            if let Some(before) = by_id.get(&object.id()) {
                object.root = graft_spans(&object.root, &before.root);
                object.former_names = before.former_names.clone();
            }
        }
        Ok(read)
    }

    pub(crate) fn failure(&self, why: &str) -> Diagnostic {
        let message = format!("the post-renderer {:?} {why}", self.program);
        Diagnostic::error(Code::PostRenderer, message)
    }

    fn pipe(&self, input: &str) -> Result<Vec<u8>, Diagnostic> {
        let mut command = Command::new(&self.program);
        command
            .args(&self.arguments)
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped());
        let output = command.spawn().and_then(|mut child| {
            let stdin = child.stdin.take();
            std::thread::scope(|scope| {
                // A command may fail without reading; its own message is then the one to show.
                scope.spawn(move || stdin.map(|mut stdin| stdin.write_all(input.as_bytes())));
                child.wait_with_output()
            })
        });
        let output = output.map_err(|error| match error.kind() {
            ErrorKind::NotFound => self.failure("cannot be run: unable to find binary or script"),
            _ => self.failure(&format!("cannot be run: {error}")),
        })?;
        if !output.status.success() {
            let said = String::from_utf8_lossy(&output.stderr);
            Err(self.failure(&format!("failed: {}", said.trim())))
        } else {
            Ok(output.stdout)
        }
    }
}

/// A program that fails may quote its input.
fn without_secrets(mut error: Diagnostic, objects: &[Object]) -> Diagnostic {
    let mut values = Vec::new();
    for secret in objects.iter().filter(|object| object.is_secret()) {
        let encoded = secret
            .root
            .get("data")
            .map_or(&[][..], Node::entries)
            .iter();
        values.extend(encoded.filter_map(|(_, value)| value.as_str().map(str::to_owned)));
        values.extend(secret_values(secret).map(|(_, value)| value));
    }
    let mut lines: Vec<&str> = values
        .iter()
        .flat_map(|value| value.lines())
        .map(str::trim)
        .collect();
    lines.retain(|line| line.len() >= SHORTEST_SECRET);
    lines.sort_by_key(|line| std::cmp::Reverse(line.len()));
    for line in lines {
        error.message = error.message.replace(line, "(sensitive)");
    }
    error
}
