// One renderer per library. Each draws a ChartSpec (specs.py) into `element`.
function describeSpec(spec) {
  const { variant } = spec;
  const isPie = variant === "pie" || variant === "donut";
  const isArea = variant.endsWith("area");
  const series = Object.entries(spec.series);
  return {
    ...spec, isPie, isArea, series,
    isLine: isArea || ["line", "lines", "log", "dense"].includes(variant),
    isHorizontal: variant.endsWith("bar"),
    isStacked: variant.startsWith("stacked"),
    isLog: variant === "log",
    textColor: spec.is_dark ? "#c8ccd4" : "#444",
    gridColor: spec.is_dark ? "#363a44" : "#e2e2e2",
    colors: spec.colors.length ? spec.colors : undefined,
    rows: series.flatMap(([name, values]) => values.map((value, index) => ({ name, value, category: spec.categories[index] }))),
    formatNumber: (value) => spec.number_format.replace("{}", Number(value).toLocaleString("en-US")),
  };
}

const renderers = {
  chartjs(element, spec) {
    const ticks = { color: spec.textColor };
    const grid = { display: spec.has_grid, color: spec.gridColor };
    const angle = Math.abs(spec.label_angle_degrees);
    const valueAxis = {
      type: spec.isLog ? "logarithmic" : "linear", stacked: spec.isStacked, grid,
      ticks: spec.isLog || spec.number_format === "{}" ? ticks : { ...ticks, callback: spec.formatNumber },
      title: { display: !!spec.value_title, text: spec.value_title },
    };
    const categoryAxis = { stacked: spec.isStacked, grid, ticks: angle ? { ...ticks, minRotation: angle, maxRotation: angle } : ticks };
    Object.assign(Chart.defaults.font, { family: spec.font, size: spec.font_size });
    Chart.defaults.color = spec.textColor;
    new Chart(element.appendChild(document.createElement("canvas")), {
      type: spec.isPie ? spec.variant.replace("donut", "doughnut") : spec.isLine ? "line" : "bar",
      plugins: spec.has_value_labels ? [ChartDataLabels] : [],
      data: {
        labels: spec.categories,
        datasets: spec.series.map(([label, data], index) => ({
          label, data, fill: spec.isArea && (index ? "-1" : "origin"), tension: spec.is_smooth ? 0.3 : 0, pointRadius: spec.has_markers ? 3 : 0,
          ...(spec.colors && (spec.isPie ? { backgroundColor: spec.colors } : { backgroundColor: spec.colors[index], borderColor: spec.colors[index] })),
        })),
      },
      options: {
        animation: false, maintainAspectRatio: false, indexAxis: spec.isHorizontal ? "y" : "x", layout: { padding: 20 },
        scales: spec.isPie ? {} : spec.isHorizontal ? { x: valueAxis, y: categoryAxis } : { x: categoryAxis, y: valueAxis },
        plugins: {
          title: { display: !!spec.title, text: spec.title },
          legend: { display: spec.has_legend || spec.isPie, position: spec.legend_side, labels: { usePointStyle: !spec.has_grid } },
          datalabels: { formatter: spec.formatNumber, ...(!spec.isStacked && !spec.isPie && { anchor: "end", align: "end" }) },
        },
      },
    });
  },

  echarts(element, spec) {
    const label = { show: spec.has_value_labels, formatter: ({ value }) => spec.formatNumber(value) };
    const valueAxis = {
      type: spec.isLog ? "log" : "value", name: spec.value_title, splitLine: { show: spec.has_grid },
      axisLabel: { formatter: spec.formatNumber, fontSize: spec.font_size },
    };
    const categoryAxis = {
      type: "category", data: spec.categories, boundaryGap: !spec.isArea,
      axisLabel: { rotate: spec.label_angle_degrees, fontSize: spec.font_size, ...(spec.variant !== "dense" && { interval: 0 }) },
    };
    const legendPositions = { top: { top: 40 }, bottom: { bottom: 5 }, right: { orient: "vertical", right: 5, top: "middle" } };
    const pieSeries = {
      type: "pie", radius: [spec.variant === "donut" ? "32%" : 0, "58%"],
      data: spec.rows.map(({ category, value }) => ({ name: category, value })),
      label: { show: spec.has_value_labels || !spec.has_legend, formatter: spec.has_value_labels ? "{b}: {c}" : "{b}" },
    };
    echarts.init(element, spec.is_dark ? "dark" : null).setOption({
      animation: false, textStyle: { fontFamily: spec.font }, title: { text: spec.title, left: "center" },
      ...(spec.colors && { color: spec.colors }),
      legend: { show: spec.has_legend, ...legendPositions[spec.legend_side] },
      ...(spec.isPie ? { series: [pieSeries] } : {
        grid: { right: spec.has_legend && spec.legend_side === "right" ? 130 : 50, top: 85, bottom: 95 },
        xAxis: spec.isHorizontal ? valueAxis : categoryAxis,
        yAxis: spec.isHorizontal ? categoryAxis : valueAxis,
        series: spec.series.map(([name, data]) => ({
          name, data, type: spec.isLine ? "line" : "bar", smooth: spec.is_smooth, showSymbol: spec.has_markers,
          label: { ...label, position: spec.isStacked ? "inside" : spec.isHorizontal ? "right" : "top" },
          ...(spec.isStacked && { stack: "total" }), ...(spec.isArea && { areaStyle: {} }),
        })),
      }),
    });
  },

  async vega(element, spec) {
    const [categoryChannel, valueChannel] = spec.isHorizontal ? ["y", "x"] : ["x", "y"];
    const color = {
      field: spec.isPie ? "category" : "name", type: "nominal", sort: null, scale: { range: spec.colors },
      legend: spec.has_legend || spec.isPie ? { orient: spec.legend_side } : null,
    };
    const value = { field: "value", type: "quantitative" };
    const encoding = spec.isPie ? { theta: value, color } : {
      color,
      [categoryChannel]: {
        field: "category", type: spec.variant === "dense" ? "quantitative" : "ordinal", sort: null,
        axis: spec.variant === "dense" ? { format: "d" } : { labelAngle: -spec.label_angle_degrees },
      },
      [valueChannel]: {
        ...value, title: spec.value_title, stack: spec.isStacked, scale: { type: spec.isLog ? "log" : "linear" },
        axis: { grid: spec.has_grid, ...(spec.is_smooth && { format: "~s" }) },
      },
      ...(spec.variant.startsWith("grouped") && { [`${categoryChannel}Offset`]: { field: "name" } }),
    };
    const mark = spec.isPie ? { type: "arc", innerRadius: spec.variant === "donut" ? 60 : 0 }
      : { type: spec.isArea ? "area" : spec.isLine ? "line" : "bar", point: spec.has_markers && !spec.isArea };
    const textColors = { labelColor: spec.textColor, titleColor: spec.textColor, labelFontSize: spec.font_size };
    const compiled = vegaLite.compile({
      data: { values: spec.rows }, mark, encoding, title: spec.title, width: spec.width, height: spec.height, background: null,
      autosize: { type: "fit", contains: "padding" }, padding: 12,
      config: { font: spec.font, title: { color: spec.textColor }, axis: { ...textColors, gridColor: spec.gridColor }, legend: textColors },
    });
    await new vega.View(vega.parse(compiled.spec), { renderer: "svg", container: element }).runAsync();
  },

  async plotly(element, spec) {
    const [categoryKey, valueKey] = spec.isHorizontal ? ["y", "x"] : ["x", "y"];
    const [tickprefix, ticksuffix] = spec.number_format.split("{}");
    const traces = spec.series.map(([name, values]) => spec.isPie ? {
      type: "pie", values, labels: spec.categories, hole: spec.variant === "donut" ? 0.5 : 0,
      textinfo: spec.has_legend ? "percent" : "label+percent",
    } : {
      name, [categoryKey]: spec.categories, [valueKey]: values, type: spec.isLine ? "scatter" : "bar",
      orientation: spec.isHorizontal ? "h" : "v", mode: spec.has_markers ? "lines+markers" : "lines",
      ...(spec.isArea && { stackgroup: "total" }), ...(spec.has_value_labels && { text: values.map(spec.formatNumber) }),
    });
    await Plotly.newPlot(element, traces, {
      title: { text: spec.title }, font: { family: spec.font, size: spec.font_size, color: spec.textColor }, colorway: spec.colors,
      paper_bgcolor: "rgba(0,0,0,0)", plot_bgcolor: spec.is_smooth && !spec.is_dark ? "#f0f0f4" : "rgba(0,0,0,0)",
      barmode: spec.isStacked ? "stack" : "group", showlegend: spec.has_legend, margin: { t: 60, b: 50 },
      legend: spec.legend_side === "top" ? { orientation: "h", y: 1.1 } : {},
      [`${categoryKey}axis`]: {
        type: spec.variant === "dense" ? "linear" : "category", tickangle: -spec.label_angle_degrees, automargin: true, showgrid: false,
      },
      [`${valueKey}axis`]: {
        type: spec.isLog ? "log" : "linear", title: { text: spec.value_title }, tickprefix, ticksuffix, automargin: true,
        showgrid: spec.has_grid, gridcolor: spec.gridColor,
      },
    }, { staticPlot: true });
  },

  billboard(element, spec) {
    const lineType = spec.isArea ? "area" : spec.is_smooth ? "spline" : "line";
    const columns = spec.isPie ? spec.rows.map(({ category, value }) => [category, value])
      : spec.series.map(([name, values]) => [name || "value", ...values]);
    element.appendChild(document.createElement("style")).textContent =
      `.bb text { fill: ${spec.textColor}; font: ${spec.font_size}px "${spec.font}" } .bb .domain, .bb .tick line { stroke: ${spec.textColor} }`;
    bb.generate({
      bindto: element.appendChild(document.createElement("div")), size: { width: spec.width, height: spec.height }, transition: { duration: 0 },
      ...(spec.title && { title: { text: spec.title, padding: { top: 10, bottom: 15 } } }),
      data: {
        columns, type: spec.isPie ? spec.variant : spec.isLine ? lineType : "bar",
        groups: spec.isStacked ? [columns.map(([name]) => name)] : [],
        labels: spec.has_value_labels && !spec.isStacked && { format: spec.formatNumber },
      },
      color: { pattern: spec.colors ?? [] }, point: { show: spec.has_markers }, grid: { y: { show: spec.has_grid } },
      legend: { show: spec.has_legend || spec.isPie, position: spec.legend_side === "right" ? "right" : "bottom" },
      axis: {
        rotated: spec.isHorizontal,
        x: spec.variant === "dense" ? { tick: { values: [0, 20, 40, 60, 80, 100, 120], format: (index) => spec.categories[index] } }
          : { type: "category", categories: spec.categories, tick: { rotate: -spec.label_angle_degrees, multiline: !spec.label_angle_degrees } },
        y: { type: spec.isLog ? "log" : "indexed", tick: { format: spec.formatNumber } },
      },
    });
  },

  observable(element, spec) {
    const [categoryKey, valueKey] = spec.isHorizontal ? ["y", "x"] : ["x", "y"];
    const isGrouped = spec.variant.startsWith("grouped");
    const isDense = spec.variant === "dense";
    const createMark = spec.isArea ? Plot.areaY : spec.isLine ? Plot.lineY : spec.isHorizontal ? Plot.barX : Plot.barY;
    const channels = {
      [valueKey]: "value", [categoryKey]: isGrouped ? "name" : isDense ? (row) => Number(row.category) : "category",
      [spec.isLine && !spec.isArea ? "stroke" : "fill"]: "name", marker: spec.has_markers,
      ...(isGrouped && { [`f${categoryKey}`]: "category" }),
    };
    const categoryScale = isDense ? { tickFormat: "d" }
      : { domain: spec.categories, type: spec.isLine ? "point" : "band", tickRotate: -spec.label_angle_degrees, label: null };
    element.style.color = spec.textColor;
    element.append(Plot.plot({
      width: spec.width, height: spec.height - 50, marginLeft: spec.isHorizontal ? 130 : 90, marginBottom: spec.label_angle_degrees ? 110 : 40,
      style: { fontFamily: spec.font, fontSize: `${spec.font_size}px`, background: "none" },
      color: { legend: spec.has_legend, range: spec.colors },
      [valueKey]: { type: spec.isLog ? "log" : "linear", grid: spec.has_grid, label: spec.value_title || null, ...(!spec.isLog && { tickFormat: spec.formatNumber }) },
      ...(isGrouped ? { [categoryKey]: { axis: null }, [`f${categoryKey}`]: { ...categoryScale, axis: spec.isHorizontal ? "left" : "bottom" } } : { [categoryKey]: categoryScale }),
      marks: [createMark(spec.rows, channels)],
    }));
  },
};

window.renderChart = async (library, spec) => {
  const element = document.createElement("div");
  element.style = `width: ${spec.width}px; height: ${spec.height}px`;
  document.body.style = `margin: 0; background: ${spec.is_dark ? "#181b20" : "#fff"}`;
  document.body.replaceChildren(element);
  await renderers[library](element, describeSpec(spec));
  await new Promise((resolve) => setTimeout(resolve, 50));
};
