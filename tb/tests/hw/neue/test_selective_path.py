import random

import cocotb
import numpy as np

from lanner_hw.neue.selective_path import SelectivePath
from lanner_model.models.node import Route
from lanner_model.ops.walk import confidence, follow
from lanner_spec.neue import layout
from lanner_spec.neue.formats import MAX_MARGIN, SCORE, Divergence
from lanner_spec.streams import NOT_FOUND
from lanner_tb.bench import start
from tests.hw.neue.blocks import SMALL, answer, offer, pack, pulse, step
from tests.support.gated import run_gated

ROUTES_AT, FALLBACK = 100, 77


def test_selective_path():
    run_gated(SelectivePath(SMALL), __name__)


def near(threshold):
    return int(np.clip(threshold + random.randrange(-1, 2), 0, MAX_MARGIN))


@cocotb.test()
async def it_decides_as_the_golden_model(dut):
    await start(dut)
    routes, outcomes = [], set()

    def entry(address):
        route = routes[address - ROUTES_AT]
        has = {"has_label": route.label is not None, "has_child": route.child is not None}
        values = {"label": route.label or 0, "child": route.child or 0, "sure": route.sure}
        return pack(layout.route(SMALL), **has, **values)

    answer(dut, "read_valid", "read_address", "route", 2, entry)
    await offer(dut, "i", value=SCORE.max)
    await pulse(dut, "clear")
    for _ in range(400):
        pool = [SCORE.min, SCORE.max, *(random.randrange(SCORE.min, SCORE.max) for _ in range(5))]
        scores = np.array([random.choices(pool, k=random.randrange(1, 7))])
        test, root, has_fallback = (random.randrange(2) for _ in range(3))
        lead = confidence(scores, Divergence(test))[0]
        delta, sure = near(lead), near(confidence(scores)[0])
        routes[:] = [
            random.choice([Route(n), Route(child=n + 1), Route(n, n + 1, sure)])
            for n in range(scores.size)
        ]
        for score in scores[0]:
            await offer(dut, "i", value=score)
        fields = {"routes": ROUTES_AT, "root": root, "has_fallback": has_fallback}
        decision = pack(layout.decide(SMALL), fallback=FALLBACK, **fields)
        await pulse(dut, "start", decision=decision, delta=delta, divergence=test)
        await step(dut, 3)
        assert dut.done.value
        (label,), (child,) = follow(routes, scores)
        diverged = root and lead < delta
        if diverged:
            label, child = NOT_FOUND, FALLBACK if has_fallback else -1
        assert dut.descends.value == (child >= 0)
        assert dut.child.value == int(child) if child >= 0 else dut.label.value == int(label)
        outcomes.add((bool(diverged), bool(child >= 0)))
    assert len(outcomes) == 4
