name: Prompt gate

on:
  pull_request:
    paths: # whatever can change the model's behaviour
      - "prompts/**"
      - "schemas/**"
      - "tools/**"
      - "models/**"
      - "retrieval/**"
      - "safety/**"
      - "memory/**"
      - "evals/**"
  schedule:
    - cron: "17 3 * * 1"
  workflow_dispatch:

permissions:
  contents: read

jobs:
  prompt-gate:
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    env:
      PROMPTREG_REPOSITORY: https://github.com/YOUR-ORG/promptreg.git
      PROMPTREG_COMMIT: THE-FULL-40-CHARACTER-COMMIT
      BASE: origin/${{ github.base_ref || github.event.repository.default_branch }}
      STAGE: ${{ github.event_name == 'pull_request' && 'pr' || 'canary' }}
    steps:
      - uses: actions/checkout@de0fac2e4500dabe0009e67214ff5f5447ce83dd # v6.0.2
        with:
          fetch-depth: 0 # the baseline comes from the base branch
          persist-credentials: false
      - uses: actions/setup-python@a309ff8b426b58ec0e2a45f0f869d46889d02405 # v6.2.0
        with:
          python-version: "3.11"
      - name: Install promptreg
        run: |
          pip install --require-hashes -r evals/requirements.txt
          pip install --no-deps --no-build-isolation "git+$PROMPTREG_REPOSITORY@$PROMPTREG_COMMIT"
      - name: Run and gate
        env:
          MY_KEY: ${{ secrets.MY_KEY }}
        run: |
          triage=()
          if [ -f evals/triage.yaml ]; then triage=(--triage evals/triage.yaml); fi
          promptreg run evals/suite.yaml --baseline-ref "$BASE" --stage "$STAGE" "${triage[@]}" \
            --markdown report/summary.md --junit report/junit.xml --html report/report.html
      - name: Write the job summary
        if: ${{ !cancelled() && hashFiles('report/summary.md') != '' }}
        run: cat report/summary.md >> "$GITHUB_STEP_SUMMARY"
      - uses: actions/upload-artifact@b7c566a772e6b6bfb58ed0dc250532a479d7789f # v6.0.0
        if: ${{ !cancelled() }}
        with:
          name: prompt-gate-report
          path: report/
