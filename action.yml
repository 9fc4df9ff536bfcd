name: Haruspex
description: Try what Kubernetes promises on a kind cluster, and keep the signed report
inputs:
  profile:
    description: core, full or chaos
    default: core
  args:
    description: More flags for `haruspex run`, parted by white space. No shell reads them
    default: ""
  signing-key:
    description: A private key in PEM form, from a secret. Without one, a key is made on the spot, and the report says so
    default: ""
  artifact:
    description: The name of the report's artifact
    default: haruspex-report
outputs:
  report:
    description: The report's folder
    value: ${{ steps.run.outputs.report }}
runs:
  using: composite
  steps:
    - uses: actions/setup-go@v6
      with:
        go-version-file: ${{ github.action_path }}/go.mod
        cache: false
    - id: run
      shell: bash
      env:
        PROFILE: ${{ inputs.profile }}
        FLAGS: ${{ inputs.args }}
        SIGNING_KEY: ${{ inputs.signing-key }}
      run: '"$GITHUB_ACTION_PATH/hack/action.sh"'
    - if: ${{ always() && steps.run.outputs.report != '' }}
      uses: actions/upload-artifact@v4
      with:
        name: ${{ inputs.artifact }}
        path: ${{ steps.run.outputs.report }}
