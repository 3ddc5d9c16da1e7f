"""The list of experiments, and running them side by side."""

import difflib
from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import islice
from typing import Any

from apperceive.experiments import amiri, dura_bernal, ours
from apperceive.experiments.design import Experiment, Setup
from apperceive.reports.reproduction import Finding, Outcome, Reproduction
from apperceive.support.tasks import Failure, Runner, Task

EXPERIMENTS = (*amiri.EXPERIMENTS, *dura_bernal.EXPERIMENTS, *ours.EXPERIMENTS)


def select(names: Iterable[str] = ()) -> list[Experiment]:
    """Return the experiments of these names, or of these beginnings such as "amiri-6"; or all."""
    chosen: set[Experiment] = set()
    for given in names:
        name = given.strip().lower().replace("á", "a").replace("dura-bernal", "dura")
        found = {
            each
            for each in EXPERIMENTS
            for known in each.names
            if known == name or known.replace("table-", "").startswith((f"{name}-", f"{name}."))
        }
        if not found:
            known = [known for each in EXPERIMENTS for known in each.names]
            near = [each for each in known if each.endswith(f"-{name}")]
            near = near or difflib.get_close_matches(name, known)
            hint = f" Did you mean {' or '.join(near)}?" if near else ""
            raise ValueError(
                f"There is no experiment {given!r}.{hint} `apperceive reproduce --list` names them."
            )
        chosen |= found
    return [each for each in EXPERIMENTS if each in chosen or not chosen]


def reproduce(
    experiments: Sequence[Experiment], setup: Setup | None = None, runner: Runner | None = None
) -> Reproduction:
    """Run experiments. One whose task fails says so in its finding, and the others go on."""
    setup, runner = setup or Setup(), runner or Runner()
    running = {each: each.steps(setup) for each in experiments}
    answers: dict[Experiment, Any] = dict.fromkeys(experiments)
    outcomes: dict[Experiment, Outcome] = {}
    while answers:
        asked: dict[Experiment, list[Task]] = {}
        for each, results in answers.items():
            if failure := next((one for one in results or () if isinstance(one, Failure)), None):
                outcomes[each] = Outcome("", "", error=f"{failure.name}: {failure.message}")
                continue
            try:
                asked[each] = running[each].send(results)
            except StopIteration as end:
                outcomes[each] = end.value if setup.full else _scaled_down(end.value)
            except (ValueError, ArithmeticError) as error:
                outcomes[each] = Outcome("", "", error=str(error))
        done = iter(runner.run([task for tasks in asked.values() for task in tasks], "Reproducing"))
        answers = {each: list(islice(done, len(tasks))) for each, tasks in asked.items()}
    findings = [Finding(e.names[0], e.title, e.source, outcomes[e]) for e in experiments]
    return Reproduction(findings, setup.full, setup.seed, setup.seas.skipped + setup.shapes.skipped)


def _scaled_down(outcome: Outcome) -> Outcome:
    claims = [replace(each, scaled_down=each.scaled_down is not False) for each in outcome.claims]
    return replace(outcome, claims=claims)
