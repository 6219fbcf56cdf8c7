//! Passes rendered objects through a program of the user's.

use std::io::Write;
use std::process::{Command, Stdio};

use dunnage_manifest::{Manifests, Object};
use dunnage_syntax::walk::graft_spans;
use dunnage_syntax::{Code, Diagnostic, Sources, yaml};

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
        let source = sources.add_bytes("<post-renderer>", self.pipe(&input)?)?;
        sources.conceal(source.span());
        let mut read = dunnage_manifest::read(sources, &source);
        for object in &mut read.objects {
            let id = object.id();
            if let Some(before) = objects.iter().find(|before| before.id() == id) {
                object.root = graft_spans(&object.root, &before.root);
            }
        }
        Ok(read)
    }

    fn pipe(&self, input: &str) -> Result<Vec<u8>, Diagnostic> {
        let failed = |why: &str| {
            Diagnostic::error(
                Code::PostRenderer,
                format!("the post-renderer {:?} {why}", self.program),
            )
        };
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
        let output = output.map_err(|error| failed(&format!("cannot be run: {error}")))?;
        if !output.status.success() {
            let said = String::from_utf8_lossy(&output.stderr);
            Err(failed(&format!("failed: {}", said.trim())))
        } else if output.stdout.trim_ascii().is_empty() && !input.is_empty() {
            Err(failed("printed nothing"))
        } else {
            Ok(output.stdout)
        }
    }
}
