"""However an agent reaches a torch module, it plays in evaluation mode and is left as it was."""

import copy
import functools
import threading
import weakref
from dataclasses import dataclass
from types import SimpleNamespace

import gymnasium
import numpy as np
import pytest
import torch
from reference import random_states

from oware_agents import Agent, Policy, make_agent
from oware_env import Oware, States

GAME = Oware()
STATES = States(random_states(GAME, 40))
current = None


class ActorCritic(torch.nn.Module):
    def __init__(self):
        super().__init__()
        layers = torch.nn.Dropout(0.5), torch.nn.Linear(208, 7), torch.nn.BatchNorm1d(7)
        self.layers = torch.nn.Sequential(*layers, torch.nn.Dropout().eval())

    def forward(self, seen):
        outputs = self.layers(seen + torch.randn_like(seen) * self.training)
        return outputs[:, :6], outputs[:, 6:]


def logits(network, seen):
    return network(torch.as_tensor(seen))[0].detach().numpy()


def best(scores, masks):
    return np.where(masks, scores, -np.inf).argmax(-1)


def of_the_global(seen):
    return logits(current, seen)


@dataclass(slots=True)
class Slotted:
    hidden: object

    @property
    def model(self):
        return self.hidden

    def __call__(self, seen):
        return self.model(seen)


class Scoring(Policy):
    def __init__(self, network):
        super().__init__(None, GAME)
        self.parts = {"body": [network]}

    def scores(self, view):
        return self.parts["body"][0](torch.as_tensor(view.observe()))


class Choosing(Agent):
    def __init__(self, network):
        super().__init__(GAME, "choosing")
        self.brain = network

    def choose(self, view):
        return best(self.think(view.observe()), view.masks)

    def think(self, seen):
        return logits(self.brain, seen)


class Acting(Choosing):
    def act(self, state):
        return best(self.think(GAME.observe(state)[None]), States([state]).masks).item()


class Unregistered(torch.nn.Module):
    def __init__(self, network):
        super().__init__()
        self.parts = [network]

    def forward(self, seen):
        return self.parts[0](seen)


def through_a_large_dict(network):
    everything = dict.fromkeys(range(999)) | {"actor": weakref.ref(network)}
    return Policy(lambda seen: everything["actor"]()(seen), GAME)


def through_an_attribute(network):
    learner = SimpleNamespace(model=SimpleNamespace(actor=network))
    return Policy(lambda seen: learner.model.actor(seen)[0], GAME)


def through_a_cache(network):
    networks = iter([network])
    load = functools.cache(lambda: next(networks))
    load()
    return Policy(lambda seen: load()(seen), GAME)


AGENTS = {
    "itself": lambda net: Policy(net, GAME),
    "closure": lambda net: Policy(lambda seen: net(seen)[0], GAME),
    "method": lambda net: Policy(lambda seen: net.forward(torch.as_tensor(seen)), GAME),
    "default": lambda net: Policy(lambda seen, net=net: list(net(seen)), GAME),
    "global": lambda _: Policy(lambda seen: of_the_global(seen), GAME),
    "partial": lambda net: Policy(functools.partial(logits, net), GAME),
    "decorated": lambda _: Policy(torch.no_grad()(of_the_global), GAME),
    "slots": lambda net: Policy(Slotted(net), GAME),
    "function": lambda net: lambda seen, mask: best(logits(net, seen[None])[0], mask),
    "attribute": through_an_attribute,
    "unregistered": lambda net: Policy(torch.nn.Sequential(Unregistered(net)), GAME),
    "large dict": through_a_large_dict,
    "cache": through_a_cache,
    "scores": Scoring,
    "choose": Choosing,
    "act": Acting,
}


def moves_in_evaluation_mode(network):
    return best(logits(copy.deepcopy(network).eval(), STATES.observe()), STATES.masks).tolist()


@pytest.mark.parametrize("way", AGENTS)
def test_a_network_in_training_plays_in_evaluation_mode_and_is_left_as_it_was(way, monkeypatch):
    torch.manual_seed(0)
    network = ActorCritic()
    monkeypatch.setitem(globals(), "current", network)
    before, agent = copy.deepcopy(network), AGENTS[way](network)
    assert make_agent(agent, GAME).act_batch(STATES).tolist() == moves_in_evaluation_mode(before)
    gymnasium.make("oware_env/Oware-v0", opponent=agent, seat=1).reset()
    assert [m.training for m in network.modules()] == [m.training for m in before.modules()]
    assert all(map(torch.equal, network.buffers(), before.buffers()))


