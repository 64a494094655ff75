name: Research mission
description: Give Limina a goal. An agent researches it, and the findings arrive as a pull request.
labels: [limina]
body:
  - type: markdown
    attributes:
      value: >-
        If you have write access, the mission starts when you submit this form, with a budget of $20 and
        6 hours unless you set another. Otherwise it waits until a maintainer comments `/limina start`.
  # Limina finds the fields by their labels, and knows the form by the first one.
  - type: textarea
    id: objective
    attributes:
      label: Research objective
      description: What should be found out or improved? One sentence is enough.
      placeholder: Make search find the right function more often.
    validations:
      required: true
  - type: textarea
    id: success
    attributes:
      label: Success Criteria
      description: How will you know that it worked?
  - type: textarea
    id: context
    attributes:
      label: Context
      description: Where the code is, and what has been tried.
  - type: textarea
    id: constraints
    attributes:
      label: Constraints
      description: What must not change.
  - type: textarea
    id: ask
    attributes:
      label: When to ask
      description: What the agent should ask you about, and not decide alone.
  - type: textarea
    id: sources
    attributes:
      label: Sources
      description: Addresses to read. The agent may reach their hosts.
  - type: dropdown
    id: engine
    attributes:
      label: Engine
      description: Automatic takes the first that has a key. The tuner needs none, and searches `knobs`.
      options: [automatic, codex, claude-code, tuner]
      default: 0
  - type: textarea
    id: settings
    attributes:
      label: Settings
      description: How to measure the goal. Leave it empty, and the agent proposes a way for you to approve.
      render: yaml
      placeholder: |
        setup: pip install -e .
        measure: python bench.py
        goal: maximize ndcg
        target: +10%
        editable: ["search/**"]
        checks: [pytest -q]
        budget: {usd: 20, hours: 6}
