//! Who owns which field, as an object's `managedFields` say. Pure functions, and no schemas:
//! a field set shows by itself which lists are keyed, and by what.

mod applied;
mod ignore;
mod predict;
mod settled;
mod take_over;

pub use applied::applied_part;
use dunnage_manifest::Object;
use dunnage_syntax::{Node, Span, Value, json};
pub use ignore::IgnoreRule;
pub(crate) use ignore::leave_to_others;
pub(crate) use predict::predict;
pub(crate) use settled::is_settled;
pub(crate) use take_over::taken_over;

/// The field manager of every release.
pub(crate) const MANAGER: &str = "dunnage";

/// The fields that say which object it is. Nobody owns them.
const IDENTITY: [&[&str]; 4] = [
    &["apiVersion"],
    &["kind"],
    &["metadata", "name"],
    &["metadata", "namespace"],
];

/// Whom an apply speaks for.
#[derive(Clone, Copy)]
pub(crate) struct Owner<'a> {
    pub manager: &'a str,
    /// Whether it speaks for the tools that deployed the object before, too.
    pub adopts: bool,
}

/// A `fieldsV1` tree, or a branch of one.
#[derive(Clone, Copy)]
pub(crate) struct FieldSet<'a>(&'a Node);

/// One element of a list that has several owners.
struct Member<'a> {
    /// The key fields of a map, or a scalar itself.
    key: Node,
    is_keyed: bool,
    fields: FieldSet<'a>,
}

impl<'a> FieldSet<'a> {
    fn of(entry: &'a Node) -> Option<FieldSet<'a>> {
        entry.get("fieldsV1").map(FieldSet)
    }

    /// Whether the value is owned as a whole.
    fn is_leaf(self) -> bool {
        self.0.entries().is_empty()
    }

    fn fields(self) -> impl Iterator<Item = (&'a str, FieldSet<'a>)> {
        self.0
            .entries()
            .iter()
            .filter_map(|(key, node)| Some((key.name.strip_prefix("f:")?, FieldSet(node))))
    }

    fn field(self, name: &str) -> Option<FieldSet<'a>> {
        self.fields()
            .find(|(field, _)| *field == name)
            .map(|(_, fields)| fields)
    }

    fn members(self) -> Vec<Member<'a>> {
        let member = |(key, node): &'a (dunnage_syntax::Key, Node)| {
            let (marker, text) = key
                .name
                .split_once(':')
                .filter(|(marker, _)| ["k", "v"].contains(marker))?;
            Some(Member {
                key: json::parse(text, Span::NONE).ok()?,
                is_keyed: marker == "k",
                fields: FieldSet(node),
            })
        };
        self.0.entries().iter().filter_map(member).collect()
    }

    fn member(self, item: &Node) -> Option<FieldSet<'a>> {
        self.members()
            .into_iter()
            .find(|member| member.is(item))
            .map(|member| member.fields)
    }
}

impl Member<'_> {
    /// A key field that the item leaves out matches anything, since the server fills it in.
    fn is(&self, item: &Node) -> bool {
        if !self.is_keyed {
            return self.key == *item;
        }
        let mut given = self
            .key
            .entries()
            .iter()
            .filter_map(|(key, value)| Some((item.get(&key.name)?, value)))
            .peekable();
        given.peek().is_some() && given.all(|(given, value)| given == value)
    }
}

fn entries(object: &Object) -> &[Node] {
    object.root.items_at(&["metadata", "managedFields"])
}

fn manager_of(entry: &Node) -> &str {
    entry.str_at(&["manager"]).unwrap_or_default()
}

fn is_ours(entry: &Node, manager: &str) -> bool {
    manager_of(entry) == manager
        && entry.str_at(&["operation"]) == Some("Apply")
        && entry.get("subresource").is_none()
}

/// Whether an entry holds what another tool deployed, as against what somebody edited later.
fn is_adoptable(entry: &Node) -> bool {
    let manager = manager_of(entry);
    let deployers = [
        "kubectl",
        "kubectl-client-side-apply",
        "kubectl-last-applied",
        "kubectl-create",
        "kubectl-replace",
    ];
    (deployers.contains(&manager) || is_deployer(manager) || manager == "before-first-apply")
        && entry.get("subresource").is_none()
}

/// Helm, and the Terraform and Pulumi providers.
pub(crate) fn is_deployer(manager: &str) -> bool {
    let is_provider = ["terraform-provider-helm", "pulumi-kubernetes"]
        .iter()
        .any(|start| manager.starts_with(start));
    is_provider || manager == "Terraform" || manager.eq_ignore_ascii_case("helm")
}

pub(crate) fn is_hand_edit(manager: &str) -> bool {
    manager == "kubectl"
        || manager.starts_with("kubectl-")
        || manager == "kubectl.exe"
        || manager == "before-first-apply"
}

fn our_entry<'a>(object: &'a Object, manager: &str) -> Option<&'a Node> {
    entries(object).iter().find(|entry| is_ours(entry, manager))
}

pub(crate) fn was_applied_by_us(object: &Object) -> bool {
    our_entry(object, MANAGER).is_some()
}

pub(crate) fn same_ownership(before: &Object, after: &Object) -> bool {
    let fields = |object| our_entry(object, MANAGER).and_then(|entry| entry.get("fieldsV1"));
    fields(before) == fields(after)
}

/// The field sets that an apply speaks for, and everybody else's.
fn split<'a>(live: &'a Object, owner: Owner) -> (Vec<FieldSet<'a>>, Vec<FieldSet<'a>>) {
    let (ours, theirs): (Vec<_>, Vec<_>) = entries(live)
        .iter()
        .partition(|entry| is_ours(entry, owner.manager) || (owner.adopts && is_adoptable(entry)));
    (
        ours.into_iter().filter_map(FieldSet::of).collect(),
        theirs.into_iter().filter_map(FieldSet::of).collect(),
    )
}

/// Null, "", `[]` or `{}`: what a manifest writes where it means nothing.
pub(crate) fn is_empty(node: &Node) -> bool {
    match &node.value {
        Value::Null => true,
        Value::Str(text) => text.is_empty(),
        Value::List(items) => items.is_empty(),
        Value::Map(map) => map.is_empty(),
        _ => false,
    }
}
