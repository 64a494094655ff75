"""Puts the steps of a build in an order in which they can run."""


def parse(text):
    """Reads lines such as `package: compile generate` into the steps that each step needs."""
    needs = {}
    for line in text.strip().splitlines():
        step, _, others = line.partition(":")
        needs.setdefault(step.strip(), set()).update(others.split())
    return needs


def plan(needs, target):
    """The steps that lead to `target`, each once, and each after those that it needs."""
    order, stack, seen = [], [target], {target}
    while stack:
        waiting = [step for step in needs.get(stack[-1], ()) if step not in seen]
        if waiting:
            seen.update(waiting)
            stack.extend(waiting)
        else:
            order.append(stack.pop())
    return order
