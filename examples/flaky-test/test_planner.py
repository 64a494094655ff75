import unittest

from planner import parse, plan

RELEASE = """
    release: package docs lint
    package: compile generate
    compile: generate
    docs: generate
    lint: generate
    deploy: release
"""


class PlanTest(unittest.TestCase):
    def test_a_chain_runs_from_its_far_end(self):
        self.assertEqual(plan(parse("a: b\nb: c"), "a"), ["c", "b", "a"])

    def test_a_shared_step_runs_once(self):
        self.assertEqual(plan(parse(RELEASE), "release").count("generate"), 1)

    def test_steps_that_are_not_needed_are_left_out(self):
        self.assertNotIn("deploy", plan(parse(RELEASE), "release"))

    def test_a_release_can_be_built(self):
        needs, done = parse(RELEASE), set()
        for step in plan(needs, "release"):
            self.assertTrue(needs.get(step, set()) <= done, f"{step} ran too early")
            done.add(step)
