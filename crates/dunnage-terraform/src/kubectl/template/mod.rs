//! Terraform's template language, for `kubectl_path_documents`. Terraform lends a provider no
//! evaluator. No error quotes a value, since any may be secret.

mod arithmetic;
mod collections;
mod evaluate;
mod functions;
mod operand;
mod text;

use dunnage_syntax::{Code, Diagnostic, Key, Node, Source};

/// Of two variables with one name, the later wins.
pub fn render<'a>(
    source: &Source,
    variables: impl Iterator<Item = &'a (Key, Node)>,
) -> Result<String, Diagnostic> {
    evaluate::render(source.text(), variables.cloned().collect()).map_err(|failure| {
        Diagnostic::error(Code::Template, failure.message)
            .at(source.span().slice(failure.place.unwrap_or_default()))
            .help("the file is a Terraform template: `$${` writes `${`, and `disable_template = true` takes it as it is")
    })
}

#[cfg(test)]
mod tests {
    use dunnage_syntax::Sources;

    use super::*;

    #[test]
    fn a_mistake_is_placed_and_quotes_no_value() {
        let variables = [("word".into(), "hunter2".into())];
        for (text, complaint) in [
            ("${wrod}", "no variable `wrod`"),
            ("${word + 1}", "a number is needed"),
            ("%{ if word }x%{ endif }", "a boolean is needed"),
            ("${[word]}", "a string is needed"),
            ("${1 / 0}", "not a finite number"),
            ("${1 % (2 - 2)}", "not a finite number"),
            ("${upper()}", "too few arguments"),
            ("${bcrypt(word)}", "no function `bcrypt`"),
            ("${element([], 0)}", "empty"),
            ("${range(1, 2, 0)}", "1024"),
            ("${indent(99999999999, word)}", "too large"),
            ("${split(\",\", word)[4]}", "no such"),
            ("${word", "syntax"),
        ] {
            let sources = Sources::new();
            let source = sources.add("a.yaml", format!("é\n{text}")).unwrap();
            let error = render(&source, variables.iter()).unwrap_err();
            assert!(
                error.message.contains(complaint) && !error.message.contains("hunter2"),
                "{text}: {error:?}"
            );
            assert_eq!(sources.place(error.span).unwrap().line, 2, "{text}");
        }
    }
}
