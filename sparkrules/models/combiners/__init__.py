"""How the rules that a row meets combine. A model's `conflicts` names its combiner."""

from sparkrules.core.names import CONFLICTS
from sparkrules.models.combiners.base import Combiner
from sparkrules.models.combiners.lists import FirstMatch, Tiers
from sparkrules.models.combiners.points import Points
from sparkrules.models.combiners.votes import Vote, VoteByCounts, WeightedVote

COMBINERS: dict[str, type[Combiner]] = {
    **dict(zip(CONFLICTS, (FirstMatch, Vote, WeightedVote, VoteByCounts), strict=True)),
    "tiers": Tiers,
    "points": Points,
}
