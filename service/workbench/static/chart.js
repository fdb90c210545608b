// A classic script, so that a saved report can hold it too.
function drawChart(place, spec) {
  return vegaEmbed(place, spec, {
    renderer: "svg",
    actions: false,
    ast: true, // interprets expressions, since the page's policy forbids eval
    tooltip: { disableDefaultStyle: true },
  });
}
