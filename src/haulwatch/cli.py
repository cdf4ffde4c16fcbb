"""The command line: options, progress and exit codes. Heavy imports wait until a command runs."""

import io
import logging
import re
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Option

from haulwatch.quality import judging
from haulwatch.review import commands as review_commands
from haulwatch.runtime.errors import InputError
from haulwatch.runtime.memory import tune_process
from haulwatch.runtime.privacy import restrict_umask
from haulwatch.runtime.stopping import tidy_on_signal
from haulwatch.workspace import summaries
from haulwatch.workspace.workspace import Workspace

if TYPE_CHECKING:
    from haulwatch.report.results import Results

app = typer.Typer(
    help="Find anomalous and fraudulent trips in freight-truck GPS data.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)
app.add_typer(review_commands.users, name="users")

Gps = Annotated[list[Path], Argument(metavar="GPS...", help="Files and folders of fixes.")]
Out = Annotated[Path, Option("--out", metavar="DIR", help="The folder for the results.")]
ModelFolder = Annotated[Path, Option("--model", metavar="DIR", help="The model's folder.")]
Waybills = Annotated[
    list[Path] | None, Option("--waybills", metavar="FILE", help="Waybills. Each is then a trip.")
]
Labels = Annotated[
    list[Path] | None,
    Option("--labels", metavar="FILE", help="Decisions, or rows of trip_id and label (1 or 0)."),
]
Sites = Annotated[
    list[Path] | None,
    Option("--sites", metavar="FILE", help="Your own named sites, as a table or as GeoJSON."),
]
Timezone = Annotated[
    str | None,
    Option(metavar="NAME", help="The zone of times that state none, and of the results."),
]
Datum = Annotated[
    str | None, Option(metavar="wgs84|gcj02|bd09", help="The datum of the positions.")
]
Language = Annotated[
    str | None, Option(metavar="en|zh", help="The language of the report, workbook and reasons.")
]
ParamsFile = Annotated[Path | None, Option("--params", metavar="FILE", help="Parameters in YAML.")]
Root = Annotated[Path, Option(metavar="DIR", help="Default: the current folder.")]
Set = Annotated[
    list[str] | None,
    Option("--set", metavar="SECTION.KEY=VALUE", help="One parameter. May be repeated."),
]


@app.command()
def demo(
    out: Out = Path("out/demo"),
    language: Language = None,
    params: ParamsFile = None,
    set_: Set = None,
) -> None:
    """Simulate a fleet and run the whole job on it."""
    judging.start_process()
    from haulwatch import api
    from haulwatch.params import gather
    from haulwatch.report import terminal

    model, results, figures = api.demo(out, gather(params, language=language, assignments=set_))
    _say(["Simulated a fleet, whose labels are used only to measure the result."])
    _say_results(results, out, *terminal.of_model(model.manifest), *terminal.of_evaluation(figures))


@app.command()
def check(
    gps: Gps,
    out: Out,
    waybills: Waybills = None,
    sites: Sites = None,
    timezone: Timezone = None,
    datum: Datum = None,
    language: Language = None,
    params: ParamsFile = None,
    set_: Set = None,
) -> None:
    """Read, validate and cut into trips; no model."""
    judging.start_process()
    from haulwatch import api
    from haulwatch.params import gather

    settings = gather(params, timezone, datum, language, set_)
    _say_results(api.check(gps, waybills=waybills, sites=sites, params=settings, out=out), out)


@app.command()
def run(
    gps: Gps,
    out: Out,
    waybills: Waybills = None,
    sites: Sites = None,
    labels: Labels = None,
    timezone: Timezone = None,
    datum: Datum = None,
    language: Language = None,
    params: ParamsFile = None,
    set_: Set = None,
) -> None:
    """Check, train, and score the same trips."""
    judging.start_process()
    from haulwatch import api
    from haulwatch.params import gather
    from haulwatch.report import terminal

    settings = gather(params, timezone, datum, language, set_)
    model, results = api.run(gps, waybills, labels, out, settings, sites)
    _say_results(results, out, *terminal.of_model(model.manifest))


@app.command()
def train(
    gps: Gps,
    model: ModelFolder,
    waybills: Waybills = None,
    sites: Sites = None,
    labels: Labels = None,
    timezone: Timezone = None,
    datum: Datum = None,
    params: ParamsFile = None,
    set_: Set = None,
) -> None:
    """Learn a model from a history of trips."""
    judging.start_process()
    from haulwatch import api
    from haulwatch.params import gather
    from haulwatch.report import terminal

    settings = gather(params, timezone, datum, assignments=set_)
    trained, quality = api.train_to_folder(gps, waybills, labels, model, settings, sites)
    _say([*terminal.of_quality(quality), *terminal.of_model(trained.manifest), f"Model: {model}"])


@app.command()
def score(
    gps: Gps,
    model: ModelFolder,
    out: Out,
    waybills: Waybills = None,
    sites: Sites = None,
    labels: Labels = None,
    timezone: Timezone = None,
    datum: Datum = None,
    language: Language = None,
    params: ParamsFile = None,
    set_: Set = None,
) -> None:
    """Score trips with a model. Files are read as in training, unless options say otherwise."""
    judging.start_process()
    from haulwatch import api
    from haulwatch.params import gather

    settings = gather(params, timezone, datum, language, set_)
    results = api.load(model).score(
        gps, waybills=waybills, sites=sites, labels=labels, params=settings, out=out
    )
    _say_results(results, out)


@app.command()
def evaluate(
    scored: Annotated[list[Path], Argument(metavar="OUT...", help="Folders of scored trips.")],
    labels: Annotated[list[Path], Option("--labels", metavar="FILE...", help="Their labels.")],
    out: Annotated[
        Path | None, Option(metavar="DIR", help="Default: evaluation/ in the first OUT.")
    ] = None,
    timezone: Timezone = None,
    language: Language = None,
    params: ParamsFile = None,
    set_: Set = None,
) -> None:
    """Metrics and plots for scored folders."""
    from haulwatch import api
    from haulwatch.params import gather
    from haulwatch.report import terminal

    # An option takes one value, so further label files arrive among the folders.
    labels = labels + [path for path in scored if path.is_file()]
    folders = [path for path in scored if not path.is_file()] or scored
    out = out or folders[0] / "evaluation"
    settings = gather(params, timezone, language=language, assignments=set_)
    figures = api.evaluate(folders, labels, out, settings)
    _say([*terminal.of_evaluation(figures), f"Plots: {out / 'evaluation.html'}"])


@app.command()
def init(
    folder: Annotated[Path, Argument(metavar="DIR")],
    git: Annotated[
        bool | None, Option(help="Default: only if DIR lies in a git repository.")
    ] = None,
) -> None:
    """Make a workspace, or bring one up to this version. Your settings and data are kept."""
    Workspace(folder).initialize(git)
    advice = "Put GPS files in its data/inbox/gps/, then run `haulwatch update` in it."
    _say([f"Workspace: {folder}", advice])


@app.command()
def update(
    live: Annotated[
        bool, Option("--live", help="Only judge the trucks on the road, which takes seconds.")
    ] = False,
    workspace: Root = Path(),
) -> None:
    """In a workspace: score what is new in the inbox and in the databases, once."""
    own = _announcing(workspace)
    _say(own.update_live().lines() if live else summaries.of_update(own.update()))


alerts = typer.Typer(help="In a workspace: the alerts that are sent to people.")
app.add_typer(alerts, name="alerts", no_args_is_help=True)


@alerts.command("test")
def test_alerts(workspace: Root = Path()) -> None:
    """Send a sample alert to every receiver."""
    problems = Workspace(workspace).send_sample()
    _say(f"Not sent to {to}: {why}." if why else f"Sent to {to}." for to, why in problems.items())
    raise typer.Exit(1 if any(problems.values()) else 0)


@app.command()
def withdraw(
    file: Annotated[Path, Argument(metavar="FILE", help="A file that an update took in.")],
    every_version: Annotated[
        bool, Option("--all", help="Every version that was at this path, and not only the last.")
    ] = False,
    undo: Annotated[bool, Option("--undo", help="Take the file in again.")] = False,
    workspace: Root = Path(),
) -> None:
    """In a workspace: take a file's rows out of the results, as if it had never come."""
    if undo:
        _say(summaries.of_update(_announcing(workspace).readmit(file)))
    else:
        _say(summaries.of_withdrawal(_announcing(workspace).withdraw(file, every_version)))


@app.command()
def erase(
    vehicle: Annotated[str, Option(metavar="ID", help="The vehicle, as in trips.csv.")],
    workspace: Root = Path(),
) -> None:
    """In a workspace: remove a vehicle for good from the store, models, results and DVC's cache."""
    _say(summaries.of_erasure(_announcing(workspace).erase(vehicle)))


@app.command()
def retrain(workspace: Root = Path()) -> None:
    """In a workspace: train on the stored history, and promote the model if it is no worse."""
    _say(summaries.of_retraining(_announcing(workspace).retrain()))


@app.command()
def rollback(workspace: Root = Path()) -> None:
    """In a workspace: go back to the model that served before."""
    _say(summaries.of_rollback(Workspace(workspace).roll_back()))


@app.command()
def reproduce(
    trip_id: str,
    out: Out,
    batch: Annotated[
        int | None, Option(metavar="N", help="The verdict as of this batch. Default: the last.")
    ] = None,
    workspace: Root = Path(),
) -> None:
    """In a workspace: give a trip's verdict again, with its model and the data that it saw."""
    reproduction = Workspace(workspace).reproduce(trip_id, out, batch)
    _say(summaries.of_reproduction(reproduction))
    raise typer.Exit(0 if reproduction.is_as_recorded else 1)


@app.command()
def evidence(
    trip_id: Annotated[str, Argument(help="A waybill's number, or an id from trips.csv.")],
    out: Out,
    workspace: Root = Path(),
) -> None:
    """In a workspace: write one trip's evidence file, which holds nothing of any other trip."""
    _say([f"Evidence: {review_commands.write_evidence(workspace, trip_id, out)}"])


@app.command()
def review(
    port: Annotated[int | None, Option(help="On 127.0.0.1. Default: review.port.")] = None,
    workspace: Root = Path(),
) -> None:
    """In a workspace: serve the review desk, on which a team decides the cases."""
    from haulwatch.review import serving

    serving.serve(workspace, port, _say)


@app.command()
def serve(
    port: Annotated[int, Option(help="Of the local Prefect server.")] = 4200,
    workspace: Root = Path(),
) -> None:
    """In a workspace: score, report and retrain on a schedule, and serve the review desk."""
    from haulwatch.flows import serving

    serving.serve(workspace, port, _say)


@app.command()
def flow(
    name: Annotated[
        str, Argument(help="A step of the pipeline, such as training, or a scheduled flow.")
    ] = "pipeline",
    workspace: Root = Path(),
) -> None:
    """In a workspace: run a Prefect flow once."""
    from haulwatch.flows import serving

    serving.run_once(name, workspace)


@app.command(hidden=True)
def stage(name: str) -> None:
    """Run one stage of dvc.yaml. DVC calls this."""
    if name == "cut":
        judging.start_process()
    Workspace(Path()).run_stage(name)


def main() -> None:
    tune_process()
    restrict_umask()
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        with tidy_on_signal(), _progress():
            app(prog_name="haulwatch")
    except (InputError, OSError) as error:
        _say([f"Error: {error}"], err=True)
        sys.exit(2 if isinstance(error, InputError | PermissionError) else 1)


def _announcing(root: Path) -> Workspace:
    return Workspace(root, lambda findings: _say(summaries.of_new_findings(findings)))


def _say_results(results: "Results", out: Path, *more: str) -> None:
    from haulwatch.report import terminal

    _say(terminal.of_results(results))
    _say([*terminal.of_top_findings(results), *more, f"Report: {out / 'report.html'}"])


def _say(lines: Iterable[str], err: bool = False) -> None:
    """Print lines without the control characters in users' text, which a terminal would obey."""
    logging.getLogger("haulwatch").info("")
    for line in lines:
        typer.echo(re.sub(r"[\x00-\x1f\x7f-\x9f]", " ", line), err=err)


@contextmanager
def _progress() -> Iterator[None]:
    """On a terminal, a spinner shows what the stages log. An empty message stops it."""
    if not sys.stderr.isatty():
        yield
        return
    from rich.console import Console

    status = Console(stderr=True).status("")

    class Spinner(logging.Handler):
        def emit(self, record: logging.LogRecord) -> None:
            status.update(record.getMessage())
            (status.start if record.getMessage() else status.stop)()

    logger = logging.getLogger("haulwatch")
    logger.setLevel(logging.INFO)
    logger.addHandler(Spinner())
    logger.propagate = False
    try:
        yield
    finally:
        status.stop()
