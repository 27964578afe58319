// The 3D view. st.plotly_chart builds a new plot whenever its figure changes, which resets the camera and
// costs a new WebGL context. This component keeps one plot alive and hands it each new figure.

const plot = document.createElement("div");
const view = { subject: null, camera: null };
let loading = null;

function loadPlotly(address) {
  loading ??= new Promise((resolve, reject) => {
    const script = document.createElement("script");
    script.src = address;
    script.onload = () => resolve(window.Plotly);
    script.onerror = reject;
    document.head.append(script);
  });
  return loading;
}

function sceneNames(layout) {
  return Object.keys(layout).filter((name) => name.startsWith("scene"));
}

// Panels side by side share one camera.
function followCamera(Plotly, change) {
  const moved = sceneNames(plot.layout).filter((name) => change[`${name}.camera`]);
  if (moved.length !== 1) return;
  view.camera = change[`${moved[0]}.camera`];
  const scenes = sceneNames(plot.layout);
  if (scenes.length > 1) {
    Plotly.relayout(plot, Object.fromEntries(scenes.map((name) => [`${name}.camera`, structuredClone(view.camera)])));
  }
}

export default async function draw({ data, parentElement }) {
  const Plotly = await loadPlotly(data.plotly);
  const { data: traces, layout } = JSON.parse(data.figure);
  if (view.subject !== data.subject) Object.assign(view, { subject: data.subject, camera: layout.scene.camera });
  for (const name of sceneNames(layout)) layout[name].camera = structuredClone(view.camera);
  const { color, fontFamily } = getComputedStyle(parentElement);
  layout.font = { color, family: fontFamily };

  if (plot.parentElement !== parentElement) parentElement.append(plot);
  const config = { ...data.config, plotGlPixelRatio: window.devicePixelRatio };
  const first = !plot.layout;
  await Plotly.react(plot, traces, { ...layout, width: parentElement.clientWidth }, config);
  if (first) {
    plot.on("plotly_relayout", (change) => followCamera(Plotly, change));
    new ResizeObserver(() => {
      if (plot.clientWidth && plot.clientWidth !== plot.layout.width) Plotly.relayout(plot, { width: plot.clientWidth });
    }).observe(plot);
  }
  plot.dataset.drawn = Number(plot.dataset.drawn ?? 0) + 1;
}
