"""Random chart data and styles, independent of the library that draws them."""

from random import Random

from msgspec import Struct

VARIANTS = (
    "column", "line", "bar", "grouped", "pie", "lines", "stacked", "negative", "donut", "area", "stacked_bar", "log",
    "grouped_bar", "stacked_area", "dense",
)  # fmt: skip
_MULTI_SERIES_VARIANTS = ("grouped", "lines", "stacked", "stacked_bar", "grouped_bar", "stacked_area")
_NOMINAL_CATEGORIES = (
    "Norway|Brazil|Kenya|Japan|Canada|Mexico|India|Egypt|Spain|Vietnam",
    "gateway|billing-api|scheduler|indexer|notifier|auth-proxy|thumbnailer|crawler|exporter",
    "Customer support|Research|Field sales|Legal|Data platform|Facilities|Design|Human resources",
    "北京|上海|广州|深圳|杭州|成都|武汉|南京|西安",
    "A|B|C|D|E|F|G|H",
    "Rust|Go|Java|Python|Kotlin|Swift|Ruby|Scala|Elixir",
)
_ORDINAL_CATEGORIES = (
    "Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec",
    "|".join(map(str, range(2012, 2025))),
    "|".join(f"2025-03-{day:02}" for day in range(8, 20)),
    "|".join(f"{hour:02}:30" for hour in range(6, 18)),
    "|".join(f"Week {week}" for week in range(1, 12)),
    "周一|周二|周三|周四|周五|周六|周日",
    "|".join(map(str, range(1, 13))),
)
_SERIES_NAMES = (
    "North|South|East|West", "read|write|delete|scan", "Plan A|Plan B|Plan C|Plan D", "2021|2022|2023|2024",
    "线上|门店|批发|代理", "Desktop|Tablet|Phone|Smart TV", "eu-west-1|us-east-2|ap-south-1|sa-east-1",
)  # fmt: skip
_TITLES = ("", "Tickets closed", "Energy use by site", "Median queue depth", "季度订单数量", "Budget and spending")
_PALETTES = (
    "#4e79a7 #f28e2b #e15759 #76b7b2 #59a14f #edc948 #b07aa1",
    "#4472c4 #ed7d31 #a5a5a5 #ffc000 #5b9bd5 #70ad47 #9e480e",
    "#66c2a5 #fc8d62 #8da0cb #e78ac3 #a6d854 #ffd92f #e5c494",
    "#4285f4 #ea4335 #fbbc04 #34a853 #ff6d01 #46bdc6 #7baaf7",
    "#2f4b7c #a05195 #f95d6a #ffa600 #665191 #d45087 #ff7c43",
)
_FONTS = ("Liberation Sans", "DejaVu Sans", "Noto Sans CJK SC", "Liberation Serif")


class ChartSpec(Struct, kw_only=True):
    """One chart. An empty `colors` selects the library's palette; `number_format` has `{}` for the number."""

    variant: str
    title: str
    value_title: str
    categories: list[str]
    series: dict[str, list[float]]
    colors: list[str]
    number_format: str
    has_value_labels: bool
    has_grid: bool
    has_legend: bool
    has_markers: bool
    is_dark: bool
    is_smooth: bool
    legend_side: str
    label_angle_degrees: int
    font: str
    font_size: int
    width: int
    height: int
    pixel_ratio: float


def _generate_values(rng: Random, variant: str, count: int, maximum: float) -> list[float]:
    if variant == "log":
        return [float(f"{10 ** rng.uniform(0.3, 4):.2g}") for _ in range(count)]
    values = [rng.uniform(-0.7 if variant == "negative" else 0.12, 1) for _ in range(count)]
    if variant in ("lines", "dense", "stacked_area"):
        step = 0.06 if variant == "dense" else 0.2
        for index in range(1, count):
            values[index] = min(1, max(0.1, values[index - 1] + rng.uniform(-step, step)))
    return [round(value * maximum, 0 if maximum > 50 else 1 if maximum > 2 else 2) for value in values]


def generate_spec(rng: Random, variant: str) -> ChartSpec:
    """Return a random chart of `variant`, which is one of `VARIANTS`."""
    is_pie, is_horizontal = variant in ("pie", "donut"), variant.endswith("bar")
    is_ordinal = variant in ("line", "lines", "area", "stacked_area", "log") or (not is_pie and rng.random() < 0.3)
    categories = rng.choice(_ORDINAL_CATEGORIES if is_ordinal else _NOMINAL_CATEGORIES).split("|")
    categories = categories[: rng.randint(3, 6) if is_pie or "grouped" in variant else rng.randint(4, 12)]
    if variant == "dense":
        categories = list(map(str, range(1900, 2021)))
    names = rng.choice(_SERIES_NAMES).split("|")[: rng.randint(2, 4)] if variant in _MULTI_SERIES_VARIANTS else [""]
    maximum = rng.choice((0.9, 8, 40, 95, 300, 1800, 45_000, 2_000_000))
    width, font_size = rng.randint(520, 900), rng.randint(11, 14)
    is_crowded = len(categories) * (max(map(len, categories)) + 2) * font_size * 0.65 > width - 220
    is_rotated = not is_horizontal and variant != "dense" and (is_crowded or rng.random() < 0.1)
    is_chinese = not "".join(categories + names).isascii()
    title = rng.choice(_TITLES)
    return ChartSpec(
        variant=variant,
        title=title,
        value_title=rng.choice(("", "", "Total", "Requests per second")),
        categories=categories,
        series={name: _generate_values(rng, variant, len(categories), maximum) for name in names},
        colors=rng.choice(_PALETTES).split() if rng.random() < 0.4 else [],
        number_format=rng.choice(("{}", "{}", "${}", "{}%" if maximum < 100 else "{}", "{} ms")),
        has_value_labels=variant != "dense" and len(names) * len(categories) < 14 and rng.random() < 0.45,
        has_grid=rng.random() < 0.7,
        has_legend=len(names) > 1 or (is_pie and rng.random() < 0.6),
        has_markers=variant != "dense" and rng.random() < 0.6,
        is_dark=rng.random() < 0.25,
        is_smooth=rng.random() < 0.25,
        legend_side=rng.choice(("top", "bottom", "right")),
        label_angle_degrees=rng.choice((30, 45, 45, 60, 90, -45)) if is_rotated else 0,
        font="Noto Sans CJK SC" if is_chinese or not title.isascii() else rng.choice(_FONTS),
        font_size=font_size,
        width=width,
        height=rng.randint(360, 520),
        pixel_ratio=rng.choice((1, 1, 1, 1.5, 2)),
    )
