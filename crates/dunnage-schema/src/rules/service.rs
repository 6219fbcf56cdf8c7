//! Services and their endpoints.

use super::combinators::distinct_by;
use super::meta;
use crate::field::Field;
use crate::text::names::{Form, dns_label, ensure, lettered_label, qualified_name, subdomain};
use crate::text::net::{cidr, ip, parse_lenient_ip, routable_ip};

pub(super) fn service(root: Field) {
    if root.until(35) {
        root.get("metadata").get("name").form(lettered_label);
    }
    root.get("spec").if_set(|spec| {
        meta::labels(spec.get("selector"));
        spec.get("externalIPs").each(routable_ip);
        spec.get("internalTrafficPolicy").refuse_if(
            spec.get("internalTrafficPolicy").node.as_str() == Some("")
                && spec.get("type").is_not("ExternalName"),
            "must not be empty",
        );
        if spec.get("sessionAffinity").is("ClientIP") {
            spec.get("sessionAffinityConfig")
                .get("clientIP")
                .get("timeoutSeconds")
                .within(1..=86400);
        }
        let choices = ["PreferClose", "PreferSameZone", "PreferSameNode"];
        spec.get("trafficDistribution")
            .gated(31)
            .not_empty()
            .one_of(&choices[..if spec.until(34) { 1 } else { 3 }]);
        ports(spec.get("ports"));
        let is_type =
            |kind: &&str| ["ClusterIP", "NodePort", "LoadBalancer", "ExternalName"].contains(kind);
        if let Some(kind) = spec.get("type").word_or("ClusterIP").filter(is_type) {
            addresses(spec, kind);
            exposure(spec, kind);
        }
    });
}

fn ports(ports: Field) {
    named_ports(ports);
    for port in ports.items() {
        port.get("targetPort").nonzero().port();
    }
    distinct_by(ports.items().filter_map(|port| {
        let number = port.get("nodePort").nonzero().port();
        Some((
            (number.int()?, port.get("protocol").word_or("TCP")?),
            number,
        ))
    }));
    // An empty protocol is not the same list key as an absent one, but gets the same default.
    distinct_by(ports.items().filter_map(|it| {
        Some((
            (it.get("port").int()?, it.get("protocol").word_or("TCP")?),
            it.get("port"),
        ))
    }));
}

fn named_ports(ports: Field) {
    for port in ports.distinct_in("name").items() {
        port.get("name")
            .need_if(ports.node.items().len() > 1, "when there are several ports")
            .form(dns_label);
        port.get("port").port();
        port.get("appProtocol").not_empty().form(qualified_name);
    }
}

fn addresses(spec: Field, kind: &str) {
    let (primary, all) = (spec.get("clusterIP"), spec.get("clusterIPs"));
    if kind == "ExternalName" {
        let name = spec
            .get("externalName")
            .need_if(true, "when `type` is `ExternalName`");
        name.form(|text| subdomain(text.strip_suffix('.').unwrap_or(text)));
        for name in ["clusterIP", "clusterIPs", "ipFamilies", "ipFamilyPolicy"] {
            spec.get(name)
                .forbid_if(true, "when `type` is `ExternalName`");
        }
        return;
    }
    spec.get("ports")
        .need_if(primary.is_not("None"), "unless `clusterIP` is `None`");
    primary.refuse_if(
        primary.is("None") && kind != "ClusterIP",
        "may be `None` only when `type` is `ClusterIP`",
    );
    let address: Form = |text| {
        if text == "None" {
            Ok(())
        } else {
            ip(text).map_err(|cause| cause + ", or `None`")
        }
    };
    primary
        .form(address)
        .need_if(all.is_filled(), "beside `clusterIPs`");
    if let Some(first) = all.at_most_items(2).each(address).items().next() {
        first.refuse_if(
            primary.word().is_some_and(|text| first.is_not(text)),
            "must equal `clusterIP`",
        );
    }
    spec.get("ipFamilies")
        .at_most_items(2)
        .distinct()
        .items()
        .for_each(|family| _ = family.need());
    spec.get("ipFamilyPolicy").not_empty();
}

fn exposure(spec: Field, kind: &str) {
    let (is_balanced, reason) = (kind == "LoadBalancer", "unless `type` is `LoadBalancer`");
    for port in spec.get("ports").items() {
        port.get("nodePort").nonzero().forbid_if(
            kind == "ClusterIP",
            "unless `type` is `NodePort` or `LoadBalancer`",
        );
    }
    spec.get("loadBalancerSourceRanges")
        .forbid_if(!is_balanced, reason)
        .each(|text| cidr(text.trim()));
    // The server clears these when the type changes.
    if spec.is_offline() {
        spec.get("allocateLoadBalancerNodePorts")
            .forbid_if(!is_balanced, reason);
        spec.get("loadBalancerClass")
            .forbid_if(!is_balanced, reason)
            .not_empty()
            .form(qualified_name);
        let policy = spec
            .get("externalTrafficPolicy")
            .one_of(&["Cluster", "Local"]);
        let is_internal =
            kind == "ExternalName" || kind == "ClusterIP" && spec.get("externalIPs").is_blank();
        policy.forbid_if(
            is_internal,
            "unless `type` is `NodePort` or `LoadBalancer`, or there are `externalIPs`",
        );
        let reason = "unless `type` is `LoadBalancer` and `externalTrafficPolicy` is `Local`";
        spec.get("healthCheckNodePort")
            .nonzero()
            .forbid_if(!is_balanced || policy.is_not("Local"), reason)
            .port();
    }
}

pub(super) fn endpoints(root: Field) {
    for subset in root.get("subsets").items() {
        named_ports(
            subset
                .at_least_one(&["addresses", "notReadyAddresses"])
                .get("ports"),
        );
        for address in subset
            .get("addresses")
            .items()
            .chain(subset.get("notReadyAddresses").items())
        {
            address.get("ip").form(routable_ip);
            address.get("hostname").form(dns_label);
            address.get("nodeName").not_empty().form(subdomain);
        }
    }
}

pub(super) fn endpoint_slice(root: Field) {
    let address: Form = match root.get("addressType").text() {
        Some("IPv4") => |text| {
            ensure(
                parse_lenient_ip(text).is_some_and(|it| it.to_canonical().is_ipv4()),
                "must be an IPv4 address",
            )
            .and(routable_ip(text))
        },
        Some("IPv6") => |text| {
            ensure(
                parse_lenient_ip(text).is_some_and(|it| it.is_ipv6()),
                "must be an IPv6 address",
            )
            .and(routable_ip(text))
        },
        _ => |_| Ok(()),
    };
    for endpoint in root.get("endpoints").at_most_items(1000).items() {
        endpoint.get("addresses").at_most_items(100).each(address);
        endpoint.get("hostname").not_empty().form(dns_label);
        endpoint.get("nodeName").not_empty().form(subdomain);
    }
    distinct_by(root.get("ports").items().filter_map(|port| {
        port.get("protocol").not_empty();
        port.get("appProtocol").not_empty().form(qualified_name);
        Some((port.get("name").text()?, port.get("name").form(dns_label)))
    }));
}
