// User-visible strings, as [English, Chinese]. Each {} is a parameter. An error is a cause and a remedy, on two lines.

const MESSAGES = {
  otherLanguage: ["中文", "English"],
  theme: ["Light or dark", "切换浅色或深色"],
  mode: ["Mode", "模式"],
  ocr: ["Read", "识字"],
  glance: ["Glance", "概览"],
  region: ["Region", "区域"],
  compare: ["Compare", "对比"],
  paste: ["Paste or drop images", "粘贴或拖入图片"],
  pasteMore: [
    "Up to 8 screenshots, photos, PDFs or recordings. Their text is read on this machine.",
    "最多 8 个截图、照片、PDF 或录屏，文字在本机识别。",
  ],
  choose: ["Choose files", "选择文件"],
  clear: ["Clear", "清空"],
  images: ["Images", "图片"],
  remove: ["Remove {}", "移除 {}"],
  moveEarlier: ["Move {} earlier", "前移 {}"],
  stage: ["Image", "图片"],
  page: ["Page", "页码"],
  boxes: ["Boxes", "标注框"],
  actualSize: ["Actual size", "原始大小"],
  ocrHelp: ["Click a box to copy its line, or drag to read a region.", "点击标注框复制该行，或拖动框选区域。"],
  glanceHelp: ["Controls, marks and charts are measured here. Run asks your vision model.", "控件、标记和图表在本机测量；点击“运行”询问视觉模型。"],
  regionHelp: ["Drag a region. Arrows move it, Shift resizes, Enter runs.", "拖动框选区域。方向键移动，Shift 调整大小，回车运行。"],
  compareHelp: ["Each image is compared with the one before it.", "每张图片与前一张对比。"],
  regionHint: ["Drag on the image, or type words or “top right”", "在图上框选，或输入文字、“右上角”"],
  prompt: ["Question", "问题"],
  promptHint: ["Optional. Run sends it to your vision model, with the images.", "可选。点击“运行”后连同图片发送给你的视觉模型。"],
  detail: ["Detail", "精度"],
  channel: ["Channel", "通道"],
  auto: ["Auto", "自动"],
  fast: ["Fast", "快速"],
  standard: ["Standard", "标准"],
  deep: ["Deep", "深入"],
  local: ["Local only", "仅本机"],
  run: ["Run", "运行"],
  result: ["Result", "结果"],
  idle: ["The result will show here.", "结果将显示在这里。"],
  opening: ["Opening {}…", "正在打开 {}…"],
  measuring: ["Measuring…", "正在识别…"],
  measuringBatch: ["Measuring {} of {}…", "正在识别第 {} 项，共 {} 项…"],
  asking: ["Asking about {}…", "正在提问：{}…"],
  runSends: ["Run sends: {}", "运行将发送：{}"],
  seconds: ["{} s", "{} 秒"],
  cancel: ["Cancel", "取消"],
  cancelled: ["Cancelled. Run starts again.", "已取消，点击“运行”重新开始。"],
  measuredLocally: ["Measured on this machine", "本机测量"],
  answeredBy: ["Answered by {}", "由 {} 回答"],
  escalated: ["deep pass", "深入分析"],
  cached: ["from the store", "来自缓存"],
  copy: ["Copy", "复制"],
  copied: ["Copied", "已复制"],
  answer: ["Answer", "回答"],
  summary: ["Summary", "概要"],
  transcript: ["Text", "文字"],
  modelText: ["The model's reading", "模型识别的文字"],
  entities: ["Entities", "对象"],
  relations: ["Relations", "关系"],
  layout: ["Layout", "布局"],
  codes: ["Codes", "二维码与条码"],
  colors: ["Colours", "颜色"],
  uncertainty: ["Uncertain", "不确定之处"],
  changes: ["Changes: {}", "{} 处变化"],
  same: ["No changes.", "没有变化。"],
  unrelated: ["The images are unrelated.", "图片之间没有关联。"],
  before: ["Before", "之前"],
  after: ["After", "之后"],
  "change.text": ["Edited", "修改"],
  "change.added": ["Added", "新增"],
  "change.removed": ["Removed", "删除"],
  "change.restyled": ["Restyled", "样式"],
  "change.moved": ["Moved", "移动"],
  "change.resized": ["Resized", "尺寸"],
  history: ["History", "历史"],
  search: ["Search history", "搜索历史"],
  noHistory: ["What you read in this project is listed here.", "本项目的识别记录会列在这里。"],
  noMatch: ["Nothing matches.", "没有匹配的记录。"],
  needImage: ["Add an image first.", "请先添加图片。"],
  needTwoImages: ["Add a second image to compare with.", "请再添加一张图片以便对比。"],
  needRegion: ["Drag a region on the image, or type one.", "请在图上框选区域，或输入区域。"],
  close: ["Close", "关闭"],
  pageLabel: ["{} p. {}", "{} 第 {} 页"],
  previousPage: ["Previous page", "上一页"],
  nextPage: ["Next page", "下一页"],
  readAllPages: ["Read all {} pages", "识别全部 {} 页"],
  copyAllPages: ["Copy all {} pages", "复制全部 {} 页"],
  compareAllPages: ["Compare all {} pages", "对比全部 {} 页"],
  copyAs: ["Copy as {}", "复制为 {}"],
  moreHistory: ["Show older", "显示更早的记录"],
  unanswered: ["Unanswered", "未回答"],
  "verdict.same": ["No changes", "没有变化"],
  "verdict.unrelated": ["Unrelated", "没有关联"],
  "verdict.pending": ["Waiting", "等待中"],
  "verdict.failed": ["Failed", "失败"],
  elements: ["Controls", "控件"],
  annotations: ["Marks", "标记"],
  chart: ["Chart ({})", "图表（{}）"],
  category: ["Category", "类别"],
  value: ["Value", "数值"],
  estimatedValues: ["Estimated from the drawing, not read from labels.", "数值由图形估算，并非读自标签。"],
  noChartValues: ["The values could not be measured.", "无法测量图表的数值。"],
  seriesRange: ["{}: minimum {}, maximum {}, last {}", "{}：最小值 {}，最大值 {}，末值 {}"],
  graph: ["Diagram", "关系图"],
  timeline: ["Timeline", "时间线"],
  firstFrame: ["First frame", "第一帧"],
  pictureChanged: ["The picture changed", "画面有变化"],
  moreRemoved: ["and {} more lines went", "另有 {} 行消失"],
  incompleteGraph: ["Some lines could not be followed, so edges can be missing.", "部分连线无法追踪，可能缺少一些边。"],

  // Roles, states, shapes and chart kinds in records
  "term.button": ["button", "按钮"],
  "term.textbox": ["textbox", "文本框"],
  "term.combobox": ["combobox", "下拉框"],
  "term.checkbox": ["checkbox", "复选框"],
  "term.radio": ["radio", "单选框"],
  "term.switch": ["switch", "开关"],
  "term.tab": ["tab", "标签页"],
  "term.menuitem": ["menuitem", "菜单项"],
  "term.slider": ["slider", "滑块"],
  "term.progressbar": ["progressbar", "进度条"],
  "term.link": ["link", "链接"],
  "term.dialog": ["dialog", "对话框"],
  "term.img": ["img", "图片"],
  "term.icon": ["icon", "图标"],
  "term.checked": ["checked", "已勾选"],
  "term.unchecked": ["unchecked", "未勾选"],
  "term.mixed": ["mixed", "部分勾选"],
  "term.selected": ["selected", "已选中"],
  "term.disabled": ["disabled", "已禁用"],
  "term.box": ["box", "方框"],
  "term.ellipse": ["ellipse", "圆圈"],
  "term.arrow": ["arrow", "箭头"],
  "term.underline": ["underline", "下划线"],
  "term.highlight": ["highlight", "高亮"],
  "term.bar": ["bar", "柱状图"],
  "term.line": ["line", "折线图"],
  "term.pie": ["pie", "饼图"],
  "term.area": ["area", "面积图"],
  "term.scatter": ["scatter", "散点图"],

  // Errors, by code. Where the English text is null, the server's message is shown.
  errorDetail: ["Details", "原始信息（英文）"],
  too_many_images: ["The limit is {} images.\nRemove one before you add another.", "一次最多 {} 张图片。\n请先移除一张再添加。"],
  file_too_large: ["{}: larger than 48 MiB\nCompress or split it, or use `dshv ocr`.", "{}：文件超过 48 MiB\n请压缩或拆分，或改用 `dshv ocr`。"],
  server_unreachable: ["dshv is not responding.\nCheck that `dshv serve` is running.", "dshv 没有响应。\n请确认 `dshv serve` 仍在运行。"],
  unauthorized: [
    "This address has expired: the token changes each time dshv starts.\nOpen the address that `dshv serve` printed last. Set DSHV_TOKEN to keep one address.",
    "此地址已失效：dshv 每次启动都会更换令牌。\n请打开 `dshv serve` 最新打印的地址；设置 DSHV_TOKEN 可固定地址。",
  ],
  unsupported_format: [null, "{}：不是支持的图片格式\n请使用 PNG、JPEG、WebP、GIF、BMP、TIFF、HEIC、AVIF、PDF、MP4、MOV 或 WebM。"],
  undecodable: [null, "{}：无法解码，文件可能不完整、已损坏、有密码或尺寸过大\n请重新保存或下载后再添加。"],
  image_missing: [null, "{}：原文件已改动或删除，且没有保留副本\n下面是保存的结果；如需继续提问，请重新添加图片。"],
  invalid_region: [null, "无法使用这个区域。\n请在图上框选，或输入图片范围内的“左,上,右,下”、方位或图中的文字。"],
  region_not_found: [null, "图中没有与“{}”匹配的文字。\n请检查拼写、在图上框选，或填写问题交给视觉模型查找。"],
  invalid_input: [null, "无法处理这张图片或这条记录。\n请重新添加；图片很大时请先拆分。"],
  invalid_request: [null, "请求的参数无效。\n请检查问题、精度和通道后重试。"],
  store_error: [null, "无法读写本项目的记录库。\n请检查 .dshv 目录的权限和磁盘空间，或运行 `dshv doctor`。"],
  config_error: [null, "dshv 的配置或运行环境有误。\n请运行 `dshv doctor` 查看并修正。"],
  no_channel: [null, "没有可用的视觉模型，问题未得到回答。\n请运行 `dshv channel add` 或 `dshv bridge login` 添加，且通道不要选“仅本机”。"],
  channel_auth: [null, "通道 {} 拒绝了密钥或登录已失效。\n请用 `dshv channel add` 更新密钥，或重新登录。"],
  channel_quota: [null, "通道 {} 已达到频率或额度上限。\n请稍后重试、充值，或换一个通道。"],
  channel_timeout: [null, "通道 {} 响应超时。\n请检查网络后重试，或把精度改为“快速”。"],
  channel_failed: [null, "通道 {} 没有给出回答。\n请重试或换一个通道；`dshv channel test` 可以检查它。"],
  unexpected_error: [null, "发生意外错误。\n请刷新页面后重试。"],
};

// An embedding page passes its own language in `lang`.
const preferredLanguage = localStorage.language ?? new URLSearchParams(location.search).get("lang") ?? navigator.language;
let language = preferredLanguage.startsWith("zh") ? "zh" : "en";

export const getLanguage = () => language;
export const hasTranslation = (key) => Object.hasOwn(MESSAGES, key);

export function translate(key, ...parameters) {
  return (MESSAGES[key][language === "zh" ? 1 : 0] ?? key).replaceAll("{}", () => parameters.shift());
}

export function formatPageLabel({ item, page }) {
  return item.pageCount > 1 ? translate("pageLabel", item.file.name, page) : item.file.name;
}

export function toggleLanguage() {
  language = localStorage.language = language === "zh" ? "en" : "zh";
}

export function translatePage() {
  document.documentElement.lang = language === "zh" ? "zh-CN" : "en";
  for (const node of document.querySelectorAll("[data-text], [data-label], [data-placeholder]")) {
    const { text, label, placeholder } = node.dataset;
    if (text) node.textContent = translate(text);
    if (label) node.ariaLabel = translate(label);
    if (placeholder) node.placeholder = translate(placeholder);
  }
}
