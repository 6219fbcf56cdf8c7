use super::meta;
use crate::field::Field;
use crate::text::names::{path_segment, subdomain};

const GROUP: &str = "rbac.authorization.k8s.io";

pub(super) fn role(root: Field) {
    for rule in root.get("rules").items() {
        let urls = rule.get("nonResourceURLs").forbid_if(
            root.object().kind() == "Role",
            "in a Role; it needs a ClusterRole",
        );
        for name in ["apiGroups", "resources", "resourceNames"] {
            rule.get(name)
                .forbid_if(urls.is_filled(), "beside `nonResourceURLs`");
        }
        rule.get("resources")
            .need_if(urls.is_blank(), "in a rule without `nonResourceURLs`");
        if urls.is_blank() && rule.get("apiGroups").is_blank() {
            rule.get("apiGroups").missing().help(
                "write `apiGroups: [\"\"]` for Pods, Services and the rest of the core group",
            );
        }
    }
    root.get("aggregationRule").if_set(|rule| {
        rule.get("clusterRoleSelectors")
            .need()
            .items()
            .for_each(meta::selector)
    });
}

pub(super) fn binding(root: Field) {
    let (role, is_namespaced) = (root.get("roleRef"), root.object().kind() == "RoleBinding");
    role.get("apiGroup").one_of(&[GROUP]);
    role.get("kind").one_of(if is_namespaced {
        &["Role", "ClusterRole"]
    } else {
        &["ClusterRole"]
    });
    role.get("name").form(path_segment);
    for subject in root.get("subjects").items() {
        match subject
            .get("kind")
            .one_of(&["ServiceAccount", "User", "Group"])
            .text()
        {
            Some("ServiceAccount") => {
                subject.get("name").form(subdomain);
                subject
                    .get("apiGroup")
                    .forbid_if(true, "for a ServiceAccount");
                subject.get("namespace").need_if(
                    !is_namespaced,
                    "for a ServiceAccount in a ClusterRoleBinding",
                );
            }
            Some("User" | "Group") => _ = subject.get("apiGroup").one_of(&[GROUP]),
            _ => {}
        }
    }
}
