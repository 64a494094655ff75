# Limina: open an issue with a goal, steer by commenting, review the pull request.
# This file is yours to edit. `limina init` changes only the lines that end in `# limina:action`.
name: Limina
run-name: ${{ inputs.job }}

on:
  issues:
    types: [opened, labeled, closed]
  # Anyone can comment. The job that it starts has no secret, runs no code and never reads the event's text.
  issue_comment: # zizmor: ignore[dangerous-triggers]
    types: [created]
  pull_request:
    types: [opened, edited, closed, reopened]
  pull_request_review:
    types: [submitted]
  workflow_dispatch:
    inputs:
      mission:
        description: A mission file in this repository, such as MISSION.md
      issue:
        description: Or the number of an issue to start
      objective:
        description: Or what to find out or improve
      title:
        description: A title, if the mission has none
      engine:
        description: Who does the research
        type: choice
        options: [automatic, codex, claude-code, tuner]
        default: automatic
      job:
        description: Leave empty (set by Limina)
      runs-on:
        description: Leave empty (set by Limina)
      withhold:
        description: Leave empty (set by Limina)

permissions: {}

jobs:
  # Records what people did, answers them, and asks for a `work` job if one is due. It gets no secret and
  # runs none of your code. The condition only saves minutes: Limina itself checks who may do what.
  # A running mission reads its own plain comments, and until LIMINA_APP_UNTIL, the App hears the rest.
  sync:
    name: Sync
    if: >-
      (github.event_name == 'workflow_dispatch' && !inputs.job) ||
      (github.event.sender.type != 'Bot' && github.event_name == 'issue_comment' &&
        github.event.comment.created_at > format('{0}', vars.LIMINA_APP_UNTIL) && (
        contains(github.event.comment.body, '/limina') ||
        (contains(github.event.issue.labels.*.name, 'limina') &&
          !contains(github.event.issue.labels.*.name, 'limina:running')) ||
        (github.event.issue.pull_request && contains(github.event.issue.body, '/limina/'))
      )) ||
      (github.event_name == 'issues' && (
        (github.event.action == 'opened' && startsWith(github.event.issue.body, '### Research objective')) ||
        (github.event.action == 'labeled' && github.event.label.name == 'limina' &&
          github.event.sender.type != 'Bot' &&
          !startsWith(github.event.issue.body, '### Research objective')) ||
        (github.event.action == 'closed' && contains(github.event.issue.labels.*.name, 'limina'))
      )) ||
      (startsWith(github.event.pull_request.head.ref, 'limina/') &&
        github.event.pull_request.head.repo.full_name == github.repository &&
        (github.event.action != 'edited' || github.event.changes.base) &&
        (github.event_name == 'pull_request' || (github.event.sender.type != 'Bot' &&
          github.event.review.submitted_at > format('{0}', vars.LIMINA_APP_UNTIL))))
    runs-on: ubuntu-24.04
    timeout-minutes: 20
    permissions:
      actions: write # start the next job, and switch the watchdog
      checks: write # a check for each win
      contents: write # the limina/* branches
      issues: write # comments, reactions and labels
      pull-requests: write # the findings pull request
    steps:
      - uses: OWNER/REPO@REF # limina:action
        with:
          task: sync

  # Does the research. With `parallel`, more runs of this job only measure, and are told which keys to `withhold`.
  work:
    name: Work
    if: github.event_name == 'workflow_dispatch' && inputs.job
    # The mission's own `runs-on`. Write a label here to allow only that runner.
    runs-on: ${{ fromJSON(inputs.runs-on || '"ubuntu-24.04"') }}
    timeout-minutes: 360
    concurrency: limina-${{ inputs.withhold && inputs.job || inputs.issue }}
    permissions:
      actions: write # start the next job, and switch the watchdog
      checks: write # a check for each win
      contents: write # the limina/* branches
      issues: write # comments, reactions and labels
      pull-requests: write # the findings pull request
    # Add `services` here, and your own set-up steps before Limina's. It needs no checkout.
    steps:
      - uses: OWNER/REPO@REF # limina:action
        with:
          task: work
          # No mission can raise its budget above these.
          max-usd: 100
          max-hours: 24
          max-experiments: 1000
        env:
          LIMINA_STATE_KEY: ${{ !contains(inputs.withhold, 'LIMINA_STATE_KEY') && secrets.LIMINA_STATE_KEY || '' }}
          # A mission can pick only these secrets. `limina resource` keeps the list.
          # limina:resources
          OPENAI_API_KEY: ${{ !contains(inputs.withhold, 'OPENAI_API_KEY') && secrets.OPENAI_API_KEY || '' }}
          ANTHROPIC_API_KEY: ${{ !contains(inputs.withhold, 'ANTHROPIC_API_KEY') && secrets.ANTHROPIC_API_KEY || '' }}
          CLAUDE_CODE_OAUTH_TOKEN: ${{ !contains(inputs.withhold, 'CLAUDE_CODE_OAUTH_TOKEN') && secrets.CLAUDE_CODE_OAUTH_TOKEN || '' }}
          # limina:end
