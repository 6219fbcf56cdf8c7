namePrefix: app-
configMapGenerator:
  - name: settings
    literals: [mode=calm]
secretGenerator:
  - name: token
    literals: [token=not-a-real-one]
