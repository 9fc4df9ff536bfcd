# Copy this to the root of your repository, and change the paths. haruspex must be on the PATH.
# The reports go into Git's own folder, so that the hooks leave the working tree clean.
repos:
  - repo: local
    hooks:
      - id: haruspex-policy
        name: Admission policies do what is intended
        language: system
        entry: >-
          sh -c 'ARTIFACTS=$(git rev-parse --git-path haruspex)
          exec haruspex check policy -f policies --input manifests'
        files: ^(policies|manifests)/
        # A check needs all of its files, whichever of them changed.
        pass_filenames: false
      - id: haruspex-userns
        name: Workloads fit in a user namespace
        language: system
        entry: >-
          sh -c 'ARTIFACTS=$(git rev-parse --git-path haruspex)
          exec haruspex check userns -f manifests'
        files: ^manifests/
        pass_filenames: false
