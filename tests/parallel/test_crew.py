"""Hiring, losing and paying measuring jobs, on a local branch, with a recruiter that the test plays."""

from datetime import timedelta

import pytest

from limina.action.crew.hiring import GAVE_UP, Hiring
from limina.action.crew.lookout import Lookout
from limina.action.lab.purse import Purse
from limina.action.scribe import Scribe
from limina.core.board import board_of, measured_so_far
from limina.core.operations.crew import Arrive, HireJobs, Leave, Lose
from limina.core.operations.experiments import RecordSamples, Register
from limina.core.operations.orders import Exchange, PostOrders
from limina.core.operations.runs import Reserve
from limina.core.operations.superseding import Supersede
from limina.core.store.command import LeaseLost
from limina.core.views.pull_request import pull_request
from limina.kb.errors import Refused
from limina.kb.forecast import forecast
from limina.kb.notes import Experiment
from limina.kb.orders import Sheet
from limina.kb.usage import Usage
from tests.parallel.test_orders import runs
from tests.store.story import HOLDER, local_story


@pytest.fixture
def story(tmp_path):
    """E001 is on the board, and a run holds the lease."""
    story = local_story(tmp_path, parallel=3, deterministic=None, holdout="{measure: other, attempts: 2}")
    story.epoch, name = story.take_lease(), story.register(11)
    record = story.kb.measurement(name)
    story.do(PostOrders(name, record, tuple(forecast(Sheet(record=record)))))
    return story


def arrived(story, minutes_ago=0):
    [job], now = story.do(HireJobs(1))["jobs"], story.store.clock()
    story.do(Arrive(job, HOLDER, now - timedelta(minutes=minutes_ago), now + timedelta(hours=5)))
    return job


def claim(story, job):
    story.do(Exchange(job, appetite=1))
    return next(order for _, order in board_of(story.kb).claimed() if order.lane.endswith(f" {job or 1}"))


def answer(story, job, order):
    story.do(Exchange(job, {("E001", order.place): runs(order, 10, 11)}))


def test_a_job_answers_only_what_it_claimed_and_nothing_once_it_is_given_up(story):
    first, second = arrived(story), arrived(story)
    order = claim(story, first)

    answer(story, second, order)
    with pytest.raises(Refused, match="did not use the seed"):
        answer(story, first, order.model_copy(update={"seed": order.seed + 1}))
    story.do(Lose(first, "its runner is gone"))
    with pytest.raises(LeaseLost):
        answer(story, first, order)

    assert measured_so_far(story.kb, "E001").first_run is None
    answer(story, second, claim(story, second))
    assert measured_so_far(story.kb, "E001").first_run.seed == order.seed


def test_an_order_that_was_lost_twice_is_left_to_the_lease_holder(story):
    for _ in range(2):
        lost = claim(story, job := arrived(story))
        story.do(Lose(job, "its runner is gone"))

    assert claim(story, arrived(story)).place != lost.place == claim(story, None).place


def test_a_job_is_charged_once_from_when_its_runner_took_it(story):
    job = arrived(story, minutes_ago=30)
    assert story.kb.state.spent(story.store.clock()).seconds == pytest.approx(1800, abs=30)

    story.do(Leave(job, Usage(usd=2)))
    story.do(Lose(job, "its run has ended"))

    assert story.kb.state.spend.seconds == pytest.approx(1800, abs=30) and story.kb.state.spend.usd == 2
    assert not story.do(Arrive(job, HOLDER, story.store.clock(), story.store.clock()))["expected"]


def test_a_jobs_spending_leaves_less_for_the_agent_and_its_reserve_only_once_it_is_lost(story):
    purse, job = Purse(Scribe(story.store, print, story.epoch)), arrived(story)
    story.do(Reserve(Usage(usd=19.6), 20, 0, Usage(), job))
    assert "budget of $20.00 is used up" in purse.empty()

    story.do(Reserve(Usage(usd=1), 20, 0, Usage(), job))
    assert purse.empty() is None
    story.do(Lose(job, "its runner is gone"))
    assert purse.empty() and story.kb.state.spend.usd == 20


def test_a_job_tells_the_others_of_each_slice_that_it_uses_of_a_large_reserve(story):
    purse = Purse(Scribe(story.store, print), arrived(story))
    for ceiling, cost in ((15, 0.1), (1, 0.6)):
        purse.admit(Usage(usd=ceiling))
        purse.settle(Usage(usd=ceiling), Usage(usd=cost))

    assert story.kb.state.spent().usd == pytest.approx(0.7)


@pytest.mark.parametrize("resubmitted", [False, True])
def test_a_superseded_win_is_measured_again_once_and_within_the_holdouts_attempts(tmp_path, resubmitted):
    story = local_story(tmp_path, parallel=3, holdout=f"{{measure: other, attempts: {2 + 2 * resubmitted}}}")
    story.register(11)
    story.do(Register(("H001",), "Twelve", "tree-10", "tree-12", b"a patch\n", at_once=3))
    story.do(RecordSamples("E001", story.samples("E001")))
    if resubmitted:
        story.do(Register(("H001",), "By hand", "tree-11", "tree-13", b"a patch\n", at_once=3))

    story.do(Supersede(RecordSamples("E002", story.samples("E002")), "tree-11", "tree-13", b"a patch\n"))

    assert story.kb.note("E002", Experiment).reason.endswith("measured again as E003.")
    assert story.kb.state.measuring == ["E003"]
    assert story.kb.measurement("E003").plan.holdout_allowed == resubmitted
    assert "No experiment has failed." in pull_request(story.kb, "https://example.org", ["E001"])[1]


@pytest.mark.parametrize(("values", "words"), [([11], "very change"), ([12, 13], "still being measured")])
def test_one_change_has_one_duel_and_each_duel_a_turn_on_the_holdout(story, values, words):
    def register(value):
        story.do(Register(("H001",), "Another", "tree-10", f"tree-{value}", b"a patch\n", at_once=3))

    for value in values[:-1]:
        register(value)
    with pytest.raises(Refused, match=words):
        register(values[-1])


class Recruiter:
    def __init__(self, ending):
        self.asked, self._ending = [], ending

    def ask_for(self, job):
        self.asked.append(job)

    def endings(self, jobs):
        return {job.number: self._ending for job in jobs}


@pytest.mark.parametrize(("ending", "asked"), [(None, [1, 2]), ("its set-up failed", [1, 2, 3, 4])])
def test_jobs_are_asked_for_once_and_not_for_ever_if_they_all_fail(story, ending, asked):
    recruiter = Recruiter(ending)
    hiring = Hiring(Scribe(story.store, print, story.epoch), Lookout(story.store), recruiter)

    for _ in range(5):
        hiring.tick()
        hiring.call_the_roll()

    assert recruiter.asked == asked
    assert [event.text for event in story.kb.events()].count(GAVE_UP) == bool(ending)
