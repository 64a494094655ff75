"""How often the referee's rule crowns a candidate that is no better, beside "beat the best so far".

The simulation feeds the product's own rule, with `min_gain` at zero, which is its hardest case. The
full mode also sends 200 identical candidates through the real referee, on a real timing.
"""

import argparse
import json
import math
import random
import tempfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import count, islice
from pathlib import Path
from statistics import fmean, median

from limina.action.referee import Observer, Referee
from limina.action.sandbox.choose import open_sandbox
from limina.action.sandbox.protocol import Access
from limina.core.code import Code
from limina.core.git import Git
from limina.core.redaction import Redactor
from limina.kb.duel import FRESH_PAIRS
from limina.kb.knockout import sides_left
from limina.kb.measurement import Decision, Draw, Measurement, Pair, Sample, Trees, Verdict
from limina.kb.planning import champion_values, plan_experiment
from limina.kb.runs import PAIR_STAGES, PairStage, Runs, RunStage
from limina.kb.settings import Settings
from limina.kb.verdict import decide, holds, judge, plan_again

SETTINGS = Settings.model_validate({"goal": "minimize cost", "min_gain": 0, "run": "-", "editable": "-"})
TREES = Trees(baseline="a", base="a", champion="a", candidate="b")
LEVEL = 100.0
SEEDS = count()

# Each noise yields one run's error after another, in standard deviations. More is worse.
Noise = Callable[[random.Random], Iterator[float]]


def gaussian(rng: random.Random) -> Iterator[float]:
    while True:
        yield rng.gauss()


def log_normal(rng: random.Random) -> Iterator[float]:
    spread = math.sqrt((math.exp(0.25) - 1) * math.exp(0.25))
    while True:
        yield rng.lognormvariate(0, 0.5) / spread


def outliers(rng: random.Random) -> Iterator[float]:
    """The deviation is that of the ordinary runs."""
    while True:
        yield rng.gauss() + (rng.uniform(5, 20) if rng.random() < 0.05 else 0)


def drift(rng: random.Random) -> Iterator[float]:
    level = rng.gauss()
    while True:
        yield (level := 0.9 * level + math.sqrt(1 - 0.9**2) * rng.gauss())


def accuracy(rng: random.Random) -> Iterator[float]:
    """Mistakes among 200 items, each wrong one time in five."""
    chances = [math.comb(200, wrong) * 0.2**wrong * 0.8 ** (200 - wrong) for wrong in range(201)]
    while True:
        yield from ((wrong - 40) / math.sqrt(32) for wrong in rng.choices(range(201), chances, k=200))


def two_state(rng: random.Random) -> Iterator[float]:
    """A machine that is fast or slow, and changes on one run in ten."""
    state = rng.choice((-1, 1))
    while True:
        state *= -1 if rng.random() < 0.1 else 1
        yield 0.95 * state + math.sqrt(1 - 0.95**2) * rng.gauss()


@dataclass(frozen=True)
class World:
    """`seed_noise` is shared by the two runs of a pair. `slowdown` came after the champion's recent runs."""

    name: str
    noise: Noise
    timing: bool
    seed_noise: float = 0
    slowdown: float = 0


SIX = (
    World("Gaussian", gaussian, timing=False),
    World("log-normal", log_normal, timing=True),
    World("5% outliers", outliers, timing=True),
    World("AR(1) drift", drift, timing=True),
    World("accuracy, 200 items", accuracy, timing=False),
    World("two-state", two_state, timing=True),
)
HARD_FOR_THE_SCREEN = (
    World("seeds 5× the noise", gaussian, timing=False, seed_noise=5),
    World("machine 3σ slower", gaussian, timing=True, slowdown=3),
    World("machine 10σ slower", gaussian, timing=True, slowdown=10),
)


