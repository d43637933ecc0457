import pytest


def test_no_arguments_print_the_commands(oware):
    shown = oware()
    assert shown.status == 0
    assert all(f"\n  {command} " in shown.out for command in ("train", "evaluate", "play"))
    assert "..." not in shown.out.partition("Commands:")[2]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["trian"], "No such command 'trian'"),
        (["evaluate"], "Missing argument 'AGENT'"),
        (["evaluate", "easy", "--gmes", "3"], "No such option"),
        (["evaluate", "minimax:0"], "from 1 to 25, not 0"),
        (["evaluate", "\x1b[2Jeasy\n\nx"], "unknown agent"),
    ],
)
def test_bad_input_gives_one_printable_line_and_a_failing_status(oware, arguments, message):
    refused = oware(*arguments)
    assert refused.status != 0
    assert message in refused.err
    assert refused.err.removesuffix("\n").isprintable()
