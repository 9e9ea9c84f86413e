"""`sparkrules publish`"""

from __future__ import annotations

import logging
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

import click

from sparkrules.command.models import open_model, session_for_models
from sparkrules.command.options.shared import run_options, take_cluster
from sparkrules.core.errors import InputError

if TYPE_CHECKING:
    from sparkrules.api.rule_model import RuleModel

log = logging.getLogger(__name__)


@click.command()
@click.option("--model", required=True, metavar="DIR", help="The candidate.")
@click.option("--to", required=True, metavar="DIR", help="The live model, which gains a version.")
@click.option("--rollback/--no-rollback", help="Publish it even if it has been live and was replaced.")
@run_options
def publish(model: str, to: str, rollback: bool, **options: Any) -> None:
    """Make a model the live one. Repeating it changes nothing."""
    from sparkrules.formats.storage.versions import history

    with session_for_models(take_cluster(options), model, to) as spark:
        candidate = open_model(model, spark)
        age = _age(candidate, history(type(candidate), to, spark), rollback)
        if age == 0:
            log.info("%s is already the live model in %s.", model, to)
        elif age and not rollback:
            # A scheduler that reruns an old date must not bring back that date's model.
            log.info("%s has been live in %s, and a newer model stays. --rollback brings it back.", model, to)
        else:
            candidate.save(to, overwrite=True, spark=spark)
            log.info("Published %s to %s.", model, to)


def _age(candidate: RuleModel, versions: Iterable[RuleModel | InputError], rollback: bool) -> int | None:
    """How many versions are newer than the candidate. None if it has never been live."""
    damage = None
    for age, version in enumerate(versions):
        if isinstance(version, InputError):
            damage = version if age == 0 else damage
        elif _is_same(version, candidate):
            if damage and not rollback:
                raise InputError(f"{damage} --rollback brings the older model back.")
            return age
    return None


def _is_same(first: RuleModel, second: RuleModel) -> bool:
    sources = [model.training.source if model.training else "" for model in (first, second)]
    return first == second and sources[0] == sources[1]
