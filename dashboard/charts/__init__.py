"""Charts as Vega-Lite, drawn live by the pages and as SVG by the report."""
