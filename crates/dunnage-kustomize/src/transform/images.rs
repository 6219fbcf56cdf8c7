//! `images`. An image is looked for twice: in every list named `containers` or `initContainers`,
//! and by the field specs. So a `tagSuffix` is added twice to the image of an ordinary workload, as
//! kustomize adds it.

use std::sync::Arc;

use dunnage_syntax::{Node, Value};
use regex::Regex;

use crate::collection::Collection;
use crate::context::Context;
use crate::error::Result;
use crate::field_spec::{Create, FieldSpec, ensure_scalar};
use crate::fields::{Fields, Text};
use crate::resource::Resource;
use crate::{scalar, selector};

pub struct Image {
    name: Text,
    /// Set where the name is more than a plain one.
    pattern: Option<Regex>,
    new_name: Text,
    new_tag: Text,
    tag_suffix: Text,
    digest: Text,
}

type Visitor<'a> = dyn FnMut(&mut Node) -> Result<()> + 'a;

impl Image {
    pub fn read(fields: Fields) -> Result<Image> {
        let fields = fields.only(
            "an entry of `images`",
            "name newName newTag tagSuffix digest",
        )?;
        let name = fields.text("name")?;
        let pattern = || {
            format!(
                "^{}(:[a-zA-Z0-9_.{{}}-]*)?(@sha256:[a-zA-Z0-9_.{{}}-]*)?$",
                &*name
            )
        };
        Ok(Image {
            pattern: (!selector::is_plain(&name))
                .then(|| selector::compile(&pattern(), &name))
                .transpose()?,
            name,
            new_name: fields.text("newName")?,
            new_tag: fields.text("newTag")?,
            tag_suffix: fields.text("tagSuffix")?,
            digest: fields.text("digest")?,
        })
    }

    fn matches(&self, image: &str) -> bool {
        if let Some(pattern) = &self.pattern {
            return pattern.is_match(image);
        }
        let Some(rest) = selector::strip_dotted(image, &self.name) else {
            return false;
        };
        let (tag, digest) = rest.split_once("@sha256:").unwrap_or((rest, ""));
        let is_word = |text: &str| {
            text.bytes()
                .all(|byte| byte.is_ascii_alphanumeric() || b"_.{}-".contains(&byte))
        };
        (tag.is_empty() || tag.strip_prefix(':').is_some_and(is_word)) && is_word(digest)
    }

    fn rewrite(&self, context: &Context, field: &mut Node) -> Result<()> {
        let image = scalar::text(field);
        if !self.matches(&image) {
            return Ok(());
        }
        let (name, tag, digest) = split(&image);
        let name = if self.new_name.is_empty() {
            name
        } else {
            &self.new_name
        };
        let (tag, digest) = match (&*self.new_tag, &*self.digest, &*self.tag_suffix) {
            ("", "", "") => (tag.to_owned(), digest),
            ("", "", suffix) => (format!("{tag}{suffix}"), ""),
            (tag, digest, _) => (tag.to_owned(), digest),
        };
        let marked = |mark: char, part: &str| {
            if part.is_empty() {
                String::new()
            } else {
                format!("{mark}{part}")
            }
        };
        let image = format!("{name}{}{}", marked(':', &tag), marked('@', digest));
        let setter = [
            &self.digest,
            &self.new_tag,
            &self.tag_suffix,
            &self.new_name,
        ]
        .into_iter()
        .find(|part| !part.is_empty());
        let span = setter.map_or(field.span, |setter| setter.span);
        context.budget.spend(image.len(), span)?;
        *field = Node::new(image, span);
        Ok(())
    }
}

/// The name, tag and digest. A colon before the first slash belongs to a registry's port.
fn split(image: &str) -> (&str, &str, &str) {
    let path = image.find('/').unwrap_or(0);
    let cut = |text: &'_ str, mark: char| text[path..].find(mark).map(|at| path + at);
    let (rest, digest) = cut(image, '@').map_or((image, ""), |at| (&image[..at], &image[at + 1..]));
    let (name, tag) = cut(rest, ':').map_or((rest, ""), |at| (&rest[..at], &rest[at + 1..]));
    (name, tag, digest)
}

pub fn apply(
    context: &Context,
    images: &[Image],
    specs: &[FieldSpec],
    collection: &mut Collection,
) -> Result<()> {
    collection.edit_all(context, |resource| {
        if resource.kind() == "CustomResourceDefinition" {
            return Ok(());
        }
        let mut present = images_of(resource, specs)?;
        for image in images {
            if present.iter().any(|present| image.matches(present)) {
                visit(resource, specs, &mut |field| image.rewrite(context, field))?;
                present = images_of(resource, specs)?;
            }
        }
        Ok(())
    })
}

fn images_of(resource: &mut Resource, specs: &[FieldSpec]) -> Result<Vec<Arc<str>>> {
    let mut images = Vec::new();
    visit(resource, specs, &mut |field| {
        ensure_scalar(field, "an image")?;
        images.push(scalar::text(field));
        Ok(())
    })?;
    images.dedup();
    Ok(images)
}

fn visit(resource: &mut Resource, specs: &[FieldSpec], visitor: &mut Visitor) -> Result<()> {
    visit_containers(&mut resource.node, visitor)?;
    specs
        .iter()
        .try_for_each(|spec| spec.apply(resource, Create::Nothing, visitor))
}

fn visit_containers(node: &mut Node, visitor: &mut Visitor) -> Result<()> {
    match &mut node.value {
        Value::List(items) => Arc::make_mut(items)
            .iter_mut()
            .try_for_each(|item| visit_containers(item, visitor)),
        Value::Map(map) => Arc::make_mut(map).iter_mut().try_for_each(|(key, child)| {
            visit_containers(child, visitor)?;
            let containers =
                matches!(&*key.name, "containers" | "initContainers").then(|| child.as_list_mut());
            containers
                .into_iter()
                .flatten()
                .flatten()
                .filter_map(|container| container.get_mut("image"))
                .try_for_each(&mut *visitor)
        }),
        _ => Ok(()),
    }
}
