"""The record: what `--json` prints, what the store keeps and what the library returns."""

from typing import Literal

from msgspec import Struct, field

from dsh_vision.geometry import Box

Mode = Literal["ocr", "glance", "region", "compare"]
Detail = Literal["auto", "fast", "standard", "deep"]
Complexity = Literal["simple", "complex"]
Verdict = Literal["same", "different", "unrelated"]
ChangeKind = Literal["text", "added", "removed", "restyled", "moved", "resized", "state"]
TextStyle = Literal["strikethrough", "underline", "squiggle", "highlight"]
AnnotationShape = Literal["box", "ellipse", "arrow", "underline", "highlight"]
ChartKind = Literal["bar", "line", "area", "pie", "other"]

LOCAL = "local"
AUTO = "auto"


class BaseEvidence(Struct, kw_only=True):
    """Observations that hold whatever the question was. `ocr` is always the measured text."""

    summary: str = ""
    ocr: str = ""
    layout: list[str] = []
    entities: list[str] = []
    relations: list[str] = []
    uncertainty: list[str] = []


class Span(Struct, kw_only=True):
    """Words of a line that have a decoration in `color` or, if `style` is None, a text colour of their own."""

    text: str
    box: Box
    color: str
    style: TextStyle | None = None


class Line(Struct, kw_only=True):
    """A measured line of text; `image` indexes the record's images. `ocr` does not measure colours and styles."""

    image: int = 0
    text: str
    box: Box
    confidence: float
    color: str = ""
    background: str = ""
    styles: list[TextStyle] = []
    spans: list[Span] = []
    line_number: int | None = None  # from the editor's gutter


class Change(Struct, kw_only=True):
    """One edit between images `pair` and `pair + 1`."""

    pair: int = 0
    kind: ChangeKind
    before: str = ""
    after: str = ""
    before_box: Box | None = None
    after_box: Box | None = None
    confidence: float
    how: str = ""  # details beyond `before` and `after`: `#1f883d -> #cf222e`, `12 lines down 40 px`
    page: int = 1  # the page of a document, or the frame of an animation
    role: str = ""  # of the control that changed, such as `checkbox`
    label: str = ""  # the name of that control; for a change without text, the nearest text


class Code(Struct, kw_only=True):
    """A QR or bar code."""

    image: int = 0
    format: str
    text: str
    box: Box


class Color(Struct, kw_only=True):
    """A main colour, and the ratio of the image area that it covers."""

    image: int = 0
    hex: str
    share: float


class Element(Struct, kw_only=True):
    """A control or a named icon. A toggle without `checked`, `unchecked` or `mixed` has an uncertain state."""

    image: int = 0
    role: str  # an ARIA role, or `icon`
    name: str = ""
    state: list[str] = []
    value: str = ""
    box: Box
    confidence: float


class Annotation(Struct, kw_only=True):
    """A mark that someone drew on the image."""

    image: int = 0
    shape: AnnotationShape
    color: str
    text: str = ""  # the text that it encloses, underlines or points to
    label: str = ""  # an adjacent step number in the mark's colour
    box: Box
    target_box: Box | None = None  # of `text`


class Table(Struct, kw_only=True):
    image: int = 0
    box: Box
    rows: list[list[str]]
    header_row_count: int = 0


class GraphNode(Struct, kw_only=True):
    label: str
    box: Box


class GraphEdge(Struct, kw_only=True):
    """`source` and `target` are node labels."""

    source: str = field(name="from")
    target: str = field(name="to")
    label: str = ""


class GraphGroup(Struct, kw_only=True):
    """A titled frame. `nodes` holds the labels of all nodes in it, including those of nested groups."""

    label: str
    box: Box
    nodes: list[str]


class Graph(Struct, kw_only=True):
    """A diagram of nodes and edges."""

    image: int = 0
    box: Box
    nodes: list[GraphNode] = []
    edges: list[GraphEdge] = []
    groups: list[GraphGroup] = []
    incomplete: bool = False  # whether a line at a node is missing from `edges`


class TimelineEntry(Struct, kw_only=True):
    """A key frame of an animation or video, and the lines that differ from the previous one."""

    image: int = 0
    box: Box  # of the changed pixels
    seconds: float
    frame: int
    added: list[str] = []
    removed: list[str] = []
    toggles: list[Element] = []  # the checkboxes, radio buttons and switches that changed, in their new state


class SeriesSummary(Struct, kw_only=True):
    """Estimates for a line with more points than labels. `peaks` maps a position on the category axis to a value."""

    minimum: float
    maximum: float
    last: float
    peaks: dict[str, float] = {}


class Chart(Struct, kw_only=True):
    """A chart's data as `series[name][category]`. `series` is empty if no scale fits the chart."""

    image: int = 0
    box: Box  # with the title, the axis labels and the legend
    kind: ChartKind
    title: str = ""
    series: dict[str, dict[str, float]] = {}
    estimated: bool = True  # whether any value was measured from the geometry
    printed: dict[str, list[str]] = {}  # for each series, the categories whose value is printed in the chart
    unit: str = ""  # of the tick labels: `%`, `$`, `ms`
    category_title: str = ""
    value_title: str = ""
    summaries: dict[str, SeriesSummary] = {}


class Measured(Struct, kw_only=True):
    """What was measured on this machine, separate from a model's output."""

    lines: list[Line] = []
    verdict: Verdict | None = None
    changes: list[Change] = []
    scales: list[float] = []  # for each compared pair, the scale of the later image relative to the earlier
    codes: list[Code] = []
    colors: list[Color] = []
    regions: list[Box] = []  # the box of REGION, or one for each match
    markdown: str = ""
    tables: list[Table] = []
    elements: list[Element] = []
    annotations: list[Annotation] = []
    charts: list[Chart] = []
    graphs: list[Graph] = []
    timeline: list[TimelineEntry] = []
    outline: str = ""  # of `glance`: the text with the elements, marks and charts in reading order


class ImageInfo(Struct, kw_only=True):
    """One image, or one page of a document. The size is after EXIF rotation."""

    sha256: str
    path: str = ""
    page: int = 1
    pages: int = 1
    width: int = 0
    height: int = 0
    seconds: float | None = None  # of a key frame of `ocr --frames`, whose `page` is its frame index plus 1


class Attempt(Struct, kw_only=True):
    """One request to a vision model, answered or not."""

    channel: str
    detail: Detail
    outcome: str
    ms: int
    input_tokens: int | None = None
    output_tokens: int | None = None


class Record(Struct, kw_only=True):
    """One result. The first three fields are the evidence object of the dsh-vision plugin.

    `unanswered` is set when a model was needed and none answered: the cause, then the remedy. The rest of the record
    is then what was measured, and `attempts` is empty if there was no model to ask.
    """

    complexity: Complexity = "simple"
    base_evidence: BaseEvidence = field(default_factory=BaseEvidence)
    query_answer: str = ""
    measured: Measured = field(default_factory=Measured)
    model_text: str = ""
    id: str = ""
    created_at: str = ""
    mode: Mode
    detail: Detail = "auto"
    prompt: str = ""
    region: str | None = None
    images: list[ImageInfo] = []
    channel: str = LOCAL
    model: str = ""
    escalated: bool = False
    cache_hit: bool = False
    attempts: list[Attempt] = []
    unanswered: str = ""
    timed_out: bool = False  # the timeout expired before the text was read


class Failure(Struct):
    """A file of a batch that could not be read. `error` is the cause, then the remedy."""

    path: str
    error: str
