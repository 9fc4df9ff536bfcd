name: Haruspex
description: Try what Kubernetes promises, or check your own manifests, and keep the signed report
inputs:
  check:
    description: policy, userns, egress, routes or resilience. Without it, the action runs the claims of a profile
    default: ""
  profile:
    description: core, full, chaos or ai. It does not apply to a check
    default: core
  args:
    description: More flags for `haruspex run` or the check, separated by white space. No shell reads them
    default: ""
  annotate:
    description: Whether a check annotates the files with what did not pass, true or false
    default: "true"
  signing-key:
    description: A private key in PEM form, from a secret. Without it or fulcio-url, a key is made on the spot
    default: ""
  signer:
    description: A name to put in the report, as your own statement of who signed it
    default: ""
  timestamp-url:
    description: The URL of an RFC 3161 time-stamp authority
    default: ""
  fulcio-url:
    description: The URL of a Fulcio, to sign keyless as this workflow. The job needs the permission to write id-token
    default: ""
  rekor-url:
    description: The URL of a Rekor v1 log, which records a keyless signature
    default: ""
  artifact:
    description: The name of the report's artifact. The default is haruspex-report, or haruspex-CHECK for a check
    default: ""
outputs:
  report:
    description: The report's folder
    value: ${{ steps.run.outputs.report }}
  sarif:
    description: A check's SARIF file, for github/codeql-action/upload-sarif. It is set whatever the result
    value: ${{ steps.run.outputs.sarif }}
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
        CHECK: ${{ inputs.check }}
        ANNOTATE: ${{ inputs.annotate }}
        PROFILE: ${{ inputs.profile }}
        FLAGS: ${{ inputs.args }}
        SIGNING_KEY: ${{ inputs.signing-key }}
        SIGNER: ${{ inputs.signer }}
        TIMESTAMP_URL: ${{ inputs.timestamp-url }}
        FULCIO_URL: ${{ inputs.fulcio-url }}
        REKOR_URL: ${{ inputs.rekor-url }}
      run: '"$GITHUB_ACTION_PATH/hack/action.sh"'
    - if: ${{ always() && steps.run.outputs.report != '' }}
      uses: actions/upload-artifact@v4
      with:
        name: ${{ inputs.artifact || format('haruspex-{0}', inputs.check || 'report') }}
        path: ${{ steps.run.outputs.report }}
