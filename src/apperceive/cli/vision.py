"""The `vision` commands."""

from pathlib import Path
from typing import Annotated

import typer

from apperceive.cli import options
from apperceive.cli.options import file_argument, option

app = typer.Typer(help="Learn, see and imagine shapes.", no_args_is_help=True)

Model = Annotated[
    Path | None, option("FILE", "A model from `vision learn`. [default: 60 built-in shapes]")
]
MaxTilt = Annotated[
    float | None,
    option(
        "DEGREES",
        "The largest tilt of an object; 180 is any angle. [default: the model's, or 30]",
        min=0,
        max=180,
    ),
]
Mirror = Annotated[
    bool | None,
    typer.Option("--mirror/--no-mirror", help="Allow mirror images. [default: the model's, or no]"),
]


@app.command()
def learn(
    folder: Annotated[
        Path, file_argument("FOLDER", "A folder of class folders, or of one image a class.")
    ],
    model: Annotated[Path, file_argument("MODEL", "The .npz file to write.")],
    kind: Annotated[str, option("KIND", "cortex (the default), hmax or bayesian-hmax.")] = "cortex",
    add: Annotated[bool, typer.Option("--add", help="Keep what MODEL has already learnt.")] = False,
    max_tilt: MaxTilt = None,
    mirror: Mirror = None,
    architecture: Annotated[
        str | None,
        option("NAME", "Either HMAX: three-level (the default), alternative or four-level."),
    ] = None,
    variant: Annotated[
        str | None, option("NAME", "Bayesian HMAX: default, or thesis to keep to its text.")
    ] = None,
    frame: Annotated[
        int | None,
        option("PIXELS", "Either HMAX: scale images to fit. [default: 160; none for hmax]", min=1),
    ] = None,
    seed: Annotated[
        int | None, option("N", "Either HMAX: the seed of the learning. [default: 0]", min=0)
    ] = None,
    json: options.Json = False,
) -> None:
    """Learn shapes from images, each a figure on a plain background.

    A class is named after its folder, or after its file less the suffix.
    """
    from apperceive.cli import vision_cortex, vision_hmax
    from apperceive.cli import vision_inputs as inputs
    from apperceive.reports import hmax_summary
    from apperceive.support import outputs
    from apperceive.support.checks import check_choice
    from apperceive.support.progress import show_progress
    from apperceive.vision import Cortex
    from apperceive.vision.folders import find_classes

    listing = find_classes(folder)
    outputs.check_model_output(model, *listing.paths)
    inputs.name_skipped(listing)
    tables = {"architecture": architecture, "variant": variant, "frame": frame}
    if check_choice(kind, "--kind", (Cortex.kind, *hmax_summary.NAMES)) != Cortex.kind:
        inputs.refuse(f"--kind {kind}", add=add or None, max_tilt=max_tilt, mirror=mirror)
        with show_progress():
            hierarchy = vision_hmax.unfitted(kind, random_state=seed, **tables)
            hierarchy.fit(listing.paths, listing.labels).save(model)
        summarise = hmax_summary.lesson_json if json else hmax_summary.lesson_text
        typer.echo(summarise(folder, listing, kind, model))
        return
    inputs.refuse("--kind cortex, the default", seed=seed, **tables)
    with show_progress():
        lesson = vision_cortex.learn(
            folder, listing, model, add=add, max_tilt=max_tilt, mirror=mirror
        )
    typer.echo(lesson.to_json() if json else lesson.to_text())


