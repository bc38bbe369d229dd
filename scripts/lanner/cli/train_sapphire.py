"""`lanner train sapphire`."""

from typing import Annotated

from typer import Option

from lanner.cli import common
from lanner_model.train.sapphire import settings as s

_F, _S = s.DEFAULT_FEATURES, s.DEFAULT_SVM


@common.train_app.command("sapphire")
def command(
    data: common.DataArgument,
    positive: Annotated[str, Option(metavar="LABEL", help="The class or CSV column to detect.")],
    output: common.OutputOption,
    coverage: Annotated[float, Option(help="Share of positive frames to pass.")] = _S.coverage,
    seed: common.SeedOption = 0,
    size: Annotated[
        str, Option(metavar="WxH", help="Frames are stretched to this.")
    ] = f"{_F.size[0]}x{_F.size[1]}",
    colour: Annotated[
        s.Colour, Option(case_sensitive=False, help="grey reads only a pixel's first byte.")
    ] = _F.colour,
    scale: Annotated[
        int | None, Option(min=1, help="Shrink frames by 1, 2 or 4. Default: by --size.")
    ] = None,
    corner_threshold: Annotated[int, Option(help="Least corner response.")] = _F.corner_threshold,
    tile: Annotated[
        int | None,
        Option(min=1, help="One corner is kept per tile of this side. Default: by --size."),
    ] = None,
    max_points: Annotated[int, Option(help="Most corners per frame.")] = _F.max_points,
    smoothing: Annotated[float, Option(help="The G-block's sigma.")] = _F.smoothing,
    smoothing_size: Annotated[int, Option(help="Its kernel's side.")] = _F.smoothing_size,
    transform: Annotated[
        s.Transform, Option(case_sensitive=False, help="The T-block: a has 4 bins, b has 8.")
    ] = _F.transform,
    pattern: Annotated[
        s.Pattern, Option(case_sensitive=False, help="The S-block's pooling pattern.")
    ] = _F.pattern,
    patch: Annotated[int, Option(help="A patch's side, in scaled pixels.")] = _F.patch,
    cell: Annotated[int, Option(help="A pooling cell's side: 4 or 8.")] = _F.cell,
    grid: Annotated[int, Option(help="Regions a side, for Rect, S1 and S3.")] = _F.grid,
    root: Annotated[bool, Option(help="Take square roots before the N-block.")] = _F.root,
    clip: Annotated[float, Option(help="The N-block clips at this over sqrt(length).")] = _F.clip,
    passes: Annotated[int, Option(help="N-block passes; over 1 is iterative.")] = _F.passes,
    position: Annotated[bool, Option(help="Add x and y to each descriptor.")] = _F.position,
    components: Annotated[int, Option(help="Gaussians in the mixture.")] = _F.components,
    kernel: Annotated[
        s.Kernel,
        Option(case_sensitive=False, help="band runs the polynomial only near the threshold."),
    ] = _S.kernel,
    degree: Annotated[int, Option(help="The polynomial's degree: 2 or 3.")] = _S.degree,
    penalty: Annotated[float, Option(help="The SVM's C.")] = _S.penalty,
    max_vectors: Annotated[int, Option(help="Most support vectors.")] = _S.max_vectors,
    vector_bits: Annotated[int, Option(help="Their width: 2, 4 or 8.")] = _S.vector_bits,
    max_frames: Annotated[int, Option(help="Larger data sets are sampled.")] = _F.max_frames,
    bit_depth: common.BitDepthOption = None,
    as_json: common.JsonOption = False,
) -> None:
    """Train a frame filter that passes the frames that show one object."""
    from lanner.api.train_sapphire import train_sapphire
    from lanner.cli.views.classes import show_found
    from lanner.cli.views.train_sapphire import show_training

    features = s.FeatureSettings(
        size=common.parse_size(size) or _F.size,
        colour=colour,
        scale=scale or 0,
        corner_threshold=corner_threshold,
        tile=tile or 0,
        max_points=max_points,
        smoothing=smoothing,
        smoothing_size=smoothing_size,
        transform=transform,
        pattern=pattern,
        patch=patch,
        cell=cell,
        grid=grid,
        root=root,
        clip=clip,
        passes=passes,
        position=position,
        components=components,
        max_frames=max_frames,
    )
    svm = s.SvmSettings(coverage, kernel, degree, penalty, max_vectors, vector_bits)
    with common.progress_display() as progress:
        result = train_sapphire(
            common.source(data, bit_depth),
            positive,
            output,
            features=features,
            svm=svm,
            seed=seed,
            progress=progress,
            found=None if as_json else show_found,
        )
    common.emit(result, as_json, show_training)
