"""The commands and their options. Each imports its work when called, so --help is instant."""

import io
import math
import signal
import sys
import threading
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer
from typer import Argument, Option

from sigdoa.support.errors import InputError

if TYPE_CHECKING:
    from sigdoa.options import Options

app = typer.Typer(
    help="Directions of sources from the recordings of a sensor array.",
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)

Files = Annotated[
    list[str],
    Argument(
        help=".npy, .npz, .mat, HDF5, SigMF, WAV, FLAC, CSV or raw samples; "
        "one file per sensor, in order; or - for standard input."
    ),
]
Spacing = Annotated[float | None, Option(help="A uniform line's spacing in wavelengths.")]
Pitch = Annotated[float | None, Option(help="A uniform line's spacing in metres.")]
Array = Annotated[
    Path | None, Option(help="A CSV with each sensor's x, y and perhaps z in metres.")
]
Circle = Annotated[float | None, Option(help="A ring's radius in metres; channel 1 is on +x.")]
Response = Annotated[
    Path | None, Option(help="A measured response in place of positions: .npz or .sofa.")
]
Rigid = Annotated[bool, Option("--rigid", help="The positions lie on a rigid sphere.")]
Ambisonics = Annotated[bool, Option("--ambisonics", help="The channels are AmbiX, of any order.")]
Frequency = Annotated[
    float | None, Option(help="The carrier in Hz. Real samples without it are wideband.")
]
Speed = Annotated[float | None, Option(help="In m/s. Default: sound for audio, otherwise light.")]
Variable = Annotated[str | None, Option(help="The array or recording, if the file holds several.")]
Snapshots = Annotated[int | None, Option(min=1, help="For a covariance: the snapshots behind it.")]
SensorsIn = Annotated[
    Literal["rows", "columns"] | None, Option(help="Which of the last two axes holds the sensors.")
]
Columns = Annotated[
    Literal["interleaved", "blocks", "real"] | None,
    Option(help="How a CSV's real columns pair into complex numbers."),
]
Format = Annotated[str | None, Option(help="Of raw samples: cu8, ci16_le, cf32_le, rf32_le, ...")]
Interleaved = Annotated[int | None, Option(min=1, help="The channels in one raw file.")]
Iq = Annotated[bool, Option("--iq", help="Real channels come in pairs, I then Q.")]
Rate = Annotated[float | None, Option(help="Samples per second, if the file does not say.")]
Channels = Annotated[str | None, Option(help="The sensors' channels in order, as in 3-6,1.")]
Start = Annotated[str | None, Option(help="The first sample to use, or seconds as in 1.5s.")]
Stop = Annotated[str | None, Option(help="The sample to stop before, or seconds.")]
Band = Annotated[
    tuple[float, float] | None, Option(metavar="LOW HIGH", help="The frequencies to use, in Hz.")
]
KeepDc = Annotated[bool, Option("--keep-dc", help="Keep the mean, for a source at 0 Hz.")]
Mirror = Annotated[bool, Option("--mirror", help="Positive angles lean toward the last sensor.")]


def _options(arguments: dict[str, Any]) -> "Options":
    """From those of a command's arguments that `Options` has."""
    from sigdoa.options import Options

    return Options(**{k: v for k, v in arguments.items() if k in Options.__dataclass_fields__})


