"""The `glance` mode: one record for up to eight images."""

from collections.abc import Iterator
from functools import partial
from typing import TYPE_CHECKING, NamedTuple

from msgspec.structs import replace

from dsh_vision.errors import InputError
from dsh_vision.evidence import BaseEvidence, ImageInfo, Measured, Record
from dsh_vision.images.sources import Source
from dsh_vision.pipeline.context import RequestContext
from dsh_vision.pipeline.executor import resolve_record
from dsh_vision.pipeline.inputs import Input, build_image_info
from dsh_vision.pipeline.measurement import Measurement
from dsh_vision.pipeline.records import add_scene_descriptions, add_uncertainty_notes
from dsh_vision.pipeline.request import MAX_IMAGES

if TYPE_CHECKING:
    from dsh_vision.channels import InputImage
    from dsh_vision.images.document import Document
    from dsh_vision.images.operations import Pixels

NO_MODEL_NOTE = "No vision model looked, so any objects in the image are not named."
SCENE_LIST_FIELDS = ("lines", "tables", "elements", "annotations", "charts", "graphs", "timeline")


class _DecodedImage(NamedTuple):
    source: Source
    info: ImageInfo
    pixels: Pixels
    alpha: Pixels | None
    document: Document
    is_recording: bool  # false if one frame is selected


def run(context: RequestContext) -> Iterator[Record]:
    _check_image_count(len(context.request.images))
    inputs = context.load_inputs()
    sources, page_numbers = [source for source, _ in inputs], [page for _, page in inputs]
    record = resolve_record(context, sources, page_numbers, partial(_measure_images, context, inputs))
    yield record if context.requires_model else add_uncertainty_notes(record, NO_MODEL_NOTE)


def _check_image_count(image_count: int) -> None:
    if image_count > MAX_IMAGES:
        raise InputError(
            f"{image_count} images or pages exceed the limit of {MAX_IMAGES} for one question.",
            "Give fewer, or use `ocr` with a prompt, which asks about each separately.",
        )


def _measure_images(context: RequestContext, inputs: list[Input]) -> Measurement:
    """Measure colours and barcodes, and defer the text and the scene to the second stage."""
    context.session.engine.preload_models()
    from dsh_vision.channels import InputImage
    from dsh_vision.scene.barcodes import find_barcodes
    from dsh_vision.scene.colors import find_main_colors, is_natural_image

    images = _decode_images(context, inputs)
    record = Record(
        mode="glance",
        images=[image.info for image in images],
        base_evidence=BaseEvidence(
            summary="\n".join(f"An image of {image.info.width} x {image.info.height} pixels." for image in images)
        ),
        measured=Measured(
            codes=[code for index, image in enumerate(images) for code in find_barcodes(image.pixels, index)],
            colors=[
                color
                for index, image in enumerate(images)
                for color in find_main_colors(image.pixels, image.alpha, index)
            ],
        ),
    )
    input_images = [
        InputImage(f"Image {number}" if len(images) > 1 else "", image.pixels, image.source.data)
        for number, image in enumerate(images, 1)
    ]
    has_recording = any(image.is_recording for image in images)
    return Measurement(
        record=record,
        images=input_images,
        complete_record=partial(_add_scenes, context, record, images),
        is_natural_image=context.requires_model
        and not has_recording
        and all(is_natural_image(image.pixels) for image in images),
        select_key_frames=partial(_select_key_frames, context, images, input_images) if has_recording else None,
    )


def _select_key_frames(
    context: RequestContext, images: list[_DecodedImage], input_images: list[InputImage], record: Record
) -> list[InputImage]:
    """Return `input_images` with each recording replaced by its key frames, up to `MAX_IMAGES` in total."""
    from dsh_vision.pipeline.recordings import decode_key_frames

    recording_count = sum(image.is_recording for image in images)
    max_count = 1 + (MAX_IMAGES - len(images)) // recording_count
    check_cancelled, selected = context.cancellation.raise_if_cancelled, []
    for index, (image, input_image) in enumerate(zip(images, input_images, strict=True)):
        if entries := [entry for entry in record.measured.timeline if entry.image == index]:
            selected += decode_key_frames(image.document, entries, input_image.label, max_count, check_cancelled)
        else:
            selected.append(input_image)
    return selected


def _decode_images(context: RequestContext, inputs: list[Input]) -> list[_DecodedImage]:
    from dsh_vision.images.document import Document

    pages = [
        (source, document, page_number, document.is_recording and not selected_page)
        for source, selected_page in inputs
        for document in [Document(source)]
        for page_number in ([selected_page] if selected_page else range(1, document.page_count + 1))
    ]
    _check_image_count(len(pages))
    context.reader.memory.acquire(sum(document.get_page_pixel_count(number) for _, document, number, _ in pages))
    return [
        _DecodedImage(
            source, build_image_info(source, page_number, count, pixels), pixels, alpha, document, is_recording
        )
        for source, document, page_number, is_recording in pages
        for count in [1 if is_recording else document.page_or_frame_count]
        for pixels, alpha in [document.decode_page_with_alpha(page_number)]
    ]


def _add_scenes(context: RequestContext, partial_record: Record, images: list[_DecodedImage]) -> Record:
    """Return `partial_record` with the merged text and scenes of `images`."""
    from dsh_vision.formatting.outline import format_outline_heading
    from dsh_vision.pipeline.scene_analysis import build_scene_record, read_screen

    measured = Measured(codes=partial_record.measured.codes, colors=partial_record.measured.colors)
    record = replace(partial_record, measured=measured, base_evidence=BaseEvidence())
    evidence, summaries, texts, markdowns, outlines = record.base_evidence, [], [], [], []
    for index, image in enumerate(images):
        pdf_text = context.reader.read_pdf_text(image.document, image.info.page)
        screen = read_screen(context.reader, image.pixels, pdf_text=pdf_text)
        note = "" if image.document.is_recording else image.document.note
        page, scene = screen.page, build_scene_record(context.reader, "glance", image.info, screen, note)
        colors = [color for color in measured.colors if color.image == index]
        outline_heading = format_outline_heading(image.info, page, colors)
        scene.measured.outline = f"{outline_heading}\n{scene.measured.outline}".rstrip()
        if image.is_recording:
            from dsh_vision.pipeline.recordings import add_timeline

            scene = add_timeline(context.reader, image.document, scene, page)
        prefix, heading = (f"Image {index + 1}: ", f"[Image {index + 1}]\n") if len(images) > 1 else ("", "")
        summaries.append(prefix + scene.base_evidence.summary)
        outlines.append(prefix + scene.measured.outline)
        if scene.base_evidence.ocr:
            texts.append(heading + scene.base_evidence.ocr)
            markdowns.append(heading + scene.measured.markdown)
        evidence.layout += [prefix + block for block in page.layout]
        evidence.uncertainty += [prefix + note for note in scene.base_evidence.uncertainty]
        for name in SCENE_LIST_FIELDS:
            getattr(measured, name).extend(replace(item, image=index) for item in getattr(scene.measured, name))
        if scene.complexity == "complex":
            record.complexity = "complex"
    measured.markdown, measured.outline = "\n\n".join(markdowns), "\n\n".join(outlines)
    evidence.summary, evidence.ocr = "\n".join(summaries), "\n\n".join(texts)
    return add_scene_descriptions(record)
