"""`oware table`"""

from oware_cli.options import GameArgument, TableSeedsOption


def command(game: GameArgument, table_seeds: TableSeedsOption = None) -> None:
    """Build or check an endgame table, and print its path."""
    from oware_agents.exact import build_table

    print(build_table(game, table_seeds))
