"""What the searches share: budgets, the clock, and the forms that their findings take."""

from oware_agents._search.budget import Budget
from oware_agents._search.history import ends_on_repetition
from oware_agents._search.thinking import remind, think, warm_up

__all__ = ["Budget", "ends_on_repetition", "remind", "think", "warm_up"]
