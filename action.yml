name: Limina
description: Research a measurable goal from an issue. The agent proposes, and the referee measures.
branding:
  icon: search
  color: purple

inputs:
  task:
    description: >-
      `sync` records what people did and asks for a job if one is due. `work` is that job.
      `watchdog` syncs every active mission.
    required: true
  max-usd:
    description: The most that one mission may spend on models, in dollars.
    default: "100"
  max-hours:
    description: The most hours that one mission may work.
    default: "24"
  max-experiments:
    description: The most experiments that one mission may run.
    default: "1000"
  max-tokens:
    description: The most tokens that one mission may use. By default, only dollars count.
    default: ""
  hand-over-minutes:
    description: This long after its start, the job saves and starts its successor.
    default: "330"
  unsandboxed:
    description: Use no sandbox. The agent's code can then read every secret of the job, and its token.
    default: "false"

runs:
  using: composite
  steps:
    - name: Install Limina
      id: install
      shell: bash
      env:
        LIMINA_LOCK: ${{ inputs.task == 'work' && 'work' || 'sync' }}
      run: |
        scripts="$GITHUB_ACTION_PATH/action/limina/action/job"
        if [ "$LIMINA_LOCK" = work ]; then bash "$scripts/prepare-sandbox.sh" & fi
        python=$(bash "$scripts/install.sh" "$LIMINA_LOCK")
        echo "python=$python" >> "$GITHUB_OUTPUT"
        wait

    - name: Run Limina
      shell: bash
      env:
        LIMINA_PYTHON: ${{ steps.install.outputs.python }}
        LIMINA_TOKEN: ${{ github.token }}
        LIMINA_INPUT_TASK: ${{ inputs.task }}
        LIMINA_INPUT_MAX_USD: ${{ inputs.max-usd }}
        LIMINA_INPUT_MAX_HOURS: ${{ inputs.max-hours }}
        LIMINA_INPUT_MAX_EXPERIMENTS: ${{ inputs.max-experiments }}
        LIMINA_INPUT_MAX_TOKENS: ${{ inputs.max-tokens }}
        LIMINA_INPUT_HAND_OVER_MINUTES: ${{ inputs.hand-over-minutes }}
        LIMINA_INPUT_UNSANDBOXED: ${{ inputs.unsandboxed }}
      # A cancelled job signals only this process, so Python takes its place.
      run: |
        export PYTHONPATH="$GITHUB_ACTION_PATH/action:$GITHUB_ACTION_PATH/core:$GITHUB_ACTION_PATH/kb-schema"
        exec "$LIMINA_PYTHON" -P -m limina.action.job 2>&1
