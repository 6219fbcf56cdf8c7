//! RFC 6902, with the liberties that kustomize's library takes: `replace` adds a missing key, a
//! negative index counts from the end, and a missing value is null.

use dunnage_syntax::{Code, Diagnostic, Key, Node, Span, Value};

use crate::error::Result;
use crate::fields::{Quoted, Text, suggesting};
use crate::limits::Budget;

pub struct Operation {
    action: Action,
    path: Pointer,
    pub value: Node,
}

enum Action {
    Add,
    Remove,
    Replace,
    Test,
    Move(Pointer),
    Copy(Pointer),
}

struct Pointer {
    written: Text,
    steps: Vec<String>,
}

fn error(message: String, span: Span) -> Diagnostic {
    Diagnostic::error(Code::InvalidPatch, message).at(span)
}

impl Operation {
    pub fn read(node: &Node) -> Result<Operation> {
        let text = |name: &str| match node.get(name) {
            Some(Node {
                value: Value::Str(text),
                span,
            }) => Ok(Text::new(text.clone(), *span)),
            found => {
                let message = format!("each operation of a JSON patch needs `{name}`, a string");
                Err(error(
                    message,
                    found.map_or(node.span, |found| found.span.or(node.span)),
                ))
            }
        };
        let name = text("op")?;
        let action = match &*name {
            "add" => Action::Add,
            "remove" => Action::Remove,
            "replace" => Action::Replace,
            "test" => Action::Test,
            "move" => Action::Move(Pointer::new(text("from")?)),
            "copy" => Action::Copy(Pointer::new(text("from")?)),
            other => {
                let error = error(
                    format!("a JSON patch has no operation {}", Quoted(other)),
                    name.span,
                );
                return Err(
                    error.help("the operations are add, remove, replace, move, copy and test")
                );
            }
        };
        let value = node.get("value").cloned().unwrap_or(Node {
            span: node.span,
            ..Node::NULL
        });
        Ok(Operation {
            action,
            path: Pointer::new(text("path")?),
            value,
        })
    }

    pub fn apply(&self, root: &mut Node, budget: &Budget) -> Result<()> {
        let path = &self.path;
        let admitted = |value: Node| {
            budget
                .admit(&value, path.steps.len(), path.written.span)
                .map(|()| value)
        };
        match &self.action {
            Action::Replace if path.written.is_empty() && self.value.as_map().is_some() => {
                *root = admitted(self.value.clone())?
            }
            Action::Add => path.set(root, admitted(self.value.clone())?, true)?,
            Action::Replace => path.set(root, admitted(self.value.clone())?, false)?,
            Action::Remove => drop(path.take(root)?),
            Action::Move(from) => {
                let value = from.take(root)?;
                path.set(root, admitted(value)?, true)?;
            }
            Action::Copy(from) => {
                let value = from.get(root)?;
                path.set(root, admitted(value)?, true)?;
            }
            Action::Test => {
                let found = if path.written.is_empty() {
                    root.clone()
                } else {
                    path.get(root)?
                };
                if crate::scalar::go_json(&found, false)
                    != crate::scalar::go_json(&self.value, false)
                {
                    let error = error(
                        format!("the patch's test of {} fails", Quoted(&path.written)),
                        path.written.span,
                    );
                    return Err(error.related("the object's value", found.span));
                }
            }
        }
        Ok(())
    }
}

impl Pointer {
    fn new(written: Text) -> Pointer {
        let steps = written
            .split('/')
            .skip(1)
            .map(|step| step.replace("~1", "/").replace("~0", "~"))
            .collect();
        Pointer { written, steps }
    }

