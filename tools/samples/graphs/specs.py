"""Random graphs and their styles."""

from itertools import combinations
from random import Random

from msgspec import Struct

_ENGLISH_LABELS = (
    "Gateway,Scheduler,Billing,Parse input,Send email,Queue,Cache,Postgres,Review,Approved?,Is valid?,Retry,Start,Done,"
    "Mobile app,Search index,Fetch page,Train model,Export report,worker-1,worker-2,nginx,S3 bucket,Pending,Running,"
    "Failed,Draft,Published,Verify token,Resize images,Metrics,Proxy,DNS,Sign in,Create invoice,Ship order,api,db,Merge"
)
_CHINESE_LABELS = "开始,结束,登录,验证身份,发送通知,数据库,缓存,消息队列,网关,支付,退款,人工复核,生成报表,上传文件"
_EDGE_LABELS = ("yes", "no", "reads", "writes", "on error", "gRPC", "submit", "200 OK", "expired", "calls", "events")
_FONTS = ("DejaVu Sans", "Liberation Sans", "Liberation Serif", "DejaVu Sans Mono", "Noto Sans")
_LIGHT_FILLS = ("#ffffff", "#dae8fc", "#d5e8d4", "#ffe6cc", "#f8cecc", "#eeeeee")
_STRONG_FILLS = ("#4472c4", "#2e7d32", "#7b1fa2", "#37474f", "#c55a11")
_SHAPES = ("box", "box", "rounded", "rounded", "ellipse", "diamond", "cylinder")


class NodeSpec(Struct):
    label: str
    shape: str
    fill: str
    group: str = ""


class EdgeSpec(Struct):
    """`source` and `target` index the nodes."""

    source: int
    target: int
    label: str
    is_dashed: bool


class GraphSpec(Struct, kw_only=True):
    nodes: list[NodeSpec]
    edges: list[EdgeSpec]
    direction: str  # `TB` or `LR`
    background: str
    line_color: str
    node_text_color: str
    text_color: str
    font: str
    is_dark: bool
    is_dotted: bool
    pixel_ratio: float
    variant: int  # selects among a tool's themes, routers and arrowheads


def generate_spec(rng: Random) -> GraphSpec:
    """Return a tree of 4 to 10 nodes with up to three further edges, some of which lead backward."""
    pool = _CHINESE_LABELS if rng.random() < 0.12 else _ENGLISH_LABELS
    labels = rng.sample(pool.split(","), rng.randint(4, 10))
    is_dark = rng.random() < 0.2
    is_strong = is_dark or rng.random() < 0.2
    fills = rng.sample(_STRONG_FILLS if is_strong else _LIGHT_FILLS, rng.choice((1, 3)))
    shapes = rng.sample(_SHAPES, rng.choice((1, 3)))
    nodes = [NodeSpec(label, rng.choice(shapes), rng.choice(fills)) for label in labels]
    if rng.random() < 0.35:
        start = rng.randint(1, len(nodes) - 2)
        for node in nodes[start : start + 3]:
            node.group = rng.choice(("Private subnet", "Stage two")) if node is nodes[start] else nodes[start].group
    pairs = [(rng.randint(max(0, index - 3), index - 1), index) for index in range(1, len(nodes))]
    unused_pairs = [pair for pair in combinations(range(len(nodes)), 2) if pair not in pairs]
    pairs += [rng.choice(((a, b), (a, b), (b, a))) for a, b in rng.sample(unused_pairs, rng.randint(0, 3))]
    label_probability = rng.choice((0, 0.3, 0.6))
    return GraphSpec(
        nodes=nodes,
        edges=[
            EdgeSpec(source, target, rng.choice(_EDGE_LABELS) * (rng.random() < label_probability), rng.random() < 0.1)
            for source, target in pairs
        ],
        direction=rng.choice(("TB", "LR")),
        background="#1e1f24" if is_dark else rng.choice(("#ffffff", "#ffffff", "#f7f7f9")),
        line_color="#c0c4cc" if is_dark else rng.choice(("#000000", "#333333", "#888888", "#4472c4")),
        node_text_color="#ffffff" if is_strong else "#111111",
        text_color="#eeeeee" if is_dark else "#111111",
        font=rng.choice(_FONTS),
        is_dark=is_dark,
        is_dotted=rng.random() < 0.2,
        pixel_ratio=rng.choice((1, 1, 1.5, 2)),
        variant=rng.randrange(60),
    )
