"""A point of the front in RTL: is it exact, and does it take the cycles that the model says?"""

from lanner.results.explore import Confirmation, Point
from lanner_model import kinds
from lanner_model.data import Pixels
from lanner_model.models.model import Model
from lanner_tb.check import check


def confirm_point(point: Point, model: Model, images: Pixels) -> Confirmation:
    kind = kinds.kind_of(model)
    build = kind.build_class.preset(**point.build)
    outcome = check(model, build, images)
    spent = kind.run(model, images).cost(build)
    return Confirmation(
        point=point,
        images=outcome.images,
        values_compared=outcome.values_compared,
        mismatches=outcome.mismatches,
        rtl_cycles=outcome.cycles / outcome.images,
        model_cycles=spent.cycles + spent.start_cycles / len(images),
    )
