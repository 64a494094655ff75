"""What a run keeps going so that other runners share its measuring."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager

from limina.action.crew.foreman import Foreman
from limina.action.crew.hiring import Hiring
from limina.action.crew.lane import Lane
from limina.action.lab.lab import Lab
from limina.action.options import RunOptions
from limina.action.scribe import Scribe
from limina.action.supervisor.watch import Watch, repeating
from limina.core.github.errors import is_passing
from limina.core.operations.orders import Exchange

ONE_MACHINE = "`parallel` takes effect in GitHub Actions. Here there is one machine, so it measures alone."


def foreman_for(scribe: Scribe, options: RunOptions) -> Foreman | None:
    if scribe.kb.mission.settings.parallel == 1:
        return None
    if options.recruiter is None:
        scribe.say("warning", ONE_MACHINE)
        return None
    return Foreman(scribe)


@contextmanager
def crew_at_work(
    lab: Lab, watch: Watch, options: RunOptions, warn: Callable[[Exception], None]
) -> Iterator[None]:
    def on_error(error: Exception) -> None:
        (warn if is_passing(error) else watch.fail)(error)

    with ExitStack() as stack:
        if lab.foreman and options.recruiter:
            hiring = Hiring(lab.scribe, lab.foreman.lookout, options.recruiter)
            lane = Lane(lab, lab.foreman.lookout, None, lambda: bool(lab.quiet.awaited))
            # First, since a job that is gone would go on using up the hours, and keep its orders.
            hiring.call_the_roll()
            lab.scribe.do(Exchange(None))
            for step in (hiring.tick, lane.attend, lane.work):
                stack.enter_context(repeating(step, on_error, options.stop))
            stack.callback(lab.halted.set)
        yield