@pytest.mark.parametrize("way", ["closure", "scores"])
def test_so_does_a_policy_whose_choose_is_called_directly(way):
    policy = AGENTS[way](network := ActorCritic())
    assert policy.choose(policy.view(STATES)).tolist() == moves_in_evaluation_mode(network)


class WithFunctionalDropout(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.linear = torch.nn.Linear(208, 6)

    def logits(self, seen):
        return torch.nn.functional.dropout(self.linear(torch.as_tensor(seen)), 0.5, self.training)


def test_a_method_that_is_reached_indirectly_plays_in_evaluation_mode():
    networks = {"actor": WithFunctionalDropout()}
    moves = Policy(lambda seen: networks["actor"].logits(seen), GAME).act_batch(STATES)
    assert networks["actor"].training
    scores = networks["actor"].eval().logits(STATES.observe()).detach().numpy()
    assert moves.tolist() == best(scores, STATES.masks).tolist()


def test_a_network_that_replaces_another_is_followed(monkeypatch):
    policy = Policy(of_the_global, GAME)
    for _ in range(2):
        monkeypatch.setitem(globals(), "current", ActorCritic())
        assert policy.act_batch(STATES).tolist() == moves_in_evaluation_mode(current)


def test_a_network_that_is_made_in_play_is_switched_too():
    load = functools.cache(lambda: ActorCritic())
    moves = Policy(lambda seen: logits(load(), seen), GAME).act_batch(STATES)
    assert (moves.tolist(), load().training) == (moves_in_evaluation_mode(load()), True)


@pytest.mark.filterwarnings("error::UserWarning")
def test_a_compiled_network_is_not_compiled_again_for_each_move():
    network, graphs = ActorCritic(), []
    compiled = torch.compile(network, backend=lambda graph, _: graphs.append(graph) or graph)
    policy = Policy(lambda seen: compiled(torch.as_tensor(seen))[0], GAME)
    for _ in range(3):
        assert policy.act_batch(STATES).tolist() == moves_in_evaluation_mode(network)
    assert len(graphs) == 1


def test_a_network_that_another_thread_trains_meanwhile_is_not_touched():
    other, modes = ActorCritic(), []
    other.register_forward_hook(lambda *_: modes.append(other.training))
    thread = threading.Thread(target=logits, args=[other, STATES.observe()])

    def scores(seen):
        thread.start(), thread.join()
        return seen[:, :6]

    Policy(scores, GAME).act_batch(STATES)
    assert modes == [True]


def test_a_network_that_the_agent_does_not_name_is_not_touched():
    learner, modes = SimpleNamespace(actor=ActorCritic(), critic=ActorCritic()), []
    learner.actor.register_forward_hook(lambda *_: modes.append(learner.critic.training))
    Policy(lambda seen: logits(learner.actor, seen), GAME).act_batch(STATES)
    assert modes == [True]


def test_a_network_stays_in_evaluation_mode_until_the_last_thread_has_finished():
    network, modes = ActorCritic(), []
    entered, go_on = threading.Event(), threading.Event()

    def late(seen):
        entered.set()
        go_on.wait(60)
        modes.append(network.training)
        return logits(network, seen)

    def early(seen):
        thread.start()
        entered.wait(60)
        return logits(network, seen)

    thread = threading.Thread(target=Policy(late, GAME).act_batch, args=[STATES])
    Policy(early, GAME).act_batch(STATES)
    go_on.set()
    thread.join()
    assert (modes, network.training) == ([False], True)


@pytest.mark.parametrize("needs_a_tensor", [False, True])
def test_a_torch_with_no_accelerator_module_will_do(needs_a_tensor, monkeypatch):
    monkeypatch.delattr(torch, "accelerator")
    policy = Policy(lambda seen: (seen.float() if needs_a_tensor else seen)[:, :6], GAME, "counts")
    expected = best(STATES.observe("counts")[:, :6], STATES.masks)
    assert policy.act_batch(STATES).tolist() == expected.tolist()
