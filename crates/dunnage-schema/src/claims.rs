//! The `required` and `enum` of built-in kinds, which the embedded schemas hold only where a server
//! enforces them.

use crate::definitions::Type;
use crate::embedded::PROBED;
use crate::field::Field;
use crate::hints;
use crate::schema::Shape;
use crate::text::listed;
use dunnage_syntax::Code;

pub(crate) fn check<'a>(field: Field<'a>, expected: Type<'a>) {
    match expected.shape {
        Shape::Map if !field.is_unknown() => {
            for name in expected.schema().names("required") {
                // A Go struct cannot tell an absent boolean from a false one.
                if field.get(name).is_blank()
                    && expected
                        .field(name)
                        .is_some_and(|it| it.shape != Shape::Boolean)
                {
                    field.get(name).missing();
                }
            }
            for (name, entry) in field.entries().filter(|(_, entry)| entry.is_set()) {
                expected
                    .child(name)
                    .into_iter()
                    .for_each(|child| check(entry, child));
            }
        }
        Shape::List => expected
            .item()
            .into_iter()
            .for_each(|item_type| field.items().for_each(|it| check(it, item_type))),
        // An empty string is as good as none, and gets the default.
        Shape::String if !field.is_blank() && expected.keyword("enum").is_some() => {
            one_of(field, expected.schema().names("enum"));
        }
        _ => {}
    }
}

pub(crate) fn one_of<'c>(field: Field, choices: impl Iterator<Item = &'c str> + Clone) {
    if let Some(text) = field
        .node
        .as_str()
        .filter(|text| !choices.clone().any(|choice| choice == *text))
    {
        let choices = choices.filter(|choice| !choice.is_empty());
        let complaint = format!("must be {}", listed(choices.clone(), "or"));
        match hints::did_you_mean(text, choices) {
            None if field.target().asked > *PROBED.end() => field.warning(
                Code::UncheckedRule,
                format_args!(
                    "{complaint} in Kubernetes {}, but may have more choices since",
                    PROBED.end()
                ),
            ),
            help => field.invalid(complaint).maybe_help(help),
        };
    }
}