@app.command()
def estimate(
    files: Files,
    spacing: Spacing = None,
    pitch: Pitch = None,
    array: Array = None,
    circle: Circle = None,
    response: Response = None,
    rigid: Rigid = False,
    ambisonics: Ambisonics = False,
    frequency: Frequency = None,
    speed: Speed = None,
    heading: Annotated[
        float | None, Option(help="The compass direction of +x or of broadside, for bearings.")
    ] = None,
    sources: Annotated[int | None, Option(min=1, help="How many. Default: count them.")] = None,
    fov: Annotated[
        tuple[float, float] | None, Option(metavar="LOW HIGH", help="Field of view in degrees.")
    ] = None,
    elevation: Annotated[float | None, Option(help="In degrees. Default: estimate it.")] = None,
    method: Annotated[
        str,
        Option(
            help="auto, bartlett, mvdr, music, root_music, esprit, ml, sbl, spice, srp_phat, "
            "a model's file or FILE.py:FUNCTION."
        ),
    ] = "auto",
    code: Annotated[
        list[Path] | None, Option(help="A Python file to run, for a model's own network or label.")
    ] = None,
    readout: Annotated[
        str | None,
        Option(
            help="For a model: peaks, interpolated, highest_bins, crossings or FILE.py:FUNCTION."
        ),
    ] = None,
    equal_power: Annotated[
        bool, Option("--equal-power", help="The sources are known to be equally strong.")
    ] = False,
    calibration: Annotated[Path | None, Option(help="A file from `sigdoa calibrate`.")] = None,
    mirror: Mirror = False,
    variable: Variable = None,
    snapshots: Snapshots = None,
    sensors_in: SensorsIn = None,
    columns: Columns = None,
    format: Format = None,
    interleaved: Interleaved = None,
    iq: Iq = False,
    rate: Rate = None,
    channels: Channels = None,
    start: Start = None,
    stop: Stop = None,
    band: Band = None,
    keep_dc: KeepDc = False,
    window: Annotated[
        str | None, Option(help="Give bearings over time, for each so many samples, or as in 0.5s.")
    ] = None,
    csv: Annotated[Path | None, Option(help="Write --window's table here, not to stdout.")] = None,
    json: Annotated[bool, Option("--json", help="Print one JSON object.")] = False,
    plot: Annotated[Path | None, Option(help="Draw to this .png, .pdf or .svg file.")] = None,
) -> None:
    """Print the directions of the sources in a recording."""
    options = _options(locals())
    from sigdoa.cli import text
    from sigdoa.locating import Outputs, run

    stream = None if json or csv else sys.stdout
    # Rows that scroll past on the terminal show the progress themselves, and would break a bar.
    with text.progress_bar(bool(window) and not (stream and stream.isatty())) as progress:
        report = partial(text.print_location, as_json=json, windowed=bool(window))
        run(files, options, Outputs(csv, plot, stream, json, progress, text.print_warning, report))


@app.command()
def calibrate(
    files: Annotated[list[str] | None, Argument(help="A recording, as for estimate.")] = None,
    angle: Annotated[
        float | None, Option(help="Of the one source, or its azimuth, in degrees.")
    ] = None,
    survey: Annotated[
        Path | None, Option(help="A CSV of file, angle_deg and perhaps elevation_deg, for a table.")
    ] = None,
    elevation: Annotated[float | None, Option(help="Of the source. Default: 0.")] = None,
    output: Annotated[
        Path | None, Option("--output", "-o", help="Default: calibration.json, or table.npz.")
    ] = None,
    spacing: Spacing = None,
    pitch: Pitch = None,
    array: Array = None,
    circle: Circle = None,
    response: Response = None,
    rigid: Rigid = False,
    ambisonics: Ambisonics = False,
    frequency: Frequency = None,
    speed: Speed = None,
    mirror: Mirror = False,
    variable: Variable = None,
    snapshots: Snapshots = None,
    sensors_in: SensorsIn = None,
    columns: Columns = None,
    format: Format = None,
    interleaved: Interleaved = None,
    iq: Iq = False,
    rate: Rate = None,
    channels: Channels = None,
    start: Start = None,
    stop: Stop = None,
    band: Band = None,
    keep_dc: KeepDc = False,
) -> None:
    """Measure the channels' gains from one known source, or the whole response from many."""
    options = _options(locals())
    from sigdoa import calibrating, surveying
    from sigdoa.cli import text

    if (
        survey
        and not (files or options.arrays or rigid or mirror)
        and (angle, elevation) == (None, None)
    ):
        line, warnings = surveying.survey(survey, options, output := output or Path("table.npz"))
        print(line, f"Wrote {output}; apply it with --response.", sep="\n")
    elif files and angle is not None and not survey:
        output = output or Path("calibration.json")
        calibration, line, warnings = calibrating.calibrate(files, options, angle, output)
        print(
            line,
            *text.gains(calibration),
            f"Wrote {output}; apply it with --calibration.",
            sep="\n",
        )
    else:
        raise InputError(
            "give a recording with --angle and its array, or else --survey without them"
        )
    for message in warnings:
        text.print_warning(message)


