//! A JSON patch or a strategic merge patch, of one Deployment.
#![no_main]

use dunnage_fuzz::{Memory, build_kustomization};

const KUSTOMIZATION: &str = "resources: [web.yaml]
patches: [{path: patch.yaml, target: {name: web}, options: {allowNameChange: true, allowKindChange: true}}]";

const DEPLOYMENT: &str = "apiVersion: apps/v1
kind: Deployment
metadata: {name: web, labels: {a/b: c}, finalizers: [a, b]}
spec:
  strategy: {type: Recreate}
  template:
    spec:
      containers:
      - {name: web, args: [a, b], env: [{name: A, value: a}], ports: [{containerPort: 53, protocol: UDP}]}
      - {name: proxy}
      volumes: [{name: scratch, emptyDir: {}}]";

libfuzzer_sys::fuzz_target!(|patch: &str| {
    let mut files = Memory::default();
    files.add("top/kustomization.yaml", KUSTOMIZATION);
    files.add("top/web.yaml", DEPLOYMENT);
    files.add("top/patch.yaml", patch);
    build_kustomization(&files);
});
