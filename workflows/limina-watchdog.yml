# Revives missions whose job was lost, and wakes those that sleep.
# Limina enables this workflow while a mission needs it, and it disables itself afterwards.
name: Limina watchdog

on:
  schedule:
    - cron: "11,41 * * * *"
  workflow_dispatch:

permissions: {}

concurrency: limina-watchdog

jobs:
  watch:
    name: Watch
    runs-on: ubuntu-24.04
    timeout-minutes: 20
    permissions:
      actions: write # start jobs, and switch this workflow off
      checks: write # a check for each win
      contents: write # the limina/* branches
      issues: write # comments, reactions and labels
      pull-requests: write # the findings pull request
    steps:
      - uses: OWNER/REPO@REF # limina:action
        with:
          task: watchdog