@app.command()
def simulate(
    output: Annotated[Path, Argument(help="A .npy file of radio samples, or a .wav of talkers.")],
    angle: Annotated[
        list[float] | None, Option(help="Or azimuth, in degrees; repeat it. Default: 10, 12.")
    ] = None,
    elevation: Annotated[
        list[float] | None, Option(help="In degrees; one for all sources or one each. Default: 0.")
    ] = None,
    snr: Annotated[
        list[float] | None,
        Option(min=-100, max=100, help="In dB; one for all sources or one each. Default: 10."),
    ] = None,
    sensors: Annotated[int | None, Option(help="Default: 16, or those of --array.")] = None,
    snapshots: Annotated[int | None, Option(min=1, help="Default: 1000, or 3 s of sound.")] = None,
    spacing: Annotated[float | None, Option(help="In wavelengths. Default: 0.5.")] = None,
    pitch: Pitch = None,
    array: Array = None,
    circle: Circle = None,
    frequency: Annotated[float | None, Option(help="The carrier in Hz.")] = None,
    speed: Speed = None,
    correlation: Annotated[float, Option(min=0, max=1, help="Between the sources.")] = 0.0,
    gain_error: Annotated[float, Option(min=0, max=20, help="Of the sensors, in dB rms.")] = 0.0,
    phase_error: Annotated[float, Option(min=0, max=180, help="In degrees rms.")] = 0.0,
    coupling: Annotated[float, Option(min=0, max=0.99, help="Between nearest sensors.")] = 0.0,
    noise_correlation: Annotated[
        float, Option(min=0, max=0.99, help="Between nearest sensors.")
    ] = 0.0,
    array_seed: Annotated[int, Option(min=0, help="Fixes the sensors' errors.")] = 0,
    seed: Annotated[int, Option(min=0, help="Fixes the signals and the noise.")] = 0,
) -> None:
    """Write a simulated recording."""
    if (spacing, pitch, array, circle) == (None,) * 4:
        spacing = 0.5
    options = _options({**locals(), "elevation": None})
    from sigdoa import simulating
    from sigdoa.model.conditions import Conditions

    if math.isnan(correlation + gain_error + phase_error + coupling + noise_correlation):
        raise InputError("every option must be a finite number")
    conditions = Conditions(
        correlation=correlation,
        gain_error_db=gain_error,
        phase_error_deg=phase_error,
        coupling=coupling,
        noise_correlation=noise_correlation,
    )
    emitters = simulating.Emitters(
        angle or [10.0, 12.0], elevation, snr or [10.0], conditions, array_seed
    )
    written = simulating.simulate(
        output, emitters, options.array_spec(), frequency, sensors, snapshots, seed
    )
    print(f"Wrote {output}: {written}.")


def _prepare_process() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):  # an ASCII locale has no ° or ±
        sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace")
    if threading.current_thread() is not threading.main_thread():
        return
    # Leaving by an exception keeps a table, and removes any other half-written file on the way.
    for number in (s for s in signal.Signals if s.name in ("SIGTERM", "SIGHUP")):
        if signal.getsignal(number) != signal.SIG_IGN:  # as under nohup
            signal.signal(number, lambda number, frame: sys.exit(128 + number))


def main(arguments: list[str] | None = None) -> int:
    """Every failure that a user can cause is one line on stderr."""
    arguments = sys.argv[1:] if arguments is None else arguments
    _prepare_process()
    try:
        return int(app(arguments or ["--help"], "sigdoa", standalone_mode=False) or 0)
    except typer.TyperException as error:
        message, status = error.format_message(), 2
    except (KeyboardInterrupt, typer.Abort):
        return 130
    except BrokenPipeError:  # the reader, such as `head`, has all that it wants
        return 1
    except (InputError, OSError, MemoryError) as error:
        message, status = str(error) or "out of memory", 1
    print("error:", *message.split(), file=sys.stderr)
    return status
