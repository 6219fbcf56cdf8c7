use super::meta;
use crate::field::Field;
use crate::text::names::{
    absolute_path, at_most, dns_label, domain_and_path, ensure, lettered_label, path_segment,
    port_name, subdomain, wildcard_host,
};
use crate::text::net::{Cidr, cidr, parse_lenient_ip};
use dunnage_syntax::Code;

pub(super) fn ingress(root: Field) {
    let spec = root.get("spec");
    spec.if_set(|spec| _ = spec.at_least_one(&["rules", "defaultBackend"]));
    spec.get("defaultBackend").if_set(backend);
    let class = spec.get("ingressClassName").not_empty().form(subdomain);
    if root.is_offline() {
        let old = root
            .get("metadata")
            .get("annotations")
            .get("kubernetes.io/ingress.class");
        old.refuse_if(
            old.is_set() && class.word().is_some_and(|name| old.is_not(name)),
            "must equal `spec.ingressClassName`",
        );
        spec.get("tls")
            .items()
            .for_each(|tls| _ = tls.get("secretName").form(subdomain));
    }
    spec.get("tls")
        .items()
        .for_each(|tls| _ = tls.get("hosts").each(wildcard_host));
    for rule in spec.get("rules").items() {
        rule.get("host")
            .form(|text| {
                ensure(
                    parse_lenient_ip(text).is_none(),
                    "must be a host name, not an IP address",
                )
            })
            .form(wildcard_host);
        for route in rule.get("http").get("paths").items() {
            let path = route.get("path").form(absolute_path);
            if route.get("pathType").is("Exact") || route.get("pathType").is("Prefix") {
                path.need_if(true, "when `pathType` is `Exact` or `Prefix`")
                    .form(clean_path);
            }
            route.get("backend").if_set(backend);
        }
    }
}

fn clean_path(path: &str) -> Result<(), String> {
    let is_clean = !["//", "/./", "/../", "%2f", "%2F"]
        .iter()
        .any(|it| format!("{path}{}", if path.ends_with('.') { "/" } else { "" }).contains(it));
    ensure(
        is_clean,
        "must not hold `//`, `%2F`, or a part that is `.` or `..`",
    )
}

fn backend(backend: Field) {
    backend.exactly_one(&["service", "resource"]);
    backend.get("resource").if_set(reference);
    backend.get("service").if_set(|service| {
        service.get("name").form(if service.until(35) {
            lettered_label
        } else {
            dns_label
        });
        let port = service.get("port");
        let (name, number) = (
            port.get("name").form(port_name),
            port.get("number").nonzero().port(),
        );
        if name.is_blank() && number.is_absent() {
            port.error(Code::MissingField, "needs `name` or `number`");
        }
        number.forbid_if(name.is_filled(), "beside `name`");
    });
}

fn reference(reference: Field) {
    reference.get("apiGroup").not_empty().form(subdomain);
    reference.get("kind").need().form(path_segment);
    reference.get("name").need().form(path_segment);
}

pub(super) fn ingress_class(root: Field) {
    root.get("spec")
        .get("controller")
        .need()
        .form(domain_and_path)
        .form(|text| at_most(250, text));
    root.get("spec").get("parameters").if_set(|parameters| {
        reference(parameters);
        let scope = parameters
            .get("scope")
            .not_empty()
            .one_of(&["Cluster", "Namespace"]);
        parameters
            .get("namespace")
            .exactly_if(
                scope.text().map(|it| it == "Namespace"),
                "`scope` is `Namespace`",
            )
            .form(dns_label);
    });
}

pub(super) fn network_policy(root: Field) {
    let spec = root.get("spec");
    meta::selector(spec.get("podSelector"));
    spec.get("policyTypes")
        .at_most_items(2)
        .items()
        .for_each(|kind| _ = kind.need());
    for (direction, peers) in [("ingress", "from"), ("egress", "to")] {
        for rule in spec.get(direction).items() {
            rule.get("ports").items().for_each(policy_port);
            rule.get(peers).items().for_each(peer);
        }
    }
}

fn policy_port(entry: Field) {
    entry.get("protocol").not_empty();
    let (first, last) = (
        entry.get("port").not_empty().port(),
        entry.get("endPort").port(),
    );
    last.forbid_if(
        !first.is_unknown() && first.int().is_none(),
        "unless `port` is a number",
    );
    last.refuse_if(
        last.is_set() && last.int() < first.int(),
        "must be at least `port`",
    );
}

fn peer(peer: Field) {
    peer.at_least_one(&["podSelector", "namespaceSelector", "ipBlock"]);
    for name in ["podSelector", "namespaceSelector"] {
        meta::selector(peer.at_most_one(&[name, "ipBlock"]).get(name));
    }
    let block = peer.get("ipBlock").get("cidr").form(cidr);
    for exception in peer.get("ipBlock").get("except").each(cidr).items() {
        let [outer, inner] = [block, exception].map(|it| it.word().and_then(Cidr::parse_lenient));
        if outer.zip(inner).is_some_and(|(outer, inner)| {
            !outer.contains(inner.network()) || inner.prefix <= outer.prefix
        }) {
            exception
                .invalid("must be a smaller range inside `cidr`")
                .related("the block is here", block.span());
        }
    }
}
