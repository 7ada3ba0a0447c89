from itertools import combinations

import pytest
from evaluation.conftest import sample  # noqa: F401
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.text import Text


@pytest.fixture
def samples(experiment):
    return {"WT": [experiment.wt1, experiment.wt2], "KO": experiment.ko1}


@pytest.fixture(scope="session")
def collisions():
    """The texts of a figure that overlap one another or run off its edge."""

    def find(figure):
        boxes, renderer = [], FigureCanvasAgg(figure).get_renderer()
        with pytest.MonkeyPatch.context() as patch:
            # Ticks outside an axis's limits exist too, so only drawing tells which texts are shown.
            patch.setattr(Text, "draw", lambda text, _: boxes.append((text, text.get_window_extent(renderer))))
            figure.draw(renderer)
        shown = [(text.get_text(), box.padded(-1)) for text, box in boxes if text.get_visible() and text.get_text()]
        assert len(shown) > 5
        cut = [name for name, box in shown if figure.bbox.count_contains(box.corners()) < 4]
        return cut + [(one, two) for (one, a), (two, b) in combinations(shown, 2) if a.overlaps(b)]

    return find
