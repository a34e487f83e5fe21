"""Prompts in the template of the dsh-vision plugin's IDE-CLI channel, with each paragraph abbreviated."""

DETAILS = {"fast": "快速检查，…", "standard": "完整检查主体、…", "deep": "逐区细查主体、…"}
JSON_TEMPLATE = '{"complexity":"simple|complex","base_evidence":{},"query_answer":""}'
REGION_END = "；同时给出足够的全图定位信息。"
DELIMITERS = [
    *DETAILS.values(),
    "以 OCR 为主，",
    "比较 2 张图片，",
    "重点检查指定区域 ",
    REGION_END,
    "用户要求：",
    JSON_TEMPLATE,
]


def build_plugin_prompt(images, request, mode="glance", detail="auto", region=""):
    modes = {
        "glance": "执行通用视觉理解，…",
        "ocr": "以 OCR 为主，…",
        "compare": f"比较 {len(images)} 张图片，…",
        "region": f"重点检查指定区域 {region}{REGION_END}",
    }
    paragraphs = [
        "你是视觉证据提取器。…",
        DETAILS.get(detail, DETAILS["standard"]),
        modes[mode],
        "complexity 必须判断为 … OCR … 比较 …" if detail == "auto" else "complexity 填 …",
        "把可复用的中性观察写入 …",
        "保持紧凑：…",
        "仅输出一个 JSON 对象，…",
        JSON_TEMPLATE,
        f"用户要求：{request}",
        "图片：" + "".join(f"\n{number}. {image}" for number, image in enumerate(images, 1)),
    ]
    return "\n\n".join(paragraphs)
