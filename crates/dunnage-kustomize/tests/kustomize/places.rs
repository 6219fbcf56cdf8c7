//! A value points at the line that last set it. In a case, `#= Kind a/b/0` ends the line that set
//! that field.

use dunnage_syntax::{FieldPath, Step};

use crate::case::judge;

#[test]
fn values_point_at_what_last_set_them() {
    judge(include_str!("places.txt"), |case, build| {
        for (file, text) in &case.files {
            for (mark, number) in text
                .lines()
                .zip(1..)
                .filter_map(|(line, at)| Some((line.split_once("#= ")?.1, at)))
            {
                let (kind, path) = mark.split_once(' ').unwrap();
                let step = |step: &str| {
                    step.parse()
                        .map_or_else(|_| Step::Key(step.into()), Step::Index)
                };
                let path = FieldPath(path.split('/').map(step).collect());
                let object = build
                    .output
                    .objects
                    .iter()
                    .find(|it| it.kind() == kind)
                    .ok_or_else(|| build.said())?;
                path.find(&object.root)
                    .ok_or_else(|| format!("there is no {mark}"))?;
                let found = build
                    .sources
                    .place(path.span_in(&object.root))
                    .map(|place| build.line(&place));
                if found != Some(format!("{file}:{number}")) {
                    return Err(format!(
                        "{mark} points at {found:?}, not at {file}:{number}"
                    ));
                }
            }
        }
        Ok(())
    });
}
