"""A study as one HTML page that loads nothing."""

import base64
import hashlib
import tempfile
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from mlc.errors import MlcError
from mlc.experiments.comparison import Comparison, choose_measure, compare, rankable_measures
from mlc.experiments.records import DONE
from mlc.experiments.results import Results
from mlc.report import comparison as text
from mlc.report.figures import require_plotting, save_figure
from mlc.report.study_plots import critical_difference_figure, time_figure
from mlc.report.tables import short_number

_TEMPLATES = Path(__file__).with_name("templates")
_MOST_PAIRS = 120
_STATISTICS = {
    "N": "Rows",
    "test_N": "Test rows",
    "L": "Labels",
    "D": "Features",
    "cardinality": "Cardinality",
    "density": "Density",
    "distinct_labelsets": "Labelsets",
    "mean_imbalance_ratio": "Mean imbalance",
    "missing_labels": "Missing labels",
}


def require_page() -> None:
    require_plotting()
    if find_spec("jinja2") is None:
        raise MlcError('The report needs Jinja2. In mlc\'s source folder, run: pip install ".[plot]"')


def figures_of(c: Comparison, results: Results) -> dict[str, Any]:
    """The figures that this comparison allows, by kind."""
    figures = {"critical-difference": critical_difference_figure(c)}
    if not c.measure.is_time:
        figures["quality-time"] = time_figure(c, results.usual_seconds)
    return {kind: figure for kind, figure in figures.items() if figure is not None}


def page_text(
    results: Results,
    measure: str | None = None,
    control: str | None = None,
    missing: str = "drop",
    alpha: float = 0.05,
    digits: int = 3,
    rope: float | None = None,
) -> str:
    """`measure` is the one shown at first."""
    require_page()
    import jinja2

    first = choose_measure(results, measure)
    comparisons = [compare(results, each.key, control, missing, alpha) for each in rankable_measures(results)]
    script = (_TEMPLATES / "report.js").read_text(encoding="utf-8")
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(_TEMPLATES),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    folds = [fold for cell in results.study.cells for fold in results.folds(cell)]
    return environment.get_template("report.html").render(
        study=results.study,
        first=first.key,
        sections=[_section(c, results, digits) for c in comparisons],
        folds=len(folds),
        done=sum(fold is not None and fold.status == DONE for fold in folds),
        failures=results.failures(),
        versions=results.versions(),
        recipes=_recipes(results),
        statistics=_STATISTICS,
        short_number=short_number,
        script=script,
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )


def _section(c: Comparison, results: Results, digits: int) -> dict[str, Any]:
    best, means = (c.best & (len(c.methods) > 1)).tolist(), c.means.tolist()
    rows = [
        [
            (text.cell_text(c, row, column, " ± ", digits), means[row][column], state, best[row][column])
            for column, state in enumerate(states)
        ]
        for row, states in enumerate(c.states)
    ]
    pairs = list(zip(c.pairs, text.pair_rows(c), strict=True))
    if len(pairs) > _MOST_PAIRS:
        pairs = sorted(pairs, key=lambda pair: 1 if pair[0].p is None else pair[0].p)[:_MOST_PAIRS]
    return {
        "c": c,
        "heading": text.heading(c),
        "rows": list(zip(c.datasets, rows, strict=True)),
        "sentences": text.rank_sentences(c),
        "pairs_heading": text.pairs_heading(c) if pairs else "",
        "pair_header": text.PAIR_HEADER,
        "pairs": pairs,
        "images": {kind: _data_address(figure) for kind, figure in figures_of(c, results).items()},
    }


def _data_address(figure: Any) -> str:
    import matplotlib

    # Text stays text, which is far smaller than outlines, and the browser has a font for any script.
    settings: Any = {"svg.fonttype": "none"}
    with tempfile.TemporaryDirectory() as folder, matplotlib.rc_context(settings):
        save_figure(figure, path := Path(folder) / "figure.svg")
        return "data:image/svg+xml;base64," + base64.b64encode(path.read_bytes()).decode()


def _recipes(results: Results) -> list[tuple[str, ...]]:
    """Each method with every parameter, its threshold, and the checksums of users' code."""
    return list(
        {
            (
                cell.method,
                cell.recipe["method"],
                cell.recipe["threshold"],
                ", ".join(f"{module} {checksum[:12]}" for module, checksum in cell.recipe["sources"].items()),
            ): None
            for cell in results.study.cells
        }
    )