    /// The list or map that holds the value, and the last step.
    fn parent<'a>(&self, root: &'a mut Node) -> Result<(&'a mut Node, &str)> {
        let Some((last, way)) = self.steps.split_last() else {
            return Err(error(
                format!("the path {} must start with `/`", Quoted(&self.written)),
                self.written.span,
            ));
        };
        let mut node = root;
        for (depth, step) in way.iter().enumerate() {
            let Some(position) = position(node, step, 0) else {
                return Err(self.missing(node, depth));
            };
            let missing = || {
                error(
                    format!("{} leads nowhere", Quoted(&self.written)),
                    self.written.span,
                )
            };
            node = match node.as_list().is_some() {
                true => node.as_list_mut().and_then(|items| items.get_mut(position)),
                false => node.get_mut(step),
            }
            .ok_or_else(missing)?;
        }
        if crate::scalar::is_scalar(node) {
            Err(self.missing(node, way.len()))
        } else {
            Ok((node, last))
        }
    }

    fn get(&self, root: &mut Node) -> Result<Node> {
        let (parent, step) = self.parent(root)?;
        match parent.as_list() {
            Some(items) => position(parent, step, 0)
                .map(|index| items[index].clone())
                .ok_or_else(|| self.absent(parent)),
            None => Ok(parent.get(step).cloned().unwrap_or_default()),
        }
    }

    fn take(&self, root: &mut Node) -> Result<Node> {
        let (parent, step) = self.parent(root)?;
        let index = position(parent, step, 0).ok_or_else(|| self.absent(parent))?;
        Ok(match parent.as_list_mut() {
            Some(items) => items.remove(index),
            None => parent.remove_at(&[step]).unwrap_or_default(),
        })
    }

    fn set(&self, root: &mut Node, value: Node, insert: bool) -> Result<()> {
        let (parent, step) = self.parent(root)?;
        // It is no longer the `{}` or `[]` that was written, in which a null would read back as "".
        if parent.entries().is_empty() && parent.items().is_empty() {
            parent.span = self.written.span;
        }
        if let Some(map) = parent.as_map_mut() {
            // A list or map is blamed at its key, which so has to be the patch's.
            if !crate::scalar::is_scalar(&value) || value.is_null() {
                map.remove(step);
            }
            map.insert(Key::new(step, self.written.span), value);
            return Ok(());
        }
        let index = if insert && step == "-" {
            Some(parent.items().len())
        } else {
            position(parent, step, insert.into())
        };
        let index = index.ok_or_else(|| self.absent(parent))?;
        match parent.as_list_mut() {
            Some(items) if insert => items.insert(index, value),
            Some(items) => items[index] = value,
            None => {}
        }
        Ok(())
    }

    fn absent(&self, parent: &Node) -> Diagnostic {
        self.missing(parent, self.steps.len() - 1)
    }

    fn missing(&self, parent: &Node, depth: usize) -> Diagnostic {
        let step = &self.steps[depth];
        let reached = if depth == 0 {
            "the object".to_owned()
        } else {
            Quoted(&format!("/{}", self.steps[..depth].join("/"))).to_string()
        };
        let cause = match &parent.value {
            Value::Map(_) => format!("{reached} has no field {}", Quoted(step)),
            Value::List(items) => format!(
                "{reached} is a list of {}, with no item {}",
                items.len(),
                Quoted(step)
            ),
            other => format!("{reached} is {}", other.type_name()),
        };
        let error = error(
            format!("the patch cannot reach {}: {cause}", Quoted(&self.written)),
            self.written.span,
        );
        let error = error.related(format!("{reached} is here"), parent.span);
        suggesting(
            error,
            step,
            parent.entries().iter().map(|(key, _)| &*key.name),
        )
    }
}

/// Where a step leads in a map, or in a list that is about to grow by `extra` items.
fn position(node: &Node, step: &str, extra: usize) -> Option<usize> {
    let Some(items) = node.as_list() else {
        return node
            .entries()
            .iter()
            .position(|(key, _)| *key.name == *step);
    };
    let (index, length) = (step.parse::<isize>().ok()?, items.len() + extra);
    if index < 0 {
        length.checked_add_signed(index)
    } else {
        Some(index as usize).filter(|&index| index < length)
    }
}
