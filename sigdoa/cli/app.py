"""The commands and their options. Each imports its work when called, so --help is instant."""

import sys
from pathlib import Path
from typing import Annotated, Literal

import typer
from typer import Argument, Option

from sigdoa.errors import InputError

app = typer.Typer(
    help="Directions of closely spaced sources from a uniform linear array.",
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)

Files = Annotated[
    list[Path],
    Argument(
        help=".npy, .npz, .mat, HDF5, SigMF, WAV, FLAC or CSV; or one file per sensor, in order, "
        "of any of those or of raw complex64."
    ),
]
Spacing = Annotated[float | None, Option(help="Sensor spacing in wavelengths.")]
Pitch = Annotated[float | None, Option(help="Sensor spacing in metres.")]
Frequency = Annotated[float | None, Option(help="Carrier, or the tone in real samples, in Hz.")]
Speed = Annotated[float | None, Option(help="In m/s. Default: sound for audio, otherwise light.")]
Variable = Annotated[str | None, Option(help="The array to read, if the file holds several.")]
Snapshots = Annotated[int | None, Option(min=1, help="For a covariance: the snapshots behind it.")]
SensorsIn = Annotated[
    Literal["rows", "columns"] | None, Option(help="Which way a small matrix holds its sensors.")
]
Columns = Annotated[
    Literal["interleaved", "blocks", "real"] | None,
    Option(help="How a CSV's real columns pair into complex numbers."),
]
Rate = Annotated[float | None, Option(help="Samples per second, if the file does not say.")]
KeepDc = Annotated[bool, Option("--keep-dc", help="Keep the mean, for a source at 0 Hz.")]
Mirror = Annotated[bool, Option("--mirror", help="Positive angles lean toward the last sensor.")]


@app.command()
def estimate(
    files: Files,
    spacing: Spacing = None,
    pitch: Pitch = None,
    frequency: Frequency = None,
    speed: Speed = None,
    sources: Annotated[int | None, Option(min=1, help="How many. Default: count them.")] = None,
    fov: Annotated[
        tuple[float, float] | None, Option(metavar="LOW HIGH", help="Field of view in degrees.")
    ] = None,
    method: Annotated[
        str, Option(help="auto, bartlett, mvdr, music, root_music, esprit, ml or a model's file.")
    ] = "auto",
    equal_power: Annotated[
        bool, Option("--equal-power", help="The sources are known to be equally strong.")
    ] = False,
    calibration: Annotated[Path | None, Option(help="A file from `sigdoa calibrate`.")] = None,
    mirror: Mirror = False,
    variable: Variable = None,
    snapshots: Snapshots = None,
    sensors_in: SensorsIn = None,
    columns: Columns = None,
    rate: Rate = None,
    keep_dc: KeepDc = False,
    window: Annotated[
        int | None, Option(min=1, help="Give bearings over time, one set per this many samples.")
    ] = None,
    csv: Annotated[Path | None, Option(help="Write --window's table here, not to stdout.")] = None,
    json: Annotated[bool, Option("--json", help="Print one JSON object.")] = False,
    plot: Annotated[Path | None, Option(help="Draw to this .png, .pdf or .svg file.")] = None,
) -> None:
    """Print the directions of the sources in a recording."""
    from sigdoa.cli import estimating, output
    from sigdoa.recordings.geometry import Geometry
    from sigdoa.recordings.opening import Reading

    if csv and not window:
        raise InputError("--csv goes with --window")
    output.require_writable([*files, calibration], csv=csv, plot=plot)
    reading = Reading(variable, sensors_in, columns, rate, snapshots)
    geometry = Geometry(spacing, pitch, frequency, speed)
    search = estimating.Search(method, sources, fov, equal_power, mirror, calibration)
    estimating.run(
        files, reading, keep_dc, geometry, search, window, output.Wanted(json, csv, plot)
    )


@app.command()
def calibrate(
    files: Files,
    angle: Annotated[float, Option(min=-90, max=90, help="Of the one source, in degrees.")],
    output: Annotated[Path, Option("--output", "-o")] = Path("calibration.json"),
    spacing: Spacing = None,
    pitch: Pitch = None,
    frequency: Frequency = None,
    speed: Speed = None,
    mirror: Mirror = False,
    variable: Variable = None,
    snapshots: Snapshots = None,
    sensors_in: SensorsIn = None,
    columns: Columns = None,
    rate: Rate = None,
    keep_dc: KeepDc = False,
) -> None:
    """Measure each channel's gain and phase from one source at a known angle."""
    from sigdoa.cli import calibrating
    from sigdoa.recordings.geometry import Geometry
    from sigdoa.recordings.opening import Reading

    calibrating.run(
        files,
        Reading(variable, sensors_in, columns, rate, snapshots),
        keep_dc,
        Geometry(spacing, pitch, frequency, speed),
        -angle if mirror else angle,
        output,
    )


@app.command()
def simulate(
    output: Annotated[Path, Argument(help="The .npy file to write.")],
    angle: Annotated[
        list[float] | None, Option(min=-90, max=90, help="In degrees; repeat it. Default: 10, 12.")
    ] = None,
    snr: Annotated[
        list[float] | None,
        Option(min=-100, max=100, help="In dB; one for all sources or one each. Default: 10."),
    ] = None,
    sensors: int = 16,
    snapshots: Annotated[int, Option(min=1)] = 1000,
    spacing: Annotated[float, Option(help="In wavelengths.")] = 0.5,
    correlation: Annotated[float, Option(min=0, max=1, help="Between the sources.")] = 0.0,
    gain_error: Annotated[float, Option(min=0, max=20, help="Of the sensors, in dB rms.")] = 0.0,
    phase_error: Annotated[float, Option(min=0, max=180, help="In degrees rms.")] = 0.0,
    array_seed: Annotated[int, Option(min=0, help="Fixes the sensors' errors.")] = 0,
    seed: Annotated[int, Option(min=0, help="Fixes the signals and the noise.")] = 0,
) -> None:
    """Write a simulated recording."""
    from sigdoa.cli import simulating

    exact = simulating.scene_covariance(
        angle or [10.0, 12.0], snr or [10.0], sensors, spacing, correlation,
        (gain_error, phase_error), array_seed,
    )  # fmt: skip
    simulating.run(output, exact, snapshots, seed)


def main(arguments: list[str] | None = None) -> int:
    """Every failure that a user can cause is one line on stderr."""
    arguments = sys.argv[1:] if arguments is None else arguments
    try:
        return int(app(arguments or ["--help"], "sigdoa", standalone_mode=False) or 0)
    except typer.TyperException as error:
        message, status = error.format_message(), 2
    except BrokenPipeError:  # the reader, such as `head`, has all that it wants
        return 1
    except (InputError, OSError, MemoryError) as error:
        message, status = str(error) or "out of memory", 1
    print("error:", *message.split(), file=sys.stderr)
    return status
