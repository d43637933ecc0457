"""A curriculum: the fixed opponents join in order, each once the policy has passed the last."""

from oware_agents.training._settings import PpoSettings
from oware_agents.training._trainer import scored
from oware_env import Policy

EXAM_STEPS = 200_000
_EXAM_GAMES = 400
_NEWEST_SHARE = 0.5  # The rest of the games revise the opponents that have been passed.


def weights_at(stage: int, settings: PpoSettings) -> list[float]:
    """Each opponent's weight, when the one at `stage` is the newest."""
    if not settings.curriculum:
        return [1.0] * len(settings.opponents)
    passed = [(1 - _NEWEST_SHARE) / stage for _ in range(stage)]
    return [*passed, _NEWEST_SHARE] + [0.0] * (len(settings.opponents) - stage - 1)


def passes(policy: Policy, stage: int, settings: PpoSettings, seed: int) -> bool:
    newest, form = [settings.opponents[stage]], {"encoding": settings.encoding, "seed": seed}
    exam = scored(policy, settings.game, newest, _EXAM_GAMES, **form)
    return exam.results[0].score >= settings.pass_score
