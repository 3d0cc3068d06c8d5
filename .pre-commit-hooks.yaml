- id: kongrant-check
  name: kongrant check
  description: Report what in Kong's manifests would not take effect.
  language: golang
  entry: kongrant check
  args: [-f, .]
  # A change to one file can break a reference in another, so the whole repository is checked.
  pass_filenames: false
  files: (?i)(\.(ya?ml|json)|Kustomization)$