class Simulated(Runs):
    """Makes each run when the rule first asks for it."""

    def __init__(self, planned: Measurement, machine: "Machine", effect: float) -> None:
        super().__init__(planned.model_copy(update={stage: [] for stage in ("knockout", *PAIR_STAGES)}))
        self.machine, self.effect = machine, effect
        self.screen_seed, self.screen_luck = next(SEEDS), machine.luck()

    def run(self, stage: RunStage) -> Sample:
        if getattr(self.record, stage) is None:
            sample = self._sample(self.screen_seed, self.screen_luck - self.effect * (stage == "first_run"))
            self.record = self.record.model_copy(update={stage: sample})
        return super().run(stage)

    def draw(self, index: int) -> Draw:
        if index == len(self.record.knockout):
            side = self.machine.rng.choice(sides_left(self.record))
            run = self._sample(next(SEEDS), self.machine.luck() - self.effect * (side == "candidate"))
            self.record.knockout.append(Draw(side=side, run=run))
        return super().draw(index)

    def pair(self, stage: PairStage, index: int) -> Pair:
        if index == len(pairs := getattr(self.record, stage)):
            seed, luck = next(SEEDS), self.machine.luck()
            order = self.machine.rng.choice((("champion", "candidate"), ("candidate", "champion")))
            runs = {arm: self._sample(seed, luck - self.effect * (arm == "candidate")) for arm in order}
            pairs.append(Pair.model_validate({"first": order[0], **runs}))
        return super().pair(stage, index)

    def _sample(self, seed: int, shift: float) -> Sample:
        cost = LEVEL + shift + self.machine.world.slowdown + next(self.machine.errors)
        return Sample(seed=seed, metrics={"cost": cost})


class Machine:
    def __init__(self, world: World) -> None:
        self.world, self.rng = world, random.Random(world.name)
        self.errors = world.noise(self.rng)

    def luck(self) -> float:
        return self.rng.gauss(0, self.world.seed_noise)

    def values(self, runs: int) -> list[float]:
        return [LEVEL + self.luck() + error for error in islice(self.errors, runs)]

    def measure(self, planned: Measurement, effect: float) -> tuple[Measurement, Decision]:
        runs = Simulated(planned, self, effect)
        decision = judge(runs)
        return runs.record, decision

    def experiment(self, effect: float, recent: list[float], number: int = 1) -> tuple[Measurement, Decision]:
        timing = self.world.timing
        planned = plan_experiment(SETTINGS, TREES, candidate_number=number, recent=recent, timing=timing)
        return self.measure(planned, effect)

    def trials(self, effect: float, trials: int) -> list[tuple[Measurement, Decision]]:
        """Early and late in a mission alike: with 5 to 20 recent values."""
        return [self.experiment(effect, self.values(self.rng.randint(5, 20))) for _ in range(trials)]

    def null_mission(self) -> list[Decision]:
        recent, decisions = self.values(5), []
        for number in range(1, 101):
            record, decision = self.experiment(0, recent, number)
            recent = champion_values(record)
            decisions.append(decision)
        return decisions

    def naive_is_fooled(self) -> bool:
        best, *candidates = self.values(101)
        return min(candidates) < best

    def verifies(self, record: Measurement, effect: float) -> bool:
        return holds(record, self.measure(plan_again(record), effect)[0])


def wins(results: list[tuple[Measurement, Decision]]) -> list[Measurement]:
    return [record for record, decision in results if decision.verdict is Verdict.WIN]


def runs_to_the_bar(record: Measurement, decision: Decision) -> int:
    """Until luck is ruled out, by the knockout or the duel. A win's six fresh pairs come on top."""
    return decision.runs - 2 * FRESH_PAIRS * (decision.verdict is Verdict.WIN or bool(record.fresh_pairs))


