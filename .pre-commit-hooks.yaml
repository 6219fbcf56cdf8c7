- id: dunnage-check
  name: dunnage check
  description: Find what the Kubernetes API server would refuse. Give the sources as `args`.
  entry: dunnage check
  language: system
  # A template or a patch means nothing alone, so whole sources are checked, whichever file changed.
  pass_filenames: false
  always_run: true
