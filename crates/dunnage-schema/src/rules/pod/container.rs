use super::volumes::Names;
use super::{env, resources, security};
use crate::field::Field;
use crate::rules::combinators::{distinct, distinct_by};
use crate::text::names::{dns_label, header_name, port_name};

const PROBES: [&str; 3] = ["livenessProbe", "readinessProbe", "startupProbe"];

pub(super) fn all<'a>(spec: Field<'a>) -> impl Iterator<Item = Field<'a>> {
    spec.get("containers")
        .items()
        .chain(spec.get("initContainers").items())
}

pub(super) fn containers<'a>(spec: Field<'a>, volumes: &Names<'a>) {
    distinct(all(spec).map(|container| container.get("name")));
    for container in all(spec) {
        container.get("name").form(dns_label);
        ports(container.get("ports"), spec);
        env::container(container);
        volumes.check_mounts(container);
        resources::requirements(container.get("resources"), spec);
        security::container(container.get("securityContext"), spec);
        PROBES.into_iter().for_each(|name| {
            container
                .get(name)
                .if_set(|it| probe(it, name == "readinessProbe"))
        });
        ["postStart", "preStop"].into_iter().for_each(|name| {
            container
                .get("lifecycle")
                .get(name)
                .if_set(|it| hook(it, spec))
        });
        for policy in container
            .get("resizePolicy")
            .gated(33)
            .distinct_in("resourceName")
            .items()
        {
            policy.get("resourceName").need().one_of(&["cpu", "memory"]);
            policy
                .get("restartPolicy")
                .need()
                .one_of(&["NotRequired", "RestartContainer"]);
        }
        container.get("restartPolicyRules").gated(35);
        container.get("lifecycle").get("stopSignal").gated(35);
    }
    host_ports(spec.get("containers").items(), spec);
    for container in spec.get("containers").items() {
        let policy = container.get("restartPolicy");
        if spec.since(34) {
            policy.gated(35)
        } else {
            policy.forbid_if(spec.is_offline(), "except in an init container")
        };
    }
    for container in spec.get("initContainers").items() {
        host_ports([container].into_iter(), spec);
        let policy = container.get("restartPolicy");
        if spec.until(34) {
            policy.not_empty().one_of(&["Always"]);
        }
        for name in PROBES.into_iter().chain(["lifecycle"]) {
            container.get(name).forbid_if(
                policy.is_not("Always"),
                "in an init container, unless its `restartPolicy` is `Always`",
            );
        }
    }
}

fn ports(ports: Field, spec: Field) {
    for port in ports.distinct_in("name").items() {
        port.get("name").form(port_name);
        let (inside, outside) = (
            port.get("containerPort").port(),
            port.get("hostPort").nonzero().port(),
        );
        let differ = inside
            .int()
            .zip(outside.int())
            .is_some_and(|(inside, outside)| inside != outside);
        let is_ordinary = || {
            spec.get("containers")
                .items()
                .any(|it| std::ptr::eq(it.get("ports").node, ports.node))
        };
        outside.refuse_if(
            differ && spec.get("hostNetwork").is_true() && is_ordinary(),
            "must equal `containerPort` when `hostNetwork` is true",
        );
    }
}

fn host_ports<'a>(containers: impl Iterator<Item = Field<'a>>, spec: Field<'a>) {
    // Only a Pod itself gets its host ports by default.
    let is_implied = spec.get("hostNetwork").is_true() && spec.object().kind() == "Pod";
    distinct_by(
        containers
            .flat_map(|container| container.get("ports").items())
            .filter_map(|port| {
                let given = port.get("hostPort").nonzero();
                let number = if given.is_absent() && is_implied {
                    port.get("containerPort")
                } else {
                    given
                };
                Some((
                    (
                        number.int()?,
                        port.get("protocol").word_or("TCP")?,
                        port.get("hostIP").text()?,
                    ),
                    number,
                ))
            }),
    );
}

fn probe(probe: Field, is_readiness: bool) {
    action(probe.exactly_one(&["exec", "httpGet", "tcpSocket", "grpc"]));
    probe.counts(&[
        "initialDelaySeconds",
        "timeoutSeconds",
        "periodSeconds",
        "successThreshold",
        "failureThreshold",
    ]);
    probe
        .get("terminationGracePeriodSeconds")
        .forbid_if(is_readiness, "in a readiness probe")
        .at_least(1);
    let successes = probe.get("successThreshold");
    successes.refuse_if(
        !is_readiness && successes.int() > Some(1),
        "must be 1, except in a readiness probe",
    );
}

fn hook(hook: Field, spec: Field) {
    action(hook.exactly_one(&["exec", "httpGet", "tcpSocket", "sleep"]));
    if let Some(grace) = spec
        .get("terminationGracePeriodSeconds")
        .int_or(30)
        .filter(|grace| *grace >= 0)
    {
        let seconds = hook
            .get("sleep")
            .gated(30)
            .get("seconds")
            .at_least(hook.until(33).into());
        seconds.refuse_if(
            seconds.int() > Some(grace),
            &format!("must be at most `terminationGracePeriodSeconds`, which is {grace}"),
        );
    }
}

fn action(action: Field) {
    action
        .get("exec")
        .if_set(|exec| _ = exec.get("command").need());
    for kind in ["grpc", "httpGet", "tcpSocket"] {
        action
            .get(kind)
            .if_set(|it| _ = it.get("port").need().port());
    }
    action
        .get("httpGet")
        .get("scheme")
        .one_of(&["HTTP", "HTTPS"]);
    action
        .get("httpGet")
        .get("httpHeaders")
        .items()
        .for_each(|header| _ = header.get("name").need().form(header_name));
}