@app.command()
def see(
    images: Annotated[
        list[Path], file_argument("IMAGE...", "PNG, JPEG, GIF, BMP or TIFF files, or folders.")
    ],
    model: Model = None,
    max_tilt: MaxTilt = None,
    mirror: Mirror = None,
    prior: Annotated[
        list[str] | None,
        option(
            "LABEL=W",
            "Expect a class: W is its probability or, above 1, its weight against 1 for each other "
            "class. Repeat for more.",
        ),
    ] = None,
    where: Annotated[
        str | None,
        option("X,Y[,SPREAD]", "Expect an object's centre here, in pixels from the top left."),
    ] = None,
    video: Annotated[
        bool,
        typer.Option("--video", help="Follow objects through the images, in order of their names."),
    ] = False,
    out: Annotated[
        Path | None,
        option("FILE", "Write the percept as .npz or .mat; several images get a file each."),
    ] = None,
    steps: Annotated[
        int | None, option("N", "Bayesian HMAX: steps of feedback. [default: 4]", min=1)
    ] = None,
    schedule: Annotated[
        str | None, option("NAME", "Bayesian HMAX: upward (the default), up-down or complete.")
    ] = None,
    accumulate: Annotated[
        bool, typer.Option("--accumulate", help="Bayesian HMAX: let feedback build up.")
    ] = False,
    clamp: Annotated[
        list[str] | None,
        option(
            "LAYER=IMAGE",
            "Bayesian HMAX: hold a layer at its response to an image, or the top layer at a label. "
            "Repeat for more.",
        ),
    ] = None,
    jobs: options.Jobs = None,
    scheduler: options.Scheduler = None,
    report: options.Report = None,
    json: options.Json = False,
) -> None:
    """Name the objects in images, and complete their contours."""
    from apperceive.cli import vision_cortex, vision_hmax, vision_seeing
    from apperceive.cli import vision_inputs as inputs
    from apperceive.cli.batch import Batch
    from apperceive.reports import hmax_summary, percept_summary
    from apperceive.support import outputs
    from apperceive.support.progress import show_progress
    from apperceive.vision import Cortex
    from apperceive.vision.export import PERCEPT_SUFFIXES
    from apperceive.vision.folders import find_images

    place = inputs.numbers(where, "--where", "X,Y", "X,Y,SPREAD")
    listing = find_images(images)
    shots = vision_seeing.plan(listing.paths, out, video=video, report=report is not None)
    feedback = vision_hmax.Feedback(steps, schedule, accumulate or None, clamp or None)
    given = [*listing.paths, model]
    outputs.check_outputs([out, *(shot.output for shot in shots)], PERCEPT_SUFFIXES, given)
    outputs.check_outputs([report], outputs.PAGE_SUFFIXES, given)
    inputs.name_skipped(listing)
    with Batch(len(shots), jobs, scheduler) as batch:
        with show_progress():
            perceiver = inputs.open_model(model)
            which = f"a model of the kind {perceiver.kind}"
            if isinstance(perceiver, Cortex):
                inputs.refuse(which, **vars(feedback))
                cortex = vision_cortex.with_poses(perceiver, max_tilt, mirror)
                priors = {"prior": inputs.class_prior(prior, cortex), "where": place}
                seen = vision_cortex.see(cortex, model, shots, report, batch, video=video, **priors)
                facts, text = [each.facts() for each in seen], percept_summary.to_text(seen, report)
            else:
                inputs.refuse(
                    which, max_tilt=max_tilt, mirror=mirror, where=where, video=video or None
                )
                verdicts = vision_hmax.see(perceiver, shots, prior, feedback, report, batch)
                facts = [each.facts(perceiver.kind) for each in verdicts]
                text = hmax_summary.to_text(verdicts, perceiver.kind, report)
        typer.echo(batch.to_json(facts, label=None) if json else text)


@app.command()
def imagine(
    label: Annotated[str, typer.Argument(metavar="LABEL", help="The class to imagine.")],
    model: Model = None,
    frame: Annotated[
        str | None, option("WIDTH[,HEIGHT]", "The picture's size in pixels. [default: 160]")
    ] = None,
    size: Annotated[
        float | None, option("PIXELS", "The shape's longer side. [default: 0.6 of the frame]")
    ] = None,
    centre: Annotated[
        str | None, option("X,Y", "The shape's centre. [default: the frame's]")
    ] = None,
    angle: Annotated[float, option("DEGREES", "Turn it anticlockwise. [default: 0]")] = 0.0,
    example: Annotated[
        int, option("N", "Which of the class's images, counted from 0. [default: 0]", min=0)
    ] = 0,
    out: Annotated[
        Path | None, option("FILE", "Write the contour as .png, or the percept as .npz or .mat.")
    ] = None,
    report: options.Report = None,
    json: options.Json = False,
) -> None:
    """Draw a class from its label alone, by feedback with no image.

    With no --out, --report or --json, it is sketched in the terminal.
    """
    from apperceive.cli import vision_cortex
    from apperceive.cli import vision_inputs as inputs
    from apperceive.reports import percept_imagery
    from apperceive.support import outputs
    from apperceive.support.progress import show_progress

    pose = inputs.pose(frame, size, centre, angle)
    outputs.check_output(out, percept_imagery.SUFFIXES, model)
    outputs.check_output(report, outputs.PAGE_SUFFIXES, model)
    with show_progress():
        cortex = vision_cortex.open_to_imagine(model, label)
        percept = cortex.imagine(inputs.learnt(label, cortex), example=example, **pose)
        if not percept.contours.any():
            raise ValueError(
                "No contour falls inside the frame. Change --centre, --size or --frame."
            )
        if out:
            percept_imagery.save(out, percept)
        if report:
            from apperceive.reports.percepts import write_imagery

            write_imagery(report, percept, vision_cortex.describe(cortex, model))
    summarise = percept_imagery.to_json if json else percept_imagery.to_text
    typer.echo(summarise(percept, out, report))
