use crate::field::Field;
use crate::text::names::{relative_path, subdomain, sysctl_name};

const IDS: std::ops::RangeInclusive<i64> = 0..=i32::MAX as i64;
const LINUX_ONLY: [&str; 14] = [
    "allowPrivilegeEscalation",
    "appArmorProfile",
    "capabilities",
    "fsGroup",
    "fsGroupChangePolicy",
    "privileged",
    "procMount",
    "readOnlyRootFilesystem",
    "runAsGroup",
    "runAsUser",
    "seLinuxOptions",
    "seccompProfile",
    "supplementalGroups",
    "sysctls",
];

pub(super) fn pod(spec: Field) {
    let context = spec.get("securityContext");
    shared(context, spec);
    context.get("fsGroup").within(IDS);
    context.get("fsGroupChangePolicy").not_empty();
    context
        .get("supplementalGroups")
        .items()
        .for_each(|group| _ = group.within(IDS));
    context
        .get("seLinuxChangePolicy")
        .gated(33)
        .not_empty()
        .one_of(&["Recursive", "MountOption"]);
    context
        .get("supplementalGroupsPolicy")
        .gated(33)
        .not_empty();
    let has_own_users = spec.get("hostUsers").gated(33).node.as_bool() == Some(false);
    for shared in ["hostNetwork", "hostPID", "hostIPC"].map(|name| spec.get(name)) {
        shared.forbid_if(
            shared.is_true() && has_own_users && spec.until(35),
            "when `hostUsers` is false",
        );
    }
    for name in context
        .get("sysctls")
        .distinct_in("name")
        .items()
        .map(|sysctl| sysctl.get("name").form(sysctl_name))
    {
        let is_of_network = name
            .word()
            .is_some_and(|name| name.starts_with("net.") || name.starts_with("net/"));
        name.forbid_if(
            is_of_network && spec.get("hostNetwork").is_true() && spec.is_offline(),
            "when `hostNetwork` is true",
        );
    }
    let shares = spec.get("shareProcessNamespace");
    shares.forbid_if(
        shares.is_true() && spec.get("hostPID").is_true(),
        "when `hostPID` is true",
    );
}

pub(super) fn container(context: Field, spec: Field) {
    shared(context, spec);
    if context.get("allowPrivilegeEscalation").node.as_bool() == Some(false) {
        let (privileged, reason) = (
            context.get("privileged"),
            "when `allowPrivilegeEscalation` is false",
        );
        privileged.forbid_if(privileged.is_true(), reason);
        context
            .get("capabilities")
            .get("add")
            .items()
            .for_each(|it| _ = it.forbid_if(it.is("CAP_SYS_ADMIN"), reason));
    }
    if context.since(33) {
        let mount = context.get("procMount").not_empty();
        let has_host_users = spec.get("hostUsers").is_absent() || spec.get("hostUsers").is_true();
        mount.refuse_if(
            mount.is("Unmasked") && has_host_users && spec.is_offline(),
            "may be `Unmasked` only when `hostUsers` is false",
        );
    }
}

fn shared(context: Field, spec: Field) {
    if !context.is_set() {
        return;
    }
    context.get("runAsUser").within(IDS);
    context.get("runAsGroup").within(IDS);
    context
        .get("seccompProfile")
        .get("localhostProfile")
        .form(relative_path);
    for profile in ["seccompProfile", "appArmorProfile"].map(|name| context.get(name)) {
        let (is_local, name) = (
            profile.get("type").word().map(|it| it == "Localhost"),
            profile.get("localhostProfile"),
        );
        if !name.is("") || name.is_absent() {
            name.exactly_if(is_local, "`type` is `Localhost`");
        }
    }
    let (os, windows) = (spec.get("os").get("name"), context.get("windowsOptions"));
    windows
        .forbid_if(os.is("linux"), "in a Linux Pod")
        .get("runAsUserName")
        .not_empty();
    windows.get("gmsaCredentialSpec").not_empty();
    windows
        .get("gmsaCredentialSpecName")
        .not_empty()
        .form(subdomain);
    spec.get("hostNetwork").refuse_if(
        windows.get("hostProcess").is_true() && spec.get("hostNetwork").is_off(),
        "must be true in a Pod with `hostProcess` containers",
    );
    if os.is("windows") {
        LINUX_ONLY
            .into_iter()
            .for_each(|name| _ = context.get(name).forbid_if(true, "in a Windows Pod"));
    }
}
