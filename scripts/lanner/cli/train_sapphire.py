"""`lanner train sapphire`."""

from typing import Annotated

from typer import Option

from lanner.cli import common
from lanner_model.train.sapphire import settings as s

_F, _S = s.DEFAULT_FEATURES, s.DEFAULT_SVM


@common.train_app.command("sapphire")
def command(
    data: common.DataArgument,
    positive: Annotated[
        list[str],
        Option(metavar="LABEL", help="The class or CSV column to detect. Repeat it for up to 16."),
    ],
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
        s.Transform,
        Option(
            case_sensitive=False, help="The T-block: T1a, T2a and T4 have 4 bins, the others 8."
        ),
    ] = _F.transform,
    pattern: Annotated[
        s.Pattern, Option(case_sensitive=False, help="The S-block's pooling pattern.")
    ] = _F.pattern,
    patch: Annotated[
        int | None, Option(min=1, help="A patch's side, in scaled pixels. Default: by --size.")
    ] = None,
    cell: Annotated[
        int | None, Option(min=1, help="A pooling cell's side: 4 or 8. Default: by --patch.")
    ] = None,
    grid: Annotated[int, Option(help="Regions a side, for Rect, S1 and S3.")] = _F.grid,
    root: Annotated[bool, Option(help="Take square roots before the N-block.")] = _F.root,
    clip: Annotated[float, Option(help="The N-block clips at this over sqrt(length).")] = _F.clip,
    passes: Annotated[int, Option(help="N-block passes; over 1 is iterative.")] = _F.passes,
    patch_colour: Annotated[
        bool, Option(help="Add each patch's luma and two opponent colours.")
    ] = _F.patch_colour,
    position: Annotated[
        bool | None,
        Option(
            "--position/--no-position",
            help="Add each point's x and y. Default: if validation gains.",
        ),
    ] = _F.position,
    embedding: Annotated[
        int, Option(help="A descriptor's length after the E-block (PCA); 0 for none.")
    ] = _F.embedding,
    components: Annotated[int, Option(help="Gaussians in the mixture.")] = _F.components,
    kernel: Annotated[
        s.Kernel | None,
        Option(
            case_sensitive=False,
            help="band runs the polynomial only near the threshold. "
            "Default: linear, or what the next four options imply.",
        ),
    ] = None,
    degree: Annotated[
        int | None, Option(help="The polynomial's degree: 2 or 3.", show_default=str(_S.degree))
    ] = None,
    gamma: Annotated[
        float | None, Option(help="The RBF kernel's gamma.", show_default=str(_S.gamma))
    ] = None,
    max_vectors: Annotated[
        int | None, Option(help="Most support vectors.", show_default=str(_S.max_vectors))
    ] = None,
    vector_bits: Annotated[
        int | None, Option(help="Their width: 2, 4 or 8.", show_default=str(_S.vector_bits))
    ] = None,
    penalty: Annotated[float, Option(help="The SVM's C.")] = _S.penalty,
    max_frames: Annotated[int, Option(help="Larger data sets are sampled.")] = _F.max_frames,
    bit_depth: common.BitDepthOption = None,
    as_json: common.JsonOption = False,
) -> None:
    """Train a detector that keeps the frames that show an object.

    Repeat --positive to look for several objects at once.
    """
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
        patch=patch or 0,
        cell=cell or 0,
        grid=grid,
        root=root,
        clip=clip,
        passes=passes,
        patch_colour=patch_colour,
        position=position,
        embedding=embedding,
        components=components,
        max_frames=max_frames,
    )
    # An option of the support vectors asks for a machine that has some.
    implied: s.Kernel = _S.kernel if (degree, max_vectors, vector_bits) == (None,) * 3 else "band"
    svm = s.SvmSettings(
        coverage=coverage,
        kernel=kernel or (implied if gamma is None else "rbf"),
        degree=_S.degree if degree is None else degree,
        gamma=_S.gamma if gamma is None else gamma,
        penalty=penalty,
        max_vectors=_S.max_vectors if max_vectors is None else max_vectors,
        vector_bits=_S.vector_bits if vector_bits is None else vector_bits,
    )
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