def simulate(world: World, missions: int, trials: int) -> dict[str, float]:
    machine = Machine(world)
    fooled, runs = [], []
    for _ in range(missions):
        decisions = machine.null_mission()
        fooled.append(any(decision.verdict is Verdict.WIN for decision in decisions))
        runs.append(fmean(decision.runs for decision in decisions))
    won = {effect: wins(machine.trials(effect, trials)) for effect in (1, 2, 3)}
    claims = won[2][: trials // 4]
    return {
        "false wins": fmean(fooled),
        "naive": fmean(machine.naive_is_fooled() for _ in range(missions)),
        "runs/null": fmean(runs),
        **{f"power {effect}σ": len(records) / trials for effect, records in won.items()},
        "runs/5σ": median(runs_to_the_bar(*result) for result in machine.trials(5, trials // 4)),
        "true holds": fmean(machine.verifies(record, 2) for record in claims),
        "false holds": fmean(machine.verifies(record, 0) for record in claims),
    }


def real_identical_candidates(candidates: int) -> dict[str, float]:
    """Each candidate changes one comment of a short program that the referee times in the sandbox."""
    settings = SETTINGS.model_dump() | {
        "goal": "minimize seconds",
        "run": "sh work.sh",
        "editable": "work.sh",
    }
    mission, observer = Settings.model_validate(settings), Observer()
    with (
        tempfile.TemporaryDirectory() as folder,
        open_sandbox(Path(folder), allow_unconfined=False) as sandbox,
    ):
        git = Git.bare(Path(folder) / "code.git")

        def tree(number: int) -> str:
            program = f"# {number:04}\ni=0\nwhile [ $i -lt 10000 ]; do i=$((i + 1)); done\n"
            blob = git.text("hash-object", "-w", "--stdin", stdin=program.encode())
            return git.text("mktree", stdin=f"100644 blob {blob}\twork.sh\n".encode())

        referee, base = Referee(Code(git), sandbox, Path(folder), Access(), Redactor()), tree(0)
        recent = referee.preflight(mission, base, observer).samples
        best, naive_wins, decisions = recent[0], 0, []
        for number in range(1, candidates + 1):
            trees = Trees(baseline=base, base=base, champion=base, candidate=tree(number))
            planned = plan_experiment(mission, trees, candidate_number=number, recent=recent, timing=True)
            record = referee.measure(planned, observer).measurement
            decision, recent = decide(record), champion_values(record)
            assert decision and decision.candidate and record.first_run, decision
            decisions.append(decision)
            naive_wins += (seconds := record.first_run.metrics["seconds"]) < best
            best = min(best, seconds)
    return {
        "real_candidates": candidates,
        "real_false_wins": sum(decision.verdict is Verdict.WIN for decision in decisions),
        "real_naive_wins": naive_wins,
        "real_runs_per_null": fmean(decision.runs for decision in decisions),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="fewer repetitions, and no real timing")
    quick = parser.parse_args().quick
    missions, trials = (150, 600) if quick else (1000, 4000)
    print(f"{missions} missions of 100 identical candidates, and {trials} trials for each gain.\n")
    rows = {}
    for world in (*SIX, *HARD_FOR_THE_SCREEN):
        rows[world] = row = simulate(world, missions, trials)
        if len(rows) == 1:
            print(f"{'noise':<20}", *(f"{column:>11}" for column in row))
        print(f"{world.name:<20}", *(f"{value:>11.3f}" for value in row.values()), flush=True)
    clear = Machine(SIX[0]).trials(5, trials)
    figures = {
        "false_wins_per_100": max(rows[world]["false wins"] for world in SIX),
        "naive_per_100": max(rows[world]["naive"] for world in SIX),
        "power_3_sigma": min(rows[world]["power 3σ"] for world in SIX),
        "runs_per_null": max(rows[world]["runs/null"] for world in SIX),
        "runs_per_clear_win": median(runs_to_the_bar(*result) for result in clear),
        "all_runs_per_clear_win": median(decision.runs for _, decision in clear),
        "clear_wins_by_knockout": fmean(not record.fresh_pairs for record in wins(clear)),
    }
    if not quick:
        figures |= real_identical_candidates(200)
    print()
    for key, value in figures.items():
        print(f"{key:<24} {value:>11.4g}")
    print(json.dumps({key: round(value, 4) for key, value in figures.items()}))


if __name__ == "__main__":
    main()
